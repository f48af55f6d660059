"""Starts a mix under one parent, and reads the kernel's account of its I/O.

The mix is frozen while the agent attaches and again before it detaches. The kernel and the agent
then see exactly the same calls, so any difference between their totals is the agent's error.
"""

import contextlib
import os
import shlex
import signal
import socket
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness.process import PATIENCE_SECONDS, Process, wait_for_exit, wait_until
from paper.mixes import MIXES, Instance

START_SECONDS = 10


def _states(pid: int) -> set[str]:
    states = set()
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            states.add((task / "stat").read_text().rpartition(") ")[2][0])
    return states


def _is_ready(pid: int, instance: Instance) -> bool:
    if _states(pid) == {"Z"}:
        raise RuntimeError(f"{instance.program} ended at its start")
    if Path(f"/proc/{pid}/comm").read_text().strip() != instance.program:
        return False
    if instance.port:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", instance.port)) == 0
    return instance.start_input is None or _states(pid) == {"S"}


class Stage:
    def __init__(self, parent: Process, instances: list[Instance]) -> None:
        self.parent = parent
        self.instances = instances
        listing = parent.directory / "pids"
        wait_until(
            lambda: listing.exists() and len(listing.read_text().split()) == len(instances),
            "the mix to start",
            START_SECONDS,
        )
        self._members = dict(zip(map(int, listing.read_text().split()), instances, strict=True))
        try:
            wait_until(
                lambda: all(_is_ready(*member) for member in self._members.items()),
                "the mix to be ready",
                START_SECONDS,
            )
        except (RuntimeError, OSError) as error:
            raise RuntimeError(f"{error}: {parent.stderr}") from error

    def freeze(self) -> None:
        for pid in self._members:
            os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: all(_states(pid) <= {"T", "Z"} for pid in self._members), "a freeze")

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Puts the mix under load, and leaves it frozen."""
        for pid in self._members:
            os.kill(pid, signal.SIGCONT)
        self.parent.release("".join(instance.start_input or "" for instance in self.instances))
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(Process(i.client)) for i in self.instances if i.client]
            yield
            for client in clients:
                if client.status is not None:
                    raise RuntimeError(f"a load generator ended early: {client.stderr}")
            for pid, instance in self._members.items():
                if instance.start_input is not None:
                    wait_for_exit(pid)
            self.freeze()

    def bytes_moved(self, field: str) -> Counter[str]:
        """`rchar` or `wchar`, by program. sendfile counts in both; send and recv in neither."""
        totals: Counter[str] = Counter()
        for pid, instance in self._members.items():
            lines = Path(f"/proc/{pid}/io").read_text().splitlines()
            totals[instance.program] += int(dict(line.split(": ") for line in lines)[field])
        return totals


@contextlib.contextmanager
def staged(mix: str, seconds: float) -> Iterator[Stage]:
    """A frozen mix that is good for `seconds` of load. Its files are in memory."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix="spillway-bench-") as scratch:
        # Apache gives up root, and must still reach its page.
        Path(scratch).chmod(0o711)
        instances = []
        for application, count in MIXES[mix].items():
            for index in range(count):
                directory = Path(scratch, f"{application.__name__}-{index}")
                directory.mkdir()
                directory.chmod(0o711)
                instances.append(application(directory, seconds))
        starts = [f"{shlex.join(map(str, i.command))} <&3 & echo $! >>pids" for i in instances]
        # sleep reaps nothing, so a job that has ended keeps its id and its /proc/PID/io.
        script = ["exec 3<&0", *starts, f"exec sleep {seconds + PATIENCE_SECONDS}"]
        with Process(["sh", "-c", "; ".join(script)]) as parent:
            stage = Stage(parent, instances)
            stage.freeze()
            yield stage
