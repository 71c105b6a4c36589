"""Random views. The reference interpreter runs each new piece, to tell its columns and whether it is legal."""

import contextlib
import datetime
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from reference import Clock, Model, Refused, Undefined
from reference.filters import Offer
from reference.model import Frame, Reading
from reference.parser import Parser
from reference.relations import Relation, dimensions
from reference.scope import from_json
from reference.syntax import View
from reference.terms import constant
from reference.values import TIMES, to_answer

from .selects import Selects, attempt
from .subqueries import subquery
from .text import is_written_whole, literal, optional, plain
from .world import DOMAINS, LINKS, World


class Parameter(NamedTuple):
    name: str
    type: str
    declaration: str
    choose: Callable[[random.Random], Any]  # a value, as a request holds it
    argument: str  # a value in RVL
    has_default: bool = False
    columns: tuple[str, ...] = ()  # what a COLUMN may be


class Views:
    """Makes one view. `declarations` gathers its text, after that of the views that it calls."""

    def __init__(
        self, world: World, model: Model, numbers: Iterator[int], declarations: list[str], is_main: bool
    ) -> None:
        self.world, self.model, self.numbers, self.declarations = world, model, numbers, declarations
        self.is_main, self.name = is_main, self.new_name("q" if is_main else "v")
        self.rng = world.rng
        self.frame = Frame(Reading(model, Clock(), all_roots=True), View([]))
        self.parameters: list[Parameter] = []
        self.lines: list[str] = []
        self.reusable: list[str] = []
        self.periods: list[tuple[str, str]] = []  # pairs of parameters, each a first and a last day
        self.free: list[str] = []  # parameters whose values need not be known before any row is read
        self.is_in_subquery = False

    def new_name(self, letter: str) -> str:
        return f"{letter}{next(self.numbers)}"

    def run(self, query: str) -> Relation:
        return self.frame.run(Parser(plain(query)).query())

    def parameter(
        self,
        kind: str,
        value: Any,
        argument: str,
        choose: Callable[[random.Random], Any],
        columns: tuple[str, ...] = (),
    ) -> str:
        name, has_default = self.new_name("p"), kind != "TABLE" and self.rng.random() < 0.3
        choices = f" IN ({', '.join(columns)})" if columns else ""
        declaration = f"{name} {kind}{choices}{f' = {argument}' * has_default}"
        self.parameters.append(Parameter(name, kind, declaration, choose, argument, has_default, columns))
        self.frame.environment.arguments[name] = value
        return f"${name}"

    def subquery(self, kind: str, is_scalar: bool) -> str | None:
        was_inside, self.is_in_subquery, text = self.is_in_subquery, True, None
        if not was_inside or self.rng.random() < 0.2:
            with contextlib.suppress(Refused, Undefined):
                text = attempt(lambda: self.undone_on_failure(lambda: subquery(self, kind, is_scalar)), tries=3)
        self.is_in_subquery = was_inside
        return text

    def fixed(self, values: list[Any], kind: str) -> str:
        """The first of the values, or a parameter that may be any of them."""
        spelt, choices = literal(values[0], kind), [to_answer(value, Clock()) for value in values]
        if self.rng.random() < 0.8:
            return spelt
        return self.parameter(kind, constant(kind, values[0]), spelt, lambda rng: rng.choice(choices))

    def constant(self, value: Any, kind: str) -> str:
        if self.rng.random() < 0.08 and (text := self.subquery(kind, is_scalar=True)):
            return text
        if kind == "INT" and self.rng.random() < 0.02:
            return f"cardinality({self.list_parameter([value], kind)})"
        if self.rng.random() < 0.85:
            return literal(value, kind)
        choices = [to_answer(choice, Clock()) for choice in [value] * 6 + DOMAINS[kind][:4]] + [None]
        argument = literal(value, "INT" if kind == "DECIMAL" and is_written_whole(value) else kind)
        text = self.parameter(kind, constant(kind, value), argument, lambda rng: rng.choice(choices))
        self.free.append(text[1:])
        return text

    def constants(self, values: list[Any], kind: str) -> str:
        if self.rng.random() < 0.45 and (text := self.subquery(kind, is_scalar=False)):
            return text
        if self.rng.random() < 0.7:
            spelt = ", ".join(literal(value, kind) for value in values)
            return f"({spelt}{', NULL' * (self.rng.random() < 0.1)})"
        return self.list_parameter(values, kind)

    def list_parameter(self, values: list[Any], kind: str) -> str:
        spelt = ", ".join(literal(value, kind) for value in values)
        choices = [to_answer(choice, Clock()) for choice in values * 3 + DOMAINS[kind][:2]]
        members = [constant(kind, value) for value in values]
        return self.parameter(f"{kind}[]", members, f"[{spelt}]", lambda rng: rng.choices(choices, k=rng.randint(0, 3)))

    def column_parameter(self, names: list[str]) -> str:
        return self.parameter("COLUMN", names[0], names[0], lambda rng: rng.choice(names), tuple(names))

    def switch(self) -> str:
        """A condition over parameters alone."""
        if self.rng.random() < 0.6:
            return self.parameter("BOOL", constant("BOOL", True), "true", lambda rng: rng.choice((True, False, None)))
        choices = [{"ui": {"beta": True}}, {"ui": {"beta": False}}, {"ui": {}}, {}]
        flags = self.parameter("DICT", from_json(choices[0]), "{ui: {beta: true}}", lambda rng: rng.choice(choices))
        return f"{flags}.ui.beta"

    def day(self, offsets: tuple[int, ...]) -> datetime.date:
        return self.rng.choice(LINKS["day"][1]) + datetime.timedelta(self.rng.choice(offsets))

    def period(self, *ends: list[datetime.date]) -> tuple[str, str]:
        """Two parameters, each with the days that it may be."""
        first, last = (
            self.parameter(
                "DATE",
                constant("DATE", days[0]),
                literal(days[0], "DATE"),
                lambda rng, days=days: rng.choice(days).isoformat(),
            )
            for days in ends
        )
        self.periods.append((first[1:], last[1:]))
        return first, last

    def dates(self) -> str:
        firsts, lasts = ([self.day(offsets) for _ in range(3)] for offsets in ((-2, -1, 0), (0, 1, 2)))
        first, last = sorted((firsts[0], lasts[0]))
        if self.rng.random() < 0.4:
            return "dates({}, {})".format(*self.period([first, *firsts], [last, *lasts]))
        return f"dates({self.constant(first, 'DATE')}, {self.constant(last, 'DATE')})"

    def within_period(self, table: str) -> str:
        days = [name for name, term in self.run(table).columns if term.type == "DATE" and term.kind == "dimension"]
        if not days:
            return table
        ends = [day + datetime.timedelta(shift) for day in DOMAINS["DATE"][1:] for shift in (0, 1, 28, 30)]
        first, last = self.period(self.rng.choices(ends[:12], k=4), self.rng.choices(ends[8:], k=4))
        return f"(SELECT * FROM {table} WHERE {self.rng.choice(days)} BETWEEN {first} AND {last})"

    def input(self, depth: int) -> str:
        """Something that can stand in FROM."""
        text, roll = self.dates() if self.rng.random() < 0.06 else self.plain_input(depth), self.rng.random()
        if text.startswith("(") or roll > 0.17:
            return text
        return optional("FILTERED ") + text if roll < 0.11 else self.within_period(text)

    def plain_input(self, depth: int) -> str:
        rng = self.rng
        if self.reusable and rng.random() < 0.15:
            return rng.choice(self.reusable)
        if depth <= 0 or rng.random() < 0.45:
            table = rng.choice(self.world.declared).name
            if self.is_main or rng.random() < 0.7:
                return table
            return self.parameter("TABLE", lambda: self.run(table), table, lambda _: None)
        roll = rng.random()
        if roll < 0.3:
            text = self.call(depth - 1)
        elif roll < 0.5:
            return f"({self.query(depth - 1)})"
        else:
            text = self.bind(self.query(depth - 1))
        self.reusable.append(text)
        return text

    def bind(self, query: str, word: str = "") -> str:
        name = self.new_name("r")
        self.frame.view.named[name] = Parser(plain(query)).query()
        self.lines.append(optional(f"  {word}{name} = {query};\n"))
        return name

    def try_column_choices(self) -> None:
        """A server refuses a view that is wrong under any choice of a COLUMN, whatever its callers choose."""
        usual = {parameter.name: parameter.argument for parameter in self.parameters}
        for parameter in self.parameters:
            for column in parameter.columns[1:]:
                arguments = ", ".join(f"{name} => {text}" for name, text in (usual | {parameter.name: column}).items())
                self.run(f"{self.name}({arguments})")

    def call(self, depth: int) -> str:
        callee = Views(self.world, self.model, self.numbers, self.declarations, is_main=False)
        declaration = callee.declaration(callee.query(depth))
        self.declarations.append(optional(declaration))
        self.model.declare(plain(declaration))
        callee.try_column_choices()
        is_by_name = self.rng.random() < 0.5
        arguments = []
        for parameter in callee.parameters:
            argument = parameter.argument
            if parameter.type in DOMAINS and self.rng.random() < 0.5:
                value = callee.frame.environment.arguments[parameter.name]
                argument = self.parameter(parameter.type, value, argument, parameter.choose)
            elif parameter.name in callee.free and self.rng.random() < 0.4:
                argument = self.subquery(parameter.type, is_scalar=True) or argument
            if not (is_by_name and parameter.has_default):
                arguments.append(f"{parameter.name} => " * is_by_name + argument)
        return f"{callee.name}({', '.join(arguments)})" if callee.parameters else callee.name

    def query(self, depth: int) -> str:
        selects = Selects(self)
        make = self.rng.choices((selects.select, selects.union, selects.choice), (78, 15, 7))[0]

        def legal() -> str:
            text = make(depth)
            relation = self.run(text)
            is_bare = len(relation.rows) < (2 if dimensions(relation.columns) else 1)
            if is_bare and self.rng.random() < 0.9:
                raise Undefined("hardly any rows")
            return text

        return attempt(lambda: self.undone_on_failure(legal))

    def undone_on_failure(self, make: Callable[[], str]) -> str:
        lists = (self.parameters, self.lines, self.reusable, self.declarations)
        lengths = [len(entries) for entries in lists]
        try:
            return make()
        except (Refused, Undefined):
            for entries, length in zip(lists, lengths, strict=True):
                del entries[length:]
            raise

    def ranges(self, result: Relation) -> str:
        """For `compare`. The language does not ask that the parameters bound the column."""
        names = [parameter.name for parameter in self.parameters if parameter.type == "DATE"]
        pairs = [pair for pair in self.periods if set(pair) <= set(names)] or [(*names, "NULL", "NULL")[:2]]
        moments = [parameter.name for parameter in self.parameters if parameter.type in TIMES[1:]]
        moments = self.rng.sample([*moments, "NULL", "NULL"][:2], 2)
        if not any(parameter.type.removesuffix("[]") in TIMES for parameter in self.parameters):
            return ""
        return "".join(
            optional(f" range {name} ({', '.join(self.rng.choice(pairs) if term.type == 'DATE' else moments)})")
            for name, term in result.columns
            if term.type in TIMES and term.kind == "dimension"
        )

    def declaration(self, result: str) -> str:
        body = f"{{\n{''.join(self.lines)}  return {result};\n}}" if self.lines else f"= {result};"
        self.parameters = [parameter for parameter in self.parameters if f"${parameter.name}" in words(body)]
        parameters = ", ".join(parameter.declaration for parameter in self.parameters)
        word, ranges = ("main", self.ranges(self.run(result))) if self.is_main else ("view", "")
        return f"{word} {self.name}{f'({parameters})' * bool(parameters)}{ranges} {body}\n"


def words(text: str) -> set[str]:
    return set(Parser(plain(text).replace(".", " ")).texts)


class Main(NamedTuple):
    name: str
    text: str  # with the views that it calls
    parameters: list[Parameter]
    sample: Relation  # what it returns for some arguments
    filtered: list[Relation]  # what FILTERED reads for them


def mains(world: World, model: Model) -> Iterator[Main]:
    numbers = itertools.count(1)

    def make() -> Main:
        views = Views(world, model, numbers, [], is_main=True)
        result = views.query(world.rng.choice((0, 1, 1, 2, 2)))
        outputs = [views.bind(views.query(0), "output ")] if world.rng.random() < 0.12 else []
        declaration = views.declaration(result)
        model.declare(plain(declaration))
        offer = views.frame.reading.offer = Offer()
        sample, *_ = map(views.run, [result, *outputs])
        return Main(views.name, "".join(views.declarations) + declaration, views.parameters, sample, offer.takers)

    while True:
        yield attempt(make, tries=100)
