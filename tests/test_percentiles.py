"""The engine's own percentiles over many rows, against a sort."""

import collections
import datetime
import math
import random
import unittest

from support import Project, Server

COUNT = 40_000
FRACTIONS = (0, 0.01, 0.5, 0.999, 1)
VALUES = {
    "even": lambda rng: rng.uniform(-5, 5),
    "spread": lambda rng: rng.choice((-1, 1)) * 2.0 ** rng.randint(-900, 900),
    "adjacent": lambda rng: 1 + rng.randrange(3) * 2**-52 if rng.random() < 0.999 else 1e300,
    "repeated": lambda rng: float(rng.randrange(4)) if rng.random() < 0.7 else None,
}
GROUPS = {
    "whole": lambda rng: 1,
    "skewed": lambda rng: int(rng.expovariate(0.3)) or None,
    "sparse": lambda rng: rng.randrange(9000) * 10**12,
    "word": lambda rng: f"word {rng.randrange(50)}",
}


def percentile(ordered, fraction):
    if not ordered:
        return None
    place = fraction * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return low + place % 1 * (high - low)


def csv(rows):
    lines = [rows[0].keys(), *(("" if value is None else str(value) for value in row.values()) for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


class Percentiles(unittest.TestCase):
    def serve(self, model, rows, *options):
        project = self.enterContext(Project({"model.rvl": f"source s = 'csv:.'; {model}", "t.csv": csv(rows)}))
        return self.enterContext(Server(project, *options)).client

    def test_awkward_values_in_groups_of_each_kind(self):
        rng = random.Random(1)
        rows = [{name: make(rng) for name, make in (GROUPS | VALUES).items()} for _ in range(COUNT)]
        measures = {f"{name}_{i}": (name, fraction) for name in VALUES for i, fraction in enumerate(FRACTIONS)}
        items = [f"{name} AGGREGATE PERCENTILE({fraction}) AS {alias}" for alias, (name, fraction) in measures.items()]
        types = [f"{name} FLOAT" for name in VALUES]
        client = self.serve(f"table t from s.t {{ {', '.join(types + items)} }} main q = SELECT * FROM t;", rows)
        for keys in ([], *([name] for name in GROUPS), ["word", "skewed"]):
            groups = collections.defaultdict(list)
            for row in rows:
                groups[tuple(row[key] for key in keys)].append(row)
            answer = client.view("q", columns=[*keys, *measures], limit=COUNT)["rows"]
            self.assertEqual(len(answer), len(groups))
            for row in answer:
                members = groups[tuple(row[: len(keys)])]
                ordered = {name: sorted(m[name] for m in members if m[name] is not None) for name in VALUES}
                wanted = [percentile(ordered[name], fraction) for name, fraction in measures.values()]
                self.assertEqual([cell and float(cell) for cell in row[len(keys) :]], wanted, (keys, row))

    def test_a_rolling_median_takes_little_memory_for_each_pair(self):
        """1.3 million pairs of a day and a value."""
        rng, first = random.Random(2), datetime.date(2025, 1, 1)
        rows = [{"day": first + datetime.timedelta(n % 100), "amount": rng.randrange(10**9)} for n in range(COUNT)]
        model = """table t from s.t { amount AGGREGATE MEDIAN }
        main q = SELECT d.day, amount FROM dates('2025-01-01', '2025-04-10') d
                 JOIN t ON t.day BETWEEN d.day - 39 AND d.day;"""
        answer = self.serve(model, rows, "--query-memory", "100M").view("q")["rows"]
        last = sorted(row["amount"] for row in rows if (row["day"] - first).days >= 60)
        self.assertEqual(answer[-1], ["2025-04-10", percentile(last, 0.5)])
