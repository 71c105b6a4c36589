"""UNION ALL."""

from typing import Any

from .functions import apply, cast, common_type
from .relations import Column, Relation, matches
from .scope import Environment, Scope
from .selects import Clauses, merge
from .syntax import Union
from .terms import Term, fresh
from .values import Refused, convert


def union(query: Union, environment: Environment) -> Relation:
    sides = [environment.run(side) for side in query.sides]
    names = {column.name.lower(): column.name for side in reversed(sides) for column in side.columns}
    in_order = dict.fromkeys(names[column.name.lower()] for side in sides for column in side.columns)
    stack = Stack(sides, environment)
    columns = [Column(name, stack.column(name)) for name in in_order]
    scope = Scope(environment, columns, [row for side in sides for row in side.rows])
    return merge(scope, columns, Clauses(scope, columns, query.ordering))


class Stack:
    """Gives the rows of a union's sides cells in common."""

    def __init__(self, sides: list[Relation], environment: Environment) -> None:
        self.sides, self.clock = sides, environment.clock
        self.dimensions: dict[str, Term] = {}

    def column(self, name: str) -> Term:
        parts = [(side, term) for side in self.sides for term in matches(name, side.columns)]
        if any(term.has("measure") for _, term in parts):
            return self.formula(parts)
        if name not in self.dimensions:
            kind, slot = common_type([term.type for _, term in parts]), fresh()
            for side, term in parts:
                for row in side.rows:
                    row[slot] = self.widened(term.on(row), term.type, kind)
            self.dimensions[name] = Term("dimension", kind, slot)
        return self.dimensions[name]

    def widened(self, value: Any, old: str, new: str) -> Any:
        return value if old == new else convert(value, new, self.clock)

    def contribution(self, value: Any, old: tuple[str, ...], new: tuple[str, ...]) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.widened, value, old, new))
        return self.widened(value, old[0], new[0]) if new else value

    def formula(self, parts: list[tuple[Relation, Term]]) -> Term:
        """Apart from widening, the parts must be one formula, over measures of the same functions."""
        kind = common_type([term.type for _, term in parts])
        parts = [(side, term.unwidened()) for side, term in parts]

        def shape(side: Relation, term: Term) -> Any:
            if term.kind == "dimension":
                return next((name for name, other in side.columns if other == term), None)
            if term.kind == "constant":
                return term.kind, self.widened(term.detail, term.type, kind)
            return term.kind, term.detail[1] if term.kind == "measure" else term.detail, len(term.operands)

        shapes = {shape(*part) for part in parts}
        if len(shapes) > 1 or None in shapes:
            raise Refused("columns of one name do not agree")
        first = parts[0][1]
        if first.kind == "dimension":
            united = self.column(shapes.pop())
        else:
            united = {"measure": self.measure, "call": self.call, "constant": lambda _: first}[first.kind](parts)
        # A side that lacks the formula may still widen a dimension that it names.
        return cast(united, common_type([kind, united.type]), self.clock)

    def call(self, parts: list[tuple[Relation, Term]]) -> Term:
        """As on a side whose operands all have the widest types, if there is one."""
        positions = range(len(parts[0][1].operands))
        operands = tuple(self.formula([(side, term.operands[at]) for side, term in parts]) for at in positions)
        types = [common_type([term.type for _, term in parts]), *(operand.type for operand in operands)]
        for _, term in parts:
            if [each.type for each in (term, *term.operands)] == types:
                return Term(term.kind, term.type, term.detail, operands, term.compute)
        first = parts[0][1]
        return (
            cast(operands[0], first.type, self.clock)
            if first.detail == "cast"
            else apply(first.detail, operands, self.clock)
        )

    def measure(self, parts: list[tuple[Relation, Term]]) -> Term:
        kind, slot, function = common_type([term.type for _, term in parts]), fresh(), parts[0][1].detail[1]
        # A plain count compares no values, so theirs may be of any types.
        owns = [term.detail[2] for _, term in parts]
        held = () if function == "COUNT" else tuple(map(common_type, zip(*owns, strict=True)))
        for side, term in parts:
            for row in side.rows:
                cell, own = row.get(term.detail[0], {}), term.detail[2]
                row[slot] = {home: self.contribution(value, own, held) for home, value in cell.items()}
        return Term("measure", kind, (slot, function, held))
