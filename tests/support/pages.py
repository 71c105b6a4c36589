"""The examples on a page of the documentation, and a terminal to type them in."""

import contextlib
import os
import pathlib
import re
import select
import shlex
import signal
import subprocess
import tty
from collections.abc import Iterator, Mapping
from typing import Any

from .answers import parse_json
from .command import PATIENCE_SECONDS, REPOSITORY, SHASTA, environment, require_clean_exit
from .terminal import still_shown

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command goes on past a backslash, and to the end of its here-document.
COMMAND = re.compile(r"(?:.*\\\n)*(?:.*<<'EOF'\n(?:.*\n)*?EOF|.*)\n")


class Page:
    def __init__(self, name: str) -> None:
        self.blocks: list[tuple[str, str]] = BLOCK.findall((REPOSITORY / name).read_text(encoding="utf-8"))

    def written_in(self, language: str) -> list[str]:
        return [text for kind, text in self.blocks if kind == language]

    def model(self) -> str:
        return "\n".join(self.written_in("rvl"))

    def mains(self) -> dict[str, list[str]]:
        """Each main, and the names of its parameters that are dates."""
        headings = re.findall(r"^main (\w+)(\(.*)?", self.model(), re.MULTILINE)
        return {name: re.findall(r"(\w+) DATE\b", parameters) for name, parameters in headings}

    def commands(self) -> Iterator[tuple[str, str]]:
        """Each command of the `console` blocks, and what it is shown to print."""
        for block in self.written_in("console"):
            before, *entries = re.split(r"^\$ ", block, flags=re.MULTILINE)
            if before:
                raise AssertionError(f"output without a command:\n{before}")
            for entry in entries:
                command = COMMAND.match(entry)[0]
                yield command, entry.removeprefix(command)

    def exchanges(self) -> Iterator[tuple[str | None, Any, Any]]:
        """(path, request, answer) for a `curl` and the `json` block after it; (None, request, None) for any other."""
        sent = None
        for language, text in self.blocks:
            if language == "sh" and "curl " in text:
                _, url, _, body = shlex.split(text[text.index("curl ") :].replace("\\\n", ""))
                sent = url.removeprefix("http://127.0.0.1:8080"), parse_json(body)
            elif language == "json":
                shown = parse_json(text)
                yield (*sent, shown) if shown.keys() & {"rows", "error"} else (None, shown, None)


def type_in(command: str, folder: pathlib.Path, env: Mapping[str, str] | None = None) -> str:
    """All that a shell command leaves on a terminal, with the programs under test on its PATH."""
    settings = environment({"PATH": f"{SHASTA.parent}:{os.environ['PATH']}", **(env or {})})
    screen, terminal = os.openpty()
    tty.setraw(terminal)
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal}
    shell = ["bash", "-o", "pipefail", "-c", command]
    printed = b""
    with (
        open(screen, "rb", buffering=0) as output,
        subprocess.Popen(shell, cwd=folder, env=settings, start_new_session=True, **streams) as process,
    ):
        os.close(terminal)
        with contextlib.suppress(OSError):  # a terminal's output ends with EIO
            while select.select([output], [], [], PATIENCE_SECONDS)[0]:
                printed += output.read(65536)
            os.killpg(process.pid, signal.SIGKILL)
    require_clean_exit(process.returncode, printed.decode(errors="replace"))
    return still_shown(printed).decode()
