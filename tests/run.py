#!/usr/bin/env python3
"""Runs the tests in tests/test_*.py, one class to a process at a time. See docs/testing.md."""

import argparse
import concurrent.futures
import dataclasses
import multiprocessing
import os
import pathlib
import signal
import sys
import time
import unittest
from collections.abc import Iterator

from support import SHASTA

FOLDER = pathlib.Path(__file__).resolve().parent
# Filled before the workers are forked, since tests cannot be pickled.
classes: list[list[unittest.TestCase]] = []


@dataclasses.dataclass
class Tally:
    passed: int = 0
    skipped: int = 0
    seconds: float = 0
    failures: list[str] = dataclasses.field(default_factory=list)


class Result(unittest.TestResult):
    passed = 0

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.passed += 1


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        else:
            yield test


def is_named(test: unittest.TestCase, words: list[str]) -> bool:
    return any(word.lower() in test.id().lower() for word in words)


def discover(filters: list[str], left_out: list[str]) -> list[list[unittest.TestCase]]:
    loader = unittest.TestLoader()
    suite = loader.discover(str(FOLDER))
    if loader.errors:
        sys.exit("\n".join(map(str, loader.errors)))
    by_class: dict[type, list[unittest.TestCase]] = {}
    for test in flatten(suite):
        if (not filters or is_named(test, filters)) and not is_named(test, left_out):
            by_class.setdefault(type(test), []).append(test)
    return list(by_class.values())


def run_class(index: int) -> Tally:
    result, start = Result(), time.monotonic()
    unittest.TestSuite(classes[index]).run(result)
    failures = [f"FAILED {test.id()}\n{trace}" for test, trace in result.failures + result.errors]
    failures += [f"FAILED {test.id()}\nIt passed, and is marked to fail.\n" for test in result.unexpectedSuccesses]
    return Tally(result.passed, len(result.skipped) + len(result.expectedFailures), time.monotonic() - start, failures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help="run only the tests whose name holds one of these")
    parser.add_argument("--without", nargs="+", default=[], metavar="WORD", help="leave out those that hold one")
    # One more than the cores, since many tests spend part of their time waiting.
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)) + 1)
    parser.add_argument("--list", action="store_true", help="print the tests' names and run none")
    parser.add_argument("--slowest", type=int, default=0, metavar="N", help="name the classes that took longest")
    options = parser.parse_args()
    # A shell's background job ignores SIGINT, and so would the programs that the tests send it to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    classes.extend(discover(options.filters, options.without))
    if options.list:
        print("\n".join(test.id() for tests in classes for test in tests))
        return 0
    if not SHASTA.exists():
        print(f"{SHASTA} is missing: run make, or set SHASTA", file=sys.stderr)

    passed = failed = skipped = 0
    seconds: dict[str, float] = {}
    with concurrent.futures.ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        for tests, tally in zip(classes, pool.map(run_class, range(len(classes))), strict=True):
            seconds[tests[0].id().rpartition(".")[0]] = tally.seconds
            for failure in tally.failures:
                print(failure, flush=True)
            passed += tally.passed
            failed += len(tally.failures)
            skipped += tally.skipped
    slowest = sorted(seconds, key=seconds.__getitem__, reverse=True)[: options.slowest]
    print(*(f"{seconds[name]:6.1f} s  {name}\n" for name in slowest), sep="", end="")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
