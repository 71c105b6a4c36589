"""Regular expressions. The match is the language's. Groups are Python's, which may differ if it splits two ways."""

import re
from collections.abc import Iterator

from .values import Undefined

ESCAPES = {r"\y": r"\b", r"\Y": r"(?!\b)", r"\m": r"\b(?=\w)", r"\M": r"\b(?<=\w)"}
CLASSES = {"[[:alpha:]]": r"[^\W\d_]", "[[:alnum:]]": r"[^\W_]", "[[:digit:]]": r"\d", "[[:space:]]": r"\s"}
TOKEN = re.compile(r"\\.|\[\[:\w+:]]|\[\^?.[^]]*]|\(\?<?[:=!]|(?:[*+?]|\{\d+,\d*})\??|\{\d+}\??|.", re.DOTALL)


def matches(text: str, pattern: str, flags: str = "", start: int = 1) -> Iterator[re.Match[str]]:
    if options := re.match(r"\(\?([a-z]+)\)", pattern):
        pattern, flags = pattern[options.end() :], flags + options[1]
    has_lines = max(flags.rfind("n"), flags.rfind("m")) > flags.rfind("s")
    mode = (re.MULTILINE if has_lines else re.DOTALL) | (re.IGNORECASE if flags.rfind("i") > flags.rfind("c") else 0)
    tokens = TOKEN.findall(pattern)
    if any("[:" in token and token not in CLASSES for token in tokens):
        raise Undefined("a class that Python lacks")
    spellings = ESCAPES | CLASSES | ({} if has_lines else {"$": r"\Z"})
    spelt = "".join(r"(?!\n)" * (has_lines and token[:2] == "[^") + spellings.get(token, token) for token in tokens)
    are_lazy = [len(token) > 1 and token[-1] == "?" for token in tokens if re.match(r"[*+?]|\{\d+,", token)]
    if "|" in tokens and any(are_lazy):
        raise Undefined("which preference comes first")
    place = start - 1
    while place <= len(text) and (first := re.compile(spelt, mode).search(text, place)):
        lengths_left = sorted(range(len(text) - first.start() + 1), reverse=are_lazy[:1] == [True])
        ways = (re.compile(rf"(?:{spelt})(?=(?s:.){{{left}}}\Z)", mode) for left in lengths_left)
        found = next(filter(None, (way.match(text, first.start()) for way in ways)))
        yield found
        place = found.end() + (not found[0])


def regexp_like(text: str, pattern: str, flags: str = "") -> bool:
    return any(matches(text, pattern, flags))


def regexp_count(text: str, pattern: str, start: int = 1, flags: str = "") -> int:
    return len(list(matches(text, pattern, flags, start)))


def regexp_substr(
    text: str, pattern: str, start: int = 1, number: int = 1, flags: str = "", group: int = 0
) -> str | None:
    for found in list(matches(text, pattern, flags, start))[number - 1 :]:
        return found[min(group, found.re.groups)] if group <= max(found.re.groups, 1) else None
    return None


def regexp_replace(text: str, pattern: str, replacement: str, flags: str = "") -> str:
    for found in reversed(list(matches(text, pattern, flags))[: None if "g" in flags else 1]):
        meanings = {"&": found[0], "\\": "\\"} | {str(n): group for n, group in enumerate(found.groups(""), 1)}
        parts = re.split(r"\\([1-9&\\])", replacement)
        parts[1::2] = [meanings.get(name, "") for name in parts[1::2]]
        text = text[: found.start()] + "".join(parts) + text[found.end() :]
    return text
