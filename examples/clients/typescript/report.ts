// Calls examples/ads through types generated from /openapi.json. Needs SHASTA_URL, and a SHASTA_TOKEN for root 1.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];

/** An answer's rows as objects. Name the view's row, and the columns that were asked for. */
function records<Row, Name extends keyof Row>(answer: Schemas["Relation"]) {
  return answer.rows.map(
    (cells) =>
      Object.fromEntries(answer.columns.map(({ name }, i) => [name, cells[i]])) as Required<Pick<Row, Name>>,
  );
}

const client = createClient<paths>({
  baseUrl: process.env.SHASTA_URL ?? "http://127.0.0.1:8080",
  headers: { Authorization: `Bearer ${process.env.SHASTA_TOKEN}` },
});

const columns = ["campaign_name", "clicks", "cost"] satisfies Schemas["campaigns.Column"][];
let cursor: string | undefined;
do {
  const { data, error } = await client.POST("/v1/views/campaigns", {
    body: { root: 1, params: { first: "2026-06-01", last: "2026-06-28" }, columns, order: ["-cost"], limit: 5, cursor },
  });
  if (error) throw new Error(error.error.message);
  for (const row of records<Schemas["campaigns.Row"], (typeof columns)[number]>(data)) {
    console.log(`${row.campaign_name}: ${row.clicks ?? 0} clicks`);
  }
  cursor = data.next ?? undefined;
} while (cursor);
