#!/usr/bin/python3
"""Traces a flood beside a quiet process, and compares what the agent reports with the truth."""

import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness.agent import Agent, AgentError, replay, why_no_bpf
from harness.capture import flood_beside_quiet
from harness.cpu import CpuSampler
from harness.metrics import Metrics
from harness.summary import Channel, Io, Summary, relative_error
from harness.workload import Workload, then_linger, together

SECONDS = 10
SET_POINT = "20m"
PROGRAMS = ("flood", "quiet")


def describe_calls(program: str, before: Metrics, after: Metrics) -> str:
    def increase(**labels: str) -> float:
        old, new = (m.total("spillway_calls_total", **labels) for m in (before, after))
        return new - old

    offered = increase(program=program)
    shed = increase(program=program, outcome="shed") / offered if offered else 0
    return f"{offered:>13,.0f} {shed:>7.1%}"


def print_comparison(truths: Mapping[str, Mapping[Channel, Io]], summary: Summary) -> None:
    print(f"\n{'':<29}{'true':>16}{'reported':>16}{'error':>9}")
    for name, truth in truths.items():
        reported = summary.program(name)
        for (kind, direction), true in truth.items():
            if not true.operations:
                continue
            got = reported.io[kind, direction]
            for unit, a, b in (
                ("bytes", true.bytes, got.bytes),
                ("operations", true.operations, got.operations),
            ):
                label = f"{name:<7}{kind} {direction} {unit}"
                print(f"{label:<29}{a:>16,.0f}{b:>16,.0f}{relative_error(b, a):>+9.2%}")
    print()
    for name in truths:
        calls = summary.program(name).calls
        print(f"{name}: {calls.offered:,} calls, {calls.shed_share:.1%} shed, {calls.lost:,} lost")


def trace_live(directory: Path) -> None:
    flood = Workload(directory, "flood", "flood", seconds=SECONDS)
    quiet = Workload(directory, "steady", "quiet", seconds=SECONDS, rate=100, size=64)
    command = then_linger(together(flood.command, quiet.command))
    with Agent(command, "--set-point", SET_POINT) as agent:
        agent.wait_until_tracing()
        print(f"Tracing a flood of writes beside a quiet process for {SECONDS} seconds.")
        print(f"Metrics are at http://{agent.address}/metrics; CPU is in millicores.\n")
        columns = "".join(f" {name + ' calls':>13} {'shed':>7}" for name in PROGRAMS)
        print(f"second  agent CPU  set-point{columns}")
        with CpuSampler(agent.pid) as sampler:
            before = Metrics("")
            for second in range(1, SECONDS + 1):
                window = sampler.wait_for_window(second - 1)
                after = agent.scrape()
                calls = " ".join(describe_calls(name, before, after) for name in PROGRAMS)
                cpu = f"{window.cores * 1000:.1f}m"
                print(f"{second:>6} {cpu:>10} {SET_POINT:>10} {calls}", flush=True)
                before = after
        summary = agent.finish()
    print_comparison({load.name: load.truth().io for load in (flood, quiet)}, summary)


def replay_generated(directory: Path) -> None:
    print("Replaying a generated capture instead, keeping a tenth of its calls.")
    print("For the live demo, run: sudo bench/demo.py")
    capture = flood_beside_quiet(SECONDS, flood_calls_per_second=10_000)
    summary = replay(capture.write(directory / "demo.scap"), "--keep", 0.1)
    print_comparison({process.name: process.io for process in capture.processes}, summary)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="spillway-demo-") as scratch:
        if reason := why_no_bpf():
            print(f"Live capture is not possible here: {reason}")
            replay_generated(Path(scratch))
        else:
            trace_live(Path(scratch))


if __name__ == "__main__":
    try:
        main()
    except AgentError as error:
        sys.exit(str(error))
