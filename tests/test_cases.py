"""Runs each case of tests/cases/*.toml in every way that it does not `skip`."""

import functools
import pathlib
import re
import unittest
from collections.abc import Callable
from typing import Any

import reference
from support import Schema, parse_json
from support.answers import headings
from support.cases import Case, read_cases
from support.tables import postgres_script, trino_script
from support.trino import TrinoSchema


def reference_answer(case: Case) -> dict[str, Any]:
    return reference.answer(reference.Model(case.model(), case.typed_tables()), "q", parse_json(case.request))


class CaseFile(unittest.TestCase):
    schemas: dict[
        str, Schema | TrinoSchema
    ]  # by the script that filled them, since most cases of a file share their tables

    @classmethod
    def setUpClass(cls) -> None:
        cls.schemas = {}

    def check(self, case: Case, served_by: str, *arguments: str, env: dict[str, str] | None = None) -> None:
        with case.project() as project:
            done = project.run(
                "query", "q", "--request", "-", "--format", "json", *arguments, stdin=case.request, env=env
            )
        if case.error is not None:
            self.assertEqual(done.returncode, 1, f"wanted an error with {case.error}:\n{done.stderr}{done.stdout}")
            # Trino's own words about a value are withheld, since it may be another root's.
            is_withheld = re.search(r"\((NUMERIC_VALUE_OUT_OF_RANGE|INVALID_\w+_ARGUMENT), in Trino", done.stderr)
            for word in () if is_withheld else case.error:
                self.assertIn(word.lower(), done.stderr.lower())
            return
        self.assertEqual(done.returncode, 0, done.stderr)
        answer = parse_json(done.stdout)
        self.check_answer(case, answer)
        if "reference" not in case.skip:
            self.assertEqual(headings(answer, "type"), headings(reference_answer(case), "type"))
        if case.tables:
            self.assertEqual(answer["served_by"], served_by)

    def check_answer(self, case: Case, answer: Any) -> None:
        if fault := case.fault_in(answer):
            self.fail(fault)

    def with_rewrites(self, case: Case) -> None:
        self.check(case, "cache")

    def without_rewrites(self, case: Case) -> None:
        self.check(case, "cache", env={"SHASTA_DISABLE_REWRITES": "all"})

    def in_store(self, case: Case, schema_of: type[Schema | TrinoSchema], script: str) -> None:
        if script not in self.schemas:
            self.schemas[script] = self.enterClassContext(schema_of(script))
        self.check(case, "store", "--source", f"s={self.schemas[script].url}")

    def in_postgres(self, case: Case) -> None:
        self.in_store(case, Schema, postgres_script(case.typed_tables()))

    def in_trino(self, case: Case) -> None:
        self.in_store(case.with_keys_declared(), TrinoSchema, trino_script(case.typed_tables()))

    def in_reference(self, case: Case) -> None:
        self.check_answer(case, reference_answer(case))


WAYS: dict[str, Callable[[CaseFile, Case], None]] = {
    "rewrites on": CaseFile.with_rewrites,
    "rewrites off": CaseFile.without_rewrites,
    "postgres": CaseFile.in_postgres,
    "reference": CaseFile.in_reference,
}


def suite_of(
    ways: dict[str, Callable[[CaseFile, Case], None]], is_skipped: Callable[[Case, str], bool]
) -> unittest.TestSuite:
    suite = unittest.TestSuite()
    for path in sorted((pathlib.Path(__file__).parent / "cases").glob("*.toml")):
        tests = {
            f"{case.name} [{way}]": functools.partialmethod(run, case)
            for case in read_cases(path)
            for way, run in ways.items()
            if not is_skipped(case, way)
        }
        suite.addTests(map(type(path.stem, (CaseFile,), tests), tests))
    return suite


def load_tests(*_: object) -> unittest.TestSuite:
    return suite_of(WAYS, lambda case, way: way in case.skip or (way == "reference" and case.error is not None))
