// Calls of the public API. Paths are relative, so a proxy may put the server under a prefix.
import { token } from "./token.js";

export class Problem extends Error {
  constructor({ message, hint, excerpt, code, status }) {
    super(message);
    Object.assign(this, { hint, excerpt, code, status });
  }
}

const urlOf = (path) => new URL(`../${path}`, import.meta.url).href;

// encodeURIComponent leaves the apostrophe, which no snippet should have to quote.
const escaped = (name) => encodeURIComponent(name).replaceAll("'", "%27");

export const viewUrl = (name) => urlOf(`v1/views/${escaped(name)}`);

function readTimings(header) {
  return Object.fromEntries([...(header ?? "").matchAll(/(\w+);dur=([\d.]+)/g)].map(([, name, ms]) => [name, Number(ms)]));
}

async function call(url, request, signal) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
  const post = request && {
    method: "POST",
    body: JSON.stringify(request),
    headers: { ...headers, "Content-Type": "application/json" },
  };
  const started = performance.now();
  let response, body;
  try {
    response = await fetch(url, { headers, signal, ...post });
    body = await response.json();
  } catch {
    const message = response ? `the reply, with status ${response.status}, is not whole JSON` : "the server does not answer";
    throw new Problem({ message, code: "unreachable" });
  }
  if (!response.ok) throw new Problem({ message: response.statusText, ...body.error, status: response.status });
  return { ...body, timings: readTimings(response.headers.get("Server-Timing")), roundTrip: performance.now() - started };
}

export const listViews = async () => (await call(urlOf("v1/views"))).views;
export const runView = (name, request, signal) => call(viewUrl(name), request, signal);
export const explainView = (name, request, signal) => call(urlOf(`v1/explain/${escaped(name)}`), request, signal);
