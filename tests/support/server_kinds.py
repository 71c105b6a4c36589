"""A server that a test may kill, or use before it is ready."""

import signal

from .command import require_clean_exit
from .server import Server


class KillableServer(Server):
    was_killed = False

    def kill(self) -> None:
        self.was_killed = True
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        if self.was_killed and self.process.returncode == -signal.SIGKILL:
            require_clean_exit(0, self.log())
        else:
            super().stop()


class UnreadyServer(Server):
    """On entry it listens, but its sources may not be ready."""

    def wait_until_ready(self) -> None:
        pass
