#!/usr/bin/python3
"""Measures tuning and watching a live agent on the real probe; exits 1 if a target is missed."""

import argparse
import contextlib
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.agent import Agent
from harness.cpu import CpuSampler, Window, control_error, mean_cores
from harness.experiments import by_name, conduct, exit_status, parse_command_line
from harness.figures import Figure, at_most, millicores, within
from harness.memory import resident_bytes_without_rings
from harness.paths import SPILLWAY
from harness.process import Process, wait_until
from harness.summary import relative_error
from harness.workload import Workload, together

SET_POINT_CORES = 0.020
AT_SET_POINT = ("--set-point", "20m")
SETTLING_SECONDS = 2
WINDOW_COUNT = 6
# Longer than any experiment, each of which ends its flood itself.
FLOOD_SECONDS = 120


@contextlib.contextmanager
def flooded_agent(directory: Path) -> Iterator[tuple[Agent, str]]:
    """An agent that has settled at 20m under a flood, and its gRPC address."""
    address = f"unix:{directory}/agent.sock"
    flood = Workload(directory, "flood", "flood", seconds=FLOOD_SECONDS)
    with Agent(flood.command, "--grpc", address, *AT_SET_POINT) as agent:
        agent.wait_until_tracing()
        time.sleep(SETTLING_SECONDS)
        yield agent, address


def run_top(address: str) -> Process:
    """script(1) gives it a terminal, which hangs up when the process is killed."""
    command = shlex.join([str(SPILLWAY), "top", "--connect", address])
    terminal = {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    return Process(["script", "--quiet", "--flush", "--command", command, "/dev/null"], terminal)


def sample_cpu(agent: Agent, count: int) -> list[Window]:
    with CpuSampler(agent.pid) as sampler:
        sampler.wait_for_window(count - 1)
    return sampler.windows()[:count]


def retune(directory: Path, _window_count: int) -> Iterator[Figure]:
    """`spillway set set_point 40m` under a flood at 20m"""
    with flooded_agent(directory) as (agent, address):
        before = sample_cpu(agent, 2)
        command = [str(SPILLWAY), "set", "set_point", "40m", "--connect", address]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        after = sample_cpu(agent, 4)
    yield millicores("agent CPU before", before)
    yield millicores("first second after", after[:1])
    yield within("next second, against 40m", relative_error(after[1].cores, 0.040), 0.05)
    yield at_most("control error in the two after that", control_error(after[2:], 0.040), 0.05)


def watched(directory: Path, window_count: int) -> Iterator[Figure]:
    """a flood at 20m, with `top` attached and a scrape every second"""
    with flooded_agent(directory) as (agent, address), run_top(address) as top:
        wait_until(lambda: "WRITE/s" in top.stdout, "top to draw")
        with CpuSampler(agent.pid) as sampler:
            for index in range(window_count):
                agent.scrape()
                sampler.wait_for_window(index)
        attached = top.status is None and "(host)" in top.stdout
    yield Figure("top showed programs and stayed", "yes" if attached else "no", "yes", attached)
    windows = sampler.windows()
    yield millicores("agent CPU", windows)
    error = control_error(windows, SET_POINT_CORES)
    yield at_most(f"control error, {len(windows)} windows", error, 0.03)


@dataclass(frozen=True)
class Cost:
    windows: list[Window]
    resident_mebibytes: float
    growth_mebibytes: float
    kept_per_second: float


def measure_cost(agent: Agent, window_count: int) -> Cost:
    def kept() -> float:
        return agent.scrape().total("spillway_calls_total", outcome="kept")

    kept_before = kept()
    before = resident_bytes_without_rings(agent.pid) / 2**20
    windows = sample_cpu(agent, window_count)
    after = resident_bytes_without_rings(agent.pid) / 2**20
    return Cost(windows, after, after - before, (kept() - kept_before) / window_count)


def stalled(directory: Path, window_count: int) -> Iterator[Figure]:
    """a flood at 20m, with no client and then with an `events` client that has stopped reading"""
    with flooded_agent(directory) as (agent, address):
        alone = measure_cost(agent, window_count)
        with Process([SPILLWAY, "events", "", "--connect", address]) as client:
            wait_until(lambda: "flood" in client.stdout, "the first event")
            client.send_signal(signal.SIGSTOP)
            time.sleep(SETTLING_SECONDS)
            burdened = measure_cost(agent, window_count)
    for name, cost in (("no client", alone), ("stopped client", burdened)):
        yield millicores(f"{name}: agent CPU", cost.windows)
        # The set-point fixes the CPU, so what a client costs would show here instead.
        yield Figure(f"{name}: calls kept a second", f"{cost.kept_per_second:,.0f}")
        yield Figure(f"{name}: memory, rings aside", f"{cost.resident_mebibytes:.1f} MiB")
    change = relative_error(mean_cores(burdened.windows), mean_cores(alone.windows))
    yield within("change in CPU", change, 0.03)
    change = relative_error(burdened.resident_mebibytes, alone.resident_mebibytes)
    yield within("change in memory", change, 0.05)
    growth = burdened.growth_mebibytes
    name = f"growth of memory in {window_count} s, stopped client"
    yield Figure(name, f"{growth:+.2f} MiB", "under 0.5 MiB", growth < 0.5)


def forking(directory: Path, window_count: int) -> Iterator[Figure]:
    """a program with 1 flooding process beside one with 50, under `--policy container` at 20m"""
    loads = [
        Workload(directory, "processes", name, workers=workers, seconds=FLOOD_SECONDS)
        for name, workers in (("one", 1), ("fifty", 50))
    ]
    command = together(*(load.command for load in loads))
    with Agent(command, "--policy", "container", *AT_SET_POINT) as agent:
        agent.wait_until_tracing()
        time.sleep(SETTLING_SECONDS)
        before = agent.scrape()
        time.sleep(window_count)
        after = agent.scrape()

    def calls(program: str, outcome: str) -> float:
        labels = {"program": program, "outcome": outcome}
        name = "spillway_calls_total"
        return after.total(name, **labels) - before.total(name, **labels)

    for load in loads:
        yield Figure(f"{load.name}: calls kept", f"{calls(load.name, 'kept'):,.0f}")
        shed = calls(load.name, "shed")
        yield Figure(f"{load.name}: calls shed", f"{shed:,.0f}", "some", shed > 0)
    difference = relative_error(calls("fifty", "kept"), calls("one", "kept"))
    yield within("calls kept, fifty against one", difference, 0.15)


EXPERIMENTS = by_name(retune, watched, stalled, forking)


def main() -> int:
    arguments = parse_command_line(argparse.ArgumentParser(description=__doc__), EXPERIMENTS)
    return exit_status(conduct(EXPERIMENTS, arguments.names, WINDOW_COUNT))


if __name__ == "__main__":
    sys.exit(main())
