"""What tracing adds to one call of the application."""

import random
import statistics
from collections.abc import Sequence

from harness.agent import Agent, trace
from harness.process import Process
from harness.summary import Calls
from harness.workload import Workload

UNTRACED, OUT_OF_SCOPE, KERNEL, OFF = "no agent", "out of scope", "kernel at 10m", "off"
CONDITIONS = (UNTRACED, OUT_OF_SCOPE, KERNEL, OFF)
_OPTIONS = {KERNEL: ("--set-point", "10m"), OFF: ("--shedding", "off")}

# Nanoseconds per call, by condition.
Round = dict[str, float]


def _run_alone(load: Workload) -> None:
    with Process(load.command) as process:
        if process.wait() != 0:
            raise RuntimeError(f"the workload failed:\n{process.stderr}")


def run_under(condition: str, load: Workload) -> Calls | None:
    """Returns the agent's count of the workload's calls, if they were in its scope."""
    if condition in _OPTIONS:
        summary = trace(load.command, *_OPTIONS[condition])
        # A full ring may lose the event that names the program, so count the whole scope.
        return summary.calls
    if condition == OUT_OF_SCOPE:
        with Agent(["cat"], *_OPTIONS[KERNEL]) as agent:
            agent.wait_until_tracing()
            _run_alone(load)
            agent.finish()
    else:
        _run_alone(load)
    return None


def added_ns(rounds: Sequence[Round], condition: str) -> float:
    """Differences within a round cancel the machine's drift, and their median its hiccups."""
    return statistics.median(each[condition] - each[UNTRACED] for each in rounds)


def share_of_off(rounds: Sequence[Round], condition: str) -> float:
    return added_ns(rounds, condition) / added_ns(rounds, OFF)


def share_interval(rounds: Sequence[Round], condition: str) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of `share_of_off`, resampling whole rounds."""
    draw = random.Random(1)
    shares = [share_of_off(draw.choices(rounds, k=len(rounds)), condition) for _ in range(4000)]
    cuts = statistics.quantiles(shares, n=40)
    return cuts[0], cuts[-1]
