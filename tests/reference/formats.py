"""to_char, to_date and to_timestamp, for years AD. Reading is stricter than the language's."""

import calendar
import datetime
import math
import re
from collections.abc import Callable
from typing import Any

from .values import Refused, Undefined, round_half_away

LITERAL = r'((?:"[^"]*"|[^\w.,"\\])*)'
NUMBER_FORMAT = re.compile(rf"(FM)?{LITERAL}(S|MI|)([90,]+)(?:\.([90]+))?(S|MI|){LITERAL}")


def format_number(number: Any, form: str) -> str | None:
    if not (parts := NUMBER_FORMAT.fullmatch(form)):
        raise Undefined(f"the format {form}")
    trimmed, before, lead, whole, fraction, trail, after = (part.replace('"', "") for part in parts.groups(""))
    if not math.isfinite(number):
        return None
    rounded = round_half_away(number, len(fraction))
    digits, _, decimals = f"{abs(rounded):f}".partition(".")
    places = whole.replace(",", "")
    if len(digits) > len(places):
        digits, decimals = "#" * len(places), "#" * len(fraction)
    if trimmed:
        decimals = decimals.rstrip("0").ljust(len(fraction.rstrip("9")), "0")
    if digits == "0" and decimals:
        digits = ""
    unused = list(digits.rjust(len(places.lstrip("9")), "0"))
    shown = ""
    for place in reversed(whole):
        shown = ((place if place == "," else unused.pop()) if unused else "") + shown
    blank = "" if trimmed else " "
    signs = {"": "-", "S": "-", "MI": "-"} if rounded < 0 else {"": blank, "S": "+", "MI": blank}
    padding, sign = blank * (len(whole) - len(shown)), signs[lead or trail]
    start = padding if trail else sign + padding if lead == "MI" else padding + sign
    return before + start + shown + f".{decimals}" * bool(fraction) + sign * bool(trail) + after


# Each pattern's width and value. The longer of two that start alike is first.
NUMBERS: dict[str, tuple[int, Callable[[datetime.datetime], int]]] = {
    **{"Y" * n: (n, lambda t, n=n: t.year % 10**n) for n in (4, 3, 2, 1)},
    "IDDD": (3, lambda t: (t.isocalendar().week - 1) * 7 + t.isoweekday()),
    "ID": (1, lambda t: t.isoweekday()),
    "IW": (2, lambda t: t.isocalendar().week),
    **{"IYYY"[:n]: (n, lambda t, n=n: t.isocalendar().year % 10**n) for n in (4, 3, 2, 1)},
    "CC": (2, lambda t: (t.year + 99) // 100),
    "Q": (1, lambda t: (t.month + 2) // 3),
    "MM": (2, lambda t: t.month),
    "WW": (2, lambda t: (t.timetuple().tm_yday + 6) // 7),
    "W": (1, lambda t: (t.day + 6) // 7),
    "DDD": (3, lambda t: t.timetuple().tm_yday),
    "DD": (2, lambda t: t.day),
    "D": (1, lambda t: t.isoweekday() % 7 + 1),
    "J": (1, lambda t: t.toordinal() + 1721425),
    "HH24": (2, lambda t: t.hour),
    **dict.fromkeys(("HH12", "HH"), (2, lambda t: t.hour % 12 or 12)),
    "MI": (2, lambda t: t.minute),
    **dict.fromkeys(("SSSSS", "SSSS"), (1, lambda t: t.hour * 3600 + t.minute * 60 + t.second)),
    "SS": (2, lambda t: t.second),
    "MS": (3, lambda t: t.microsecond // 1000),
    "US": (6, lambda t: t.microsecond),
    **{f"FF{n}": (n, lambda t, n=n: t.microsecond // 10 ** (6 - n)) for n in range(1, 7)},
}
ROMAN = "I II III IV V VI VII VIII IX X XI XII"
WORDS: dict[str, tuple[int, Callable[[datetime.datetime], str]]] = {
    "MONTH": (9, lambda t: t.strftime("%B")),
    "MON": (3, lambda t: t.strftime("%b")),
    "DAY": (9, lambda t: t.strftime("%A")),
    "DY": (3, lambda t: t.strftime("%a")),
    "RM": (4, lambda t: ROMAN.split()[t.month - 1]),
    **dict.fromkeys(("AM", "PM"), (2, lambda t: "AM" if t.hour < 12 else "PM")),
    **dict.fromkeys(("A.M.", "P.M."), (4, lambda t: "A.M." if t.hour < 12 else "P.M.")),
    **dict.fromkeys(("AD", "BC"), (2, lambda _: "AD")),
    **dict.fromkeys(("A.D.", "B.C."), (4, lambda _: "A.D.")),
}
NAMES = "|".join(map(re.escape, [*WORDS, *NUMBERS, "TZH", "TZM"]))
PATTERN = re.compile(f'"([^"]*)"|(FM)?({NAMES})(TH)?|(.)', re.IGNORECASE | re.DOTALL)


def ordinal(number: int) -> str:
    return "th" if number % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def with_capitals_of(pattern: str, word: str) -> str:
    return word.upper() if pattern.isupper() else word.lower() if pattern.islower() else word


def format_time(local: datetime.datetime, form: str) -> str | None:
    def spell(part: re.Match[str]) -> str:
        quoted, trimmed, name, suffix, other = part.groups("")
        if name.upper() in WORDS:
            width, word = WORDS[name.upper()]
            return with_capitals_of(name, word(local)).ljust(0 if trimmed else width)
        if not name:
            return quoted + other
        width, number = NUMBERS[name.upper()]
        digits = str(number(local)).zfill(0 if trimmed and name.upper()[:2] not in ("MS", "US", "FF") else width)
        return digits + (suffix and with_capitals_of(suffix, ordinal(number(local))))

    return PATTERN.sub(spell, form) if form else None


def read_fields(text: str, form: str) -> dict[str, str]:
    """By pattern. The text may end early."""
    fields = {}
    for quoted, _, name, suffix, other in PATTERN.findall(form):
        name = name.upper()
        if name in NUMBERS:
            shape = rf" *(\d{{1,{NUMBERS[name][0]}}})" + ".." * bool(suffix)
        else:
            shapes = {"": "." * len(quoted) + (other and r"\W?"), "TZH": r"([-+]?\d+)", "TZM": r"(\d+)"}
            shape = shapes.get(name, r" *([A-Za-z.]+)")
        if not text:
            break
        if not (found := re.match(shape, text)):
            raise Undefined(f"how {text!r} is read")
        fields[name], text = found[1] if name else "", text[found.end() :]
    return fields


def read_time(text: str, form: str) -> datetime.datetime:
    """With an offset if the format has one."""
    fields = read_fields(text, form)

    def field(*names: str, default: str = "0") -> str:
        return next((fields[name] for name in names if name in fields), default)

    digits = field("YYYY", "YYY", "YY", "Y")
    year = int(digits)
    if not fields.keys() & {"YYYY", "YYY", "YY", "Y"} or "B" in field("AD", "BC", "A.D.", "B.C.").upper():
        raise Undefined("a year BC")
    if "YYYY" not in fields:
        year += 2000 if year < 70 else 1900 if year < 100 else 2000 if year < 520 else 1000
    month = int(field("MM")) or list(calendar.month_abbr).index(field("MONTH", "MON", default="Jan")[:3].title())
    hour = int(field("HH24")) + int(field("HH12", "HH")) % 12 + 12 * ("P" in field("AM", "PM", "A.M.", "P.M.").upper())
    clock = hour, int(field("MI")), int(field("SS")), sum(int(field(name).ljust(6, "0")) for name in ("MS", "US"))
    try:
        time = datetime.datetime(year, month, int(field("DD", default="1")), *clock)
    except ValueError as error:
        raise Refused(f"{text!r} has a field that is out of range") from error
    time += datetime.timedelta(int(field("DDD", default="1")) - 1)
    if not any(name.upper().startswith("TZ") for _, _, name, _, _ in PATTERN.findall(form)):
        return time
    offset = datetime.timedelta(hours=abs(int(field("TZH"))), minutes=int(field("TZM")))
    return time.replace(tzinfo=datetime.timezone(-offset if "-" in field("TZH") else offset))
