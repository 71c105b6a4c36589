"""Operators and scalar functions: their types and their values."""

import datetime
import decimal
import functools
import math
import operator
import re
import zoneinfo
from collections.abc import Callable, Sequence
from typing import Any

from . import library, times
from .patterns import regexp_substr
from .terms import Row, Term, constant
from .values import NUMBERS, TIMES, Clock, Noisy, Refused, Undefined, convert, fitting, round_half_away

COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def compare(name: str, *pair: Any) -> bool:
    """NaN equals itself and is above every other number."""
    are_nan = [isinstance(value, float) and math.isnan(value) for value in pair]
    return COMPARISONS[name](*(are_nan if any(are_nan) else pair))


def remainder(dividend: Any, divisor: Any) -> Any:
    if isinstance(dividend, float) and divisor != 0:
        return math.nan if math.isinf(dividend) else math.fmod(dividend, divisor)
    return None if divisor == 0 else abs(dividend) % abs(divisor) * (-1 if dividend < 0 else 1)


def substr(text: str, start: int, count: int | None = None) -> str:
    return text[max(start - 1, 0) : None if count is None else max(start - 1 + count, 0)]


def substring(text: str, where: int | str, *count: int) -> str | None:
    return regexp_substr(text, where, group=1) if isinstance(where, str) else substr(text, where, *count)


def truncated(number: Any, digits: int = 0) -> decimal.Decimal:
    return decimal.Decimal(str(number)).quantize(decimal.Decimal(1).scaleb(-digits), decimal.ROUND_DOWN)


def like(text: str, pattern: str) -> bool:
    parts = re.findall(r"\\?.", pattern, re.DOTALL)
    regex = "".join({"%": ".*", "_": "."}.get(part) or re.escape(part[-1]) for part in parts)
    return re.fullmatch(regex, text, re.DOTALL) is not None


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": lambda *numbers: -numbers[0] if len(numbers) == 1 else numbers[0] - numbers[1],
    "*": operator.mul,
    "%": remainder,
    "div": lambda dividend, divisor: None if divisor == 0 else decimal.Decimal(dividend) // divisor,
    "abs": abs,
    "sign": lambda number: (number > 0) - (number < 0),
    "floor": math.floor,
    "ceil": math.ceil,
}
# The first operand is TEXT.
TEXT_FUNCTIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "lower": ("TEXT", str.lower),
    "upper": ("TEXT", str.upper),
    "length": ("INT", len),
    "substr": ("TEXT", substr),
    "substring": ("TEXT", substring),
    "left": ("TEXT", lambda text, count: text[:count]),
    "replace": ("TEXT", lambda text, old, new: text.replace(old, new) if old else text),
    "strpos": ("INT", lambda text, part: text.find(part) + 1),
    "like": ("BOOL", like),
    "ilike": ("BOOL", lambda text, pattern: like(text.lower(), pattern.lower())),
}
SPELLINGS = {"INT": r"-?\d+", "DECIMAL": r"-?\d*\.\d+", "DATE": r"\d+-\d+-\d+", "TIMESTAMP": r"\d+-\d+-\d+[ T][\d:.]+"}
SYNONYMS = {"mod": "%", "ceiling": "ceil", "char_length": "length", "date_part": "extract"}
# Of the values that are not NULL, of which there is at least one.
CHOICES: dict[str, Callable[[Any], Any]] = {"coalesce": next, "greatest": max, "least": min}


def strict(name: str, result: str, function: Callable[..., Any], operands: Sequence[Term]) -> Term:
    """A call that is NULL where any operand is."""

    def compute(row: Row, terms: tuple[Term, ...]) -> Any:
        values = [term.on(row) for term in terms]
        is_noisy = False
        for value in values:
            if value is None:
                return None
            is_noisy |= isinstance(value, Noisy)
        value = function(*values)
        if value is None or not is_noisy or name in COMPARISONS:
            return value
        if name not in ("+", "-", "*", "/", "abs") and not (name == "^" and values[1] == 2):
            raise Undefined(f"rounding decides {name}")
        return Noisy(value)

    return Term("call", result, name, tuple(operands), compute)


def lazy(name: str, result: str, function: Callable[..., Any], operands: Sequence[Term]) -> Term:
    """A call that draws its operands' values from an iterator, NULLs included."""
    return Term("call", result, name, tuple(operands), lambda row, terms: function(term.on(row) for term in terms))


def cast(term: Term, kind: str, clock: Clock) -> Term:
    if term.type == kind:
        return term
    if term.kind == "constant":
        return constant(kind, convert(term.detail, kind, clock))
    return strict("cast", kind, lambda value: fitting(convert(value, kind, clock), kind), [term])


def common_type(types: Sequence[str]) -> str:
    known = set(types) - {"NULL"}
    if len(known) <= 1:
        return min(known, default="NULL")
    for family in (NUMBERS, TIMES):
        if known <= set(family):
            return max(known, key=family.index)
    raise Refused(f"{' and '.join(sorted(known))} do not mix")


def unified(terms: Sequence[Term], clock: Clock) -> list[Term]:
    """In one type. A text literal is read as whatever the others are."""
    kind = common_type([term.type for term in terms if (term.kind, term.type) != ("constant", "TEXT")])
    if kind == "NULL":
        kind = common_type([term.type for term in terms])
    return [cast(term, kind, clock) for term in terms]


def require(operands: Sequence[Term], *types: str) -> Sequence[Term]:
    if any(operand.type not in (*types, "NULL") for operand in operands):
        raise Refused(f"{' or '.join(types)} is needed")
    return operands


def connective(decisive: bool, values: Any) -> bool | None:
    """OR if true is decisive, else AND."""
    result = not decisive
    for value in values:
        if value is decisive:
            return decisive
        result = None if value is None else result
    return result


def membership(values: Any) -> bool | None:
    wanted = next(values)
    return connective(True, (None if wanted is None or value is None else value == wanted for value in values))


def choice(choose: Callable[[Any], Any], values: Any) -> Any:
    known = [value for value in values if value is not None]
    return choose(iter(known)) if known else None


def nullif(values: Any) -> Any:
    value, is_unwanted = values
    return None if is_unwanted else value


def case(operands: Sequence[Term], clock: Clock) -> Term:
    def compute(row: Row, terms: tuple[Term, ...]) -> Any:
        branches = zip(terms[:-1:2], terms[1::2], strict=True)
        return next((result for condition, result in branches if condition.on(row)), terms[-1]).on(row)

    *results, otherwise = unified([*operands[1::2], operands[-1]], clock)
    pairs = zip(require(operands[:-1:2], "BOOL"), results, strict=True)
    return Term("call", otherwise.type, "case", (*(term for pair in pairs for term in pair), otherwise), compute)


def multiple(operands: Sequence[Term]) -> Term:
    """Of an interval, whose value is its text. With no factor, its negation."""
    span, factor = sorted([*operands, constant("INT", -1)][:2], key=lambda term: term.type != "INTERVAL")
    return strict("*", "INTERVAL", times.multiplied, [span, *require([factor], "INT")])


def has_hours(span: Term) -> bool:
    """As it is written, whatever multiplies it."""
    return has_hours(span.operands[0]) if span.operands else bool(times.read_interval(span.detail, 1)[2])


def time_arithmetic(name: str, left: Term, right: Term, clock: Clock) -> Term:
    sign = 1 if name == "+" else -1
    if right.type == "INTERVAL":
        left = cast(left, "TIMESTAMP", clock) if left.type == "DATE" and has_hours(right) else left

        def shifted(value: Any, span: str) -> Any:
            return times.shift(value, *times.read_interval(span, sign), clock)

        return strict(name, left.type, shifted, [left, right])
    if (left.type, right.type) in (("DATE", "INT"), ("DATE", "NULL")):
        return strict(name, "DATE", lambda day, count: day + datetime.timedelta(sign * count), [left, right])
    ends = require(unified([left, right], clock), *TIMES)
    if ends[0].type != "DATE":
        return strict(name, "INTERVAL", operator.sub, ends)
    return strict(name, "INT", lambda last, first: (last - first).days, ends)


def span_function(name: str, operands: Sequence[Term], clock: Clock) -> Term:
    ends = require(unified([constant("DATE", clock.today()), *operands][-2:], clock), *TIMES)
    if name == "date_diff":
        return strict(name, "INT", functools.partial(library.date_diff, clock=clock), [operands[0], *ends])
    if name == "date_bin":
        ends = [cast(end, "TIMESTAMP", clock) if end.type == "DATE" else end for end in ends]
        return strict(name, ends[0].type, library.date_bin, [operands[0], *ends])
    ends, length = [cast(end, "TIMESTAMP", clock) for end in ends], 12 if name == "age_years" else 1
    result = "INTERVAL" if name == "age" else "INT"
    return strict(name, result, lambda *pair: math.trunc(library.age_months(*pair) / length), ends)


def field_of_span(field: Term, span: Term) -> Term:
    """Of a - b, or of age(a, b)."""
    unit = field.detail.lower()
    if span.detail == "age":
        part = (lambda months: math.trunc(months / 12)) if unit == "year" else lambda months: remainder(months, 12)
        return strict("extract", "INT", lambda _, months: part(months), [field, span])
    result = "DECIMAL" if unit in ("epoch", "second") else "INT"
    return strict("extract", result, library.field_of_difference, [field, *span.operands])


def concat_ws(values: Any) -> str | None:
    separator = next(values)
    return None if separator is None else separator.join(value for value in values if value is not None)


def time_function(name: str, operands: Sequence[Term], clock: Clock) -> Term:
    if name == "at":
        time, other = operands[0], Clock(zoneinfo.ZoneInfo(operands[1].detail))
        result = "TIMESTAMP" if time.type == "TIMESTAMPTZ" else "TIMESTAMPTZ"
        return strict(name, result, lambda value, _: convert(value, result, other), operands)
    unit, (time,) = operands[0].detail.lower(), require(operands[1:], *TIMES)
    if name == "extract":
        result = "DECIMAL" if unit in ("second", "epoch") else "INT"
        return strict(name, result, lambda _, value: times.extract(unit, value, clock), operands)
    result = time.type if unit in times.CLOCK_UNITS else "DATE"
    return strict(name, result, lambda _, value: times.truncate(unit, value, clock), operands)


def numeric(name: str, function: Callable[..., Any], operands: Sequence[Term]) -> Term:
    kind = common_type([require(operands, *NUMBERS)[0].type, "INT"])

    def compute(*numbers: Any) -> Any:
        result = function(*numbers)
        if result is None:
            return None
        return fitting({"INT": int, "DECIMAL": decimal.Decimal, "FLOAT": float}[kind](result), kind)

    return strict(name, kind, compute, operands)


def as_spelled(term: Term, clock: Clock) -> Term:
    """A text literal in arithmetic is the number or the time that it looks like."""
    if (term.kind, term.type) != ("constant", "TEXT") or term.detail is None:
        return term
    return cast(
        term, next((kind for kind, form in SPELLINGS.items() if re.fullmatch(form, term.detail)), "TEXT"), clock
    )


def apply(name: str, operands: Sequence[Term], clock: Clock) -> Term:
    name = SYNONYMS.get(name, name)
    if name in ("+", "-", "*", "%"):
        operands = [as_spelled(operand, clock) for operand in operands]
    match name:
        case "and" | "or":
            return lazy(name, "BOOL", lambda values: connective(name == "or", values), require(operands, "BOOL"))
        case "not":
            return strict(name, "BOOL", operator.not_, require(operands, "BOOL"))
        case "is":
            return lazy(name, "BOOL", lambda values: next(values) == next(values), unified(operands, clock))
        case "in":
            return lazy(name, "BOOL", membership, unified(operands, clock))
        case "case":
            return case(operands, clock)
        case "coalesce" | "greatest" | "least":
            operands = unified(operands, clock)
            return lazy(name, operands[0].type, functools.partial(choice, CHOICES[name]), operands)
        case "nullif":
            return lazy(name, operands[0].type, nullif, [operands[0], apply("=", operands, clock)])
        case "+" | "-" if operands[0].type in TIMES:
            return time_arithmetic(name, *operands, clock)
        case "+" if operands[1].type in TIMES:
            return time_arithmetic(name, *reversed(operands), clock)
        case "*" | "-" if any(operand.type == "INTERVAL" for operand in operands):
            return multiple(operands)
        case "timezone":
            return time_function("at", operands[::-1], clock)
        case "now":
            return constant("TIMESTAMPTZ", datetime.datetime.now(datetime.UTC))
        case "extract" if operands[1].type in ("INTERVAL", "INT"):
            return field_of_span(*operands)
        case "date_diff" | "date_bin" | "age" | "age_months" | "age_years":
            return span_function(name, operands, clock)
        case "width_bucket":
            return strict(name, "INT", library.width_bucket, [*unified(operands[:3], clock), operands[3]])
        case "concat_ws":
            return lazy(name, "TEXT", concat_ws, [cast(operand, "TEXT", clock) for operand in operands])
        case "date_trunc" | "extract" | "at":
            return time_function(name, operands, clock)
        case "date":
            return cast(operands[0], "DATE", clock)
        case "/":
            floats = [cast(operand, "FLOAT", clock) for operand in require(operands, *NUMBERS)]
            return strict(name, "FLOAT", lambda dividend, divisor: None if divisor == 0 else dividend / divisor, floats)
        case "round" | "trunc":
            return numeric(name, round_half_away if name == "round" else truncated, operands)
        case "||":
            return strict(name, "TEXT", operator.add, [cast(operand, "TEXT", clock) for operand in operands])
        case "concat":
            texts = [cast(operand, "TEXT", clock) for operand in operands]
            return lazy(name, "TEXT", lambda values: "".join(value or "" for value in values), texts)
    if name in COMPARISONS:
        return strict(name, "BOOL", functools.partial(compare, name), unified(operands, clock))
    if name in ARITHMETIC:
        return numeric(name, ARITHMETIC[name], unified(operands, clock))
    if name in TEXT_FUNCTIONS:
        require(operands[:1], "TEXT")
        return strict(name, *TEXT_FUNCTIONS[name], operands)
    if name in library.PLAIN:
        return strict(name, *library.PLAIN[name], operands)
    if name in library.CLOCKED:
        result, function = library.CLOCKED[name]
        return strict(name, result, functools.partial(function, clock=clock), operands)
    raise NotImplementedError(f"the reference interpreter has no function {name}")
