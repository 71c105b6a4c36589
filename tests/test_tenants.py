"""What a valid token opens, and that nothing opens more: on files, and on PostgreSQL with and without the cache."""

import unittest
import urllib.parse
from typing import Any

from support.answers import parse_json, to_json
from support.cluster import Cluster
from support.command import Project
from support.postgres import Database, psql, server_url
from support.server import Server
from support.tokens import SECRET_ENV, bearer, signed, token
from support.waiting import wait_until

BIG = 9007199254740993
# Every value that only another tenant may see has "hidden" in it.
TABLES = {
    "sale": (
        "id int PRIMARY KEY, shop bigint, region text, day date, sold timestamptz, amount int",
        [
            "1,42,EU,2026-02-01,2026-02-01T00:30:00Z,1",
            "2,42,US,2026-02-02,2026-02-02T12:00:00Z,2",
            "3,42,EU,2026-01-31,2026-01-31T23:30:00Z,4",
            "4,7,hidden a,2026-02-01,2026-02-01T12:00:00Z,100",
            "5,7,hidden b,2026-02-01,2026-02-01T12:00:00Z,200",
            f"6,{BIG},big,2026-02-01,2026-02-01T12:00:00Z,8",
            f"7,{BIG - 1},hidden c,2026-02-01,2026-02-01T12:00:00Z,400",
        ],
    ),
    "note": (
        "team text PRIMARY KEY, body text",
        ["42,plain", "042,padded", "42.0,pointed", "acme,ours", "ACME,hidden d", "all,hidden e"],
    ),
    "shift": ("began timestamptz PRIMARY KEY, crew text", ["2026-02-01T00:00:00Z,ours", "2026-01-31T23:00:00Z,hidden"]),
    "gauge": ("id float PRIMARY KEY, label text", [f"{BIG - 1},hidden f", "1.5,ours"]),
    "line": ("line_id int PRIMARY KEY, id int, size text", ["1,4,hidden g", "2,1,5"]),
    "country": ("code text PRIMARY KEY", ["FR"]),
}
MODEL = """
table sale from s.sale root shop key (id) { amount AGGREGATE SUM }
table note from s.note root team;
table shift from s.shift root began;
table gauge from s.gauge root id { id FLOAT }
table line from s.line root via sale (id);
table country from s.country global;
main sales = SELECT region, amount FROM sale;
main notes = SELECT body FROM note;
main shifts = SELECT crew FROM shift;
main gauges = SELECT label FROM gauge;
main countries = SELECT code FROM country;
main numbered = SELECT CAST(region AS INT) AS number FROM sale;
main sizes = SELECT CAST(size AS INT) AS number FROM line;
main twin = SELECT code FROM country;
main Twin = SELECT 'hidden twin' AS code FROM country;
main regional(area TEXT = 'US', least INT = 0) = SELECT amount FROM sale WHERE region = $area AND id >= $least;
main among(areas TEXT[]) = SELECT amount FROM sale WHERE region IN $areas;
main recent(since TIMESTAMPTZ) = SELECT amount FROM sale WHERE sold >= $since;
main flagged(flags DICT) = SELECT amount FROM sale WHERE sold >= $flags.since;
main daily(first DATE, area TEXT = 'EU') = SELECT day, amount FROM sale WHERE day >= $first AND region = $area;
main ranged(since DATE) range day (since, NULL) = SELECT day, amount FROM sale WHERE day >= $since;
"""
SCRIPT = (
    "".join(
        f"CREATE TABLE {name} ({columns});\nCOPY {name} FROM STDIN (FORMAT csv);\n" + "\n".join([*rows, "\\.\n"])
        for name, (columns, rows) in TABLES.items()
    )
    + "ANALYZE;"
)
OURS = token(roots=[42], exp=4e9)
THEIRS = token(roots=[7], exp=4e9)
PARIS = {"time_zone": "Europe/Paris"}


def csv_files() -> dict[str, str]:
    return {
        f"data/{name}.csv": "\n".join([",".join(column.split()[0] for column in columns.split(",")), *rows, ""])
        for name, (columns, rows) in TABLES.items()
    }


class Tenants:
    """The tests, for each kind of source."""

    server: Server

    @classmethod
    def serve(cls, project: Project) -> None:
        cls.server = cls.enterClassContext(Server(project, env=SECRET_ENV, dev=False))
        # The other tenant's slices and plans are in the caches before any test asks.
        cls.ask(THEIRS, "sales", root=7)

    @classmethod
    def send(cls, text: str, path: str, request: Any = None) -> tuple[int, str]:
        method, body = ("GET", None) if request is None else ("POST", to_json(request))
        status, answer = cls.server.client.send(method, path, body, bearer(text))
        return status, answer.decode()

    @classmethod
    def ask(cls, text: str, view: str, **request: Any) -> tuple[int, Any]:
        status, body = cls.send(text, f"/v1/views/{view}", request)
        return status, parse_json(body)

    def answer(self, text: str, view: str, **request: Any) -> Any:
        status, answer = self.ask(text, view, **request)
        self.assertEqual(status, 200, answer)
        return answer

    def rows(self, text: str, view: str, **request: Any) -> list[list[Any]]:
        return sorted(self.answer(text, view, **request)["rows"])

    def refused(self, expected: int, text: str, view: str, **request: Any) -> Any:
        status, answer = self.ask(text, view, **request)
        self.assertEqual(status, expected, (view, request, answer))
        self.assertNotIn("hidden", to_json(answer))
        return answer["error"]

    def test_a_token_reads_its_roots(self) -> None:
        for text in (OURS, token(roots=["z", 9, "42", 100, 1])):
            for root in (42, "42", [42], ["42", 42]):
                self.assertEqual(self.rows(text, "sales", root=root), [["EU", 5], ["US", 2]])
        self.assertEqual(self.rows(token(roots=[7, 42]), "sales", root=[42, 7], columns=["amount"]), [[307]])
        self.assertEqual(self.rows(token(roots="all"), "sales", all_roots=True, columns=["amount"]), [[715]])
        self.assertEqual(self.rows(token(roots=[]), "countries"), [["FR"]])
        self.assertEqual(self.rows(OURS, "sales", root=[]), [])

    def test_not_a_list(self) -> None:
        for root in (7, [7], [42, 7], [7, 42], [42] * 5000 + [7], "42,7", "all", True):
            self.refused(403, OURS, "sales", root=root)
        for text in (OURS, token(roots=[]), token(roots=["all"])):
            self.refused(403, text, "sales", all_roots=True)
            self.assertEqual(self.refused(400, text, "sales")["code"], "root_required")
        for query in ("root=7", "root=42,7", "root=42&root=7", "root=7&root=42", "all_roots=true", "root=42%007"):
            status, body = self.send(OURS, f"/v1/views/sales?{query}")
            self.assertIn(status, (400, 403), query)
            self.assertNotIn("hidden", body)

    def test_not_another_spelling(self) -> None:
        for root in ("042", 42.0, "42.0", " 42", "42 ", "+42", "4.2e1"):
            for view in ("sales", "notes"):
                self.refused(403, OURS, view, root=root)
        self.refused(403, token(roots=["acme"]), "notes", root="ACME")
        for root, body in ((42, "plain"), ("042", "padded"), ("42.0", "pointed"), ("acme", "ours")):
            self.assertEqual(self.rows(token(roots=[root]), "notes", root=root), [[body]])

    def test_a_spelling_means_one_root(self) -> None:
        for root in ("042", " 42", "+42", "42.0"):
            self.refused(400, token(roots=[root]), "sales", root=root)
        self.refused(400, token(roots=["42.0"]), "sales", root=42.0)
        self.refused(400, token(roots=[BIG]), "gauges", root=BIG)
        self.assertEqual(self.rows(token(roots=[1.5]), "gauges", root=1.5), [["ours"]])
        began = "2026-02-01T00:00:00"
        self.assertEqual(self.rows(token(roots=[began]), "shifts", root=began, **PARIS), [["ours"]])

    def test_long_ids_keep_every_digit(self) -> None:
        text = signed('{"alg":"HS256"}', f'{{"exp":4e9,"roots":[{BIG}]}}')
        self.assertEqual(self.rows(text, "sales", root=BIG), [["big", 8]])
        self.refused(403, text, "sales", root=BIG - 1)

    def test_not_a_cursor(self) -> None:
        page = {"order": ["region"], "limit": 1}
        cursor = self.answer(THEIRS, "sales", root=7, **page)["next"]
        self.assertEqual(self.rows(THEIRS, "sales", root=7, cursor=cursor, **page), [["hidden b", 200]])
        self.refused(403, OURS, "sales", root=7, cursor=cursor, **page)
        self.refused(400, OURS, "sales", root=42, cursor=cursor, **page)
        self.refused(400, OURS, "sales", cursor=cursor, **page)

    def test_not_a_timestamp(self) -> None:
        at = self.answer(THEIRS, "sales", root=7)["timestamp"]
        self.refused(403, OURS, "sales", root=7, at=at)
        status, answer = self.ask(OURS, "sales", root=42, at=at, order=["region"])
        self.assertIn((status, answer.get("rows")), [(200, [["EU", 5], ["US", 2]]), (410, None)])

    def test_not_a_batch(self) -> None:
        ours = {"view": "sales", "root": 42, "columns": ["amount"]}
        status, body = self.send(OURS, "/v1/batch", {"requests": [ours, ours]})
        self.assertEqual((status, [result["rows"] for result in parse_json(body)["results"]]), (200, [[[7]], [[7]]]))
        text = token(roots=[42], views=["sales"])
        for other in ({"view": "sales", "root": 7}, {"view": "sales", "all_roots": True}, {"view": "Twin"}):
            for requests in ([ours, other], [other, ours]):
                status, body = self.send(text, "/v1/batch", {"requests": requests})
                self.assertEqual(status, 403, body)
                self.assertNotIn("hidden", body)

    def test_not_an_error_message(self) -> None:
        status, answer = self.ask(OURS, "numbered", root=42)
        self.assertNotEqual(status, 200)
        self.assertNotIn("hidden", to_json(answer))
        # Rows that would fail are another tenant's, so they must not even show as a failure.
        self.assertEqual(self.rows(token(roots=[5]), "numbered", root=5), [])
        taken, free = (self.refused(403, OURS, "sales", root=root)["message"] for root in (7, 8))
        self.assertEqual(taken.replace("7", "8"), free)

    def test_not_an_error_in_a_filter(self) -> None:
        """PostgreSQL is free to try a condition on every tenant's rows before it tests the root."""
        positive = [{"column": "number", "op": ">", "value": 0}]
        many = list(range(100, 200))
        for view, roots, rows in (("sizes", [42], [[5]]), ("numbered", many, [])):
            with self.subTest(view):
                self.assertEqual(self.rows(token(roots=roots), view, root=roots, filters=positive), rows)

    def test_not_metrics(self) -> None:
        self.assertEqual(self.server.client.get("/metrics")[0], 401)
        self.assertEqual(self.send(OURS, "/metrics")[0], 403)
        self.answer(token(roots=[BIG], sub="hidden user"), "sales", root=BIG)
        scraper = token(roots="all", views=[])
        status, body = self.send(scraper, "/metrics")
        self.assertEqual(status, 200)
        self.assertNotIn("hidden", body)
        self.assertNotIn(str(BIG), body)
        self.refused(403, scraper, "sales", root=7)


class OnFiles(Tenants, unittest.TestCase):
    """What does not depend on the source is tested only here."""

    @classmethod
    def setUpClass(cls) -> None:
        cls.serve(cls.enterClassContext(Project(csv_files() | {"model.rvl": f"source s = 'csv:data';{MODEL}"})))

    def listed(self, text: str) -> list[str]:
        names = sorted(view["name"] for view in parse_json(self.send(text, "/v1/views")[1])["views"])
        paths = parse_json(self.send(text, "/openapi.json")[1])["paths"]
        self.assertEqual(sorted(path.split("/")[3] for path in paths if path.startswith("/v1/views/")), names)
        return names

    def test_views(self) -> None:
        text = token(roots=[42], views=["sales", "twin", "COUNTRIES", "note", "noted"])
        self.assertEqual(self.rows(text, "SALES", root=42, columns=["amount"]), [[7]])
        for view in ("twin", "countries"):
            self.assertEqual(self.rows(text, view), [["FR"]])
        for view in ("notes", "NOTES", "notez", "sale", "Twin", "nothing"):
            error = self.refused(403, text, view, root=42)
            self.assertEqual(error["message"], f'the token does not allow the view "{view}"')
            self.assertFalse(error.get("hint"))
        for view in ("note", "noted"):
            self.assertNotIn("notes", to_json(self.refused(404, text, view, root=42)))
        self.refused(403, text, "TWIN")
        self.refused(403, token(views=["TWIN"]), "Twin")

    def test_listings(self) -> None:
        self.assertEqual(self.listed(token(views=["sales", "twin"])), ["sales", "twin"])
        self.assertEqual(self.listed(token(params={"AREA": "EU"})), ["daily", "regional"])
        self.assertEqual(self.listed(token(views=[])), [])
        for path in ("/v1/views", "/openapi.json"):
            self.assertEqual(self.server.client.get(path)[0], 401)

    def test_a_fixed_parameter(self) -> None:
        text = token(roots=[42], params={"Area": "EU", "least": "2"})
        for params in ({}, {"area": "EU"}, {"AREA": "EU", "least": 2}, {"least": 2.0}):
            self.assertEqual(self.rows(text, "REGIONAL", root=42, params=params), [[4]])
        for params in ({"area": "US"}, {"AREA": "US"}, {"area": "EU", "aReA": "US"}, {"area": None}, {"least": [2]}):
            self.refused(403, text, "regional", root=42, params=params)
        self.assertEqual(self.send(text, "/v1/views/regional?root=42&params.area=US")[0], 403)
        self.refused(403, text, "sales", root=42)
        self.assertNotIn("sales", to_json(self.refused(404, text, "salez", root=42)))

    def test_a_fixed_list(self) -> None:
        for pinned in ("US", ["US"]):
            text = token(roots=[42], params={"areas": pinned})
            self.assertEqual(self.rows(text, "among", root=42), [[2]])
            self.assertEqual(self.rows(text, "among", root=42, params={"areas": ["US"]}), [[2]])
            query = urllib.parse.urlencode({"root": 42, "params.areas": "US"})
            self.assertEqual(self.send(text, f"/v1/views/among?{query}")[0], 200)
            for areas in (["US", "EU"], [], None):
                self.refused(403, text, "among", root=42, params={"areas": areas})

    def test_a_cursor_keeps_to_the_fixed_parameters(self) -> None:
        page = {"root": 42, "order": ["day"], "limit": 1, "params": {"first": "2026-01-01"}}
        cursor = self.answer(token(roots=[42], params={"area": "EU"}), "daily", **page)["next"]
        status, answer = self.ask(token(roots=[42], params={"area": "US"}), "daily", cursor=cursor, **page)
        self.assertIn((status, answer.get("rows")), [(200, [["2026-02-02", 2]]), (400, None)])

    def test_a_fixed_time_does_not_move_with_the_zone(self) -> None:
        since = "2026-02-01T00:00:00"
        self.assertEqual(self.rows(OURS, "recent", root=42, params={"since": since}, **PARIS), [[7]])
        for pinned in (since, "2026-02-01", since + "Z"):
            text = token(roots=[42], params={"since": pinned})
            for params in ({}, {"since": pinned}, {"since": "2026-02-01T01:00:00+01:00"}):
                self.assertEqual(self.rows(text, "recent", root=42, params=params, **PARIS), [[3]])
        text = token(roots=[42], params={"flags": {"since": since}})
        self.assertEqual(self.rows(text, "flagged", root=42, params={"flags": {"since": since}}), [[3]])
        self.refused(403, text, "flagged", root=42, **PARIS)
        self.refused(403, text, "flagged", root=42, params={"flags": {}})

    def test_compare_moves_no_fixed_parameter(self) -> None:
        request = {"root": 42, "compare": {"column": "DAY", "shift": "1 day"}}
        self.refused(403, token(roots=[42], params={"first": "2026-02-01"}), "daily", **request)
        self.refused(403, token(roots=[42], params={"SINCE": "2026-02-01"}), "ranged", **request)
        rows = self.rows(token(roots=[42], params={"area": "EU"}), "daily", params={"first": "2026-02-01"}, **request)
        self.assertEqual(rows[0], ["2026-02-01", 1, 4])

    def test_a_fault_in_the_data_quotes_no_other_tenant(self) -> None:
        files = {
            "data/item.csv": "shop,code,size\n42,a,1\n7,hidden,2\n7,hidden,3\n",
            "data/part.csv": "shop,size\n42,1\n7,hidden\n",
            "model.rvl": """source s = 'csv:data';
                table item from s.item root shop key (code); main items = SELECT * FROM item;
                table part from s.part root shop { size INT } main parts = SELECT * FROM part;""",
        }
        with (
            Project(files | {name: files[name].split("7,")[0] for name in files if name.endswith(".csv")}) as project,
            Server(project, env=SECRET_ENV, dev=False) as server,
        ):
            for name, content in files.items():
                project.write(name, content)
            for path in ("/v1/views/items?root=42", "/v1/views/parts?root=42", "/v1/views", "/readyz"):
                self.assertNotIn(b"hidden", server.client.send("GET", path, headers=bearer(OURS))[1])
            wait_until("the log has the value", lambda: "hidden" in server.log())


class InPostgres(Tenants, unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        database = cls.enterClassContext(Database(SCRIPT))
        cls.serve(cls.enterClassContext(Project({"model.rvl": f"source s = '{database.url}';{MODEL}"})))

    def test_the_store_answers(self) -> None:
        self.assertEqual(self.answer(OURS, "sales", root=42)["served_by"], "store")


class FollowingPostgres(Tenants, unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        server_url()
        cluster = cls.enterClassContext(Cluster())
        psql(cluster.url(), SCRIPT)
        project = cls.enterClassContext(Project({"model.rvl": f"source s = '{cluster.url()}';{MODEL}"}))
        project.run("setup", "--apply").check_returncode()
        cls.serve(project)
        wait_until("the cache answers", lambda: cls.ask(THEIRS, "sales", root=7)[1]["served_by"] == "cache")
