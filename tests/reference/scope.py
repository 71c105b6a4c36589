"""Resolves an expression against FROM rows. A new or filtered measure gets its cells on those rows at once."""

import dataclasses
import decimal
from collections.abc import Callable
from typing import Any

from .aggregates import IGNORE_REPEATS, aggregate_type
from .functions import apply, cast, require
from .relations import Column, Merge, Relation, dimensions, find, matches
from .syntax import Expression, Query
from .terms import Naming, Row, Term, constant, fresh
from .values import Clock, Refused, Undefined, convert
from .windows import bind_window

JSON_TYPES = {type(None): "NULL", bool: "BOOL", int: "INT", decimal.Decimal: "DECIMAL", float: "FLOAT", str: "TEXT"}


@dataclasses.dataclass
class Environment:
    """What a view's body sees besides its FROM.

    An argument is a Term for a scalar, a list of them, a dictionary of them, a name for a COLUMN, and for a TABLE a
    function that runs it anew.
    """

    clock: Clock
    arguments: dict[str, Any]
    run: Callable[[Any], Relation]


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: from_json(member) for key, member in value.items()}
    if isinstance(value, list):
        return [from_json(member) for member in value]
    is_whole = isinstance(value, decimal.Decimal) and "." not in f"{value:f}"
    return constant("INT", int(value)) if is_whole else constant(JSON_TYPES[type(value)], value)


def known_pair(row: Row, terms: tuple[Term, ...]) -> tuple[Any, ...] | None:
    pair = tuple(term.on(row) for term in terms)
    return None if any(value is None for value in pair) else pair


def adds_up(term: Term) -> bool:
    """A sum of INTs is still that sum as a DECIMAL."""
    if (term.kind, term.detail, term.type) == ("call", "cast", "DECIMAL") and term.operands[0].type == "INT":
        return adds_up(term.operands[0])
    return term.kind == "measure" and term.detail[1] in ("SUM", "COUNT")


@dataclasses.dataclass
class Scope:
    environment: Environment
    columns: list[Column] = dataclasses.field(default_factory=list)
    rows: list[Row] = dataclasses.field(default_factory=list)
    relations: list[tuple[str, Relation]] = dataclasses.field(default_factory=list)  # by alias
    overriding: list[Column] = dataclasses.field(default_factory=list)  # found before the FROM columns
    aliases: list[Column] = dataclasses.field(default_factory=list)  # found after them

    @property
    def inputs(self) -> frozenset[int]:
        return frozenset().union(*(relation.inputs for _, relation in self.relations))

    def input_names(self) -> list[tuple[str, frozenset[int]]]:
        own = [(alias, relation.inputs) for alias, relation in self.relations]
        passed = [entry for _, relation in self.relations for entry in relation.input_names]
        return own + [(name, inputs) for name, inputs in passed if not matches(name, own)]

    def column(self, qualifier: str | None, name: str) -> Term:
        if qualifier:
            return find(name, find(qualifier, self.relations).columns)
        for columns in (self.overriding, self.columns, self.aliases):
            if matches(name, columns):
                return find(name, columns)
        if name.lower() == "current_date":
            return constant("DATE", self.environment.clock.today())
        if name.lower() == "current_timestamp":
            return apply("now", [], self.environment.clock)
        raise Refused(f"no column {name}")

    def value(self, expression: Expression) -> Any:
        """Like `bind`, where a list or a dictionary may stand too."""
        if expression.kind == "parameter":
            name, *path = expression.detail
            value = find(name, self.environment.arguments.items())
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            return (
                self.column(None, value)
                if isinstance(value, str)
                else constant("NULL", None)
                if value is None
                else value
            )
        if expression.kind in ("list", "dict"):
            members = [self.value(operand) for operand in expression.operands]
            return members if expression.kind == "list" else dict(zip(expression.detail, members, strict=True))
        return self.bind(expression)

    def bind(self, expression: Expression) -> Term:
        detail, operands, clock = expression.detail, expression.operands, self.environment.clock
        match expression.kind:
            case "literal":
                return constant(*detail)
            case "name":
                return self.column(*detail)
            case "parameter":
                return self.value(expression)
            case "cast":
                return cast(self.bind(operands[0]), detail, clock)
            case "query":
                kind, values = self.subquery(detail)
                if len(values) > 1:
                    raise Refused("a subquery has a second row")
                return constant(kind, values[0] if values else None)
            case "call" if detail == "in" and [operand.kind for operand in operands[1:]] == ["query"]:
                kind, values = self.subquery(operands[1].detail)
                return apply("in", [self.bind(operands[0]), *(constant(kind, value) for value in values)], clock)
            case "window":
                return bind_window(expression, self.bind, clock)
            case "call":
                values = [self.value(operand) for operand in operands]
                if detail == "in" and isinstance(values[1], list):
                    values[1:] = values[1]
                if detail.lower() == "cardinality":
                    return constant("INT", len(values[0]) if isinstance(values[0], list) else None)
                return apply(detail.lower(), values, clock)
            case "aggregate":
                inner = Scope(self.environment, self.columns, self.rows, self.relations, [], self.aliases)
                return inner.aggregate(*detail, *operands)
            case "filter":
                return self.filtered(self.bind(operands[0]), self.condition(operands[1]))
        raise Refused(f"a {expression.kind} is not a value")

    def subquery(self, query: Query) -> tuple[str, list[Any]]:
        """The type of its one column, and the values on its merged rows."""
        relation = self.environment.run(query)
        if len(relation.columns) != 1:
            raise Refused("a subquery has several columns")
        term = relation.columns[0].term
        merged = Merge(relation.rows, dimensions(relation.columns), [term])
        rows = [] if relation.is_total and not relation.rows else merged.rows
        return term.type, list(map(merged.after(term).on, rows))

    def condition(self, expression: Expression) -> Term:
        return require([self.bind(expression)], "BOOL")[0]

    def stored(self, term: Term) -> Term:
        """The term's value on each row, as a dimension: NULL, from now on, wherever these rows are padding."""
        naming, slot = term.naming(), fresh()
        for row in self.rows:
            row[slot] = term.on(row)
        return Term("dimension", term.type, slot, named=Naming(self.inputs) if naming == Naming() else naming)

    def aggregate(self, function: str, per: list[str], argument: Expression, further: Expression | None = None) -> Term:
        if argument.kind == "star":
            qualifier = argument.detail[0]
            counted = find(qualifier, self.input_names()) if qualifier else frozenset()
            term = constant("INT", 1).naming_only(Naming(counted))
        else:
            term = self.bind(argument)
        if function == "NONE":
            return term if term.kind == "dimension" else self.stored(term)
        if function == "SUM" and argument.kind != "cast" and adds_up(term):
            raise Refused("a sum of a sum or a count")
        if function == "PERCENTILE":
            fraction = convert(self.bind(further).on({}), "DECIMAL", self.environment.clock)
            if fraction is None or not 0 <= fraction <= 1:
                raise Refused("a fraction is from 0 to 1")
            function = f"PERCENTILE {fraction.normalize():f}"
        kind, held = aggregate_type(function, term.type), (term.type,)
        if function == "LAST":
            key = self.bind(further)
            term, held = Term("call", kind, "pair", (key, term), known_pair), (key.type, kind)
        naming = term.naming()
        if naming.is_in_doubt() and len(self.inputs) > 1 and function not in IGNORE_REPEATS and not per:
            raise Refused("the home is in doubt")
        added = frozenset().union(*(find(name, self.input_names()) for name in per))
        home = naming.added_to(added) or self.inputs

        slot, seen = fresh(), {}
        for row in self.rows:
            if not home.isdisjoint(row):
                identity = tuple(map(row.get, home))
                value = term.on(row)
                first = seen.setdefault(identity, value)
                if first is not value and repr(first) != repr(value) and first != value:
                    raise Undefined("one home row has two values")
                row[slot] = {identity: value}
        return Term("measure", kind, (slot, function, held), named=Naming(home))

    def filtered(self, measure: Term, condition: Term) -> Term:
        def replacement(part: Term) -> Term | None:
            if part.kind != "measure":
                return None
            old, slot = part.detail[0], fresh()
            for row in passing:
                row[slot] = row.get(old, {})
            return Term("measure", part.type, (slot, *part.detail[1:]))

        if not measure.has("measure"):
            raise Refused("FILTER on a dimension")
        passing = [row for row in self.rows if condition.on(row)]
        return measure.replaced(replacement).naming_only(measure.naming() | condition.naming().as_condition())
