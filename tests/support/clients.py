"""What the tests of examples/clients and examples/deploy share."""

import contextlib
import os
import pathlib
import sqlite3
import subprocess
import unittest
from collections.abc import Mapping

from .command import PATIENCE_SECONDS, REPOSITORY, SHASTA, Project, environment, shasta
from .server import Server
from .tokens import SECRET_ENV

CLIENTS = REPOSITORY / "examples/clients"
JUNE = {"first": "2026-06-01", "last": "2026-06-28"}


def tools_folder() -> pathlib.Path:
    """The tools are installed beside one build, so the tests that need them run for that build alone."""
    folder = SHASTA.parent / "clients"
    if not (folder / "installed").exists():
        raise unittest.SkipTest("run: make build/clients/installed")
    return folder / "bin"


def run(*command: object, env: Mapping[str, str] | None = None, cwd: os.PathLike[str] | None = None) -> str:
    """What a command prints. It must succeed."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, env=environment(env), cwd=cwd, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
    )
    if done.returncode:
        raise AssertionError(f"{words} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class AdsCase(unittest.TestCase):
    """examples/ads behind a server that needs a token. `caller` holds what the example clients read."""

    @classmethod
    def serve_ads(cls, *arguments: str, more: str = "") -> None:
        ads = REPOSITORY / "examples/ads"
        cls.project = cls.enterClassContext(Project({"ads.rvl": (ads / "ads.rvl").read_text() + more}))
        cls.database = cls.enterClassContext(contextlib.closing(sqlite3.connect(cls.project.path / "ads.db")))
        cls.database.executescript((ads / "schema.sql").read_text() + (ads / "generate.sql").read_text())
        cls.server = cls.enterClassContext(Server(cls.project, *arguments, env=SECRET_ENV, dev=False))
        cls.token = shasta("token", "--root", 1, "--expires", "30m", env=SECRET_ENV).stdout.strip()
        cls.caller = {"SHASTA_URL": f"http://127.0.0.1:{cls.server.port}", "SHASTA_TOKEN": cls.token}

    def traffic(self, columns: str, rest: str = "") -> list[tuple[object, ...]]:
        """Customer 1's in June, straight from SQLite."""
        june = "keyword_stats.customer_id = 1 AND day BETWEEN '2026-06-01' AND '2026-06-28'"
        tables = "keyword_stats JOIN campaign USING (customer_id, campaign_id)"
        return self.database.execute(f"SELECT {columns} FROM {tables} WHERE {june} {rest}").fetchall()
