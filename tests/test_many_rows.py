"""Windows, range joins and statistics over many vectors of rows. The random ones are the engine against PostgreSQL."""

import datetime
import decimal
import os
import random
import unittest
from collections.abc import Callable
from typing import Any

from generator.expressions import Expressions, Name
from generator.ranges import range_conditions
from generator.text import literal, plain
from generator.ways import Way
from generator.windows import Windows
from generator.world import STATISTICS
from support import Project, Server, same
from support.cases import Case
from support.tables import Table, write_table

SEED = int(os.environ.get("SHASTA_TEST_SEED", "1"))
START = datetime.datetime(2025, 3, 1)
# Each column's type, and its value for a number. The floats add up exactly.
COLUMNS: dict[str, tuple[str, Callable[[int], Any]]] = {
    "g": ("INT", lambda number: number % 3),
    "n": ("INT", lambda number: number % 700 - 50),
    "p": ("DECIMAL", lambda number: decimal.Decimal(number % 900) / 4),
    "f": ("FLOAT", lambda number: number % 500 / 8),
    "s": ("TEXT", lambda number: f"{'aBé'[number % 3]} text of some length {number % 200}"),
    "d": ("DATE", lambda number: START.date() + datetime.timedelta(number % 400)),
    "w": ("TIMESTAMP", lambda number: START + datetime.timedelta(minutes=number % 9000 * 10)),
}


def table(rng: random.Random, count: int) -> str:
    types = {"id": "INT"} | {name: kind for name, (kind, _) in COLUMNS.items()}
    rows = [
        (number, *(make(rng.randrange(10**6)) if rng.random() < 0.95 else None for _, make in COLUMNS.values()))
        for number in range(count)
    ]
    return write_table(Table(types, rows, ("id",)), typed=True)


def names(prefix: str = "") -> list[Name]:
    return [Name(prefix + name, kind, False, list) for name, (kind, _) in COLUMNS.items()]


class ManyRows(unittest.TestCase):
    def setUp(self) -> None:
        self.rng = random.Random(SEED)

    def compare(self, queries: list[str]) -> None:
        mains = "".join(f"main q{number} = {plain(query)};\n" for number, query in enumerate(queries))
        tables = {"a": table(self.rng, 4500), "b": table(self.rng, 150)}
        case = Case("", f"table a from s.a; table b from s.b;\n{mains}", tables, "sqlite")
        engine, postgres = (
            self.enterContext(Server(self.enterContext(way.project(case)))).client
            for way in (Way(), Way(in_postgres=("a", "b")))
        )
        for number, query in enumerate(queries):
            got, want = (client.view(f"q{number}")["rows"] for client in (engine, postgres))
            self.assertEqual(len(got), len(want), plain(query))
            self.assertIsNone(
                next((pair for pair in zip(got, want, strict=True) if not same(*pair)), None), plain(query)
            )

    def test_windows(self) -> None:
        plain_values = Expressions(self.rng, names(), literal, lambda values, kind: f"({literal(values[0], kind)})")
        windows = Windows(plain_values, lambda values, kind: literal(values[0] * self.rng.choice((1, 1, 700)), kind))
        rows = f"SELECT id, {', '.join(COLUMNS)}, {{}} AS x FROM a"
        self.compare([f"SELECT id, x FROM ({rows.format(windows.call()[0])})" for _ in range(15)])

    def test_range_joins(self) -> None:
        queries = []
        for kind in ("INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI") * 2:
            left, right = self.rng.sample("ab", 2)
            on = ["a.g = b.g"] * self.rng.randint(0, 1)
            for _ in range(self.rng.randint(1, 2)):
                on += range_conditions(self.rng, names("a."), names("b."))
            partners = "" if kind in ("SEMI", "ANTI") else f", {right}.id AGGREGATE SUM AS partners"
            queries.append(f"SELECT {left}.id{partners} FROM {left} {kind} JOIN {right} ON {' AND '.join(on)}")
        self.compare(queries)

    def test_a_join_is_searched_by_its_narrowest_range(self) -> None:
        """By the wide one there are 10^10 pairs to try, and the request would be given up."""
        count = 200_000
        wide, narrow = "a.half BETWEEN b.half AND b.half + 1", "a.n BETWEEN b.n - 1 AND b.n"
        joins = (
            f"{wide} AND {narrow}",
            f"{narrow} AND {wide}",
            f"a.half = b.half AND {wide} AND {narrow}",
            f"{wide} AND b.n - a.n BETWEEN 0 AND 1",
            f"{wide} AND abs(a.n * 2 - (b.n * 2 - 1)) < 2",
            f"{wide} AND a.n >= b.n - 1 AND (a.n <= nullif(b.n, {count - 1}) OR nullif(b.n, {count - 1}) IS NULL)",
        )
        model = "source s = 'csv:.'; table t from s.t;" + "".join(
            f"main q{number} = SELECT * AGGREGATE COUNT AS pairs FROM t a JOIN t b ON {on};"
            for number, on in enumerate(joins)
        )
        rows = "n,half\n" + "".join(f"{n},{n * 2 // count * 5}\n" for n in range(count))
        server = self.enterContext(Server(self.enterContext(Project({"model.rvl": model, "t.csv": rows}))))
        for number in range(len(joins)):
            self.assertEqual(server.client.view(f"q{number}")["rows"], [[2 * count - 2]])

    def test_statistics(self) -> None:
        queries = []
        for function in (*STATISTICS, "LAST BY a.s", "LAST BY a.w"):
            group, value = self.rng.choice(list(COLUMNS)), self.rng.choice("npf")
            queries.append(f"SELECT b.{group}, a.{value} AGGREGATE {function} AS x FROM a LEFT JOIN b USING (g)")
        self.compare(queries)
