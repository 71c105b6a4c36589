"""GET /v1/views and /openapi.json. tests/test_clients.py generates a client from the second."""

import json
import re
import unittest

from support import Project, Schema, Server
from support.tokens import SECRET_ENV, bearer, token

MODEL = """
source s = 'csv:.';
table sale from s.sale root shop {
  --- What was paid.
  amount AGGREGATE SUM
}
table region from s.region global;

--- Sales since a day.
main sales(
  --- The first day.
  since DATE,
  until DATE = current_date, codes TEXT[] = ['FR', 'JP'], rate DECIMAL = 0.1, big INT = 9007199254740993, flags DICT
) {
  --- One row.
  output overall = SELECT amount FROM sale;
  return SELECT day, seen, amount FROM sale WHERE day >= $since;
}
main regions = region;
main forms(split COLUMN IN (code, day) = day, detail BOOL = false) =
  if ($detail) { SELECT code AS name, $split AS part FROM sale } else { SELECT name FROM region };
main "a/b c" = region;
main "a-2Fb-20c" = region;
view hidden = region;
"""
FILES = {
    "model.rvl": MODEL,
    "sale.csv": "shop,day,seen,code,amount\n1,2026-01-05,2026-01-05 10:00:00,FR,1.50\n",
    "region.csv": "name\nEurope\n",
}
DAY_UP = ["day", "week", "month", "quarter", "year"]


def fetch(server, path, **claims):
    """With claims, under a token that has them."""
    status, body = server.client.send("GET", path, headers=bearer(token(**claims)) if claims else None)
    if status != 200:
        raise AssertionError(f"status {status}: {body}")
    return json.loads(body)


def views(server, **claims):
    return {view["name"]: view for view in fetch(server, "/v1/views", **claims)["views"]}


def names(members):
    return [member["name"] for member in members]


class Documents(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.project = cls.enterClassContext(Project(FILES))
        cls.server = cls.enterClassContext(Server(cls.project))
        cls.views = views(cls.server)
        cls.openapi = fetch(cls.server, "/openapi.json")
        cls.schemas = cls.openapi["components"]["schemas"]

    def test_only_mains_are_listed(self):
        self.assertEqual(list(self.views), ["sales", "regions", "forms", "a/b c", "a-2Fb-20c"])

    def test_a_view_in_full(self):
        amount = {"name": "amount", "type": "decimal", "kind": "measure", "doc": "What was paid."}
        wanted = {
            "name": "sales",
            "doc": "Sales since a day.",
            "root": {"type": "int", "required": True},
            "params": [
                {"name": "since", "kind": "scalar", "type": "date", "required": True, "doc": "The first day."},
                {"name": "until", "kind": "scalar", "type": "date", "required": False},
                {"name": "codes", "kind": "list", "type": "text", "required": False, "default": ["FR", "JP"]},
                {"name": "rate", "kind": "scalar", "type": "decimal", "required": False, "default": 0.1},
                {"name": "big", "kind": "scalar", "type": "int", "required": False, "default": "9007199254740993"},
                {"name": "flags", "kind": "dict", "required": False},
            ],
            "columns": [
                {"name": "day", "type": "date", "kind": "dimension", "grains": DAY_UP},
                {"name": "seen", "type": "timestamp", "kind": "dimension", "grains": ["minute", "hour", *DAY_UP]},
                amount,
            ],
            "outputs": [{"name": "overall", "doc": "One row.", "columns": [amount]}],
        }
        self.assertEqual(self.views["sales"], wanted)
        self.assertIsNone(self.views["regions"]["root"])

    def test_columns_are_the_union_over_branches_and_choices(self):
        forms = self.views["forms"]
        found = [(column["name"], column["type"], "conditional" in column) for column in forms["columns"]]
        self.assertEqual(found, [("name", "text", False), ("part", "text", True), ("part", "date", True)])
        self.assertEqual(forms["root"], {"type": "int", "required": False})
        self.assertEqual((forms["params"][0]["choices"], forms["params"][0]["default"]), (["code", "day"], "day"))
        self.assertEqual(len(self.schemas["forms.Row"]["properties"]["part"]["anyOf"]), 2)

    def test_defaults_are_given_for_a_get_and_told_for_a_post(self):
        query = {each.get("name"): each for each in self.openapi["paths"]["/v1/views/sales"]["get"]["parameters"]}
        self.assertEqual(query["params.codes"]["schema"]["default"], ["FR", "JP"])
        self.assertEqual((query["params.since"]["required"], query["params.codes"]["required"]), (True, False))
        self.assertEqual(self.schemas["sales.Params"]["properties"]["rate"]["description"], "Default: 0.1")

    def test_a_second_call_says_the_same(self):
        self.assertEqual(views(self.server), self.views)
        self.assertEqual(fetch(self.server, "/openapi.json"), self.openapi)

    def test_no_row_and_no_source_shows(self):
        self.assertNotRegex(json.dumps([self.views, self.openapi]), f"Europe|2026-01-05|csv:|{self.project.path.name}")

    def test_each_reference_leads_somewhere(self):
        references = set(re.findall(r'"\$ref": "#/components/(\w+)/([^"]+)"', json.dumps(self.openapi)))
        self.assertGreater(len(references), 50)
        for kind, name in references:
            self.assertRegex(name, r"^[\w.-]+$")
            self.assertIn(name, self.openapi["components"][kind])

    def test_odd_names_get_paths_that_answer_and_ids_of_their_own(self):
        ids = [operation["operationId"] for path in self.openapi["paths"].values() for operation in path.values()]
        self.assertEqual(len(ids), len(set(ids)))
        for path in ("/v1/views/a%2Fb%20c", "/v1/views/a-2Fb-20c"):
            self.assertIn(path, self.openapi["paths"])
            self.assertEqual(fetch(self.server, path)["rows"], [["Europe"]])

    def test_each_listed_column_answers_with_its_listed_type(self):
        request = {"root": 1, "params": {"since": "2026-01-01"}, "compare": {"column": "day", "shift": "1 day"}}
        model = MODEL.replace("flags DICT\n)", "flags DICT\n) range day (since, until)")
        project = self.enterContext(Project(FILES | {"model.rvl": model}))
        answer = project.query("sales", request | {"columns": self.schemas["sales.Column"]["enum"], "subtotals": True})
        found = {column["name"]: f"#/components/schemas/Cell{column['type'].upper()}" for column in answer["columns"]}
        self.assertEqual(found, {name: cell["$ref"] for name, cell in self.schemas["sales.Row"]["properties"].items()})

    def test_the_request_fields_are_those_that_the_server_reads(self):
        _, refusal = self.server.client.post("/v1/views/regions", {"zzzzzzzzzz": 1})
        fields = refusal["error"]["hint"].removeprefix("the fields are ").split(", ")
        self.assertCountEqual(self.schemas["regions.Request"]["properties"], fields)

    def test_an_answer_has_the_described_fields(self):
        answer = self.server.client.view("sales", root=1, params={"since": "2026-01-01"}, totals=True)
        self.assertCountEqual([*answer, "snapshot_changed"], self.schemas["Answer"]["properties"])


class Changes(unittest.TestCase):
    def test_a_token_sees_its_views_without_its_pinned_parameters(self):
        server = self.enterContext(Server(self.enterContext(Project(FILES)), env=SECRET_ENV, dev=False))
        self.assertEqual(list(views(server, views=["regions"])), ["regions"])
        self.assertNotIn("sales", json.dumps(fetch(server, "/openapi.json", views=["regions"])))
        pinned = {"params": {"since": "2026-01-01"}}
        (sales,) = views(server, **pinned).values()
        self.assertEqual(names(sales["params"]), ["until", "codes", "rate", "big", "flags"])
        document = fetch(server, "/openapi.json", **pinned)
        self.assertNotRegex(json.dumps(document), r'[".]since"')
        self.assertEqual(document["components"]["schemas"]["sales.Request"]["required"], [])
        self.assertEqual(server.client.get("/v1/views")[0], 401)
        self.assertEqual(server.client.get("/openapi.json")[0], 401)

    def test_a_broken_view_hides_no_other_and_quotes_no_value(self):
        project = self.enterContext(Project(FILES))
        server = self.enterContext(Server(project))
        self.assertNotIn("broken", views(server)["sales"])
        project.write("sale.csv", "shop,day,seen,code,amount\n1,confidential,confidential,FR,1.50\n")
        listed, document = views(server), fetch(server, "/openapi.json")
        self.assertEqual((listed["sales"]["broken"], listed["sales"]["columns"]), (True, []))
        self.assertEqual(names(listed["regions"]["columns"]), ["name"])
        self.assertIn("sales", document["x-broken-views"])
        self.assertNotIn("/v1/views/sales", document["paths"])
        self.assertNotIn("confidential", json.dumps([listed, document]))
        project.write("sale.csv", FILES["sale.csv"])
        self.assertNotIn("broken", views(server)["sales"])

    def test_a_new_column_in_postgres_shows_at_once(self):
        schema = self.enterContext(Schema("CREATE TABLE item (shop text, a int)"))
        model = f"source db = '{schema.url}'; table item from db.item root shop; main items = item;"
        server = self.enterContext(Server(self.enterContext(Project({"model.rvl": model}))))
        self.assertEqual(views(server)["items"]["root"], {"type": "text", "required": True})
        schema.sql("ALTER TABLE item ADD b date")
        self.assertEqual(names(views(server)["items"]["columns"]), ["shop", "a", "b"])

    def test_more_combinations_than_are_tried_still_show_each_branch(self):
        flags = range(10)
        parts = [f"p{i} = if ($f{i}) {{ SELECT 1 AS yes{i} }} else {{ SELECT 0 AS no{i} }};" for i in flags]
        model = f"""main q({", ".join(f"f{i} BOOL" for i in flags)}) {{
            {" ".join(parts)} return SELECT * FROM {", ".join(f"p{i}" for i in flags)}; }}"""
        server = self.enterContext(Server(self.enterContext(Project({"model.rvl": model}))))
        self.assertCountEqual(names(views(server)["q"]["columns"]), [f"{w}{i}" for w in ("yes", "no") for i in flags])
