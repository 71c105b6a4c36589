"""Short runs of tests/torture.py."""

import subprocess
import sys
import unittest

from support import REPOSITORY
from support.postgres import server_url


def torture(*arguments):
    server_url()
    command = [sys.executable, REPOSITORY / "tests/torture.py", "--seed", "1", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise AssertionError(done.stdout + done.stderr)


class Torture(unittest.TestCase):
    def test_no_read_is_stale_or_torn(self):
        torture("--reads", "5000")


class ThreeGateways(unittest.TestCase):
    def test_no_read_is_stale_or_torn(self):
        torture("--nodes", "3", "--reads", "1500")
