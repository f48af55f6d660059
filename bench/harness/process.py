"""Child processes that cannot outlive their block, and waiting without fixed sleeps."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

Argument = str | int | float | Path
T = TypeVar("T")

# A guard against hangs, far above what any step takes on a loaded machine.
PATIENCE_SECONDS = 60.0


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = PATIENCE_SECONDS) -> T:
    """Polls until `probe` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)
    return result


class Process:
    """A child in its own process group, with a scratch folder that also holds its output.

    Its standard input stays open until `release` or `wait`. Leaving the block kills the group.
    """

    def __init__(self, command: Sequence[Argument], env: Mapping[str, str] | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="spillway-")
        self.directory = Path(self._scratch.name)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SPILLWAY_")}
        with (
            (self.directory / "stdout").open("ab") as stdout,
            (self.directory / "stderr").open("ab") as stderr,
        ):
            self._child = subprocess.Popen(
                [str(argument) for argument in command],
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                cwd=self.directory,
                env=inherited | dict(env or {}),
                start_new_session=True,
            )
        self.pid = self._child.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # The child is reaped only here, so until now its id cannot have been reused.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.release()
        self._child.wait()
        self._scratch.cleanup()

    @property
    def stdout(self) -> str:
        return (self.directory / "stdout").read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return (self.directory / "stderr").read_text(errors="replace")

    @property
    def status(self) -> int | None:
        """The exit status, the negated signal that killed it, or None while it runs."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is None:
            return None
        return ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status

    def send_signal(self, number: signal.Signals) -> None:
        os.kill(self.pid, number)

    def send(self, text: str) -> None:
        """Writes `text` to standard input."""
        assert self._child.stdin
        self._child.stdin.write(text.encode())
        self._child.stdin.flush()

    def release(self, text: str = "") -> None:
        """Writes `text` to standard input and closes it."""
        stdin = self._child.stdin
        if stdin and not stdin.closed:
            with contextlib.suppress(BrokenPipeError), stdin:
                stdin.write(text.encode())

    def wait(self, timeout: float = PATIENCE_SECONDS) -> int:
        self.release()
        wait_for_exit(self.pid, timeout)
        status = self.status
        assert status is not None
        return status


def wait_for_exit(pid: int, timeout: float = PATIENCE_SECONDS) -> None:
    """Sleeps until a process ends, without reaping it and without polling."""
    pidfd = os.pidfd_open(pid)
    try:
        if not select.select([pidfd], [], [], timeout)[0]:
            raise TimeoutError(f"process {pid} still runs after {timeout:g} s")
    finally:
        os.close(pidfd)
