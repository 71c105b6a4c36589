"""The ways to ask Shasta a question, and how its answer may differ from the reference interpreter's."""

import contextlib
import dataclasses
import pathlib
import random
import re
from collections.abc import Iterator
from typing import Any

from support import Project, Schema, same, to_json
from support.answers import headings, results
from support.cases import Case
from support.tables import postgres_script, trino_script
from support.trino import TrinoSchema

from .text import plain

REWRITES = (
    "filter_pushdown",
    "column_pruning",
    "left_join_pruning",
    "outer_join_reduction",
    "constant_root",
    "join_flattening",
    "or_factoring",
    "early_projection",
    "early_aggregation",
    "home_fusion",
    "idle_steps",
    "time_ranges",
    "projection_merging",
    "shared_subplans",
    "optional_grouping",
    "rollups",
    "percentile_selection",
)
STAND_INS = pathlib.Path(__file__).with_name("stand_ins.lua")


@dataclasses.dataclass(frozen=True)
class Way:
    disabled: str = ""
    in_postgres: tuple[str, ...] = ()  # the tables that are read from there
    with_udfs: bool = False  # in place of some built-in functions
    in_trino: tuple[str, ...] = ()

    def __str__(self) -> str:
        place = f"PostgreSQL for the tables {', '.join(self.in_postgres)}" if self.in_postgres else "the engine"
        place = f"Trino for the tables {', '.join(self.in_trino)}" if self.in_trino else place
        place += ", calling UDFs" * self.with_udfs
        return f"{place} with SHASTA_DISABLE_REWRITES={self.disabled}" if self.disabled else place

    @property
    def env(self) -> dict[str, str]:
        return {"SHASTA_DISABLE_REWRITES": self.disabled} if self.disabled else {}

    @contextlib.contextmanager
    def project(self, case: Case) -> Iterator[Project]:
        rvl = plain(case.rvl)
        if self.in_trino:
            rvl = dataclasses.replace(case, rvl=rvl).with_keys_declared().rvl
        with contextlib.ExitStack() as stack:
            for source, tables, schema_of, script_of in (
                ("pg", self.in_postgres, Schema, postgres_script),
                ("trino", self.in_trino, TrinoSchema, trino_script),
            ):
                if tables:
                    schema = stack.enter_context(schema_of(script_of(case.typed_tables())))
                    rvl = re.sub(rf"from s\.({'|'.join(tables)})\b", rf"from {source}.\1", rvl)
                    rvl += f"\nsource {source} = '{schema.url}';"
            if self.with_udfs:
                rvl = re.sub(r"\b((length|lower|upper)\(|AVG\b)", r"fn.\1", rvl) + "\nsource fn = 'udf:udfs';"
            project = stack.enter_context(dataclasses.replace(case, rvl=rvl).project())
            project.write("udfs/stand_ins.lua", STAND_INS.read_text())
            yield project


def ways(seed: int, tables: list[str], with_postgres: bool) -> list[Way]:
    rng = random.Random(seed)
    some = ",".join(rng.sample(REWRITES, rng.choice((1, 2, 4, 8))))
    half = sorted(rng.sample(tables, len(tables) // 2))
    in_postgres = [Way(in_postgres=tuple(tables)), Way(in_postgres=tuple(half))]
    calling = Way(rng.choice(("", "", some)), tuple(half) * (with_postgres and seed % 2), with_udfs=True)
    return [Way(), Way("all"), Way(some), Way("rollups"), calling] + in_postgres * with_postgres


def expectations(answer: dict[str, Any]) -> dict[str, Any]:
    """The values to compare, by path."""
    return {
        start + field: result[field]
        for start, result in results(answer).items()
        for field in ("rows", "totals", "total_rows")
        if field in result
    }


def difference(got: dict[str, Any], want: dict[str, Any]) -> str | None:
    if "error" in got:
        return f"error: {got['error']['message']}"
    found, wanted = (expectations(answer) | headings(answer, "name", "kind", "type") for answer in (got, want))
    paths = (path for path in wanted | found if not same(found.get(path), wanted.get(path)))
    return next((f"{path}: got {to_json(found.get(path))}" for path in paths), None)


def symptom(fault: str) -> str:
    """What stays the same about a fault while its case shrinks."""
    if fault.startswith("error"):
        return re.sub(r"\S+\.rvl:\S+|\"[^\"]*\"|\d+", "", fault.split("\n")[0])
    return "crash" if "crashed" in fault else "type" if ".type: " in fault else "answer"
