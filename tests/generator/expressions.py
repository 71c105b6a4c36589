"""Random expressions of a wanted type over given columns."""

import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from reference.values import NUMBERS, TIMES

from .text import literal
from .world import DOMAINS, ZONES

# In a form, {TYPE} stands for an expression, {TYPE=} for a constant, and {a|b} for one of the choices.
# {PATTERN} and the like stand for a text from LITERALS. No form fails, whatever its operands.
UNITS = "{day|week|month|quarter|year}"
LITERALS = {
    "PATTERN": (
        *("[a-z]", ".", "b*", r"\w+", "[^a]", "(a)", "(.)$", "^(é?)", "a|ab", "(a|a_|a_b)", "(.+?)b*", r"\m(.)"),
        *("(?i)(A)(b)?", "(.)(?=.)", "[[:alpha:]]{2}", r"(\d)|%"),
    ),
    "NUMBER_FORMAT": (
        "FM990.00",
        "9,990",
        "90.0",
        "999.99",
        "FM999.99",
        "S0999",
        "FM$9,990.09",
        "MI990.9%",
        "99S",
        "FM99MI",
    ),
    "TIME_FORMAT": (
        *(
            "YYYY-MM",
            "IYYY-IW",
            "Dy FMDD Month",
            "YYYY-MM-DD HH24:MI",
            "Day HH12 AM",
            'Y "Q"Q CC J',
            "FMDDth MON yy BC",
        ),
        *("W WW D ID IDDD DDD IY", "RM FMrm FMday", "SSSS SS.MS US FF2", "FMHH:MI p.m. DDDTH"),
    ),
    "ZONE": ZONES,
}
# Each is written and then read.
ROUND_TRIPS = ("DD Mon YYYY", "YYYYMMDD HH24MISS", "YY-DDD HH12:MI a.m.", "FMMonth FMDDth, YYYY HH24:MI:SS.MS")
ANY_TYPE = (
    "coalesce({SAME}, {SAME})",
    "coalesce({SAME}, {SAME=})",
    "CASE WHEN {BOOL} THEN {SAME} ELSE {SAME} END",
    "CASE WHEN {BOOL} THEN {SAME} END",
    "nullif({SAME}, {SAME=})",
)
ORDERED = ("{greatest|least}({SAME}, {SAME})",)
ARITHMETIC = ("({SAME} {+|-|*} {SAME})", "({SAME} {+|-|*} {INT=})", "({INT} {+|-} {SAME})", "abs({SAME})", "(- {SAME})")
FORMS = {
    "BOOL": ("coalesce({BOOL}, {true|false})", "CASE WHEN {BOOL} THEN {BOOL} ELSE {BOOL} END"),
    "INT": (
        *ANY_TYPE,
        *ORDERED,
        *ARITHMETIC,
        "({INT} % {2|3})",
        "length({TEXT})",
        "({DATE} - {DATE})",
        "extract({year|month|day|dow|quarter} FROM {DATE})",
        "extract({hour|day|month} FROM {TIMESTAMPTZ})",
        "CAST({DECIMAL} AS INT)",
        "{ascii|octet_length}({TEXT})",
        "regexp_count({TEXT}, {PATTERN}{|, 2|, 1, 'i'})",
        "{div|mod}({INT}, {INT})",
        "char_length({TEXT})",
        "strpos({TEXT}, {TEXT})",
        "extract({isoyear|week|isodow|doy} FROM {TIMESTAMPTZ})",
        "{age_months|age_years}({DATE})",
        "extract({year|month} FROM age({TIMESTAMPTZ}))",
        "width_bucket({DECIMAL}, 0, {2|-1}, 4)",
        f"date_diff('{UNITS}', {{DATE}}, {{DATE}})",
        "date_diff('{minute|hour|day|week|month}', {TIMESTAMPTZ}, {TIMESTAMPTZ})",
        "extract({day|hour|minute} FROM {TIMESTAMPTZ} - {TIMESTAMPTZ})",
        "{age_months|age_years}({DATE}, {TIMESTAMP})",
        "CASE {INT} WHEN 1 THEN 10 WHEN 2 THEN 20 ELSE 0 END",
    ),
    "DECIMAL": (
        *ANY_TYPE,
        *ORDERED,
        *ARITHMETIC,
        "({INT} * {DECIMAL=})",
        "round({DECIMAL}, 1)",
        "{floor|round|ceiling|trunc|sign}({DECIMAL})",
        "trunc({DECIMAL}, {1|-1})",
        "{div|mod}({DECIMAL}, {DECIMAL=})",
        *(f"extract({{epoch|second}} FROM {{{kind}}})" for kind in TIMES[1:]),
        "extract(epoch FROM {DATE})",
        "extract(second FROM {TIMESTAMP} - {TIMESTAMP})",
    ),
    "FLOAT": (
        *ANY_TYPE,
        *ARITHMETIC,
        "({INT} / {INT})",
        "({DECIMAL} / {INT})",
        "({INT} / {2|4|3})",
        "({FLOAT} / {INT})",
        # Kept small, so that a sum of them loses no digits that are compared.
        *(f"(least(abs({{{kind}}}), 3) ^ {{2|3|0.5|0}})" for kind in NUMBERS),
        "{power|pow}(2, {INT} % 3)",
        "{sqrt|ln|log|exp}(least(abs({DECIMAL}), 2) + 1)",
        "{sin|cos|atan|tanh}({INT})",
    ),
    "TEXT": (
        *ANY_TYPE,
        *ORDERED,
        "{lower|upper}({TEXT})",
        "({TEXT} || {TEXT})",
        "substr({TEXT}, 1, 1)",
        "CAST({INT} AS TEXT)",
        "{initcap|reverse|md5}({TEXT})",
        "translate({TEXT}, 'aéb', 'É_')",
        "concat_ws({TEXT}, {TEXT}, {INT})",
        "initcap({TEXT} || '{ |-|_|1}' || {TEXT})",
        "regexp_replace({TEXT}, {PATTERN}, '<{\\1|\\&|\\2\\1}>'{|, 'g'|, 'i'|, 'gn'})",
        "regexp_substr({TEXT}, {PATTERN}{|, 2|, 1, 2|, 1, 1, 'i'|, 1, 1, '', 1})",
        "substring({TEXT} FROM {PATTERN})",
        "substring({TEXT} FROM {0|2}{| FOR 1})",
        "{left|right}({TEXT}, {1|-1|0})",
        "{trim|btrim|ltrim|rtrim}({TEXT}, 'ab')",
        "{lpad|rpad}({TEXT}, {1|4}{|, 'é.'})",
        "split_part({TEXT}, '{_|b}', {1|2|-1})",
        "replace({TEXT}, 'a', {TEXT})",
        "CAST({DECIMAL} AS TEXT)",
        "(('[' || {INT} || ', \"a\", null]') {->|->>} {0|1|-1|3})",
        *(f"to_char({{{kind}}}, {{NUMBER_FORMAT}})" for kind in ("INT", "DECIMAL")),
        *(f"to_char({{{kind}}}, {{TIME_FORMAT}})" for kind in TIMES),
    ),
    "DATE": (
        *ANY_TYPE,
        *ORDERED,
        "({DATE} {+|-} {1|7|30})",
        "({DATE} {+|-} INTERVAL '1 {month|year|day}')",
        "date({TIMESTAMPTZ})",
        "date({TIMESTAMPTZ})",
        "date({TIMESTAMP})",
        "last_day({TIMESTAMPTZ})",
        *(f"to_date(to_char({{DATE}}, '{form}'), '{form}')" for form in ROUND_TRIPS[::2]),
        *(f"date_trunc('{UNITS}', {{{kind}}})" for kind in TIMES),
    ),
    "TIMESTAMP": (
        *ANY_TYPE,
        "date_trunc('{hour|minute}', {SAME})",
        "({SAME} + INTERVAL '1 {hour|day|month}')",
        "date_bin(INTERVAL '{20 minutes|2 days}', {SAME}, {SAME=})",
        "timezone({ZONE}, {TIMESTAMPTZ})",
    ),
    "TIMESTAMPTZ": (
        *ANY_TYPE,
        "date_trunc('{hour|minute}', {SAME})",
        "({SAME} {+|-} INTERVAL '1 {hour|day}')",
        *(
            f"to_timestamp(to_char({{{kind}}}, '{form}'), '{form}')"
            for kind, form in zip(TIMES + TIMES[1:], ROUND_TRIPS, strict=False)
        ),
        "to_timestamp(to_char({TIMESTAMP}, 'YYYY-MM-DD HH24:MI') || '{+02|-03:30|}', 'YYYY-MM-DD HH24:MITZH:TZM')",
        "to_timestamp(to_char({SAME}, 'YYYY-MM-DD HH24:MI'), 'YYYY-MM-DD HH24:MI')",
    ),
}
COMPARISONS = ("=", "=", "<>", "<", "<=", ">", ">=")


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
        return self.of(kind, depth), kind

    def of(self, kind: str, depth: int) -> str:
        rng = self.rng
        names = [name for name in self.names if name.type == kind]
        if kind == "BOOL" and not (names and rng.random() < 0.4):
            return self.condition(depth - 1)
        if depth <= 0:
            return rng.choice(names).text if names else self.constant(rng.choice(DOMAINS[kind]), kind)
        present = {name.type for name in self.names}
        forms = [form for form in FORMS[kind] if any(f"{{{part}}}" in form.replace("SAME", kind) for part in present)]
        head, *holes = rng.choice(forms or FORMS[kind]).replace("SAME", kind).split("{")
        return head + "".join(self.fill(*hole.split("}"), depth - rng.randint(1, 2)) for hole in holes)

    def fill(self, hole: str, tail: str, depth: int) -> str:
        if "|" in hole:
            return self.rng.choice(hole.split("|")) + tail
        if hole in LITERALS:
            return literal(self.rng.choice(LITERALS[hole]), "TEXT") + tail
        if hole.endswith("="):
            return self.constant(self.rng.choice(DOMAINS[hole[:-1]]), hole[:-1]) + tail
        return self.of(hole, depth) + tail

    def condition(self, depth: int) -> str:
        rng = self.rng
        if depth > 0 and rng.random() < 0.4:
            if rng.random() < 0.25:
                return f"(NOT {self.condition(depth - 1)})"
            return f"(⟦{self.condition(depth - 1)} {rng.choice(('AND', 'OR'))} ⟧{self.condition(depth - 1)})"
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
            return rng.choice((subject, f"NOT {subject}", f"{subject} IS {negation}TRUE", f"{subject} = false"))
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
