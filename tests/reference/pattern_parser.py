"""A regular expression as a tree."""

from __future__ import annotations

import dataclasses
import math
import re
import string
import unicodedata
from collections.abc import Callable

from .values import Refused, Undefined

Test = Callable[[str], bool]


@dataclasses.dataclass(eq=False)
class Node:
    kind: str  # character, place, look, reference, sequence, either or repeat
    parts: tuple[Node, ...] = ()
    test: Callable[..., bool] = bool  # of a character; of a text and a place; of whether a look found; of two texts
    group: int = 0  # that an `either` sets, or a reference names
    least: int = 1
    most: float = 1
    prefers: Callable[..., int] | None = None  # max or min
    is_behind: bool = False


def in_categories(*names: str) -> Test:
    return lambda letter: unicodedata.category(letter).startswith(names)


def is_word(letter: str) -> bool:
    return letter == "_" or bool(letter) and in_categories("L", "Nd")(letter)


def small_letters(text: str) -> str:
    return "".join(letter.lower()[0] for letter in text)


def at_words(*sides: tuple[bool, bool]) -> Callable[[str, int], bool]:
    return lambda text, at: (is_word(text[:at][-1:]), is_word(text[at:][:1])) in sides


CLASSES: dict[str, Test] = {
    "alpha": in_categories("L"),
    "digit": in_categories("Nd"),
    "alnum": in_categories("L", "Nd"),
    "upper": in_categories("Lu"),
    "lower": in_categories("Ll"),
    "punct": in_categories("P"),
    "cntrl": in_categories("Cc"),
    "graph": in_categories("L", "M", "N", "P", "S"),
    "print": in_categories("L", "M", "N", "P", "S", "Z"),
    "word": is_word,
    "space": str.isspace,
    "ascii": str.isascii,
    "blank": " \t".__contains__,
    "xdigit": string.hexdigits.__contains__,
}
SHORTHANDS = {"d": "digit", "s": "space", "w": "word"}
CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
PLACES: dict[str, Callable[[str, int], bool]] = {
    **dict.fromkeys(("^", r"\A"), lambda _, at: at == 0),
    **dict.fromkeys(("$", r"\Z"), lambda text, at: at == len(text)),
    r"\m": at_words((False, True)),
    r"\M": at_words((True, False)),
    r"\y": at_words((False, True), (True, False)),
    r"\Y": at_words((False, False), (True, True)),
}
LINE_ENDS: dict[str, Callable[[str, int], bool]] = {
    "^": lambda text, at: text[:at][-1:] in "\n",
    "$": lambda text, at: text[at:][:1] in "\n",
}
REPEATS = {"*": (0, math.inf), "+": (1, math.inf), "?": (0, 1)}


class PatternParser:
    def __init__(self, pattern: str, flags: str) -> None:
        self.rest, self.group_count, self.looks = pattern, 0, 0
        self.refers_back = False
        if options := self.take(r"\(\?([a-z]+)\)"):
            flags += options[1]
        self.has_lines = max(flags.rfind("n"), flags.rfind("m")) > flags.rfind("s")
        self.ignores_case = flags.rfind("i") > flags.rfind("c")
        self.whole = self.either()
        if self.rest:
            raise Refused(f"cannot read {pattern!r}")

    def take(self, shape: str) -> re.Match[str] | None:
        if found := re.match(shape, self.rest, re.DOTALL):
            self.rest = self.rest[found.end() :]
        return found

    def either(self, group: int = 0) -> Node:
        branches: list[list[Node]] = [[]]
        while self.rest and self.rest[0] != ")":
            if self.take(r"\|"):
                branches.append([])
            else:
                branches[-1].append(self.repeated(self.atom()))
        parts = tuple(Node("sequence", tuple(branch)) for branch in branches)
        return Node("either", parts, group=group, prefers=max if len(parts) > 1 else None)

    def enclosed(self, group: int = 0) -> Node:
        inner = self.either(group)
        if not self.take(r"\)"):
            raise Refused("a ( is never closed")
        return inner

    def repeated(self, atom: Node) -> Node:
        if not (found := self.take(r"(?:([*+?])|\{(\d+)(,?)(\d*)})(\??)")):
            return atom
        sign, first, comma, last, lazy = found.groups()
        least, most = REPEATS.get(sign) or (int(first), int(last) if last else math.inf if comma else int(first))
        if comma and least == most == 1:
            raise Undefined("whether {1,1} has a preference")
        prefers = None if first and not comma else min if lazy else max
        return Node("repeat", (atom,), least=least, most=most, prefers=prefers)

    def atom(self) -> Node:
        if place := self.take(r"[$^]|\\[AZmMyY]"):
            return Node("place", test=(PLACES | LINE_ENDS if self.has_lines else PLACES)[place[0]])
        if look := self.take(r"\(\?(<?)([=!])"):
            self.looks += 1
            inner = self.enclosed()
            self.looks -= 1
            return Node("look", (inner,), lambda is_found: is_found == (look[2] == "="), is_behind=bool(look[1]))
        if opening := self.take(r"\((\?:)?"):
            captures = not opening[1] and not self.looks
            self.group_count += captures
            return self.enclosed(self.group_count * captures)
        if reference := self.take(r"\\([1-9])"):
            self.refers_back = True
            fold = small_letters if self.ignores_case else str
            return Node("reference", test=lambda one, other: fold(one) == fold(other), group=int(reference[1]))
        if self.take(r"\."):
            return self.one_of([], is_negated=True)
        if opening := self.take(r"\[(\^?)"):
            members = [self.member()]
            while not self.take("]"):
                members.append(self.member())
            return self.one_of(members, bool(opening[1]))
        if self.take(r"[*+?]|\{\d"):
            raise Refused("nothing to repeat")
        return self.one_of([self.shorthand() or self.character().__eq__], is_negated=False)

    def one_of(self, members: list[Test], is_negated: bool) -> Node:
        def test(letter: str) -> bool:
            if letter == "\n" and is_negated and self.has_lines:
                return False
            cases = {letter, letter.lower(), letter.upper()} if self.ignores_case else {letter}
            return any(member(case) for member in members for case in cases if len(case) == 1) != is_negated

        return Node("character", test=test)

    def shorthand(self) -> Test | None:
        found = self.take(r"\\([dswDSW])")
        return found and (lambda letter: CLASSES[SHORTHANDS[found[1].lower()]](letter) == found[1].islower())

    def member(self) -> Test:
        if named := self.take(r"\[:(\w+):]"):
            return CLASSES[named[1]]
        if shorthand := self.shorthand():
            return shorthand
        first = self.character()
        last = self.character() if self.take(r"-(?!])") else first
        return lambda letter: first <= letter <= last

    def character(self) -> str:
        if not (found := self.take(r"\\u(\w{4})|\\([ntr])|\\([\W_])|([^\\])")):
            raise Refused(f"cannot read {self.rest!r}")
        return chr(int(found[1], 16)) if found[1] else CONTROLS.get(found[2]) or found[3] or found[4]
