"""Runs the agent for long beside a flood and a churn of processes. Exits with 1 on a miss."""

import argparse
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from churn import name_of
from harness.agent import Agent
from harness.cpu import CpuSampler, control_error
from harness.memory import resident_bytes_without_rings
from harness.metrics import Metrics
from harness.workload import Workload, then_linger, together

SET_POINT_CORES = 0.05
MAX_SERIES = 10_000  # the default
FLOOD_CALLS_PER_SECOND = 200_000
SCRAPE_EVERY_SECONDS = 15
MOST_GROWTH = 0.05
MEBIBYTE = 1 << 20

Counters = dict[tuple[str, frozenset[tuple[str, str]]], float]


@dataclass(frozen=True)
class Reading:
    memory_bytes: int
    descriptors: int
    threads: int
    samples: int
    scrape_bytes: int
    fallen_counters: int


def counters_of(scrape: Metrics) -> Counters:
    counters = (sample for sample in scrape.samples if sample.name.endswith("_total"))
    return {(sample.name, frozenset(sample.labels.items())): sample.value for sample in counters}


def watch(agent: Agent, seconds: float) -> list[Reading]:
    readings = []
    before: Counters = {}
    began = time.monotonic()
    for turn in range(1, int(seconds / SCRAPE_EVERY_SECONDS) + 1):
        time.sleep(max(0.0, began + turn * SCRAPE_EVERY_SECONDS - time.monotonic()))
        scrape = agent.scrape()
        now = counters_of(scrape)
        reading = Reading(
            memory_bytes=resident_bytes_without_rings(agent.pid),
            descriptors=len(list(Path(f"/proc/{agent.pid}/fd").iterdir())),
            threads=len(list(Path(f"/proc/{agent.pid}/task").iterdir())),
            samples=len(scrape.samples),
            scrape_bytes=len(scrape.text),
            fallen_counters=sum(value < before.get(key, 0) for key, value in now.items()),
        )
        print(f"{turn * SCRAPE_EVERY_SECONDS:5} s  {reading}", file=sys.stderr)
        readings.append(reading)
        before = now
    return readings


def judge(name: str, figure: str, met: bool) -> bool:
    print(f"{'ok  ' if met else 'MISS'}  {name}: {figure}")
    return met


def judge_bounds(readings: list[Reading]) -> list[bool]:
    size = len(readings) // 4
    quarters = [
        statistics.fmean(reading.memory_bytes for reading in readings[i * size : (i + 1) * size])
        for i in range(4)
    ]
    memory = ", ".join(f"{mean / MEBIBYTE:.1f}" for mean in quarters)
    largest = max(readings, key=lambda reading: reading.samples)
    descriptors = [reading.descriptors for reading in readings]
    threads = [reading.threads for reading in readings]
    fallen = sum(reading.fallen_counters for reading in readings)
    return [
        # The first quarter fills the tables.
        judge("memory by quarter", f"{memory} MiB", quarters[3] < quarters[1] * (1 + MOST_GROWTH)),
        judge(
            "largest scrape",
            f"{largest.samples} samples, {largest.scrape_bytes / MEBIBYTE:.1f} MiB",
            largest.samples <= MAX_SERIES,
        ),
        # A scrape and a census each hold one for a moment.
        judge(
            "descriptors",
            f"{min(descriptors)} to {max(descriptors)}",
            max(descriptors) - min(descriptors) <= 2,
        ),
        judge("threads", f"{min(threads)} to {max(threads)}", min(threads) == max(threads)),
        judge("counters that fell", str(fallen), fallen == 0),
    ]


def soak(processes: int, names: int, seconds: float, directory: Path) -> bool:
    flood = Workload(directory, "flood", "flood", seconds=seconds, rate=FLOOD_CALLS_PER_SECOND)
    script = Path(__file__).with_name("churn.py")
    churn = [sys.executable, "-B", str(script), str(processes), str(names), str(seconds)]
    command = then_linger(together(flood.command, churn))
    with Agent(command, "--set-point", f"{SET_POINT_CORES * 1000:g}m") as agent:
        agent.wait_until_tracing()
        with CpuSampler(agent.pid) as cpu:
            readings = watch(agent, seconds)
        agent.scrape_when(lambda m: m.total("spillway_host_processes") == 1, "both loads to end")
        time.sleep(2)  # metrics lag by up to a second
        scrape = agent.scrape()
        calls = agent.finish().calls

    true_bytes = {
        "ipc": sum(len(name_of(process, names)) for process in range(processes)),
        "file": flood.truth().io["file", "write"].bytes + (directory / "flood.json").stat().st_size,
    }
    verdicts = judge_bounds(readings)
    for kind, truth in true_bytes.items():
        reported = scrape.total("spillway_host_io_bytes_total", kind=kind, direction="write")
        figure = f"{reported:,.0f} of {truth:,.0f}"
        verdicts.append(judge(f"host's {kind} bytes written", figure, reported == truth))
    error = control_error(cpu.windows()[2:], SET_POINT_CORES)
    print(f"      calls: {calls.offered:,} offered, {calls.shed_share:.0%} shed, {calls.lost} lost")
    print(f"      series folded: {scrape.total('spillway_series_folded_total'):,.0f}")
    print(f"      control error: {error:.1%}")
    print(f"      saturated: {scrape.total('spillway_saturated_seconds_total'):.0f} s")
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=100_000)
    parser.add_argument("--names", type=int, default=20_000)
    parser.add_argument("--minutes", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="spillway-soak-") as directory:
        met = soak(options.processes, options.names, options.minutes * 60, Path(directory))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
