#!/usr/bin/python3
"""Runs the agent for long beside a flood and a churn of processes. Exits with 1 on a miss."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from churn import name_of
from harness.agent import Agent
from harness.cpu import CpuSampler, control_error
from harness.figures import Figure, at_most, exactly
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


def bounds(readings: list[Reading]) -> Iterator[Figure]:
    size = len(readings) // 4
    quarters = [
        statistics.fmean(reading.memory_bytes for reading in readings[i * size : (i + 1) * size])
        for i in range(4)
    ]
    yield Figure("MiB, by quarter", ", ".join(f"{mean / MEBIBYTE:.1f}" for mean in quarters))
    # The first quarter fills the tables.
    yield at_most("growth after the second", quarters[3] / quarters[1] - 1, MOST_GROWTH)
    largest = max(readings, key=lambda reading: reading.samples)
    scrape = f"{largest.samples:,}, {largest.scrape_bytes / MEBIBYTE:.1f} MiB"
    yield Figure("most samples", scrape, f"at most {MAX_SERIES:,}", largest.samples <= MAX_SERIES)
    # A scrape and a census each hold one for a moment.
    fewest, *_, most = sorted(reading.descriptors for reading in readings)
    yield Figure("descriptors", f"{fewest} to {most}", "within 2", most - fewest <= 2)
    yield exactly("most threads", max(reading.threads for reading in readings), readings[0].threads)
    yield exactly("counters that fell", sum(reading.fallen_counters for reading in readings), 0)


def soak(processes: int, names: int, seconds: float, directory: Path) -> Iterator[Figure]:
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
    yield from bounds(readings)
    for kind, truth in true_bytes.items():
        reported = scrape.total("spillway_host_io_bytes_total", kind=kind, direction="write")
        yield exactly(f"host's {kind} bytes written", reported, truth)
    yield Figure("calls", f"{calls.offered:,}, {calls.shed_share:.0%} shed, {calls.lost} lost")
    yield Figure("control error", f"{control_error(cpu.windows()[2:], SET_POINT_CORES):.1%}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=100_000)
    parser.add_argument("--names", type=int, default=20_000)
    parser.add_argument("--minutes", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="spillway-soak-") as directory:
        figures = [*soak(options.processes, options.names, options.minutes * 60, Path(directory))]
    print(*figures, sep="\n")
    return 0 if all(figure.met for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
