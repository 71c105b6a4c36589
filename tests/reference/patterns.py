"""The functions of regular expressions."""

import functools
import itertools
import re
from collections.abc import Iterator

from .pattern_parser import PatternParser
from .pattern_search import Groups, Search
from .values import Undefined

parsed = functools.lru_cache(PatternParser)


def matches(text: str, pattern: str, flags: str = "", start: int = 1) -> Iterator[tuple[int, Groups]]:
    """Where each starts, and its groups, of which 0 is the whole."""
    tree, search, place = parsed(pattern, flags), Search(text), start - 1
    is_going_on = False  # from a place with no match
    while place <= len(text):
        if found := search.preferred(tree.whole, place):
            if tree.refers_back and is_going_on and place == len(text):
                raise Undefined("whether PostgreSQL looks as far as the end")
            yield place, found
        is_going_on = not found
        place += max(len(found[0]), 1) if found else 1


def regexp_like(text: str, pattern: str, flags: str = "") -> bool:
    return any(matches(text, pattern, flags))


def regexp_count(text: str, pattern: str, start: int = 1, flags: str = "") -> int:
    return len(list(matches(text, pattern, flags, start)))


def regexp_substr(
    text: str, pattern: str, start: int = 1, number: int = 1, flags: str = "", group: int = 0
) -> str | None:
    for _, found in itertools.islice(matches(text, pattern, flags, start), number - 1, None):
        return found.get(0 if group == 1 and not parsed(pattern, flags).group_count else group)
    return None


def regexp_replace(text: str, pattern: str, replacement: str, flags: str = "") -> str:
    for place, found in reversed(list(itertools.islice(matches(text, pattern, flags), None if "g" in flags else 1))):
        meanings = {"&": found[0], "\\": "\\"} | {str(number): group for number, group in found.items()}
        parts = re.split(r"\\([1-9&\\])", replacement)
        parts[1::2] = [meanings.get(name, "") for name in parts[1::2]]
        text = text[:place] + "".join(parts) + text[place + len(found[0]) :]
    return text
