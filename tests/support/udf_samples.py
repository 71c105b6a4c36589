"""The awkward values of each type, for UDFs named same_TYPE that give back their argument."""

import unittest
from collections.abc import Callable
from typing import Any

SAMPLES = {
    "bool": ["true", "false"],
    "int": ["-9223372036854775808", "9223372036854775807"],
    "decimal": ["0.1", "-99999999999999999999999999999999999.999"],
    "float": ["0.1", "NaN", "-Infinity", "5e-324"],
    "text": ["é😀", "", "a''b"],
    "date": ["2026-03-30", "infinity", "0044-03-15 BC"],
    "timestamp": ["2026-03-30 14:00:00.000001", "-infinity"],
    "timestamptz": ["2026-03-30 14:00:00.5+05:30"],
}


def check_round_trips(test: unittest.TestCase, rows_of: Callable[[str], list[Any]], table: str) -> None:
    for name, texts in SAMPLES.items():
        with test.subTest(name):
            values = [f"CAST('{text}' AS {name})" for text in texts] + [f"CAST(NULL AS {name})"]
            union = " UNION ALL ".join(f"SELECT {value} AS v FROM {table}" for value in values)
            rows = rows_of(f"SELECT v, fn.same_{name}(v) AS back FROM ({union})")
            test.assertEqual(len(rows), len(values))
            test.assertEqual([back for _, back in rows], [value for value, _ in rows])
