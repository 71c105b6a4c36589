"""Random expressions of a wanted type over given columns."""

import decimal
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from reference.values import NUMBERS, TIMES

from .forms import FORMS, LITERALS, PREDICATES, RARE_FORMS
from .patterns import Pattern
from .text import literal
from .world import DOMAINS

COMPARISONS = ("=", "=", "<>", "!=", "<", "<=", ">", ">=")


class Name(NamedTuple):
    """A column, as an expression may spell it."""

    text: str
    type: str
    is_measure: bool
    values: Callable[[], list[Any]]  # some that it takes
    is_window: bool = False  # in the SELECT that computes it


class Expressions:
    """`constant` spells a value of a type, as a literal or a parameter; `constants` spells a list of them."""

    def __init__(
        self, rng: random.Random, names: Sequence[Name], constant: Callable[..., str], constants: Callable[..., str]
    ) -> None:
        self.rng, self.names, self.constant, self.constants = rng, names, constant, constants

    def over(self, names: Sequence[Name]) -> "Expressions":
        return Expressions(self.rng, names, self.constant, self.constants)

    def any(self, depth: int) -> tuple[str, str]:
        """An expression and its type."""
        kind = self.rng.choice(self.names).type
        if depth and self.rng.random() < 0.25:
            kind = self.rng.choice(
                ("FLOAT", "DECIMAL", "BOOL") if kind in NUMBERS else ("DATE",) if kind in TIMES else ("INT", "BOOL")
            )
        elif depth and self.rng.random() < 0.15:
            kind = self.rng.choice(("TEXT", "TEXT", "FLOAT", *TIMES))
        return self.of(kind, depth), kind

    def of(self, kind: str, depth: int) -> str:
        rng = self.rng
        names = [name for name in self.names if name.type == kind]
        if kind == "BOOL" and not (names and rng.random() < 0.4):
            return self.condition(depth - 1)
        if depth <= 0:
            return rng.choice(names).text if names else self.constant(rng.choice(DOMAINS[kind]), kind)
        present = {name.type for name in self.names}
        choices = RARE_FORMS[kind] if rng.random() < 0.3 else FORMS[kind]
        forms = [form for form in choices if any(f"{{{part}}}" in form.replace("SAME", kind) for part in present)]
        return self.filled(rng.choice(forms or choices), kind, depth)

    def filled(self, form: str, kind: str, depth: int) -> str:
        head, *holes = form.replace("SAME", kind).split("{")
        return head + "".join(self.fill(*hole.split("}"), depth - self.rng.randint(1, 2)) for hole in holes)

    def fill(self, hole: str, tail: str, depth: int) -> str:
        if "|" in hole:
            return self.rng.choice(hole.split("|")) + tail
        if hole == "REGEX":
            return literal(Pattern(self.rng).whole(), "TEXT") + tail
        if hole == "WHOLE":
            return self.whole_decimal() + tail
        if hole in LITERALS:
            return literal(self.rng.choice(LITERALS[hole]), "TEXT") + tail
        if hole.endswith("="):
            return self.constant(self.rng.choice(DOMAINS[hole[:-1]]), hole[:-1]) + tail
        return self.of(hole, depth) + tail

    def whole_decimal(self) -> str:
        number = self.rng.randint(1, 3)
        if self.rng.random() < 0.4:
            return self.constant(decimal.Decimal(number), "DECIMAL")
        return self.rng.choice(
            (f"{number}.", f"{number}e1", f"{number}::DECIMAL", f"DECIMAL '{number}'", "NULL::DECIMAL")
        )

    def condition(self, depth: int) -> str:
        rng = self.rng
        if depth > 0 and rng.random() < 0.4:
            if rng.random() < 0.25:
                return f"(NOT {self.condition(depth - 1)})"
            return f"(⟦{self.condition(depth - 1)} {rng.choice(('AND', 'OR'))} ⟧{self.condition(depth - 1)})"
        if depth >= 0 and rng.random() < 0.05:
            return self.filled(rng.choice(PREDICATES), "BOOL", depth)
        name = rng.choice(self.names)
        subject, kind = (name.text, name.type) if depth < 0 or rng.random() < 0.75 else self.any(1)
        values = (name.values() if subject == name.text else None) or DOMAINS[kind]
        if kind in TIMES[1:] and rng.random() < 0.5:
            subject, kind = f"date({subject})", "DATE"
            values = DOMAINS[kind]
        return f"({self.test(subject, kind, values)})"

    def test(self, subject: str, kind: str, values: list[Any]) -> str:
        rng = self.rng
        negation, roll = rng.choice(("", "", "NOT ")), rng.random()
        if roll < 0.15:
            return f"{subject} IS {rng.choice(('', 'NOT '))}NULL"
        if kind == "BOOL":
            return rng.choice(
                (
                    subject,
                    f"NOT {subject}",
                    f"{subject} IS {negation}{rng.choice(('TRUE', 'FALSE'))}",
                    f"{subject} = false",
                )
            )
        if roll < 0.3:
            return f"{subject} {negation}IN {self.constants(rng.choices(values, k=rng.randint(1, 3)), kind)}"
        if roll < 0.39:
            low, high = (self.constant(value, kind) for value in sorted(rng.choices(values, k=2)))
            return f"{subject} {negation}BETWEEN {low} AND {high}"
        if roll < 0.41 and kind == "TEXT":
            pattern = literal(rng.choice(("^a", "b$", "^.$", "é|z", r"\W", r"^\w+$", "[A-Z]")), kind)
            return f"{subject} {rng.choice(('~', '~*', '!~', '!~*'))} {pattern}"
        if roll < 0.5 and kind == "TEXT":
            pattern = literal(rng.choice(("a%", "%b", "_", "É%", "%a%b%")), kind)
            return f"{subject} {negation}{rng.choice(('LIKE', 'ILIKE'))} {pattern}"
        family = NUMBERS if kind in NUMBERS else TIMES if kind in TIMES else (kind,)
        others = [name.text for name in self.names if name.type in family and name.text != subject]
        other = rng.choice(others) if others and roll > 0.8 else self.constant(rng.choice(values), kind)
        op = f"IS {negation}DISTINCT FROM" if rng.random() < 0.08 else rng.choice(COMPARISONS)
        return f"{subject} {op} {other}"
