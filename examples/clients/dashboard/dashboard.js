// Every value from the server reaches the page as a text node, never as markup.
const DAY_MS = 86_400_000;
const count = new Intl.NumberFormat();
const money = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const share = new Intl.NumberFormat(undefined, { style: "percent", minimumFractionDigits: 1 });
const change = new Intl.NumberFormat(undefined, { style: "percent", minimumFractionDigits: 1, signDisplay: "exceptZero" });

const COLUMNS = {
  campaign_name: { label: "Campaign" },
  clicks: { label: "Clicks", format: count },
  ctr: { label: "Click-through", format: share },
  cost: { label: "Cost", format: money },
  conversions: { label: "Conversions", format: count },
  revenue: { label: "Revenue", format: money },
};
const TOTALS = ["clicks", "cost", "conversions", "revenue"];

const form = document.querySelector("form");
const main = document.querySelector("main");
const problem = document.querySelector("#problem");
let shownParams;
let loading;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A number that a double cannot hold comes as a string, which Intl formats without rounding.
function cellText(name, value) {
  return value === null ? "–" : (COLUMNS[name].format?.format(value) ?? value);
}

async function fetchJson(url, options) {
  const response = await fetch(url, options);
  if (response.ok) return response.json();
  const failure = await response.json().catch(() => null);
  throw new Error(failure?.error?.message ?? `the server answered ${response.status}`);
}

function record({ columns, rows: [row] }) {
  return Object.fromEntries(columns.map(({ name }, i) => [name, row[i]]));
}

function showTotals(totals, days) {
  const tiles = TOTALS.map((name) => {
    const before = Number(totals[`${name}:previous`]);
    const earlier = days === 1 ? "day before" : `${days} days before`;
    const note = before ? `${change.format(totals[name] / before - 1)} on the ${earlier}` : `None in the ${earlier}`;
    const figure = element("strong", {}, cellText(name, totals[name]));
    return element("section", {}, COLUMNS[name].label, figure, element("small", {}, note));
  });
  document.querySelector("#totals").replaceChildren(...tiles);
}

function showChart({ rows }) {
  const most = rows.reduce((greatest, [, clicks]) => Math.max(greatest, clicks), 10);
  const step = 2 * 10 ** Math.floor(Math.log10(most) - 1);
  const top = Math.ceil(most / step) * step;
  const bars = rows.map(([day, clicks]) => {
    const bar = element("div", { title: `${day}: ${count.format(clicks)} clicks` });
    bar.style.height = `${(100 * clicks) / top}%`;
    return bar;
  });
  const axis = (name, labels) =>
    element("div", { className: `axis ${name}` }, ...labels.map((label) => element("span", {}, label)));
  const counts = axis("counts", [top, top / 2, 0].map(count.format));
  const days = axis("days", [rows[0][0], rows.at(-1)[0]]);
  document.querySelector("#chart").replaceChildren(counts, element("div", { className: "bars" }, ...bars), days);
}

function showTable({ columns, rows, totals, total_rows }) {
  const line = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const texts = (row) => row.map((value, i) => cellText(columns[i].name, value));
  const labels = columns.map(({ name }) => COLUMNS[name].label);
  document.querySelector("table").replaceChildren(
    element("thead", {}, line("th", labels)),
    element("tbody", {}, ...rows.map((row) => line("td", texts(row)))),
    element("tfoot", {}, line("td", [`All ${total_rows} campaigns`, ...texts(totals).slice(1)])),
  );
}

// One batch, so that every figure on the page is from the same moment.
async function load() {
  loading?.abort();
  loading = new AbortController();
  const { signal } = loading;
  const params = Object.fromEntries(new FormData(form));
  const days = (Date.parse(params.last) - Date.parse(params.first)) / DAY_MS + 1;
  if (days < 1) throw new Error("the last day is before the first");
  const { url, root, token } = await fetchJson("session", { signal });
  const shift = `${days} days`;
  const requests = [
    { view: "campaigns", columns: ["clicks", "cost"], compare: { column: "day", shift } },
    { view: "campaigns", columns: ["conversions", "revenue"], compare: { column: "occurred_at", shift } },
    { view: "traffic", columns: ["day", "clicks"], fill: { column: "day", from: params.first, to: params.last } },
    { view: "campaigns", columns: Object.keys(COLUMNS), order: ["-cost"], limit: 8, totals: true },
  ];
  const { results } = await fetchJson(`${url}/v1/batch`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify({ requests: requests.map((request) => ({ ...request, root, params })) }),
    signal,
  });
  const [traffic, sales, daily, campaigns] = results;
  showTotals({ ...record(traffic), ...record(sales) }, days);
  showChart(daily);
  showTable(campaigns);
  shownParams = params;
  main.hidden = false;
  problem.hidden = true;
}

// The link's token is fetched at the click, since the page may have been open for longer than one lasts.
async function download() {
  const { url, root, token } = await fetchJson("session");
  const query = new URLSearchParams({
    root,
    "params.first": shownParams.first,
    "params.last": shownParams.last,
    columns: Object.keys(COLUMNS).join(","),
    order: "-cost",
    format: "csv",
    access_token: token,
  });
  location.assign(`${url}/v1/views/campaigns?${query}`);
}

// Old figures must not stand under new dates.
function showProblem(error) {
  if (error.name === "AbortError") return;
  problem.textContent = `The report could not be loaded: ${error.message}`;
  problem.hidden = false;
  main.hidden = true;
}

function handle(action) {
  return (event) => {
    event.preventDefault();
    action().catch(showProblem);
  };
}

form.addEventListener("submit", handle(load));
document.querySelector("#download").addEventListener("click", handle(download));
form.requestSubmit();
