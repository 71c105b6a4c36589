"""POST /v1/explain/NAME: what it says, who may ask, and that it tells nothing of other roots."""

import json

from support import REPOSITORY, Project, Server, parse_json, to_json
from support.command import shasta
from support.feed_case import FeedCase
from support.gateway import GatewayCase
from support.tokens import SECRET_ENV, bearer, token

MODEL = """
source s = 'csv:.';
source elsewhere = 'csv:.';
table shop from s.shop root shop_id;
table sale from s.sale key (sale_id) root shop_id { amount AGGREGATE SUM }
table rate from s.rate global;
table line from s.line root via sale (sale_id) { * AGGREGATE COUNT AS lines }
table note from elsewhere.line root via sale (sale_id) { * AGGREGATE COUNT AS notes }
main sales(least INT = 0) =
  SELECT * FROM sale LEFT JOIN shop USING (shop_id) LEFT JOIN rate USING (item) WHERE amount >= $least;
main shops = shop;
source fn = 'udf:udfs';
main tails = SELECT fn.tail(item) AS tail FROM sale;
main rests(re TEXT) = SELECT CASE WHEN rate < 0 THEN CAST(rate AS TEXT) ~ $re END AS rest FROM rate;
main lines = line;
main notes = note;
"""
FILES = {
    "model.rvl": MODEL,
    "udfs/ads.lua": (REPOSITORY / "examples/ads/udfs/ads.lua").read_text(),
    "shop.csv": "shop_id,town\n1,Ayr\n2,Bath\n",
    "sale.csv": "sale_id,shop_id,item,amount\n1,1,tea,5\n2,1,tea,6\n3,1,cake,7\n4,2,tea,8\n",
    "rate.csv": "item,rate\ntea,1\ncake,2\n",
    "line.csv": "sale_id\n1\n2\n" + "4\n" * 35,
}


def scans(explanation):
    return {node["table"]: node for node in explanation["nodes"] if node["kind"] == "scan"}


class Explain(GatewayCase):
    @classmethod
    def setUpClass(cls):
        cls.project = cls.enterClassContext(Project(FILES))
        cls.server = cls.enterClassContext(Server(cls.project, env=SECRET_ENV, dev=False))

    def send(self, view, claims, **request):
        return self.server.client.send("POST", f"/v1/explain/{view}", to_json(request), bearer(token(**claims)))

    def explain(self, view, claims=None, **request):
        status, body = self.send(view, {"explain": True} | (claims or {}), **{"root": 1} | request)
        self.assertEqual(status, 200, body)
        return json.loads(body)

    def test_it_gives_the_plan_and_the_sql_of_the_command_line(self):
        request = {"root": 1, "columns": ["item", "amount"], "totals": True}
        found = self.explain("sales", **request)
        self.assertEqual((found["pruned_tables"], list(scans(found))), (["shop", "rate"], ["sale"]))
        rows = {result["name"]: found["nodes"][result["node"]]["rows"] for result in found["results"]}
        self.assertEqual((rows, scans(found)["sale"]["rows"]), ({"rows": 2, "totals": 1, "total_rows": 1}, 3))
        self.assertTrue(any(node.get("ms", 0) > 0 for node in found["nodes"]))
        flags = ("sales", "--root", 1, "-c", "item,amount", "--totals")
        self.assertEqual(found["sql"].strip(), self.project.run("sql", *flags).stdout.strip())
        printed = self.project.run("explain", *flags).stdout
        for position, node in enumerate(found["nodes"]):
            self.assertIn(node["text"] + "\n", printed)
            self.assertTrue(all(each < position for each in node["inputs"]))

    def test_a_slice_is_loaded_and_then_found(self):
        states = [scans(self.explain("shops", {"roots": [1, 2]}, root=[1, 2]))["shop"]["cache"] for _ in range(2)]
        self.assertEqual(
            states, [{"state": state, "slices": 2, "slices_with_deltas": 0} for state in ("loaded", "hit")]
        )

    def test_it_needs_its_claim_and_keeps_to_the_others(self):
        for claims in ({}, {"explain": False}, {"roots": "all"}):
            self.assert_error(self.send("sales", claims, root=1), 403, "forbidden", "--explain")
        for wrong in ("true", 1, None):
            self.assert_error(self.send("sales", {"explain": wrong}, root=1), 401, "unauthorized", "explain")
        self.assert_error(self.server.client.send("POST", "/v1/explain/sales", "{}"), 401, "unauthorized")
        self.assert_error(self.send("sales", {"explain": True}, root=2), 403, "forbidden", "root")
        self.assert_error(self.send("sales", {"explain": True}, all_roots=True), 403, "forbidden", "all_roots")
        self.assert_error(self.send("sales", {"explain": True, "views": ["shops"]}, root=1), 403, "forbidden", "view")
        self.assert_error(self.send("sales", {"explain": True}, root=1, columns=["x"]), 400, "unknown_column")
        made = shasta("token", "--root", 1, "--explain", env=SECRET_ENV).stdout.strip()
        self.assertEqual(self.server.client.send("POST", "/v1/explain/sales", '{"root": 1}', bearer(made))[0], 200)

    def assert_no_figures(self, explanation, why):
        self.assertIn(why, explanation["why_no_figures"])
        fields = {field for node in explanation["nodes"] for field in node}
        self.assertEqual(fields, {"kind", "text", "inputs", "table"})

    def test_other_roots_are_never_counted(self):
        self.assertEqual(scans(self.explain("lines"))["line"]["rows"], 2)
        self.assert_no_figures(self.explain("notes"), "roots")
        everyones = self.explain("notes", {"roots": "all"})
        self.assertIn("rows", scans(everyones)["note"])
        self.assertEqual(
            scans(self.explain("sales", columns=["rate"]))["rate"]["cache"], {"state": "shared", "slices": 1}
        )

    def test_rows_outside_a_fixed_parameter_are_never_counted(self):
        self.assert_no_figures(self.explain("sales", {"params": {"least": 7}}), "parameters")

    def test_a_request_that_calls_a_udf_has_a_plan_and_no_sql(self):
        found = self.explain("tails")
        self.assertIn("call", [node["kind"] for node in found["nodes"]])
        self.assertEqual((found.get("sql"), found["why_no_sql"]), (None, "fn.tail is a UDF, and has no SQL"))

    def test_a_pattern_that_cannot_be_read_has_a_plan_and_no_sql(self):
        self.assertIn("cannot be read", self.explain("rests", params={"re": "("})["why_no_sql"])

    def test_values_stay_text(self):
        value = 'it\'s "é"\\\n'
        found = self.explain("sales", filters=[{"column": "item", "op": "=", "value": value}])
        self.assertIn("it''s \"é\"", found["sql"])

    def test_a_request_too_long_to_quote_is_refused(self):
        filters = [{"column": "item", "op": "=", "value": "x" * 4_000_000}]
        request = {"root": 1, "filters": filters, "subtotals": True, "totals": True}
        self.assert_error(self.send("sales", {"explain": True}, **request), 413, "too_large", "quote")

    def test_the_openapi_document_has_every_field(self):
        document = parse_json(self.server.client.send("GET", "/openapi.json", headers=bearer(token()))[1])
        self.assertIn("post", document["paths"]["/v1/explain/{view}"])
        schemas, found = document["components"]["schemas"], self.explain("sales")
        self.assertLessEqual(set(found), set(schemas["Explanation"]["properties"]))
        for node in found["nodes"]:
            self.assertLessEqual(set(node), set(schemas["PlanNode"]["properties"]))
            self.assertIn(node["kind"], schemas["PlanNode"]["properties"]["kind"]["enum"])


class InPostgres(FeedCase):
    def explain(self):
        return self.server.client.post("/v1/explain/item_rows", {"root": 1})[1]

    def test_a_part_that_postgresql_runs_has_its_sql(self):
        self.create()
        self.serve()
        found = self.explain()
        (remote,) = (node for node in found["nodes"] if node["kind"] == "remote")
        self.assertEqual((remote["rows"], scans(found)), (2, {}))
        self.assertIn("shop = 1", remote["sql"])

    def test_a_followed_slice_gains_deltas_from_its_own_root_alone(self):
        self.prepare()
        self.serve()
        seen = []
        for write in ("SELECT", "INSERT INTO item VALUES (5, 2, 0)", "INSERT INTO item VALUES (6, 1, 0)"):
            self.db.sql(write)
            (scan,) = scans(self.explain()).values()
            seen.append((scan["cache"]["state"], scan["cache"]["slices_with_deltas"], scan["rows"]))
        self.assertEqual(seen, [("loaded", 0, 2), ("hit", 0, 2), ("hit", 1, 3)])
