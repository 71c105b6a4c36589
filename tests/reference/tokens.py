"""RVL text as a stream of tokens."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from .values import Refused

T = TypeVar("T")
TOKEN = re.compile(
    r"""\s+ | --[^\n]* | /\*.*?\*/
    | ( '(?:[^']|'')*' | "(?:[^"]|"")*" | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?
      | \$?\w+ | <> | [<>!]= | => | :: | \|\| | [-\#]>>? | !?~\*? | . )""",
    re.VERBOSE | re.DOTALL,
)


def token_texts(text: str) -> Iterator[str]:
    at = depth = 0
    while at < len(text):
        if text.startswith(("/*", "*/") if depth else "/*", at):
            at, depth = at + 2, depth + (1 if text[at] == "/" else -1)
        elif depth:
            at += 1
        else:
            found = TOKEN.match(text, at)
            at = found.end()
            if found[1]:
                yield found[1]


class Tokens:
    def __init__(self, text: str) -> None:
        self.texts = list(token_texts(text.removeprefix("\ufeff")))
        self.words = [token.lower() for token in self.texts] + [""] * 3
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        """In lower case; empty at the end."""
        return self.words[self.at + ahead]

    def take(self) -> str:
        """As written."""
        if not self.peek():
            raise Refused("the text ends too soon")
        self.at += 1
        return self.texts[self.at - 1]

    def accept(self, *words: str) -> bool:
        if self.words[self.at] != words[0] or tuple(self.words[self.at : self.at + len(words)]) != words:
            return False
        self.at += len(words)
        return True

    def expect(self, *words: str) -> None:
        if not self.accept(*words):
            raise Refused(f"expected {' '.join(words)} before {' '.join(self.texts[self.at : self.at + 6])}")

    def name(self) -> str:
        text = self.take()
        return text[1:-1].replace('""', '"') if text[0] == '"' else text

    def commas(self, read: Callable[[], T]) -> list[T]:
        found = [read()]
        while self.accept(",") and self.peek() not in ("}", "from"):
            found.append(read())
        return found

    def enclosed(self, read: Callable[[], T], brackets: str = "()") -> list[T]:
        self.expect(brackets[0])
        found = [] if self.peek() == brackets[1] else self.commas(read)
        self.expect(brackets[1])
        return found
