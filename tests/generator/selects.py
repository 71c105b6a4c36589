"""Random SELECTs, joins and unions."""

from __future__ import annotations

import collections
import decimal
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from reference import Refused, Undefined
from reference.joins import join, read_from
from reference.parser import Parser
from reference.scope import Scope
from reference.selects import bind_item
from reference.terms import Row, Term
from reference.values import NUMBERS

from .expressions import Expressions, Name
from .ranges import range_conditions
from .text import listed, optional, plain
from .windows import DIRECTIONS, Windows
from .world import DOMAINS, LINKS, ROOT, functions_for

if TYPE_CHECKING:
    from .views import Views

T = TypeVar("T")
JOINS = (
    "JOIN",
    "JOIN",
    "INNER JOIN",
    *["LEFT JOIN"] * 3,
    "LEFT OUTER JOIN",
    "RIGHT JOIN",
    "FULL JOIN",
    "SEMI JOIN",
    "ANTI JOIN",
)
FRACTIONS = [decimal.Decimal(text) for text in ("0", "0.1", "0.25", "0.5", "0.75", "1")]
MOST_ROWS = 80


def attempt(make: Callable[[], T], tries: int = 6) -> T:
    for _ in range(tries - 1):
        try:
            return make()
        except (Refused, Undefined):
            continue
    return make()


def sample_values(term: Term, rows: list[Row]) -> list[Any]:
    values = (term.on(row) for row in rows[:12])
    return [float(value) if isinstance(value, float) else value for value in values if value is not None]


def name_of(text: str, term: Term, rows: list[Row]) -> Name:
    return Name(text, term.type, term.has("measure"), functools.partial(sample_values, term, rows))


def bare(name: Name) -> str:
    return name.text.rpartition(".")[2]


def family(kind: str) -> str:
    """Columns of one family can be equated."""
    return {"INT": "DECIMAL", "DATE": "TIMESTAMP"}.get(kind, kind)


class Selects:
    def __init__(self, views: Views) -> None:
        self.views, self.rng = views, views.rng
        # Then a join must equate the root columns, so they keep their name.
        self.has_own_ids = views.world.tenancy == "own ids"

    def expressions(self, names: list[Name]) -> Expressions:
        if not names:
            raise Refused("no columns to choose from")
        return Expressions(self.rng, names, self.views.constant, self.views.constants)

    def windows(self, names: list[Name]) -> Windows:
        return Windows(self.expressions(names), self.views.fixed)

    def qualified_names(self, scope: Scope) -> list[Name]:
        return [
            name_of(f"{alias}.{name}", term, scope.rows)
            for alias, relation in scope.relations
            for name, term in relation.columns
        ]

    def names(self, scope: Scope) -> list[Name]:
        counts = collections.Counter(name for name, _ in scope.columns)
        found = [name_of(name, term, scope.rows) for name, term in scope.columns if counts[name] == 1]
        share = 0.15 if len(scope.relations) > 1 else 0.03
        return found + [
            name for name in self.qualified_names(scope) if counts[bare(name)] > 1 or self.rng.random() < share
        ]

    def input(self, depth: int) -> tuple[str, Scope]:
        text = f"{self.views.input(depth)} {self.views.new_name('t')}"
        return text, read_from(Parser(plain(text)).input(), self.views.frame.environment)

    def right_side(self, depth: int) -> tuple[str, Scope]:
        text, scope = self.input(depth)
        if self.rng.random() < 0.93:
            return text, scope
        clause, scope = attempt(functools.partial(self.join, scope, *self.input(0)))
        return f"({text}{clause})", scope

    def inputs(self, depth: int) -> tuple[str, Scope]:
        text, scope = self.input(depth)
        for _ in range(self.rng.choice((0, 0, 0, 1, 1, 1, 1, 2, 2, 3))):
            clause, scope = attempt(functools.partial(self.join, scope, *self.right_side(depth)))
            text += optional(clause)
        if text.count("JOIN") == 1 and self.rng.random() < 0.5:
            text = text.replace(" CROSS JOIN", ",")
        return text, scope

    def join(self, left: Scope, right_text: str, right: Scope) -> tuple[str, Scope]:
        rng = self.rng
        counts = collections.Counter(name for name, _ in left.columns)
        mine = {column.name: family(column.term.type) for column in left.columns if not column.is_measure}
        theirs = [(name, family(term.type)) for name, term in right.columns if not term.has("measure")]
        common = [name for name, kind in theirs if mine.get(name) == kind]
        required = [ROOT] if self.has_own_ids and ROOT in common else []
        chosen = rng.sample(common, min(len(common), rng.choice((1, 1, 2, 3))))
        chosen = list(dict.fromkeys(required + chosen))
        if not required and rng.random() < 0.06:
            clause = f" CROSS JOIN {right_text}"
        elif chosen and all(counts[name] == 1 for name in chosen) and rng.random() < 0.55:
            clause = f" {rng.choice(JOINS)} {right_text} USING ({', '.join(chosen)})"
        else:
            clause = f" {rng.choice(JOINS)} {right_text} ON {self.on(left, right, chosen, required)}"
        scope = join(Parser(f"left_side {plain(clause)}").joins(), left, right)
        if len(scope.rows) > MOST_ROWS or (not scope.rows and left.rows and right.rows and rng.random() < 0.9):
            raise Undefined("too many rows, or none")
        return clause, scope

    def on(self, left: Scope, right: Scope, equated: list[str], required: list[str]) -> str:
        rng = self.rng
        lefts, rights = self.qualified_names(left), self.qualified_names(right)

        def pair(column: str, op: str) -> str:
            sides = [rng.choice([name.text for name in names if bare(name) == column]) for names in (lefts, rights)]
            return f" {op} ".join(rng.sample(sides, 2))

        ops = ("=",) * 9 + ("<", "<=", "<>", "IS NOT DISTINCT FROM")
        ranges = range_conditions(rng, lefts, rights) if rng.random() < 0.5 else []
        equated = equated[: max(len(required), rng.choice((0, 0, 1, 2)))] if ranges else equated
        parts = [pair(column, "=" if column in required else rng.choice(ops)) for column in equated] + ranges
        if len(parts) == 2 and not required and rng.random() < 0.2:
            parts = [f"({parts[0]} OR {parts[1]})"]
        if not parts or rng.random() < 0.1:
            kind = rng.choice([name.type for name in rights if name.type in {other.type for other in lefts}] or ["INT"])
            first, second = (self.expressions(names).of(kind, rng.choice((0, 0, 1))) for names in (lefts, rights))
            parts.append(f"{first} {rng.choice(('=', '=', '<', '>='))} {second}")
        if rng.random() < 0.3:
            parts.append(self.expressions(rng.choice((lefts, rights, rights, lefts + rights))).condition(1))
        if rng.random() < 0.12:
            parts.append(self.test_of_both(lefts, rights))
        return parts[0] + "".join(optional(f" AND {part}") for part in parts[1:])

    def test_of_both(self, lefts: list[Name], rights: list[Name]) -> str:
        """Mostly a subquery, or a function that a UDF stands in for, which neither side can work out alone."""
        rng = self.rng
        first, others = rng.sample((lefts, rights), 2)
        name = rng.choice(first)
        other, negation = self.expressions(others), rng.choice(("", "NOT "))
        if name.type == "TEXT" and rng.random() < 0.5:
            return f"length(concat({name.text}, {other.of('TEXT', 0)})) % 2 = {rng.choice((0, 1))}"
        value = f"CASE WHEN {other.condition(0)} THEN {name.text} ELSE {other.of(name.type, 0)} END"
        values = self.views.subquery(name.type, is_scalar=False)
        return f"{value} {negation}IN {values}" if values else f"{value} IS {negation}NULL"

    def where(self, scope: Scope, names: list[Name]) -> str:
        def make() -> str:
            chosen = names if self.rng.random() < 0.35 else [name for name in names if not name.is_measure] or names
            text = self.expressions(chosen).condition(self.rng.randint(0, 2))
            condition = scope.condition(Parser(plain(text)).expression())
            if sum(bool(condition.on(row)) for row in scope.rows) * 3 < len(scope.rows) and self.rng.random() < 0.85:
                raise Undefined("few rows pass")
            return optional(f" WHERE {text}")

        return attempt(make, tries=10)

    def new_measure(self, scope: Scope, names: list[Name]) -> str:
        rng, aliases = self.rng, [alias for alias, _ in scope.relations]
        homes = rng.sample(aliases, rng.randint(1, min(2, len(aliases))))
        per = optional(f" PER {', '.join(homes)}") if rng.random() < 0.3 else ""
        if rng.random() < 0.25:
            return f"{rng.choice(['', *(f'{alias}.' for alias in aliases)])}* AGGREGATE COUNT{per}"
        argument, kind = self.expressions(rng.sample(names, min(len(names), 3))).any(rng.choice((0, 0, 1, 1, 2)))
        function, roll = rng.choice(functions_for(kind)), rng.random()
        if roll < 0.12:
            function = f"LAST BY {self.expressions(names).any(rng.choice((0, 0, 0, 1)))[0]}"
        elif roll < 0.2 and kind in NUMBERS:
            function = f"PERCENTILE({self.views.fixed(rng.choices(FRACTIONS, k=3), 'DECIMAL')})"
        return f"{argument} AGGREGATE {function}{per}"

    def computed(self, scope: Scope, names: list[Name]) -> str:
        rng = self.rng
        dimensions, measures = ([name for name in names if name.is_measure == wanted] for wanted in (False, True))
        roll = rng.random()
        if roll < 0.4:
            return self.new_measure(scope, names)
        if roll < 0.58:
            return self.expressions(dimensions).any(rng.choice((0, 1, 1, 2)))[0]
        if roll < 0.63:
            return f"{self.expressions(names).any(rng.randint(0, 1))[0]} AGGREGATE NONE"
        if roll < 0.66:
            return f"{self.expressions(measures).of('INT', 0)} * {self.expressions(dimensions).of('INT', 0)}"
        if roll < 0.7:
            return f"coalesce(({self.new_measure(scope, names)}), 0) + {self.expressions(measures).of('INT', 0)}"
        if roll < 0.84:
            return self.expressions(measures).any(rng.randint(1, 2))[0]
        filtered = rng.choice(measures).text if measures and roll < 0.95 else f"({self.new_measure(scope, names)})"
        return f"{filtered} FILTER (WHERE {self.expressions(names).condition(1)})"

    def items(self, scope: Scope, names: list[Name], count: int, is_star: bool) -> dict[str, tuple[str, Term]]:
        """Computed items by their aliases, each with its text and its term."""
        names = [name for name in names if not (self.has_own_ids and bare(name) == ROOT)]
        found = {}

        def make() -> None:
            alias = self.views.new_name("c")
            text = f"{self.computed(scope, names)} AS {alias}"
            term = bind_item(Parser(plain(text)).item(), scope, is_star).term
            if term.type not in DOMAINS:
                raise Refused("a bare NULL")
            found[alias] = text, term
            if self.rng.random() < 0.3:
                names.append(name_of(alias, term, scope.rows))

        for _ in range(count if names else 0):
            attempt(make)
        return found

    def window_items(self, names: list[Name]) -> dict[str, Name]:
        """By their text."""
        found = {}
        for _ in range(self.rng.choice((1, 1, 2, 3)) if names and self.rng.random() < 0.25 else 0):
            alias, (text, kind) = self.views.new_name("c"), self.windows(names).item()
            spelt = self.rng.choice((f"AS {alias}", f"AS {alias}", f'AS "{alias}"', alias))
            found[f"{text} {spelt}"] = Name(alias, kind, False, list, is_window=True)
        return found

    def star_items(self, scope: Scope, names: list[Name]) -> tuple[str, list[Name]]:
        rng = self.rng
        counts = collections.Counter(name for name, _ in scope.columns)
        hidden = [name for name, count in counts.items() if count > 1 or rng.random() < 0.08]
        items = [f"* EXCEPT ({', '.join(hidden)})" if hidden else "*"]
        shown = [name_of(name, term, scope.rows) for name, term in scope.columns if name not in hidden]
        for column in hidden:
            if counts[column] > 1 and rng.random() < 0.7:
                items.append(
                    optional(f", {rng.choice([name.text for name in names if bare(name) == column])} AS {column}")
                )
        for alias, (text, term) in self.items(scope, names, rng.choice((0, 0, 1, 2)), is_star=True).items():
            items.append(optional(f", {text}"))
            shown.append(name_of(alias, term, scope.rows))
        visible = [name for name in names if bare(name) not in hidden or rng.random() < 0.3]
        for text, name in self.window_items(visible).items():
            items.append(optional(f", {text}"))
            shown.append(name)
        return "".join(items), shown

    def merging_items(self, scope: Scope, names: list[Name]) -> tuple[str, list[Name]]:
        rng, usable = self.rng, [name for name in names if name.is_measure]
        if rng.random() < 0.06:
            alias, relation = rng.choice(scope.relations)
            items = {f"{alias}.*": [name_of(name, term, scope.rows) for name, term in relation.columns]}
        else:
            dimensions, measures = ([name for name in names if name.is_measure == wanted] for wanted in (False, True))
            dimensions += [name for name in dimensions if bare(name) in LINKS] * 2
            chosen = rng.choices(dimensions, k=rng.choice((0, 1, 1, 2, 2, 3, 4))) if dimensions else []
            chosen += rng.choices(measures, k=rng.randint(0, 4)) if measures else []
            by_name = {bare(name): name for name in chosen}
            usable = rng.sample(usable, min(len(usable), 2)) + list(by_name.values())
            items = {name.text: [name._replace(text=column)] for column, name in by_name.items()}
            choices = sorted({name.text for name in dimensions if name.type == "INT" and "." not in name.text} - {ROOT})
            if len(choices) > 1 and rng.random() < 0.08:
                items[f"{self.views.column_parameter(rng.sample(choices, 2))} AS {self.views.new_name('c')}"] = []
        texts = list(items)
        for alias, (text, term) in self.items(scope, names, rng.randint(not items, 3), is_star=False).items():
            items[text] = [name_of(alias, term, scope.rows)]
        computed = list(items)[len(texts) :]
        # A window that names no alias may come before the dimensions, and so decide the order of the rows.
        comes_last = rng.random() < 0.7
        windows = self.window_items(usable + [items[text][0] for text in computed if comes_last])
        texts = [*texts, *computed, *windows] if comes_last else [*windows, *texts, *computed]
        return listed(texts), [name for shown in items.values() for name in shown] + list(windows.values())

    def ordering(self, names: list[Name]) -> str:
        rng, text = self.rng, ""
        if names and rng.random() < 0.2:
            keys = [
                name.text + rng.choice(DIRECTIONS) for name in rng.sample(names, min(len(names), rng.randint(1, 2)))
            ]
            text = optional(f" ORDER BY {listed(keys)}")
        if rng.random() < (0.65 if text else 0.2 if any(name.is_window for name in names) else 0.03):
            text += optional(f" LIMIT {rng.choice((0, 1, 2, 2, 3, 3, 3, 4, 5, 6))}")
            text += optional(" OFFSET 1") * (rng.random() < 0.2)
        return text

    def select(self, depth: int) -> str:
        return self.select_from(*self.inputs(depth))

    def select_from(self, inputs: str, scope: Scope, may_order: bool = True) -> str:
        rng, names = self.rng, self.names(scope)
        where = self.where(scope, names) if rng.random() < 0.4 else ""
        items, shown = (self.star_items if rng.random() < 0.42 else self.merging_items)(scope, names)
        taken = {name.text for name in shown}
        seen = shown + [name for name in names if name.is_measure and bare(name) not in taken and rng.random() < 0.3]
        windows, merged = ([name for name in seen if name.is_window == wanted] for wanted in (True, False))
        items += " /* a /* nested */ comment */" * (rng.random() < 0.02)
        text = f"SELECT {items} FROM {inputs}{where}"
        if rng.random() < 0.13:
            text += optional(f" HAVING {self.expressions(merged).condition(rng.randint(0, 1))}")
        if windows and rng.random() < 0.25:
            text += optional(f" QUALIFY {self.expressions(windows * 2 + merged[:2]).condition(1)}")
        elif rng.random() < 0.08:
            text += optional(f" QUALIFY {self.windows(merged).condition()}")
        if rng.random() < 0.1:
            seen.append(Name(*self.windows(merged).call(), False, list, is_window=True))
        return text + (self.ordering(seen) if may_order else "")

    def choice(self, depth: int) -> str:
        """An `if` whose branches have the same columns."""
        text, scope = self.input(depth)
        narrowed = f"SELECT * FROM {text}{self.where(scope, self.names(scope))}"
        branches = f"if ({self.views.switch()}) {{ {narrowed} }} else "
        if self.rng.random() < 0.2:
            branches += (
                f"if ({self.views.switch()}) {{ SELECT * FROM {text}{self.where(scope, self.names(scope))} }} else "
            )
        return f"{branches}{{ {text.rpartition(' ')[0]} }}"

    def union(self, depth: int) -> str:
        rng = self.rng
        is_plain = rng.random() < 0.1
        sides = [self.union_side(depth, is_plain) for _ in range(rng.choice((2, 2, 3)))]
        text = "".join(optional(f"{side} {'UNION' if is_plain else 'UNION ALL'} ") for side in sides[:-1]) + sides[-1]
        relation = self.views.run(text)
        names = [name_of(name, term, relation.rows) for name, term in relation.columns]
        if rng.random() < 0.1:
            names.append(Name(*self.windows(names).call(), False, list, is_window=True))
        return text + self.ordering(names)

    def union_side(self, depth: int, lacks_measures: bool) -> str:
        rng, roll = self.rng, 1 if lacks_measures else self.rng.random()
        if roll < 0.25:
            return self.views.input(depth)
        inputs, scope = self.inputs(depth - 1)
        if roll < 0.5:
            return self.select_from(inputs, scope, may_order=False)
        # Under names that other sides use too.
        names = [name for name in self.names(scope) if bare(name) != ROOT and not (lacks_measures and name.is_measure)]
        items = {}
        for name in rng.choices(names, k=rng.randint(2, 5)) if names else []:
            if not name.is_measure:
                items[bare(name) if bare(name) in LINKS else f"u_{name.type.lower()}"] = name.text
                continue
            term = scope.bind(Parser(name.text).expression())
            if term.kind == "measure" and term.type in NUMBERS:
                items[f"u_{term.detail[1]}_{term.type == 'FLOAT'}".lower().replace(" ", "_")] = name.text
        if not items:
            raise Refused("no items")
        return f"SELECT {listed([f'{text} AS {alias}' for alias, text in items.items()])} FROM {inputs}"
