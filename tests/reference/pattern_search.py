"""Which match of a regular expression counts, and how its groups share it."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from .pattern_parser import Node
from .values import Undefined

Groups = dict[int, str]
MOST_STEPS = 20000


def preferences(node: Node) -> list[Callable[..., int]]:
    """Of each choice in it, from the left and from the outside."""
    if node.kind == "look" or not node.most:
        return []
    return [node.prefers] * bool(node.prefers) + [found for part in node.parts for found in preferences(part)]


def preference(node: Node) -> Callable[..., int]:
    return (*preferences(node), max)[0]


def has_group(node: Node) -> bool:
    return bool(node.most) and (bool(node.group) or any(map(has_group, node.parts)))


def has_reference(node: Node) -> bool:
    return bool(node.most) and (node.kind == "reference" or any(map(has_reference, node.parts)))


def first_of(found: Iterable[Groups | None]) -> Groups | None:
    return next((groups for groups in found if groups is not None), None)


def sharers(parts: Sequence[Node]) -> Iterator[Node]:
    """Neighbours that hold no group or back-reference, and agree in what they prefer, take one share."""
    run: tuple[Node, ...] = ()
    for part in parts:
        if has_group(part) or has_reference(part) or len(set(preferences(Node("sequence", (*run, part))))) > 1:
            yield from (Node("sequence", run), part)
            run = ()
        else:
            run += (part,)
    yield Node("sequence", run)


def after_a_round(repeat: Node) -> Node:
    return dataclasses.replace(repeat, least=max(repeat.least - 1, 0), most=repeat.most - 1)


class Search:
    def __init__(self, text: str) -> None:
        self.text, self.steps = text, 0

    def ends(self, node: Node, starts: set[int]) -> set[int]:
        """Everywhere that it can end, if a back-reference could match anything."""
        match node.kind:
            case "reference":
                return set(range(min(starts), len(self.text) + 1)) if starts else set()
            case "character":
                return {at + 1 for at in starts if at < len(self.text) and node.test(self.text[at])}
            case "place":
                return {at for at in starts if node.test(self.text, at)}
            case "look" if node.is_behind:
                found = self.ends(node.parts[0], set(range(len(self.text) + 1)))
                return {at for at in starts if node.test(at in found)}
            case "look":
                return {at for at in starts if node.test(bool(self.ends(node.parts[0], {at})))}
            case "either":
                return set().union(*(self.ends(part, starts) for part in node.parts))
            case "sequence":
                for part in node.parts:
                    starts = self.ends(part, starts)
                return starts
        for _ in range(node.least):
            starts = self.ends(node.parts[0], starts)
        reached, rounds = set(starts), node.least
        while starts and rounds < node.most:
            starts, rounds = self.ends(node.parts[0], starts) - reached, rounds + 1
            reached |= starts
        return reached

    def cut(self, first: Node, rest: Node, start: int, end: int, earliest: int = 0) -> int:
        places = (at for at in self.ends(first, {start}) if at >= earliest and end in self.ends(rest, {at}))
        return preference(first)(places)

    def shares(self, node: Node, start: int, end: int) -> Groups:
        """Its groups, given that it has no back-reference and matches just this part of the text."""
        if not has_group(node):
            return {}
        if node.kind == "either":
            branch = next(part for part in node.parts if end in self.ends(part, {start}))
            return self.shares(branch, start, end) | ({node.group: self.text[start:end]} if node.group else {})
        if node.kind == "sequence":
            groups, parts = {}, tuple(sharers(node.parts))
            for index, part in enumerate(parts, 1):
                middle = self.cut(part, Node("sequence", parts[index:]), start, end)
                groups, start = groups | self.shares(part, start, middle), middle
            return groups
        (atom,) = node.parts
        if node.least:  # the earlier rounds take one share, and the last sets the groups
            return self.shares(atom, self.cut(after_a_round(node), atom, start, end) if node.most > 1 else start, end)
        if start == end:
            has_round = preference(atom) is max and end in self.ends(atom, {end})
            return self.shares(atom, end, end) if has_round else {}
        while (middle := self.cut(atom, node := after_a_round(node), start, end, start + 1)) < end:
            start = middle
        return self.shares(atom, start, end)

    def in_order(self, node: Node, start: int, end: int) -> list[int]:
        """Where it may end, from the best."""
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise Undefined("too much backtracking")
        return sorted((at for at in self.ends(node, {start}) if at <= end), reverse=preference(node) is max)

    def fit(self, node: Node, start: int, end: int, groups: Groups) -> Groups | None:
        """The groups so far and its own, in the first way that it matches just this text. No other way counts."""
        if end not in self.in_order(node, start, end):
            return None
        if not has_reference(node):
            return groups | self.shares(node, start, end)
        if node.kind == "sequence":
            return first_of(self.fits_in_turn(tuple(sharers(node.parts)), start, end, groups))
        if node.kind == "either":
            found = first_of(self.fit(branch, start, end, groups) for branch in node.parts)
            return found | {node.group: self.text[start:end]} if node.group and found is not None else found
        if node.kind == "reference" or node.parts[0].kind == "reference":
            return groups if self.is_copies(node, self.text[start:end], groups) else None
        may_rest = start == end and not node.least
        if may_rest and preference(node.parts[0]) is min:
            return groups
        return first_of(itertools.chain(self.fits_in_rounds(node, 1, start, end, groups), [groups] * may_rest))

    @staticmethod
    def is_copies(repeat: Node, text: str, groups: Groups) -> bool:
        (reference,) = repeat.parts or (repeat,)
        counts = range(repeat.least, int(min(repeat.most, repeat.least + len(text))) + 1)
        return reference.group in groups and any(reference.test(groups[reference.group] * n, text) for n in counts)

    def fits_in_turn(self, parts: tuple[Node, ...], start: int, end: int, groups: Groups) -> Iterator[Groups]:
        if not parts:
            yield from [groups] * (start == end)
            return
        for middle in self.in_order(parts[0], start, end):
            if (found := self.fit(parts[0], start, middle, groups)) is not None:
                yield from self.fits_in_turn(parts[1:], middle, end, found)

    def fits_in_rounds(self, repeat: Node, number: int, start: int, end: int, groups: Groups) -> Iterator[Groups]:
        """A round sees no group of an earlier one. It is empty only if the text is too short for those to come."""
        for middle in self.in_order(repeat.parts[0], start, end):
            if (found := self.fit(repeat.parts[0], start, middle, groups)) is None:
                continue
            if middle == end:
                yield from [found] * (number >= repeat.least)
            elif number < repeat.most and (middle > start or repeat.least - number >= end - start):
                yield from self.fits_in_rounds(repeat, number + 1, middle, end, groups)

    def preferred(self, whole: Node, start: int) -> Groups | None:
        ends = self.in_order(whole, start, len(self.text))
        return first_of(self.fit(whole, start, end, {0: self.text[start:end]}) for end in ends)
