"""FROM: pairs rows as SQL does, and carries their cells along."""

from .functions import apply, unified
from .relations import Column, as_input, find, without
from .scope import Environment, Scope
from .syntax import Input, Join
from .terms import Naming, Term
from .values import Refused, Undefined

MOST_PAIRS = 2000


def read_from(source: Join | Input | None, environment: Environment) -> Scope:
    if isinstance(source, Join):
        return join(source, read_from(source.left, environment), read_from(source.right, environment))
    relation = environment.run(source.query) if source else as_input([], [{}])
    return Scope(environment, relation.columns, relation.rows, [(source and source.alias or "", relation)])


def join(clause: Join, left: Scope, right: Scope) -> Scope:
    if len(left.rows) * len(right.rows) > MOST_PAIRS:
        raise Undefined("the join is too large")
    clock = left.environment.clock
    pairs = [(first, second) for first in left.rows for second in right.rows]
    rows = [first | second for first, second in pairs]
    scope = Scope(left.environment, left.columns + right.columns, rows, left.relations + right.relations)

    shared = {name: (find(name, left.columns), find(name, right.columns)) for name in clause.using}
    if any(term.has("measure") for sides in shared.values() for term in sides):
        raise Refused("USING names a measure")
    conditions = [scope.condition(clause.on)] if clause.on else [apply("=", sides, clock) for sides in shared.values()]
    matching = [index for index, row in enumerate(rows) if all(condition.on(row) for condition in conditions)]
    scope.rows = [rows[index] for index in matching]
    matched = {id(row) for index in matching for row in pairs[index]}
    if clause.kind in ("semi", "anti"):
        kept = [row for row in left.rows if (id(row) in matched) == (clause.kind == "semi")]
        return Scope(left.environment, left.columns, kept, left.relations)
    for side, kind in ((left, "left"), (right, "right")):
        if clause.kind in (kind, "full"):
            scope.rows += [row for row in side.rows if id(row) not in matched]

    columns = [Column(name, using_column(scope, clause.kind, *sides)) for name, sides in shared.items()]
    scope.columns = columns + without(scope.columns, shared)
    return scope


def using_column(scope: Scope, kind: str, left: Term, right: Term) -> Term:
    sides = unified([left, right], scope.environment.clock)
    term = apply("coalesce", sides, scope.environment.clock) if kind == "full" else sides[kind == "right"]
    term = term if term.kind == "dimension" else scope.stored(term)
    return term.naming_only(Naming(using=((kind, left.naming(), right.naming()),)))
