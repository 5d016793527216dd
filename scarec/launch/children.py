"""Child processes that leave nothing behind, however they or their parent end."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NoReturn

ORPHAN_SECONDS = 10

# Leads the child's process group. Its input closes when the parent is gone, even by SIGKILL.
_WATCHER = f"trap '' TERM; read _; kill -TERM 0; kill -CONT 0; sleep {ORPHAN_SECONDS}; kill -KILL 0"


class Child:
    """`scarec run NAME` in a process group of its own, which a signal to the parent's group does not reach."""

    def __init__(
        self, name: str, environment: Mapping[str, str], inherit: Sequence[int] = (), output: IO[bytes] | None = None
    ) -> None:
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "scarec", "run", name, "--checked"],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=inherit,
            process_group=self._watcher.pid,
        )

    def ask_to_stop(self, signum: int = signal.SIGTERM) -> None:
        self.process.send_signal(signum)

    def end(self, patience: float = 0) -> None:
        """Waits for the process, then kills what is left of its group, such as the workers of a dead master."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        if self._watcher.returncode is None:  # until it is reaped, no other group can have its id
            with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
                os.killpg(self._watcher.pid, signal.SIGKILL)
            self._watcher.communicate()
        self.process.wait()


def become(environment: Mapping[str, str], *command: str | os.PathLike[str]) -> NoReturn:
    """Replaces this process, so that its supervisor's signals reach the program itself."""
    os.execvpe(command[0], command, environment)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
