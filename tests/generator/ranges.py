"""Random conditions for a join on a range."""

import random

from reference.values import NUMBERS, TIMES

from .expressions import Name


def range_conditions(rng: random.Random, lefts: list[Name], rights: list[Name]) -> list[str]:
    """One bound, two bounds, or the overlap of two intervals."""
    points, ends = rng.sample((lefts, rights), 2)
    kind = rng.choice(points).type
    family = NUMBERS if kind in NUMBERS else TIMES if kind in TIMES else (kind,)
    kinds = family if rng.random() < 0.25 else (kind,)
    points, ends = ([name for name in names if name.type in kinds] for names in (points, ends))
    if not ends:
        return []

    def interval(names: list[Name]) -> list[str]:
        name = rng.choice(names)
        if name.type not in NUMBERS + TIMES or rng.random() < 0.3:
            return [name.text, rng.choice(names).text]
        step = "INTERVAL '{} days'" if name.type in TIMES[1:] else "{}"
        return [f"{name.text} {sign} {step.format(rng.choice((0, 1, 2, 6)))}" for sign in "-+"]

    def below(low: str, high: str) -> str:
        strictness = rng.choice(("", "="))
        if rng.random() < 0.2 and len(kinds) == 1 and kind in ("INT", "DECIMAL", "DATE"):
            distance, most = f"{low} - ({high})", rng.choice((0, 1, 2, 6))
            return rng.choice((f"abs({distance}) <{strictness} {most}", f"{distance} BETWEEN -{most} AND 1"))
        bound = rng.choice((f"{low} <{strictness} {high}", f"{high} >{strictness} {low}"))
        open_ends = rng.sample((low, high), rng.choice((0, 0, 0, 0, 1, 1, 2)))
        return f"({' OR '.join([bound, *(f'{end} IS NULL' for end in open_ends)])})" if open_ends else bound

    point, (low, high), roll = rng.choice(points).text, interval(ends), rng.random()
    if roll < 0.3:
        return [f"{point} BETWEEN {low} AND {high}"]
    if roll < 0.75:
        return rng.sample([below(low, point), below(point, high)], rng.randint(1, 2))
    start, end = interval(points)
    return [below(low, end), below(start, high)]
