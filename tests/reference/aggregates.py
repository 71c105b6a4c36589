"""The aggregate functions, over the values that home rows contribute."""

import decimal
import fractions
import math
import statistics
from collections.abc import Iterable
from typing import Any

from .values import NUMBERS, Noisy, Refused, fitting

IGNORE_REPEATS = ("MIN", "MAX", "COUNT DISTINCT", "ANY", "EVERY", "LAST")
# A contribution to LAST is a pair: the key, then the value.
CHOOSING = {"CARRIED": min, "MIN": min, "MAX": max, "ANY": any, "EVERY": all, "LAST": lambda pairs: max(pairs)[1]}


def is_short(value: Any) -> bool:
    """Whether a few sums and products of such numbers are exact as floats."""
    return not isinstance(value, Noisy) and abs(value) < 2**24 and (float(value) * 2**20).is_integer()


def total(values: list[Any]) -> Any:
    if not any(isinstance(value, float) for value in values):
        return fitting(sum(values), "DECIMAL")
    is_exact = len(values) <= 2 or all(map(is_short, values))
    result = math.fsum(values)
    return result if is_exact and not any(isinstance(value, Noisy) for value in values) else Noisy(result)


def percentile(values: list[Any], fraction: decimal.Decimal) -> float:
    place, in_order = fraction * (len(values) - 1), sorted(values, key=float)
    low, high = in_order[math.floor(place)], in_order[math.ceil(place)]
    result = float(low) + (float(high) - float(low)) * float(place % 1)
    is_exact = is_short(fraction) and (place % 1 == 0 or is_short(low) and is_short(high))
    return result if is_exact and not isinstance(low, Noisy) else Noisy(result)


def aggregate(function: str, contributions: Iterable[Any]) -> Any:
    """A percentile's `function` ends with its fraction, as in `PERCENTILE 0.5`."""
    values = [value for value in contributions if value is not None]
    if function.startswith("COUNT"):
        return len(values if function == "COUNT" else set(values))
    if not values:
        return None
    if function in CHOOSING:
        return CHOOSING[function](values)
    if function == "STDDEV":
        return Noisy(statistics.stdev(map(fractions.Fraction, values))) if len(values) > 1 else None
    if function.startswith("PERCENTILE"):
        return percentile(values, decimal.Decimal(function.split()[1]))
    result = total(values)
    if function == "SUM":
        return result
    return (Noisy if isinstance(result, Noisy) else float)(float(result) / len(values))


def aggregate_type(function: str, argument: str) -> str:
    word = function.split()[0]
    is_statistic = word in ("AVG", "STDDEV", "PERCENTILE")
    if argument == "NULL" and (is_statistic or word == "SUM"):
        argument = "INT"
    if (is_statistic or word == "SUM") and argument not in NUMBERS or word in ("ANY", "EVERY") and argument != "BOOL":
        raise Refused(f"{function} of {argument}")
    return "FLOAT" if is_statistic else "INT" if word == "COUNT" else argument
