"""Random window functions, and expressions around them."""

import decimal
import random
from collections.abc import Callable

from reference.values import NUMBERS, TIMES

from .expressions import Expressions, Name
from .text import listed, optional
from .world import DOMAINS

DIRECTIONS = ("", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST", " ASC NULLS LAST")
RANKS = {"row_number": "INT", "rank": "INT", "dense_rank": "INT", "percent_rank": "FLOAT", "cume_dist": "FLOAT"}
# A frame cannot end at an earlier kind of bound than it starts.
BOUNDS = ("UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING", "UNBOUNDED FOLLOWING")


class Windows:
    """`fixed` spells a value that is known before any row is read, and is never NULL."""

    def __init__(self, expressions: Expressions, fixed: Callable[..., str]) -> None:
        self.expressions, self.fixed = expressions, fixed
        self.rng: random.Random = expressions.rng

    def operand(self) -> tuple[str, str]:
        return self.expressions.any(self.rng.choice((0, 0, 0, 0, 1)))

    def count(self, least: int) -> str:
        return self.fixed(self.rng.choices(range(least, least + 4), k=3), "INT")

    def distance(self, kind: str) -> str:
        rng = self.rng
        if kind in TIMES and (kind != "DATE" or rng.random() < 0.4):
            spans = ("1 day", "6 days", "1 month", "3 months") + ("1 hour", "20 minutes") * (kind != "DATE")
            return f"{rng.choice(('', '', '2 * '))}INTERVAL '{rng.choice(spans)}'"
        if kind in ("DECIMAL", "FLOAT") and rng.random() < 0.5:
            return self.fixed([decimal.Decimal("0.5"), decimal.Decimal("1.25")], "DECIMAL")
        return self.fixed(rng.choices((0, 1, 1, 2, 3, 7), k=3), "INT")

    def frame(self, key_types: list[str]) -> str:
        rng = self.rng
        unit = rng.choice(("ROWS", "RANGE", "GROUPS") if key_types else ("ROWS",))
        has_distances = unit != "RANGE" or len(key_types) == 1 and key_types[0] in NUMBERS + TIMES
        kinds = (0, 1, 1, 1, 2, 3, 3, 4) if has_distances else (0, 2, 4)
        start = rng.choice([kind for kind in kinds if kind < 4])
        end = rng.choice([kind for kind in kinds if kind >= max(start, 1)])
        first, last = (
            BOUNDS[kind].format(kind % 2 and self.distance(key_types[0] if unit == "RANGE" else "INT"))
            for kind in (start, end)
        )
        return f" {unit} {first}" if end == 2 and rng.random() < 0.5 else f" {unit} BETWEEN {first} AND {last}"

    def over(self, is_framed: bool) -> str:
        rng = self.rng
        partition, keys = (
            [self.operand() for _ in range(rng.choice(sizes))] for sizes in ((0, 0, 1, 1, 2), (0, 1, 1, 1, 2))
        )
        text = optional(f"PARTITION BY {listed([text for text, _ in partition])}") if partition else ""
        if keys:
            text += optional(f" ORDER BY {listed([key + rng.choice(DIRECTIONS) for key, _ in keys])}")
        if is_framed and rng.random() < 0.65:
            text += optional(self.frame([kind for _, kind in keys]))
        return f" OVER ({text})"

    def call(self) -> tuple[str, str]:
        """A window and its type."""
        rng, roll = self.rng, self.rng.random()
        if roll < 0.25:
            function, kind = rng.choice(list(RANKS.items()))
            return f"{function}(){self.over(False)}", kind
        if roll < 0.3:
            return f"ntile({self.count(1)}){self.over(False)}", "INT"
        value, kind = self.operand()
        if roll < 0.43:
            distance = self.count(rng.choice((0, 0, -1))) if rng.random() < 0.8 else self.expressions.of("INT", 0)
            further = [distance, self.expressions.of(kind, 0)][: rng.randint(0, 2)]
            if kind == "INT" and len(further) == 2 and rng.random() < 0.2:
                further[1], kind = self.expressions.whole_decimal(), "DECIMAL"
            return f"{rng.choice(('lag', 'lead'))}({', '.join([value, *further])}){self.over(False)}", kind
        if roll < 0.56:
            function = rng.choice(("first_value", "last_value", "nth_value"))
            return (
                f"{function}({value}{f', {self.count(1)}' if function == 'nth_value' else ''}){self.over(True)}",
                kind,
            )
        function = rng.choice(
            ["count"] + ["min", "max"] * (kind != "BOOL") + ["sum", "sum", "sum", "avg"] * (kind in NUMBERS)
        )
        text = f"{function}({'*' if function == 'count' and rng.random() < 0.5 else value})"
        if rng.random() < 0.2:
            text += optional(f" FILTER (WHERE {self.expressions.condition(0)})")
        return text + self.over(True), {"count": "INT", "avg": "FLOAT"}.get(function, kind)

    def item(self) -> tuple[str, str]:
        text, kind = self.call()
        if self.rng.random() < 0.7:
            return text, kind
        names = [*self.rng.choices(self.expressions.names, k=2), *[Name(text, kind, False, list)] * 3]
        return self.expressions.over(names).any(1)

    def condition(self) -> str:
        text, kind = self.call()
        if kind == "INT" and self.rng.random() < 0.6:
            return f"{text} {self.rng.choice(('=', '<=', '<=', '>'))} {self.count(1)}"
        names = [self.rng.choice(self.expressions.names), *[Name(text, kind, False, list)] * 3]
        return self.expressions.over(names).test(text, kind, DOMAINS[kind])
