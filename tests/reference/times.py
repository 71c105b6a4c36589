"""Truncation, fields and intervals."""

import calendar
import datetime
import decimal
import re
from typing import Any

from .values import Clock, Refused, to_time

MONTHS = {"month": 1, "quarter": 3, "year": 12}
CLOCK_UNITS = ("second", "minute", "hour")


def truncate(unit: str, value: Any, clock: Clock) -> Any:
    if unit in CLOCK_UNITS:
        if not isinstance(value, datetime.datetime):
            return value
        smaller = dict.fromkeys(("microsecond", *CLOCK_UNITS[: CLOCK_UNITS.index(unit)]), 0)
        if value.tzinfo is None:
            return value.replace(**smaller)
        return value.astimezone(clock.zone).replace(**smaller).astimezone(datetime.UTC)
    day = to_time(value, "DATE", clock)
    if unit == "week":
        return day - datetime.timedelta((day.weekday() + clock.week_starts_on_sunday) % 7)
    return day if unit == "day" else day.replace(month=day.month - (day.month - 1) % MONTHS[unit], day=1)


def extract(field: str, value: Any, clock: Clock) -> Any:
    local = to_time(value, "TIMESTAMP", clock)
    elapsed = (value.replace(tzinfo=None) if getattr(value, "tzinfo", None) else local) - datetime.datetime(1970, 1, 1)
    fraction = decimal.Decimal(local.microsecond).scaleb(-6)
    derived = {
        "quarter": (local.month + 2) // 3,
        "epoch": elapsed // datetime.timedelta(seconds=1) + fraction,
        "second": local.second + fraction,
        "isoyear": local.isocalendar().year,
        "week": local.isocalendar().week,
        "dow": local.isoweekday() % 7,
        "isodow": local.isoweekday(),
        "doy": local.timetuple().tm_yday,
    }
    return derived[field] if field in derived else getattr(local, field)


def read_interval(text: str, sign: int) -> tuple[int, datetime.timedelta, datetime.timedelta]:
    """Months, days and the time besides."""
    months, days, time = 0, datetime.timedelta(), datetime.timedelta()
    for digits, unit in re.findall(r"(-?[\d.]+) *([a-z]+?)s?\b", text.lower()):
        count = sign * float(digits)
        if unit in MONTHS:
            months += round(count * MONTHS[unit])
        elif unit in (*CLOCK_UNITS, "millisecond", "microsecond"):
            time += datetime.timedelta(**{f"{unit}s": count})
        elif unit in ("day", "week"):
            days += datetime.timedelta(**{f"{unit}s": count})
        else:
            raise Refused(f"no unit {unit}")
    return months, days, time


def multiplied(text: str, factor: int) -> str:
    return re.sub(r"-?[\d.]+", lambda count: f"{decimal.Decimal(count[0]) * factor:f}", text)


def shift(value: Any, months: int, days: datetime.timedelta, time: datetime.timedelta, clock: Clock) -> Any:
    if getattr(value, "tzinfo", None):
        if months or days:
            value = clock.instant(shift(clock.local(value), months, days, datetime.timedelta(), clock))
        return value + time
    year, month = divmod(value.year * 12 + value.month - 1 + months, 12)
    day = min(value.day, calendar.monthrange(year, month + 1)[1])
    return value.replace(year=year, month=month + 1, day=day) + days + time
