"""SELECT."""

import dataclasses
from collections.abc import Sequence

from .joins import read_from
from .relations import Column, Key, Merge, Relation, as_input, dimensions, find, ordered, page, without
from .scope import Environment, Scope
from .stars import compute_windows, limited, named_keys
from .syntax import Expression, Item, Ordering, Select
from .terms import Naming, Row, Term, constant, fresh
from .values import Refused
from .windows import Windows


def own_name(expression: Expression, scope: Scope) -> str:
    """The name of an item with no AS."""
    if expression.kind in ("aggregate", "filter"):
        return own_name(expression.operands[0], scope)
    if expression.kind == "parameter":
        argument = find(expression.detail[0], scope.environment.arguments.items())
        return argument if isinstance(argument, str) else expression.detail[-1]
    return expression.detail[1] if expression.kind == "name" else f"column {fresh()}"


def bind_item(item: Item, scope: Scope, keeps_rows: bool) -> Column:
    """Also lets later items see it."""
    term = scope.bind(item.expression)
    if keeps_rows and term.kind != "dimension" and not term.has("measure") and not term.has("window"):
        term = scope.stored(term)
    column = Column(item.alias or own_name(item.expression, scope), term)
    if item.alias:
        scope.aliases.append(column)
    elif item.expression.kind == "aggregate":
        scope.overriding.append(column)
    return column


def bind_items(items: Sequence[Item], scope: Scope, keeps_rows: bool) -> list[Column]:
    columns = []
    for item in items:
        if item.expression.kind == "star":
            qualifier, unwanted = item.expression.detail
            columns += without(find(qualifier, scope.relations).columns if qualifier else scope.columns, unwanted)
        else:
            columns.append(bind_item(item, scope, keeps_rows))
    if not columns or len({column.name for column in columns}) < len(columns):
        raise Refused("no columns, or two of one name")
    return columns


def select(query: Select, environment: Environment) -> Relation:
    scope = read_from(query.source, environment)
    if query.where:
        condition = scope.condition(query.where)
        scope.rows = [row for row in scope.rows if condition.on(row)]
    is_star = any(item.expression.kind == "star" and item.expression.detail[0] is None for item in query.items)
    columns = bind_items(query.items, scope, is_star)
    scope.overriding = columns
    clauses = Clauses(scope, columns, query.ordering, query.having, query.qualify)
    return (pass_on if is_star else merge)(scope, columns, clauses)


class Clauses:
    """What follows WHERE, with its names resolved."""

    def __init__(
        self,
        scope: Scope,
        columns: list[Column],
        ordering: Ordering,
        having: Expression | None = None,
        qualify: Expression | None = None,
    ) -> None:
        self.having, self.qualify = (
            scope.condition(clause) if clause else constant("BOOL", True) for clause in (having, qualify)
        )
        self.keys = []
        for expression, *direction in ordering.keys:
            is_position = expression.kind == "literal" and expression.detail[0] == "INT"
            term = columns[expression.detail[1] - 1].term if is_position else scope.bind(expression)
            self.keys.append(Key(term, *direction))
        self.limit, self.offset = (count and scope.bind(count).on({}) for count in (ordering.limit, ordering.offset))

    @property
    def terms(self) -> list[Term]:
        return [self.having, self.qualify, *(key.term for key in self.keys)]

    @property
    def cuts(self) -> bool:
        return self.limit is not None or bool(self.offset)


def as_measure(term: Term, rows: list[Row]) -> Term:
    """A value that each row takes along, without being grouped by it."""
    slot = fresh()
    for row in rows:
        row[slot] = {fresh(): term.on(row)}
    return Term("measure", term.type, (slot, "CARRIED", (term.type,)))


def merge(scope: Scope, columns: list[Column], clauses: Clauses) -> Relation:
    merged = Merge(scope.rows, dimensions(columns), [term for _, term in columns] + clauses.terms)
    columns = [Column(name, merged.after(term)) for name, term in columns]
    rows = list(filter(merged.after(clauses.having).on, merged.rows))
    keys = [key._replace(term=merged.after(key.term)) for key in clauses.keys]
    qualify = merged.after(clauses.qualify)

    if any(term.has("window") for term in [term for _, term in columns] + clauses.terms):
        windows = Windows([[row] for row in ordered(rows, [Key(term) for term in dimensions(columns)])])
        columns = [Column(name, windows.dimension(term) if term.has("window") else term) for name, term in columns]
        for index, key in enumerate(keys):
            if key.term.has("window"):
                term = windows.dimension(key.term)
                keys[index] = key._replace(term=term if term in dimensions(columns) else as_measure(term, rows))
        qualify = windows.computed(qualify)
    rows = list(filter(qualify.on, rows))
    if clauses.cuts:
        rows = page(ordered(rows, keys + [Key(term) for term in dimensions(columns)]), clauses.limit, clauses.offset)
    return dataclasses.replace(as_input(columns, rows), order=keys, is_total=not dimensions(columns))


def pass_on(scope: Scope, columns: list[Column], clauses: Clauses) -> Relation:
    rows = list(filter(clauses.having.on, scope.rows))
    is_stored = len(scope.relations) == 1 and scope.relations[0][1].is_stored
    is_total = all(relation.is_total for _, relation in scope.relations)
    star = Relation(columns, rows, scope.inputs, scope.input_names(), clauses.keys, is_stored, is_total)
    named = named_keys(star, clauses.qualify, scope.columns)
    qualify = compute_windows(star, clauses.qualify, named)
    star.rows = list(filter(qualify.on, rows))
    if len(scope.inputs) == 1:
        star.columns = [Column(name, term.naming_only(Naming(scope.inputs))) for name, term in star.columns]
    if clauses.cuts:
        star.rows = limited(star, named, clauses.limit, clauses.offset)
    return star
