"""The command line on a pseudo-terminal, as someone at a keyboard has it."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Mapping
from typing import Self

from .command import PATIENCE_SECONDS, SHASTA, environment, require_clean_exit
from .waiting import wait_until

ERASED = re.compile(rb"^.*\r\x1b\[K", re.MULTILINE)


def still_shown(written: bytes) -> bytes:
    """Without the lines that were erased. Whether a progress line ever came depends on the machine's speed."""
    return ERASED.sub(b"", written)


class Terminal:
    def __init__(self, *arguments: object, program: object = SHASTA, env: Mapping[str, str] | None = None) -> None:
        self.keyboard, screen = pty.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 24, 200, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", str(program), *map(str, arguments)],
            stdin=screen,
            stdout=screen,
            stderr=screen,
            env=environment({"TERM": "xterm", "EDITRC": os.devnull, **(env or {})}),
        )
        os.close(screen)
        self.unread = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def press(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def read_more(self) -> bool:
        if not select.select([self.keyboard], [], [], PATIENCE_SECONDS)[0]:
            raise AssertionError(f"nothing came after {self.unread!r}")
        try:
            self.unread = still_shown(self.unread + os.read(self.keyboard, 65536))
        except OSError:
            return False
        return True

    def wait_until_shown(self, text: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while text.encode() not in self.unread:
            if time.monotonic() > deadline or not self.read_more():
                raise AssertionError(f"{text!r} never came after {self.unread.decode(errors='replace')}")

    def read_through(self, text: str) -> str:
        """All that is shown from now up to `text`, which is included."""
        self.wait_until_shown(text)
        before, found, self.unread = self.unread.partition(text.encode())
        return (before + found).decode().replace("\r\n", "\n")

    def wait_for_keys(self) -> None:
        """Until the line editor has taken the terminal, before which the kernel would interpret them."""
        wait_until("keys are read", lambda: not termios.tcgetattr(self.keyboard)[3] & termios.ICANON)

    def finish(self) -> tuple[int, str]:
        """The exit status, and what was still to be read."""
        while self.read_more():
            pass
        rest = self.unread.decode().replace("\r\n", "\n")
        require_clean_exit(self.process.wait(), rest)
        return self.process.returncode, rest
