"""The agent's CPU use, read from outside it."""

import contextlib
import itertools
import math
import os
import statistics
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from harness.process import wait_until


def cpu_seconds(pid: int) -> float:
    """All threads' CPU time, from the clock that clock_getcpuclockid(3) names.

    It counts nanoseconds. /proc counts in 10 ms, which is half of a second's budget at 20m.
    """
    return time.clock_gettime((~pid << 3) | 2)


@dataclass(frozen=True)
class Window:
    start: float  # on time.monotonic's clock
    end: float
    cpu_seconds: float

    @property
    def cores(self) -> float:
        return self.cpu_seconds / (self.end - self.start)


class CpuSampler:
    """Reads a process's CPU clock once a period, from the start of the block to its end."""

    def __init__(self, pid: int, period_seconds: float = 1.0) -> None:
        self._pid = pid
        self._period_seconds = period_seconds
        self._readings: list[tuple[float, float]] = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _sample(self) -> None:
        # A thousand busy threads would otherwise make this one late. It applies to it alone.
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        due = time.monotonic()
        while not self._stop.wait(max(0.0, due - time.monotonic())):
            now = time.monotonic()
            self._readings.append((now, cpu_seconds(self._pid)))
            # After a stall, skip the missed readings: catching up would make tiny windows.
            due += self._period_seconds * max(1, round((now - due) / self._period_seconds) + 1)

    def windows(self, until: float = math.inf) -> list[Window]:
        """The whole windows so far that ended by `until`."""
        pairs = itertools.pairwise(self._readings.copy())
        return [Window(t0, t1, cpu1 - cpu0) for (t0, cpu0), (t1, cpu1) in pairs if t1 <= until]

    def wait_for_window(self, index: int) -> Window:
        return wait_until(lambda: self.windows()[index:], "a CPU reading")[0]


def mean_cores(windows: Sequence[Window]) -> float:
    return sum(w.cpu_seconds for w in windows) / sum(w.end - w.start for w in windows)


def control_error(windows: Sequence[Window], set_point_cores: float) -> float:
    """The mean absolute error, as a fraction of the set-point: the paper's MAPE."""
    return statistics.fmean(abs(w.cores / set_point_cores - 1) for w in windows)
