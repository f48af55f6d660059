#!/usr/bin/python3
"""Measures the agent's basic promises on the real probe, and exits with 1 if any is missed."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness.agent import Agent, trace
from harness.cpu import CpuSampler, Window, control_error, mean_cores
from harness.experiments import by_name, conduct, exit_status, parse_command_line
from harness.figures import Figure, exactly, millicores, within
from harness.process import Argument
from harness.summary import Summary, relative_error
from harness.workload import Workload, together

FILE_WRITE = ("file", "write")
SETTLING_WINDOWS = 2


def measure(command: list[str], *options: Argument) -> tuple[Summary, list[Window]]:
    """Also returns the agent's CPU use, from when it has settled until the command ends."""
    with Agent(command, *options) as agent:
        agent.wait_until_tracing()
        with CpuSampler(agent.pid) as sampler:
            agent.wait_for_command(timeout=600)
            windows = sampler.windows(until=time.monotonic())[SETTLING_WINDOWS:]
        if not windows:
            sys.exit("the command ended before the agent had settled; raise --seconds")
        return agent.finish(), windows


def dd(_directory: Path, _seconds: float) -> Iterator[Figure]:
    """ten million one-byte writes at 20m"""
    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=10000000", "status=none"]
    summary, windows = measure(command, "--set-point", "20m")
    yield exactly("bytes written to files", summary.total(*FILE_WRITE).bytes, 10_000_000)
    yield exactly("calls lost", summary.calls.lost, 0)
    yield Figure("calls shed", f"{summary.calls.shed_share:.1%}")
    yield millicores("agent CPU", windows)
    error = control_error(windows, 0.020)
    yield Figure(
        f"control error, {len(windows)} windows", f"{error:.2%}", "at most 3%", error <= 0.03
    )
    print("  windows:", *(f"{window.cores * 1000:.1f}" for window in windows))


def userspace_flood(load: Workload, set_point: str, judge_time: bool) -> Iterator[Figure]:
    """The workload's own timing includes syscall entry and the probe, which the agent's cannot.

    So time is also compared with plain Falco's, each as a share of its own run's truth.
    """
    plain = trace(load.command, "--shedding", "off").program(load.name)
    plain_share = plain.io[FILE_WRITE].seconds / load.truth().io[FILE_WRITE].seconds
    summary, windows = measure(load.command, "--shedding", "userspace", "--set-point", set_point)
    program = summary.program(load.name)
    got, true = program.io[FILE_WRITE], load.truth().io[FILE_WRITE]

    shed = program.calls.shed_share
    yield Figure("mean call, by the workload", f"{true.seconds / true.operations * 1e6:.1f} us")
    yield millicores(f"agent CPU at {set_point}", windows)
    yield Figure("calls shed", f"{shed:.1%}", "over 50%", shed > 0.5)
    yield Figure(
        "calls lost (with --shedding off)", f"{summary.calls.lost:,} ({plain.calls.lost:,})"
    )
    yield within("volume against the workload", relative_error(got.bytes, true.bytes), 0.02)
    name, error = "time against the workload", relative_error(got.seconds, true.seconds)
    yield within(name, error, 0.10) if judge_time else Figure(name, f"{error:+.2%}")
    error = relative_error(got.seconds / true.seconds, plain_share)
    yield within("time against --shedding off", error, 0.10)


def userspace(directory: Path, seconds: float) -> Iterator[Figure]:
    """writes of 16 to 512 KiB to a tmpfs file, shed in user space"""
    with tempfile.NamedTemporaryFile(dir="/dev/shm", prefix="spillway-") as file:
        sizes = {"min_size": 16 << 10, "size": 512 << 10}
        load = Workload(directory, "flood", "flood", seconds=seconds, path=file.name, **sizes)
        yield from userspace_flood(load, "10m", judge_time=True)


def userspace_short(directory: Path, seconds: float) -> Iterator[Figure]:
    """writes of 1 to 4,096 bytes to /dev/null, shed in user space"""
    load = Workload(directory, "flood", "flood", seconds=seconds)
    yield from userspace_flood(load, "80m", judge_time=False)


def quiet(directory: Path, seconds: float) -> Iterator[Figure]:
    """100 calls a second beside a flood"""
    flood = Workload(directory, "flood", "flood", seconds=seconds)
    steady = Workload(directory, "steady", "quiet", seconds=seconds, rate=100)
    for mode, set_point in (("kernel", "20m"), ("userspace", "80m")):
        command = together(flood.command, steady.command)
        summary = trace(command, "--shedding", mode, "--set-point", set_point)
        shed = summary.program("flood").calls.shed_share
        yield Figure(f"{mode} at {set_point}: flood shed", f"{shed:.1%}", "over 50%", shed > 0.5)
        yield exactly(f"{mode} at {set_point}: quiet shed", summary.program("quiet").calls.shed, 0)


def priority(directory: Path, seconds: float) -> Iterator[Figure]:
    """two equal floods with priorities 4 and 1"""
    config = directory / "priority.yaml"
    config.write_text("policy: priority\npriorities: [{when: proc.name = high, priority: 4}]\n")
    floods = [Workload(directory, "flood", name, seconds=seconds) for name in ("high", "low")]
    for mode, set_point in (("kernel", "20m"), ("userspace", "120m")):
        command = together(*(flood.command for flood in floods))
        summary = trace(command, "--config", config, "--shedding", mode, "--set-point", set_point)
        ratio = summary.program("high").calls.kept / summary.program("low").calls.kept
        met = abs(ratio / 4 - 1) <= 0.15
        yield Figure(f"{mode} at {set_point}: kept", f"{ratio:.2f} : 1", "4 : 1 within 15%", met)


def light(directory: Path, seconds: float) -> Iterator[Figure]:
    """5,000 calls a second at 50m"""
    load = Workload(directory, "steady", "steady", seconds=seconds, rate=5000)
    summary, windows = measure(load.command, "--set-point", "50m")
    cores = mean_cores(windows)
    yield exactly("calls shed", summary.calls.shed, 0)
    yield Figure("agent CPU", f"{cores * 1000:.1f}m", "under 25m", cores < 0.025)


EXPERIMENTS = by_name(dd, userspace, userspace_short, quiet, priority, light)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each load (default: 10)")
    arguments = parse_command_line(parser, EXPERIMENTS)
    return exit_status(conduct(EXPERIMENTS, arguments.names, arguments.seconds))


if __name__ == "__main__":
    sys.exit(main())
