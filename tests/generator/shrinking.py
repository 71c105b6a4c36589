"""Cuts a difference down, and writes it as a case to paste into tests/cases/."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator
from typing import Any

import reference
from support import parse_json, to_json
from support.answers import headings
from support.cases import Case

from .text import plain, shorter
from .ways import Way, difference, expectations, symptom

MOST_TRIES = 400


def reference_answer(case: Case) -> dict[str, Any]:
    return reference.answer(reference.Model(plain(case.rvl), case.typed_tables()), "q", parse_json(case.request))


def fault_of(case: Case, way: Way) -> str | None:
    """How the command line's answer differs from the reference interpreter's, if that has one."""
    try:
        want = reference_answer(case)
    except (reference.Refused, reference.Undefined, LookupError, ValueError, TypeError):
        return None
    with way.project(case) as project:
        try:
            done = project.run("query", "q", "--request", "-", "--format", "json", stdin=case.request, env=way.env)
        except AssertionError as crash:
            return str(crash)
    return f"error: {done.stderr}" if done.returncode else difference(parse_json(done.stdout), want)


def smaller_requests(request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for field, value in request.items():
        yield {other: request[other] for other in request if other != field}
        if isinstance(value, list) and len(value) > 1:
            yield from (request | {field: value[:index] + value[index + 1 :]} for index in range(len(value)))


def smaller_cases(case: Case) -> Iterator[tuple[object, Case]]:
    """Each with what tells its cut from others."""
    for request in smaller_requests(parse_json(case.request)):
        yield to_json(request), dataclasses.replace(case, request=to_json(request))
    for cut, rvl in shorter(case.rvl):
        yield cut, dataclasses.replace(case, rvl=rvl)
    for name, text in case.tables.items():
        others = {other: case.tables[other] for other in case.tables if other != name}
        if f"from s.{name} " not in case.rvl:
            yield name, dataclasses.replace(case, tables=others)
            continue
        lines = text.splitlines(keepends=True)
        # The first row of a CSV file shows its types.
        for index in range(2 if case.store == "csv" else 1, len(lines)):
            yield (
                (name, lines[index]),
                dataclasses.replace(case, tables=others | {name: "".join(lines[:index] + lines[index + 1 :])}),
            )


def shrink(case: Case, way: Way, fault: str) -> tuple[Case, str]:
    needed: set[object] = set()
    for _ in range(2):
        needed.clear()
        with contextlib.suppress(StopIteration):
            for _ in range(MOST_TRIES):
                cut, smaller = next(entry for entry in smaller_cases(case) if entry[0] not in needed)
                other = fault_of(smaller, way)
                if other and symptom(other) == symptom(fault):
                    case, fault = smaller, other
                else:
                    needed.add(cut)
    return case, fault


def as_toml(case: Case, way: Way, fault: str) -> str:
    answer = reference_answer(case)
    also = expectations(answer) | {path: kind for path, kind in headings(answer, "type").items() if path in fault}
    lines = ["[[case]]", *(f"# {line}" for line in f"In {way}: {fault}".strip().split("\n")[:30])]
    lines += [f'name = "{case.name}"', f'store = "{case.store}"']
    lines += [f"tables.{name} = {json.dumps(text, ensure_ascii=False)}" for name, text in case.tables.items()]
    lines += [f'rvl = """\n{plain(case.rvl)}"""', f"request = '''{case.request}'''"]
    lines += [f"rows = '''{to_json(also.pop('rows'))}'''", f"also = '''{to_json(also)}'''" if also else ""]
    return "\n".join(lines).strip() + "\n"


def report(case: Case, main: str, way: Way, fault: str) -> str:
    case = dataclasses.replace(case, rvl=re.sub(rf"\bmain {main}\b", "main q", case.rvl))
    if alone := fault_of(case, way):
        case, fault = shrink(case, way, alone)
    else:
        fault += "\nThe command line is right: the fault needs a server, or the requests before this one."
    return as_toml(case, way, fault)
