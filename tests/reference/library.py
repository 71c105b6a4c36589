"""The values of the less common scalar functions."""

import calendar
import datetime
import decimal
import hashlib
import json
import math
import re
import zoneinfo
from collections.abc import Callable
from typing import Any

from . import times
from .formats import format_number, format_time, read_time
from .patterns import regexp_count, regexp_like, regexp_replace, regexp_substr
from .values import Clock, Refused, to_time

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}

# JSON


def json_parts(text: str) -> dict[str | int, str]:
    """The members or elements as they are written, by key or by position from either end."""
    try:
        value = json.loads(text)
    except ValueError as error:
        raise Refused(f"{text!r} is not JSON") from error
    if not isinstance(value, (dict, list)):
        return {}
    rest, written = text.strip()[1:-1], []
    while rest := rest.lstrip(" \t\r\n,:"):
        _, end = json.JSONDecoder().raw_decode(rest)
        written.append(rest[:end])
        rest = rest[end:]
    if isinstance(value, dict):
        return dict(zip(map(json.loads, written[::2]), written[1::2], strict=True))
    return {index: written[index] for index in range(-len(written), len(written))}


def json_text(part: str | None) -> str | None:
    return json.loads(part) if part and part[0] in '"n' else part


def json_extract_path(text: str, *steps: Any) -> str | None:
    part: str | None = text
    for step in steps:
        part = {str(key): value for key, value in json_parts(part or "null").items()}.get(str(step))
    return part


def json_at(text: str, path: str) -> str | None:
    keys = re.findall(r'"(?:\\.|[^"])*"|[^{},\s](?:[^{},]*[^{},\s])?', path)
    part = json_extract_path(text.strip(), *(json.loads(key) if key[0] == '"' else key for key in keys))
    json_typeof(text)
    return None if "null" in map(str.lower, keys) else part


def json_value(text: str, path: str) -> str | None:
    part = text.strip()
    for key, quoted, index in re.findall(r'\.(\w+)|\.("(?:\\.|[^"])*")|\[(\w+)]', path):
        step = int(index.replace("last", "-1")) if index else key or json.loads(quoted)
        part = json_parts(part).get(step, "null")
    return None if part[0] in "{[" else json_text(part)


def json_typeof(text: str) -> str:
    names = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    return names.get(type(json.loads(text)), "number")


# Numbers and text


def width_bucket(value: Any, first: Any, last: Any, count: int) -> int:
    return max(0, min(count + 1, math.floor(count * (value - first) / (last - first)) + 1))


def translate(text: str, old: str, new: str) -> str:
    return "".join(new[old.index(letter) :][:1] if letter in old else letter for letter in text)


def logarithm(*numbers: float) -> float | None:
    *base, value = map(math.log10, numbers)
    return None if base == [0] else value / base[0] if base else value


def binary_logarithm(number: float) -> float:
    fraction, exponent = math.frexp(number)
    return exponent - 1.0 if fraction == 0.5 else math.log(number) / math.log(2)


def initcap(text: str) -> str:
    def capitalised(word: re.Match[str]) -> str:
        return word[1].upper() + word[0].lower().removeprefix(word[1].lower())

    return re.sub(r"([^\W_])(?:[^\W_]|[\u0300-\u036f])*", capitalised, text)


def padding(text: str, length: int, filler: str = " ") -> str:
    return (filler * length)[: max(length - len(text), 0)]


def split_part(text: str, separator: str, number: int) -> str:
    fields = text.split(separator) if separator else [text]
    return fields[number - (number > 0)] if abs(number) <= len(fields) else ""


# Times


def seconds_in(span: datetime.timedelta) -> decimal.Decimal:
    return decimal.Decimal(span // datetime.timedelta(microseconds=1)).scaleb(-6)


def field_of_difference(field: str, later: Any, earlier: Any) -> Any:
    seconds = seconds_in(later - earlier)
    if field in ("epoch", "second"):
        return seconds if field == "epoch" else seconds % 60
    return int({"day": seconds, "hour": seconds % 86400, "minute": seconds % 3600}[field] // SECONDS[field])


def age_months(later: datetime.datetime, earlier: datetime.datetime) -> int:
    if later < earlier:
        return -age_months(earlier, later)
    months = (later.year - earlier.year) * 12 + later.month - earlier.month
    return months - ((later.day, later.time()) < (earlier.day, earlier.time()))


def date_diff(unit: str, first: Any, last: Any, clock: Clock) -> int:
    first, last = times.truncate(unit, first, clock), times.truncate(unit, last, clock)
    if unit in times.MONTHS:
        return ((last.year - first.year) * 12 + last.month - first.month) // times.MONTHS[unit]
    return int(seconds_in(last - first) // SECONDS[unit])


def date_bin(length: str, time: Any, origin: Any) -> Any:
    _, days, rest = times.read_interval(length, 1)
    return time - (time - origin) % (days + rest)


def make_timestamp(*fields: Any) -> datetime.datetime:
    return datetime.datetime(*fields[:5]) + datetime.timedelta(seconds=float(fields[5]))


def make_timestamptz(*fields: Any, clock: Clock) -> datetime.datetime:
    return (Clock(zoneinfo.ZoneInfo(fields[6])) if fields[6:] else clock).instant(make_timestamp(*fields))


def last_day(time: Any, clock: Clock) -> datetime.date:
    day = to_time(time, "DATE", clock)
    return day.replace(day=calendar.monthrange(day.year, day.month)[1])


def to_char(value: Any, form: str, clock: Clock) -> str | None:
    if isinstance(value, datetime.date):
        return format_time(to_time(value, "TIMESTAMP", clock), form)
    return format_number(value, form)


def to_timestamp(value: Any, form: str | None = None, *, clock: Clock) -> datetime.datetime:
    if form is None:
        return datetime.datetime.fromtimestamp(float(value), datetime.UTC)
    return to_time(read_time(value, form), "TIMESTAMPTZ", clock)


# Python's are the C library's, to the last digit.
OF_FLOATS = "sqrt cbrt exp log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
# A name's type and value. Each is NULL where an operand is.
PLAIN: dict[str, tuple[str, Callable[..., Any]]] = {
    **{name: ("FLOAT", getattr(math, name)) for name in OF_FLOATS.split()},
    "pi": ("FLOAT", lambda: math.pi),
    "cot": ("FLOAT", lambda angle: 1 / math.tan(angle) if angle else math.inf),
    "atan2": ("FLOAT", lambda y, x: math.atan2(float(y) + 0.0, float(x) + 0.0)),
    "degrees": ("FLOAT", lambda angle: float(angle) / (math.pi / 180)),
    "radians": ("FLOAT", lambda angle: float(angle) * (math.pi / 180)),
    "log2": ("FLOAT", binary_logarithm),
    **dict.fromkeys(("^", "power", "pow"), ("FLOAT", math.pow)),
    "ln": ("FLOAT", math.log),
    "log": ("FLOAT", logarithm),
    "initcap": ("TEXT", initcap),
    "right": ("TEXT", lambda text, count: text[-count:] if count else ""),
    **dict.fromkeys(("trim", "btrim"), ("TEXT", lambda text, unwanted=" ": text.strip(unwanted))),
    "ltrim": ("TEXT", lambda text, unwanted=" ": text.lstrip(unwanted)),
    "rtrim": ("TEXT", lambda text, unwanted=" ": text.rstrip(unwanted)),
    "lpad": ("TEXT", lambda text, length, *filler: padding(text, length, *filler) + text[: max(length, 0)]),
    "rpad": ("TEXT", lambda text, length, *filler: text[: max(length, 0)] + padding(text, length, *filler)),
    "split_part": ("TEXT", split_part),
    "contains_folded": ("BOOL", lambda text, part: part.casefold() in text.casefold()),
    "starts_with_folded": ("BOOL", lambda text, part: text.casefold().startswith(part.casefold())),
    "repeat": ("TEXT", lambda text, count: text * count),
    "reverse": ("TEXT", lambda text: text[::-1]),
    "translate": ("TEXT", translate),
    "md5": ("TEXT", lambda text: hashlib.md5(text.encode()).hexdigest()),
    "ascii": ("INT", lambda text: ord(text[0]) if text else 0),
    "chr": ("TEXT", chr),
    "octet_length": ("INT", lambda text: len(text.encode())),
    "starts_with": ("BOOL", str.startswith),
    "ends_with": ("BOOL", str.endswith),
    "~": ("BOOL", regexp_like),
    "~*": ("BOOL", lambda text, pattern: regexp_like(text, pattern, "i")),
    "!~": ("BOOL", lambda text, pattern: not regexp_like(text, pattern)),
    "!~*": ("BOOL", lambda text, pattern: not regexp_like(text, pattern, "i")),
    "regexp_like": ("BOOL", regexp_like),
    "regexp_count": ("INT", regexp_count),
    "regexp_substr": ("TEXT", regexp_substr),
    "regexp_replace": ("TEXT", regexp_replace),
    "->": ("TEXT", lambda text, step: json_parts(text).get(step)),
    "->>": ("TEXT", lambda text, step: json_text(json_parts(text).get(step))),
    "#>": ("TEXT", json_at),
    "#>>": ("TEXT", lambda text, path: json_text(json_at(text, path))),
    "json_extract_path": ("TEXT", json_extract_path),
    "json_extract_path_text": ("TEXT", lambda *operands: json_text(json_extract_path(*operands))),
    "json_value": ("TEXT", json_value),
    "json_typeof": ("TEXT", json_typeof),
    "json_array_length": ("INT", lambda text: len(json.loads(text))),
    "to_date": ("DATE", lambda text, form: read_time(text, form).date()),
    "make_date": ("DATE", datetime.date),
    "make_timestamp": ("TIMESTAMP", make_timestamp),
}
# These also take `clock`.
CLOCKED: dict[str, tuple[str, Callable[..., Any]]] = {
    "last_day": ("DATE", last_day),
    "to_char": ("TEXT", to_char),
    "to_timestamp": ("TIMESTAMPTZ", to_timestamp),
    "make_timestamptz": ("TIMESTAMPTZ", make_timestamptz),
}
