"""The benchmark's data in each store, its reports, and the calls made of them."""

import argparse
import contextlib
import csv
import dataclasses
import datetime
import hashlib
import json
import pathlib
import random
import re
import sqlite3
import tempfile
from typing import Any

import duckdb
from support import REPOSITORY

from . import harness

ADS, BENCH = REPOSITORY / "examples/ads", pathlib.Path(__file__).parent
TABLES = re.findall(r"CREATE TABLE (\w+)", (ADS / "schema.sql").read_text())
ROOTS = {"small": range(22, 72), "medium": range(2, 22), "large": range(1, 2)}
Call = tuple[int, datetime.date, datetime.date]


@dataclasses.dataclass
class Report:
    """Its file has a comment with the request in JSON, then the same report in SQL."""

    name: str
    view: str
    days: int
    request: dict[str, Any]
    sql: str

    def some_call(self, size: str) -> Call:
        last = datetime.date(2026, 6, 29) - datetime.timedelta(random.randrange(10))
        first = last - datetime.timedelta(self.days - 1 - random.randrange(5))
        return random.choice(ROOTS[size]), first, last

    def body(self, call: Call) -> dict[str, Any]:
        return self.request | {"root": call[0], "params": {"first": str(call[1]), "last": str(call[2])}}


def read_reports(folder: pathlib.Path) -> list[Report]:
    texts = {path.stem: path.read_text().split("\n", 1) for path in sorted(folder.glob("*.sql"))}
    return [Report(name, sql=sql, **json.loads(header[2:])) for name, (header, sql) in texts.items()]


def option_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", choices=ROOTS, action="append")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--large", type=int, default=2_000_000, help="rows in the large root")
    parser.add_argument("--reports", type=pathlib.Path, default=BENCH / "reports")
    return parser


def cluster(seed: int, large: int) -> harness.Postgres:
    """Its folder is named for all that decides the data, which is kept between runs."""
    recipe = hashlib.sha1((ADS / "schema.sql").read_bytes() + (BENCH / "generate.sql").read_bytes()).hexdigest()[:8]
    return harness.Postgres(pathlib.Path(tempfile.gettempdir(), f"shasta-ads-{recipe}-{seed}-{large}"))


def fill(pg: harness.Postgres, seed: int, large: int) -> pathlib.Path:
    """Generates the data once per cluster, and returns a DuckDB file holding the same rows."""
    copy = pg.folder / "ads.duckdb"
    if copy.exists():
        return copy
    pg.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + (ADS / "schema.sql").read_text())
    pg.sql((BENCH / "generate.sql").read_text(), "-v", f"seed={seed}", "-v", f"large={large}")
    with tempfile.TemporaryDirectory(dir=pg.folder) as scratch:
        with duckdb.connect(f"{scratch}/ads.duckdb") as duck:
            for table in TABLES:
                columns = pg.sql(
                    "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)"
                    f" FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
                )
                pg.sql(f"\\copy {table} TO '{scratch}/rows.csv' CSV HEADER")
                duck.execute(f"CREATE TABLE {table} ({columns}); COPY {table} FROM '{scratch}/rows.csv' (HEADER)")
        pathlib.Path(scratch, "ads.duckdb").rename(copy)
    return copy


def as_sqlite(pg: harness.Postgres) -> pathlib.Path:
    """The same rows as a SQLite file, written once per cluster."""
    copy, draft, rows = pg.folder / "ads.sqlite", pg.folder / "draft.sqlite", pg.folder / "rows.csv"
    if not copy.exists():
        draft.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(draft)) as db, db:
            db.executescript((ADS / "schema.sql").read_text())
            for table in TABLES:
                pg.sql(f"SET time zone 'UTC';\n\\copy {table} TO '{rows}' CSV HEADER")
                with rows.open(newline="", encoding="utf-8") as file:
                    reader = csv.reader(file)
                    slots = ", ".join("nullif(?, '')" for _ in next(reader))
                    db.executemany(f"INSERT INTO {table} VALUES ({slots})", reader)
        rows.unlink()
        draft.rename(copy)
    return copy
