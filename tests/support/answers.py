"""JSON that loses no digit, and the comparison of answers."""

import decimal
import json
import math
from typing import Any

EXACT_DIGITS = 12


def parse_json(text: str | bytes) -> Any:
    """Numbers with a point become Decimal."""
    return json.loads(text, parse_float=decimal.Decimal)


def to_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {to_json(member)}" for key, member in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(to_json, value)) + "]"
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    return json.dumps(value, ensure_ascii=False)


def same(got: Any, want: Any) -> bool:
    """Equality of JSON values: exact, except against a float or a fraction of more than 12 digits."""
    if isinstance(want, dict):
        return isinstance(got, dict) and got.keys() == want.keys() and all(same(got[key], want[key]) for key in want)
    if isinstance(want, (list, tuple)):
        return isinstance(got, (list, tuple)) and len(got) == len(want) and all(map(same, got, want))
    if isinstance(want, bool) or isinstance(got, bool):
        return got is want
    is_long = isinstance(want, decimal.Decimal) and len(want.as_tuple().digits) > EXACT_DIGITS
    if (is_long or isinstance(want, float) or isinstance(got, float)) and all(map(is_number, (got, want))):
        return math.isclose(got, want, rel_tol=1e-11, abs_tol=1e-12 if isinstance(want, float) else 0)
    return bool(got == want)


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float, decimal.Decimal))


def results(answer: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The answer and its outputs, each by the start of its paths."""
    return {"": answer} | {f"outputs.{name}.": output for name, output in answer.get("outputs", {}).items()}


def headings(answer: dict[str, Any], *fields: str) -> dict[str, str]:
    """Those fields of every column, by path."""
    return {
        f"{start}columns.{index}.{field}": column[field]
        for start, result in results(answer).items()
        for index, column in enumerate(result["columns"])
        for field in fields
    }
