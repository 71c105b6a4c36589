"""Paging with `cursor` and `next`, in the engine and as SQL in PostgreSQL."""

import base64
import contextlib
import dataclasses
import itertools
import os
import random
import unittest
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from generator.queries import Batch
from generator.ways import Way
from support import Client, Project, Schema, Server, parse_json, same, to_json
from support.cases import Case
from support.postgres import server_url
from support.tables import read_table, write_table

SEEDS = range(1, 2 + int(os.environ.get("SHASTA_TEST_SEEDS", "8")) // 8)
LONGEST_CURSOR = 1600
MOST_PAGES = 500


def pages(client: Client, view: str, request: dict[str, Any], limits: Iterable[int], cursor: Any = None) -> list[Any]:
    """Up to the last, taking the limits in turn."""
    found = []
    for limit in itertools.islice(itertools.cycle(limits), MOST_PAGES):
        found.append(client.view(view, **request, limit=limit, cursor=cursor))
        if (cursor := found[-1]["next"]) is None:
            return found
        if len(found[-1]["rows"]) != limit:
            raise AssertionError(f"a short page is not the last: {to_json(found[-1])}")
    raise AssertionError(f"the pages do not end: {to_json(request)}")


def rows_of(answers: list[Any]) -> list[Any]:
    return [row for answer in answers for row in answer["rows"]]


def decoded(cursor: str) -> bytes:
    return base64.urlsafe_b64decode(cursor + "==")


class Paging(unittest.TestCase):
    def check_pages(self, client: Client, view: str, request: dict[str, Any], limits: Iterable[int] = (1,)) -> None:
        whole, found = client.view(view, **request), pages(client, view, request, limits)
        context = f"{view} {to_json(request)}\npaged {to_json(rows_of(found))}\nwhole {to_json(whole['rows'])}"
        self.assertIsNone(whole["next"])
        self.assertTrue(same(rows_of(found), whole["rows"]), context)
        self.assertTrue(found[-1]["rows"] or len(found) == 1, context)
        for page in found:
            for field in ("columns", "totals", "total_rows", "outputs"):
                self.assertTrue(same(page.get(field), whole.get(field)), f"{field} of {context}")
            self.assertRegex(page["next"] or "last", rf"\A[-\w]{{1,{LONGEST_CURSOR}}}\Z")


MODEL = """source s = 'csv:.';
table t from s.t root shop { name TEXT, n AGGREGATE SUM, secret AGGREGATE SUM }
main q(least INT = 0, most INT = 999) = SELECT * EXCEPT (secret) FROM t WHERE id BETWEEN $least AND $most;
main other = q();
main ranked = SELECT id, n FROM t ORDER BY n DESC;
main hidden = SELECT id FROM t ORDER BY secret DESC;
main hidden_window = SELECT id FROM t ORDER BY sum(secret) OVER (ORDER BY id DESC);
main clock = SELECT id, current_timestamp AS seen FROM t;
"""
NAMES = {key: "abc"[key % 3] for key in range(10, 20)}
BY_NAME = {"root": 1, "columns": ["name", "id"]}


def table(names: Mapping[int, str | None]) -> str:
    lines = (f"1,{key},{name or ''},{key % 3},{7654000 + key % 4}\n" for key, name in names.items())
    return "shop,id,name,n,secret\n2,1,theirs,5,5\n" + "".join(lines)


class OnFiles(Paging):
    @classmethod
    def setUpClass(cls) -> None:
        cls.project = cls.enterClassContext(Project({"model.rvl": MODEL, "t.csv": table(NAMES)}))
        cls.client = cls.enterClassContext(Server(cls.project)).client

    def setUp(self) -> None:
        self.project.write("t.csv", table(NAMES))

    def refusal(self, view: str, request: dict[str, Any]) -> str:
        status, answer = self.client.post(f"/v1/views/{view}", request)
        self.assertEqual(status, 400, request)
        return answer["error"]["message"]

    def test_next_is_null_exactly_on_the_last_page(self) -> None:
        for limit, count in ((9, 2), (10, 1), (5, 2), (11, 1), (2**63 - 1, 1)):
            self.assertEqual(len(pages(self.client, "q", BY_NAME, [limit])), count)
        self.assertIsNone(self.client.view("q", root=3, columns=["id"], limit=0)["next"])

    def test_the_limit_may_change_and_the_offset_counts_once(self) -> None:
        for view in ("q", "hidden"):
            self.check_pages(self.client, view, {"root": 1, "offset": 3, "totals": True}, (0, 2, 0, 1, 3))
        first = self.client.view("q", **BY_NAME, limit=4)
        rest = self.client.view("q", **BY_NAME, cursor=first["next"])
        self.assertEqual((rows_of([first, rest]), rest["next"]), (self.client.view("q", **BY_NAME)["rows"], None))

    def test_it_resumes_after_the_last_row_though_that_and_others_are_gone(self) -> None:
        first = self.client.view("q", **BY_NAME, limit=2)
        self.assertEqual(first["rows"], [["a", 12], ["a", 15]])
        self.assertFalse(self.client.view("q", **BY_NAME, limit=2, cursor=first["next"]).get("snapshot_changed"))
        self.project.write("t.csv", table({1: "a", 16: "a", 18: "a", 10: "b", 11: None}))
        second = self.client.view("q", **BY_NAME, limit=9, cursor=first["next"])
        self.assertEqual(second["rows"], [["a", 16], ["a", 18], ["b", 10], [None, 11]])
        self.assertTrue(second["snapshot_changed"])

    def test_a_measure_that_is_not_selected_is_a_key_too(self) -> None:
        for view, request in (("q", {"order": ["-n"]}), ("ranked", {})):
            self.setUp()
            first = self.client.view(view, root=1, columns=["id"], **request, limit=2)
            self.assertEqual(first["rows"], [[11], [14]])
            self.project.write("t.csv", table({17: "a", 10: "a", 12: "a"}))
            rest = self.client.view(view, root=1, columns=["id"], **request, cursor=first["next"])
            self.assertEqual(rest["rows"], [[17], [10], [12]])

    def test_it_holds_nothing_that_the_view_hides(self) -> None:
        for view in ("hidden", "hidden_window"):
            self.check_pages(self.client, view, {"root": 1}, [3])
            self.assertNotIn(b"\0=", decoded(self.client.view(view, root=1, limit=1)["next"])[:-4])
        self.assertIn(b"\0=10\0", decoded(self.client.view("hidden", root=1, order=["id"], limit=1)["next"]))

    def test_long_keys_make_short_cursors(self) -> None:
        long = "é" * 3000
        names = [f"a{long}", f"aè{long}", "b", f"b{long}", f"{long}x", f"{long}x", f"{long}y", f"ü{long}", None]
        self.project.write("t.csv", table(dict(enumerate(names))))
        for order in ("name", "-name"):
            self.check_pages(self.client, "q", BY_NAME | {"order": [order]})

    def test_long_keys_that_differ_early_resume_by_key(self) -> None:
        names = {key: letter + "é" * 3000 for key, letter in enumerate("abcd")}
        for order, rest in (("name", [2, 3]), ("-name", [1, 0])):
            self.project.write("t.csv", table(names))
            cursor = self.client.view("q", **BY_NAME, order=[order], limit=2)["next"]
            self.project.write("t.csv", table({key: names[key] for key in (1, 2, *rest)}))
            self.assertEqual(
                [key for _, key in self.client.view("q", **BY_NAME, order=[order], cursor=cursor)["rows"]], rest
            )

    def test_it_is_bound_to_its_request(self) -> None:
        request = BY_NAME | {"limit": 2, "cursor": self.client.view("q", **BY_NAME, limit=2)["next"]}
        changes = (
            {"root": 2},
            {"root": [1, 2]},
            {"root": None, "all_roots": True},
            {"params": {"least": 1}},
            {"columns": ["id", "name"]},
            {"order": ["-name"]},
            {"filters": [{"column": "id", "op": "not_null"}]},
            {"time_zone": "Europe/Paris"},
            {"week_start": "sunday"},
            {"subtotals": True},
            {"top": {"column": "name", "by": "n", "n": 1}},
        )
        for view, change in (("other", {}), *(("q", change) for change in changes)):
            self.assertIn("made for another request", self.refusal(view, request | change))

    def test_another_spelling_of_the_request_takes_it(self) -> None:
        first = self.client.view("q", **BY_NAME, params={"least": 11, "most": 18}, limit=2, totals=True)
        query = "root=1&columns=name,id&params.most=18&params.least=11&limit=1&numbers=string&cursor="
        status, body = self.client.get(f"/v1/views/q?{query}{urllib.parse.quote(first['next'])}")
        self.assertEqual((status, parse_json(body).get("rows")), (200, [["a", "18"]]))

    def test_a_damaged_cursor_is_refused(self) -> None:
        cursor = self.client.view("q", **BY_NAME, limit=2)["next"]
        damaged = [cursor[:at] + "AB"[cursor[at] == "A"] + cursor[at + 1 :] for at in range(len(cursor))]
        for text in (*damaged, cursor[:-4], cursor[:-1], cursor + "A", f" {cursor}", "A", "é", "A" * 100_000):
            self.assertIn("cursor is malformed", self.refusal("q", BY_NAME | {"limit": 2, "cursor": text}))

    def test_a_bad_limit_is_still_refused(self) -> None:
        for limit in (-1, "1.5", "many"):
            self.assertIn("limit", self.refusal("q", BY_NAME | {"limit": limit}))

    def test_now_stands_still_on_the_node_that_gave_it_and_nowhere_else(self) -> None:
        found = pages(self.client, "clock", {"root": 1}, [4])
        self.assertEqual(len({seen for _, seen in rows_of(found)}), 1)
        elsewhere = self.project.query("clock", {"root": 1, "cursor": found[0]["next"]})
        self.assertNotEqual(elsewhere["rows"][0][1], found[0]["rows"][0][1])

    def test_it_is_refused_once_the_view_has_another_order(self) -> None:
        cursor = self.client.view("ranked", root=1, limit=2)["next"]
        with Project({"model.rvl": MODEL.replace("n DESC", "n"), "t.csv": table(NAMES)}) as changed:
            done = changed.run("query", "ranked", "--request", "-", stdin=to_json({"root": 1, "cursor": cursor}))
        self.assertIn("order has changed", done.stderr)


AWKWARD = {
    "boolean": "true false",
    "bigint": "-9223372036854775808 9223372036854775807 9007199254740993 9007199254740992 0",
    "numeric": "0.10 0.1 -0.1 1234567890123456789012345678.0000000001 1234567890123456789012345678.0000000002",
    "float8": "NaN Infinity -Infinity 0 -0 5e-324 1.7976931348623157e308 0.1 0.30000000000000004 0.3",
    "real": "NaN 0.1 0.3 16777216",
    'text COLLATE "en-US-x-icu"': "a B é Z NULL = \\ 😀 \uffff",
    "char(3)": "a B ab",
    "uuid": "00000000-0000-0000-0000-00000000000a a0000000-0000-0000-0000-000000000000",
    "date": "infinity -infinity 0044-03-15BC 2026-01-01 12026-01-01",
    "timestamp": "infinity 2026-03-29T02:30:00 2026-03-29T02:30:00.000001",
    "timestamptz": "-infinity 1800-01-01T00:00Z 2026-10-25T00:30Z 2026-10-25T01:30Z 2026-10-25T01:30:00.000001Z",
}


class EveryType(Paging):
    def test_awkward_values_in_each_direction(self) -> None:
        script, model = "", ""
        for number, (kind, spellings) in enumerate(AWKWARD.items()):
            values = [f"'{text}'" for text in spellings.split()] + ["NULL"] + ["''"] * kind.startswith("text")
            rows = ", ".join(f"({key}, {value})" for key, value in enumerate(values * 2))
            script += f"CREATE TABLE t{number} (id int, v {kind}); INSERT INTO t{number} VALUES {rows};"
            model += f"table t{number} from pg.t{number};"
            # A file's row in the join leaves the sort, and a test of the measure, to the engine.
            for place, source in (("store", f"t{number}"), ("engine", f"t{number}, one")):
                for turn, order in enumerate(("v", "v DESC", "v NULLS FIRST", "m DESC NULLS FIRST")):
                    items = "id, v" if order[0] == "v" else "id, v AGGREGATE MAX AS m"
                    tested = f"(SELECT * FROM {source} LIMIT 99)"
                    model += f"main {place}_{number}_{turn} = SELECT {items} FROM {tested} ORDER BY {order};\n"
        with Schema(script) as schema:
            model += f"source pg = '{schema.url}'; source s = 'csv:.'; table one from s.one;"
            with Project({"model.rvl": model, "one.csv": "one\n1\n"}) as project, Server(project) as server:
                for place, number, turn in itertools.product(("store", "engine"), range(len(AWKWARD)), range(4)):
                    self.check_pages(server.client, f"{place}_{number}_{turn}", {"time_zone": "Europe/Paris"})


def without_some_rows(case: Case, rng: random.Random) -> Case:
    """The first row of a file stays, since it shows the types."""
    tables = {name: read_table(text) for name, text in case.tables.items()}
    for kept in tables.values():
        kept.rows[1:] = [row for row in kept.rows[1:] if rng.random() < 0.85]
    texts = {name: write_table(kept, typed=case.store == "sqlite") for name, kept in tables.items()}
    return dataclasses.replace(case, tables=texts)


@contextlib.contextmanager
def serving(way: Way, case: Case) -> Iterator[Client]:
    with way.project(case) as project, Server(project, env=way.env) as server:
        yield server.client


class RandomRequests(Paging):
    def check_across_a_change(self, before: Client, after: Client, view: str, request: Any, rng: random.Random) -> bool:
        """Whether there was a second page. The order is by what rows show, so one that looks the same stayed put."""
        shown = [
            column["name"]
            for column in before.view(view, **request, limit=0)["columns"]
            if column["name"] != ":level" and (column["kind"] == "dimension" or not request.get("subtotals"))
        ]
        if not shown:
            return False
        request = request | {"offset": 0, "order": [rng.choice(("", "-")) + rng.choice(shown)]}
        old, new = (client.view(view, **request)["rows"] for client in (before, after))
        if len(old) < 2:
            return False
        first = before.view(view, **request, limit=rng.randrange(1, len(old)))
        rest = rows_of(pages(after, view, request, [2, 5], first["next"]))
        context = f"{view} {to_json(request)}\nfirst {to_json(first['rows'])}\nrest {to_json(rest)}"
        self.assertTrue(same(rest, new[len(new) - len(rest) :]), context)
        for row in old:
            if old.count(row) == new.count(row) == 1:
                self.assertEqual((first["rows"] + rest).count(row), 1, f"{to_json(row)} in {context}")
        return True

    def check_seeds(self, in_postgres: bool) -> None:
        resumed = 0
        for seed in SEEDS:
            batch, rng = Batch(seed, 20), random.Random(seed)
            case = batch.case("".join({query.main.text: 0 for query in batch.queries}))
            tables = tuple(case.tables)[: None if seed % 2 else 2]
            way = Way(in_postgres=tables) if in_postgres else Way("" if seed % 2 else "all")
            old, new = without_some_rows(case, rng), without_some_rows(case, rng)
            with self.subTest(seed=seed), serving(way, old) as before, serving(way, new) as after:
                for query in batch.queries:
                    view, request = (
                        query.main.name,
                        {key: query.request[key] for key in query.request.keys() - {"limit"}},
                    )
                    # PostgreSQL can take seconds over many levels.
                    if in_postgres and request.get("subtotals") and len(query.answer["columns"]) > 7:
                        continue
                    answers = [client.post(f"/v1/views/{view}", request)[1] for client in (before, after)]
                    # Too large a plan, or a value that fails on these rows.
                    if any("error" in answer for answer in answers):
                        continue
                    step = 1 + len(answers[0]["rows"]) // 6
                    self.check_pages(before, view, request, [step * count for count in rng.sample((0, 1, 1, 2), 4)])
                    resumed += self.check_across_a_change(before, after, view, request, rng)
        self.assertGreater(resumed, 3 * len(SEEDS))

    def test_on_files(self) -> None:
        self.check_seeds(in_postgres=False)

    def test_in_postgres(self) -> None:
        server_url()
        self.check_seeds(in_postgres=True)
