"""examples/clients, against a server that needs a token. `make test-browser` adds the dashboard in Chromium."""

import csv
import json
import os
import shutil
import subprocess
import sys
import unittest

from support import SHASTA, Client, Project, Server, free_port
from support.clients import CLIENTS, JUNE, AdsCase, run, tools_folder
from support.command import environment
from support.tokens import SECRET_ENV, bearer

BY_COST = "GROUP BY campaign_id ORDER BY sum(cost) DESC"

# Each line marked @ts-expect-error fails the build unless it is an error.
MISTAKES = """
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

const headers = { Authorization: `Bearer ${process.env.SHASTA_TOKEN}` };
const client = createClient<paths>({ baseUrl: process.env.SHASTA_URL, headers });
const params = { first: "2026-06-01", last: "2026-06-28" };
const odd = "/v1/views/odd%20%22name%22";

export async function neverCalled(row: components["schemas"]["traffic.Row"]) {
  // @ts-expect-error
  await client.POST("/v1/views/trafic", { body: { root: 1, params } });
  // @ts-expect-error
  await client.POST("/v1/views/traffic", { body: { root: 1, params, columns: ["clics"] } });
  // @ts-expect-error
  await client.POST("/v1/views/traffic", { body: { root: 1, params, columns: ["device:week"] } });
  // @ts-expect-error
  await client.POST("/v1/views/traffic", { body: { root: 1, params, order: ["-revenue"] } });
  // @ts-expect-error
  await client.POST("/v1/views/traffic", { body: { params, filters: [{ not: { column: "x", op: "is_null" } }] } });
  // @ts-expect-error
  await client.POST("/v1/views/traffic", { body: { root: 1, params: { ...params, last: 20260628 } } });
  // @ts-expect-error
  await client.POST("/v1/views/traffic", { body: { root: 1 } });
  // @ts-expect-error
  await client.POST(odd, { body: { params: { "how many": "two" } } });
  // @ts-expect-error
  await client.POST(odd, { body: { params: { by: "country_code" } } });
  // @ts-expect-error
  await client.POST("/v1/batch", { body: { requests: [{ view: "sales", params, columns: ["clicks"] }] } });
  // @ts-expect-error
  const day: number | null | undefined = row["day:week"];
}

const posted = await client.POST(odd, { body: { params: { "how many": 3 }, columns: ["größe */"] } });
const dates = { "params.first": params.first, "params.last": params.last };
const got = await client.GET("/v1/views/traffic", {
  params: { query: { root: [1], columns: ["device", "clicks"], format: "csv", ...dates } },
  parseAs: "text",
});
const batch = await client.POST("/v1/batch", {
  body: { requests: [{ view: "traffic", root: 1, params, columns: ["clicks"] }] },
});
const refused = await client.POST("/v1/views/traffic", { body: { root: 2, params } });
const table = got.data?.trim().split(/\\s+/);
const rows = [posted.data?.outputs.one.rows, posted.data?.rows, table, batch.data?.results[0].rows];
console.log(JSON.stringify([...rows, refused.error?.error.code]));
"""
ODD_VIEW = '''
--- Ends a comment: */
main "odd ""name"""("how many" INT = 2, by COLUMN IN (region, country_name) = region) {
  output one = SELECT 1 AS n;
  return SELECT $"how many" AS "größe */", $by AS part FROM country;
}
'''

READ_EACH_TYPE = """
import json, sys, to_pandas
frame = to_pandas.read_view(sys.argv[1], "none", "q", time_zone="Europe/Paris")
print(json.dumps({name: [str(cells.dtype), *map(str, cells)] for name, cells in frame.items()}))
print(json.dumps(list(map(str, to_pandas.read_view(sys.argv[1], "none", "q", limit=0, columns=["i", "z"]).dtypes))))
"""
EACH_TYPE = """
source s = 'csv:.';
table t from s.t { d DECIMAL, f FLOAT, big INT AGGREGATE SUM }
main q = SELECT * EXCEPT (n) FROM t;
"""


class Scripts(AdsCase):
    @classmethod
    def setUpClass(cls):
        cls.serve_ads()

    def test_curl(self):
        costly, batch, *table = run(CLIENTS / "curl.sh", env=self.caller).splitlines()
        wanted = self.traffic("campaign_name, round(sum(cost), 2)", f"{BY_COST} LIMIT 3")
        self.assertEqual(list(map(tuple, json.loads(costly)["rows"])), wanted)
        self.assertEqual([tuple(json.loads(batch)["results"][0]["rows"][0])], self.traffic("round(sum(cost), 2)"))
        wanted = self.traffic("device, sum(clicks) || ''", "AND device <> 'tablet' GROUP BY 1")
        self.assertEqual(list(map(tuple, csv.reader(table))), [("device", "clicks"), *wanted])

    def test_pandas(self):
        printed = run(tools_folder() / "python", CLIENTS / "to_pandas.py", env=self.caller)
        first_week = self.traffic("printf('%.2f', sum(cost))", "AND day < '2026-06-08' GROUP BY device")
        self.assertIn(["2026-06-01", *(cost for (cost,) in first_week)], [line.split() for line in printed.split("\n")])

    def test_pandas_keeps_types_and_digits(self):
        python = tools_folder() / "python"
        rows = (
            "n,i,d,f,b,s,day,t,z,big\n"
            "1,9007199254740993,12345678901234567890.123,0.5,true,007x,9999-12-31,"
            "2026-01-05 10:00:00.000001,2026-07-01T10:00:00Z,9223372036854775807\n"
        )
        rows += rows.split("\n")[1] + "\n2,,,,,,,,,\n"
        server = self.enterContext(Server(self.enterContext(Project({"m.rvl": EACH_TYPE, "t.csv": rows}))))
        printed = run(python, "-Bc", READ_EACH_TYPE, f"http://127.0.0.1:{server.port}", cwd=CLIENTS)
        wanted = {
            "i": ["Int64", "9007199254740993", "<NA>"],
            "d": ["object", "12345678901234567890.123", "None"],
            "f": ["float64", "0.5", "nan"],
            "b": ["boolean", "True", "<NA>"],
            "s": ["string", "007x", "<NA>"],
            "day": ["datetime64[us]", "9999-12-31 00:00:00", "NaT"],
            "t": ["datetime64[us]", "2026-01-05 10:00:00.000001", "NaT"],
            "z": ["datetime64[us, Europe/Paris]", "2026-07-01 12:00:00+02:00", "NaT"],
            "big": ["object", "18446744073709551614", "None"],
        }
        self.assertEqual(list(map(json.loads, printed.splitlines())), [wanted, ["Int64", "datetime64[us, UTC]"]])


class TypeScript(AdsCase):
    def test_a_generated_client_is_typed_and_works(self):
        tools_folder()
        self.serve_ads(more=ODD_VIEW)
        folder = self.enterContext(Project({"typescript/mistakes.ts": MISTAKES})).path
        for name in ("package.json", "typescript/report.ts", "typescript/tsconfig.json"):
            shutil.copy(CLIENTS / name, folder / name)
        (folder / "node_modules").symlink_to(CLIENTS / "node_modules")
        _, document = self.server.client.send("GET", "/openapi.json", headers=bearer(self.token))
        (folder / "openapi.json").write_bytes(document)
        run("node_modules/.bin/openapi-typescript", "openapi.json", "-o", "typescript/schema.d.ts", cwd=folder)
        run("node_modules/.bin/tsc", "-p", "typescript", cwd=folder)

        lines = run("node", "typescript/report.js", env=self.caller, cwd=folder).splitlines()
        wanted = [line for (line,) in self.traffic("campaign_name || ': ' || sum(clicks) || ' clicks'", BY_COST)]
        self.assertGreater(len(wanted), 5, "more than a page")
        self.assertEqual([line for line in lines if not line.endswith(" 0 clicks")], wanted)
        table = [
            "device,clicks",
            *(line for (line,) in self.traffic("device || ',' || sum(clicks)", "GROUP BY device")),
        ]
        ((total,),) = self.traffic("sum(clicks)")
        printed = run("node", "typescript/mistakes.js", env=self.caller, cwd=folder)
        self.assertEqual(json.loads(printed), [[[1]], [[3]], table, [[total]], "forbidden"])


class Dashboard(AdsCase):
    @classmethod
    def setUpClass(cls):
        cls.port = free_port()
        cls.serve_ads("--cors-origin", f"http://127.0.0.1:{cls.port}")
        command = [
            sys.executable,
            CLIENTS / "dashboard/app.py",
            f"--port={cls.port}",
            "--shasta",
            cls.caller["SHASTA_URL"],
        ]
        app = subprocess.Popen(command, env=environment(SECRET_ENV), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        cls.enterClassContext(app)
        cls.addClassCleanup(app.terminate)
        app.stdout.readline()

    def test_the_page_gets_a_token_for_one_customer_and_nothing_more(self):
        app = self.enterContext(Client(self.port))
        headers = bearer(json.loads(app.get("/session")[1])["token"])
        for view, root, status in (("traffic", 1, 200), ("traffic", 2, 403), ("sales", 1, 403)):
            request = json.dumps({"root": root, "params": JUNE, "limit": 1})
            self.assertEqual(self.server.client.send("POST", f"/v1/views/{view}", request, headers)[0], status)
        self.assertEqual([app.get(path)[0] for path in ("/", "/dashboard.js", "/app.py")], [200, 200, 404])
        self.assertEqual(app.send("GET", "/session", headers={"Host": "other.example"})[0], 403)

    @unittest.skipUnless(os.environ.get("SHASTA_TEST_CHROMIUM"), "run: make test-browser")
    def test_in_a_browser(self):
        markup = "<img src=x onerror=alert(1)>"
        ((costliest,),) = self.traffic("campaign_id", f"{BY_COST} LIMIT 1")
        self.database.execute("UPDATE campaign SET campaign_name = ? WHERE campaign_id = ?", (markup, costliest))
        self.database.commit()
        browser, url = os.environ["SHASTA_TEST_CHROMIUM"], f"http://127.0.0.1:{self.port}/"
        seen = json.loads(run("node", CLIENTS / "dashboard/drive.js", browser, url, SHASTA.parent / "dashboard.png"))
        ((clicks, cost),) = self.traffic("sum(clicks), sum(cost)")
        campaigns = [name for (name,) in self.traffic("campaign_name", f"{BY_COST} LIMIT 8")]
        self.assertEqual((seen["errors"], seen["posts"], seen["bars"]), ([], ["/v1/batch"], 28))
        self.assertEqual(seen["totals"][:2], [f"{clicks:,}", f"{cost:,.2f}"])
        self.assertEqual((seen["campaigns"], campaigns[0]), (campaigns, markup))
        self.assertEqual([row[0] for row in csv.reader(seen["csv"].splitlines())][1:9], campaigns)
        self.assertIn("the last day is before the first", seen["problem"])
        self.assertFalse(seen["showsOldFigures"])
