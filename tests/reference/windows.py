"""Window functions. A window is a term with no value, until `Windows` computes it over the rows of its SELECT."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from .aggregates import aggregate, aggregate_type
from .frames import Bound, Frame, Partition
from .functions import cast, unified
from .relations import Key, ordered, runs
from .syntax import Expression
from .terms import Row, Term, constant, fresh
from .values import Clock, Refused

RANKS: dict[str, tuple[str, Callable[[list[int], int], Any]]] = {
    "row_number": ("INT", lambda _, at: at + 1),
    "rank": ("INT", lambda groups, at: groups.index(groups[at]) + 1),
    "dense_rank": ("INT", lambda groups, at: groups[at] + 1),
    "percent_rank": ("FLOAT", lambda groups, at: groups.index(groups[at]) / max(len(groups) - 1, 1)),
    "cume_dist": ("FLOAT", lambda groups, at: sum(group <= groups[at] for group in groups) / len(groups)),
}
AGGREGATES = ("sum", "avg", "min", "max", "count")


@dataclasses.dataclass(frozen=True)
class Window:
    """Its term's operands are the FILTER, the arguments, the PARTITION BY and the ORDER BY."""

    function: str
    argument_count: int
    directions: tuple[tuple[bool, bool], ...]
    frame: Frame

    def parts(self, operands: Sequence[Term]) -> tuple[Term, Sequence[Term], list[Key], list[Key]]:
        first, last = 1 + self.argument_count, len(operands) - len(self.directions)
        keys = [Key(term, *direction) for term, direction in zip(operands[last:], self.directions, strict=True)]
        return operands[0], operands[1:first], [Key(term) for term in operands[first:last]], keys


def bind_window(expression: Expression, bind: Callable[[Expression], Term], clock: Clock) -> Term:
    over, (call,), condition = expression.detail, expression.operands, constant("BOOL", True)
    if call.kind == "filter":
        call, condition = call.operands[0], bind(call.operands[1])
    function = call.detail.lower()
    arguments = [constant("INT", 1) if operand.kind == "star" else bind(operand) for operand in call.operands]
    if function in ("lag", "lead"):
        arguments += [constant("INT", 1), constant("NULL", None)][len(arguments) - 1 :]
        arguments[::2] = unified(arguments[::2], clock)
    if function in ("ntile", "nth_value") and (arguments[-1].on({}) or 0) < 1:
        raise Refused(f"{function} needs a positive number")

    if function in AGGREGATES:
        kind = aggregate_type(function.upper(), arguments[0].type)
    else:
        kind = RANKS[function][0] if function in RANKS else arguments[0].type
    start, end = (Bound(direction, distance and bind(distance)) for direction, distance in (over.start, over.end))
    frame = Frame(over.unit, start, end, clock)
    window = Window(function, len(arguments), tuple(key[1:] for key in over.keys), frame)
    keys = [bind(key[0]) for key in over.keys]
    if frame.counts_days():
        keys = [cast(key, "TIMESTAMP", clock) if key.type == "TIMESTAMPTZ" else key for key in keys]
    operands = (condition, *arguments, *map(bind, over.partition), *keys)
    if any(operand.has("window") for operand in operands):
        raise Refused("a window inside another")
    frame.check(window.parts(operands)[3])
    return Term("window", kind, window, operands)


def tile(count: int, tiles: int, at: int) -> int:
    """Deals the rows out, so that the first tiles are the larger."""
    return sorted(index % tiles for index in range(count))[at] + 1


def value_at(window: Window, condition: Term, arguments: Sequence[Term], partition: Partition, at: int) -> Any:
    function, rows = window.function, partition.rows
    if function in RANKS:
        return RANKS[function][1](partition.groups, at)
    if function == "ntile":
        return tile(len(rows), arguments[0].on({}), at)
    if function in ("lag", "lead"):
        if (distance := arguments[1].on(rows[at])) is None:
            return None
        other = at + (distance if function == "lead" else -distance)
        return arguments[0].on(rows[other]) if 0 <= other < len(rows) else arguments[2].on(rows[at])
    values = [arguments[0].on(row) for row in window.frame.rows(partition, at) if condition.on(row)]
    if function in AGGREGATES:
        return aggregate(function.upper(), values)
    index = {"first_value": 0, "last_value": len(values) - 1}.get(function)
    return next(itertools.islice(values, max(index, 0) if index is not None else arguments[1].on({}) - 1, None), None)


class Windows:
    """Each of `ties` is the rows that count as one, and they come in the order that peers take."""

    def __init__(self, ties: list[list[Row]]) -> None:
        self.ties = {id(tie[0]): tie for tie in ties}
        self.rows = [tie[0] for tie in ties]
        self.dimensions: dict[Term, Term] = {}

    def computed(self, term: Term) -> Term:
        """The same expression, with a dimension in place of each window."""
        return term.replaced(lambda part: self.dimension(part) if part.kind == "window" else None)

    def dimension(self, term: Term) -> Term:
        """Of a window, or of a whole expression that holds one."""
        if term not in self.dimensions:
            slot = fresh()
            if term.kind == "window":
                values = self.values(term)
            else:
                whole = self.computed(term)
                values = {id(row): whole.on(row) for row in self.rows}
            for identity, tie in self.ties.items():
                for row in tie:
                    row[slot] = values[identity]
            self.dimensions[term] = Term("dimension", term.type, slot)
        return self.dimensions[term]

    def values(self, term: Term) -> dict[int, Any]:
        condition, arguments, partition_keys, keys = term.detail.parts(term.operands)
        found = {}
        for rows in runs(ordered(self.rows, partition_keys + keys), partition_keys):
            groups = [number for number, peers in enumerate(runs(rows, keys)) for _ in peers]
            partition = Partition(rows, keys, groups)
            found |= {
                id(row): value_at(term.detail, condition, arguments, partition, at) for at, row in enumerate(rows)
            }
        return found
