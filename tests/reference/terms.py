"""Expressions whose names are resolved, and their values on a row.

A row maps slots to cells. A dimension's cell is its value. A measure's cell is its set of home rows, as a dictionary
from each home row's identity to the value that it contributes. An input's cell is the identity of its row. The padded
side of an outer join simply has no cells.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .aggregates import aggregate
from .values import NUMBERS, TIMES, Refused

Row = dict[int, Any]
fresh = itertools.count().__next__  # a slot or a row's identity, never given before


@dataclasses.dataclass(frozen=True)
class Naming:
    """Which inputs an expression names, by their slots."""

    inputs: frozenset[int] = frozenset()
    in_conditions: frozenset[int] = frozenset()
    using: tuple[tuple[str, Naming, Naming], ...] = ()  # for each bare USING column: the join's kind, and its sides

    def __or__(self, other: Naming) -> Naming:
        return Naming(self.inputs | other.inputs, self.in_conditions | other.in_conditions, self.using + other.using)

    def as_condition(self) -> Naming:
        return Naming(frozenset(), self.inputs | self.in_conditions, self.using)

    def is_in_doubt(self) -> bool:
        return bool(self.in_conditions - self.inputs or self.using)

    def added_to(self, home: frozenset[int]) -> frozenset[int]:
        home |= self.inputs | self.in_conditions
        for kind, left, right in self.using:
            if home not in (left.added_to(home), right.added_to(home)):
                home = home if kind == "right" else left.added_to(home)
                home = right.added_to(home) if kind in ("right", "full") else home
        return home


@dataclasses.dataclass(slots=True, unsafe_hash=True)
class Term:
    kind: str  # constant, dimension, measure, call or window
    type: str
    detail: Any  # the value, the slot, (slot, function, the types that it takes), the call's name, or a Window
    operands: tuple[Term, ...] = ()
    compute: Callable[[Row, tuple[Term, ...]], Any] | None = dataclasses.field(default=None, compare=False)
    named: Naming | None = dataclasses.field(default=None, compare=False)  # if not what the operands name

    def on(self, row: Row) -> Any:
        if self.kind == "dimension":
            return row.get(self.detail)
        if self.kind == "call":
            return self.compute(row, self.operands)
        if self.kind == "measure":
            slot, function, _ = self.detail
            return aggregate(function, row.get(slot, {}).values())
        if self.kind == "window":
            raise Refused("a window cannot stand here")
        return self.detail

    def leaves(self, kind: str) -> Iterator[Term]:
        if self.kind == kind:
            yield self
        for operand in self.operands:
            yield from operand.leaves(kind)

    def has(self, kind: str) -> bool:
        return self.kind == kind or any(operand.has(kind) for operand in self.operands)

    def widens(self) -> bool:
        if (self.kind, self.detail) != ("call", "cast"):
            return False
        return any(
            self.operands[0].type in types[: types.index(self.type)] for types in (NUMBERS, TIMES) if self.type in types
        )

    def widens_a_column(self) -> bool:
        return self.widens() and self.operands[0].kind == "dimension"

    def unwidened(self) -> Term:
        return self.operands[0].unwidened() if self.widens() else self

    def naming(self) -> Naming:
        if self.named is not None:
            return self.named
        naming = Naming()
        for index, operand in enumerate(self.operands):
            is_condition = self.detail == "case" and index % 2 == 0 and index < len(self.operands) - 1
            naming |= operand.naming().as_condition() if is_condition else operand.naming()
        return naming

    def naming_only(self, naming: Naming) -> Term:
        return Term(self.kind, self.type, self.detail, self.operands, self.compute, naming)

    def replaced(self, replacement: Callable[[Term], Term | None]) -> Term:
        """With each outermost part that `replacement` has an answer for replaced."""
        if (whole := replacement(self)) is not None:
            return whole
        operands = tuple(operand.replaced(replacement) for operand in self.operands)
        return Term(self.kind, self.type, self.detail, operands, self.compute, self.named)


def constant(kind: str, value: Any) -> Term:
    return Term("constant", kind, value)
