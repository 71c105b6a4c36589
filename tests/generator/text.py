"""RVL text in which ⟦brackets⟧ mark what shrinking may try to leave out."""

import decimal
from collections.abc import Iterator, Sequence
from typing import Any

from support.tables import spell


def optional(text: str) -> str:
    return f"⟦{text}⟧"


def listed(items: Sequence[str]) -> str:
    """Between commas, of which `plain` drops the last."""
    return "".join(optional(f"{item}, ") for item in items) + "¶"


def plain(text: str) -> str:
    return text.replace("⟦", "").replace("⟧", "").replace(", ¶", "").replace("¶", "")


def shorter(text: str) -> Iterator[tuple[str, str]]:
    """Each optional part, the longest first, and the text without it."""
    starts, spans = [], []
    for index, character in enumerate(text):
        if character == "⟦":
            starts.append(index)
        elif character == "⟧":
            spans.append((starts.pop(), index + 1))
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        yield text[start:end], text[:start] + text[end:]


def is_written_whole(value: decimal.Decimal) -> bool:
    return value.as_tuple().exponent == 0


def literal(value: Any, kind: str) -> str:
    if kind in ("BOOL", "INT"):
        return spell(value)
    if kind == "DECIMAL":
        return f"CAST({value} AS DECIMAL)" if is_written_whole(value) else spell(value + decimal.Decimal("0.0"))
    if kind == "FLOAT":
        return f"CAST('{value!r}' AS FLOAT)"
    quoted = "'" + spell(value).replace("'", "''") + "'"
    return quoted if kind == "TEXT" else f"{kind} {quoted}"
