// The request as SQL.
import { copyButton, el, message, scroller, sentence } from "./dom.js";

const TOKENS = /('(?:[^']|'')*'|"(?:[^"]|"")*"|--.*|\b[A-Z]{2,}\b)/;

function coloured(sql) {
  const classOf = (token) => ({ "'": "string", '"': "name", "-": "comment" })[token[0]] ?? "keyword";
  return sql.split(TOKENS).map((piece, i) => (i % 2 ? el(`span.${classOf(piece)}`, {}, piece) : piece));
}

export function sqlPanel({ explanation: { sql, why_no_sql: why } }) {
  if (!sql) return message("This request has no SQL", sentence(why));
  return [
    el("div.toolbar", {}, el("span", {}, "The pruned request, as PostgreSQL would run it."), copyButton(sql, "SQL")),
    scroller("SQL", el("pre", {}, coloured(sql))),
  ];
}
