#!/usr/bin/python3
"""Measures the agent under hostile loads on the real probe; exits with 1 if a target is missed."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import overhead as cost
from harness.agent import Agent, trace
from harness.cpu import CpuSampler, Window, control_error, mean_cores
from harness.experiments import by_name, conduct, exit_status, parse_command_line
from harness.figures import Figure, at_most, exactly, markdown_table, millicores, within
from harness.memory import resident_bytes_without_rings
from harness.paths import BUILD
from harness.process import Argument, wait_until
from harness.summary import Summary, counts, relative_error
from harness.workload import Workload, together

FILE_READ, FILE_WRITE = ("file", "read"), ("file", "write")
SET_POINT_CORES = 0.020
AT_SET_POINT = ("--set-point", "20m")
SETTLING_SECONDS = 1.0
# The workload's workers start together, after this long for each of them.
START_SECONDS_PER_WORKER = 500e-6
TICK_SECONDS = 0.05  # at set-points up to 80m
MICROBENCH = BUILD / "microbench"


@dataclass(frozen=True)
class Effort:
    load_seconds: int
    files_seconds: int
    coverage_seeds: int
    overhead_rounds: int


FULL = Effort(load_seconds=6, files_seconds=15, coverage_seeds=4, overhead_rounds=11)
QUICK = Effort(load_seconds=4, files_seconds=5, coverage_seeds=2, overhead_rounds=5)


def sample_cpu(load: Workload, period_seconds: float = 1.0) -> tuple[Summary, list[Window]]:
    with Agent(load.command, *AT_SET_POINT) as agent:
        agent.wait_until_tracing()
        with CpuSampler(agent.pid, period_seconds) as sampler:
            agent.wait_for_command()
        return agent.finish(), sampler.windows()


def settled(windows: list[Window], start: float, end: float) -> list[Window]:
    """The windows in which a load that ran from `start` to `end` was past its onset."""
    return [w for w in windows if w.start >= start + SETTLING_SECONDS and w.end <= end]


def holds_set_point(name: str, windows: list[Window]) -> Iterator[Figure]:
    yield millicores(f"{name}: agent CPU", windows)
    error = control_error(windows, SET_POINT_CORES)
    yield at_most(f"{name}: control error, {len(windows)} windows", error, 0.05)


def exact_totals(name: str, summary: Summary, load: Workload) -> Figure:
    exact = counts(summary.program(load.name).io) == counts(load.truth().io)
    return Figure(name, "exact" if exact else "wrong", "exact", exact)


def storms(directory: Path, effort: Effort) -> Iterator[Figure]:
    """storms of opens, connections and execs, and 1,000 busy threads, at 20m"""
    for kind, workers in (
        ("open-storm", 1),
        ("connect-storm", 1),
        ("exec-storm", 1),
        ("threads", 1000),
    ):
        load = Workload(directory, kind, kind, seconds=effort.load_seconds, workers=workers)
        summary, windows = sample_cpu(load)
        start = load.truth().start + workers * START_SECONDS_PER_WORKER
        yield from holds_set_point(kind, settled(windows, start, start + effort.load_seconds))
        yield Figure(f"{kind}: calls shed", f"{summary.calls.shed_share:.1%}")
        yield exact_totals(f"{kind}: program totals", summary, load)


def step(directory: Path, _effort: Effort) -> Iterator[Figure]:
    """from idle to a flood at 20m, in one-second windows that slide by 100 ms"""
    load = Workload(directory, "step", "step", idle=2, seconds=3)
    summary, tenths = sample_cpu(load, period_seconds=0.1)
    peak = max(mean_cores(tenths[i : i + 10]) for i in range(len(tenths) - 9))
    excess = peak / SET_POINT_CORES - 1
    yield Figure("highest window", f"{peak * 1000:.1f}m", "at most 23m", excess <= 0.15)
    yield exactly("calls lost", summary.calls.lost, 0)
    yield exact_totals("program totals", summary, load)


@dataclass(frozen=True)
class FileEstimate:
    true_bytes: float
    bytes: float
    standard_error: float

    @property
    def covers_truth(self) -> bool:
        return abs(self.bytes - self.true_bytes) <= 1.96 * self.standard_error


def estimate_files(directory: Path, **options: Argument) -> list[FileEstimate]:
    """The busiest first. A file that the agent does not name counts as an estimate of zero."""
    load = Workload(directory, "files", "files", **options)
    reported = {
        (entry["path"], entry["direction"]): (entry["bytes"], entry["standard_error"])
        for entry in trace(load.command, *AT_SET_POINT).raw["files"]
        if entry["program"] == load.name
    }
    estimates = [
        FileEstimate(io.bytes, *reported.get(key, (0, 0)))
        for key, io in load.truth().files.items()
        if io.bytes
    ]
    return sorted(estimates, key=lambda estimate: estimate.true_bytes, reverse=True)


def files(directory: Path, effort: Effort) -> Iterator[Figure]:
    """20 files read at very unequal rates, at 20m"""
    for name, reopen in (("kept open", False), ("reopened", True)):
        busiest = estimate_files(directory, seconds=effort.files_seconds, reopen=reopen)[:5]
        worst = max((relative_error(e.bytes, e.true_bytes) for e in busiest), key=abs)
        yield within(f"{name}, {effort.files_seconds} s: worst of the busiest five", worst, 0.05)
    covered = [
        estimate.covers_truth
        for seed in range(2, 2 + effort.coverage_seeds)
        for estimate in estimate_files(directory, seconds=2, seed=seed, reopen=seed % 2 == 1)
    ]
    share = statistics.fmean(covered)
    name = f"95% intervals that cover the truth, of {len(covered)}"
    yield Figure(name, f"{share:.1%}", "at least 90%", share >= 0.9)


def phase(directory: Path, effort: Effort) -> Iterator[Figure]:
    """a flood from 0.6 to 0.7 of every second, at 20m"""
    load = Workload(directory, "burst", "burst", seconds=effort.load_seconds)
    for mode in ("kernel", "timeslice"):
        summary = trace(load.command, "--shedding", mode, *AT_SET_POINT)
        reported = sum(p.io[FILE_WRITE].bytes for p in summary.programs if p.name == load.name)
        error = relative_error(reported, load.truth().io[FILE_WRITE].bytes)
        yield Figure(f"{mode}: error in volume", f"{error:+.2%}")
        if mode == "kernel":
            yield exact_totals("kernel: program totals", summary, load)


def overhead(directory: Path, effort: Effort) -> Iterator[Figure]:
    """time per 64-byte pread of one process, in interleaved rounds"""
    load = Workload(directory, "tight", "tight", seconds=0.4)
    order = random.Random(1)
    rounds: list[cost.Round] = []
    uncounted = lost_by_off = 0
    for _ in range(effort.overhead_rounds):
        rounds.append({})
        for condition in order.sample(cost.CONDITIONS, len(cost.CONDITIONS)):
            calls = cost.run_under(condition, load)
            truth = load.truth()
            reads = truth.io[FILE_READ]
            rounds[-1][condition] = reads.seconds / reads.operations * 1e9
            if calls:
                uncounted += max(0, truth.calls - calls.offered)
                lost_by_off += calls.lost if condition == cost.OFF else 0

    for condition in cost.CONDITIONS:
        low, median, high = statistics.quantiles((each[condition] for each in rounds), n=4)
        yield Figure(f"{condition}: ns (quartiles)", f"{median:.0f} ({low:.0f} to {high:.0f})")
    for condition, target in ((cost.OUT_OF_SCOPE, ""), (cost.KERNEL, "at most 0.5")):
        share = cost.share_of_off(rounds, condition)
        low, high = cost.share_interval(rounds, condition)
        name = f"{condition}: share of what off adds (95%)"
        yield Figure(
            name, f"{share:.2f} ({low:.2f} to {high:.2f})", target, not target or share <= 0.5
        )
    yield exactly("calls that the probe did not count", uncounted, 0)
    yield exactly("calls lost by off", lost_by_off, 0)


def idle(_directory: Path, effort: Effort) -> Iterator[Figure]:
    """a scope that makes no calls"""
    with Agent(["cat"], *AT_SET_POINT) as agent:
        agent.wait_until_tracing()
        with CpuSampler(agent.pid) as sampler:
            sampler.wait_for_window(effort.load_seconds - 2)
        agent.finish()
    cores = mean_cores(sampler.windows()[1:])
    yield Figure("agent CPU", f"{cores * 1000:.1f}m", "at most 3m", cores <= 0.003)


@dataclass(frozen=True)
class Crowd:
    flooded: list[Window]
    unbounded_cores: float
    resident_bytes: int


def measure_crowd(directory: Path, count: int, seconds: int) -> Crowd:
    """A binding set-point fixes the CPU per tick, so it is raised once the flood has ended."""
    delay = count * START_SECONDS_PER_WORKER
    flood = Workload(directory, "step", f"flood-{count}", idle=delay, seconds=seconds)
    light = Workload(
        directory, "processes", f"light-{count}", workers=count, rate=2, seconds=seconds + 3.5
    )
    config = directory / "crowd.yaml"
    config.write_text("set_point: 20m\n")
    with Agent(together(flood.command, light.command), "--config", config) as agent:
        agent.wait_until_tracing()
        with CpuSampler(agent.pid) as sampler:
            wait_until((directory / f"{flood.name}.json").exists, "the flood to end")
            config.write_text("set_point: 80m\n")
            time.sleep(SETTLING_SECONDS)
        with CpuSampler(agent.pid, period_seconds=2) as unbounded:
            cores = unbounded.wait_for_window(0).cores
        resident_bytes = resident_bytes_without_rings(agent.pid)
        agent.finish()
    truth = flood.truth()
    return Crowd(settled(sampler.windows(), truth.start + delay, truth.end), cores, resident_bytes)


def scale(directory: Path, effort: Effort) -> Iterator[Figure]:
    """1,000 and 10,000 processes that make two calls a second, beside a flood at 20m"""
    few, many = (measure_crowd(directory, n, effort.load_seconds) for n in (1000, 10_000))
    yield from holds_set_point("1,000", few.flooded)
    mebibytes = few.resident_bytes / 2**20
    name = "memory, rings aside"
    yield Figure(f"1,000: {name}", f"{mebibytes:.0f} MiB", "at most 128 MiB", mebibytes <= 128)
    yield millicores("10,000: agent CPU", many.flooded)
    yield Figure("10,000: control error", f"{control_error(many.flooded, SET_POINT_CORES):.2%}")
    yield Figure(f"10,000: {name}", f"{many.resident_bytes / 2**20:.0f} MiB")
    for count, crowd in (("1,000", few), ("10,000", many)):
        # Near the 4 ms that 80m allows a tick, this would measure the set-point and not the work.
        tick_ms = crowd.unbounded_cores * TICK_SECONDS * 1000
        name = f"{count}: CPU per tick, no flood, at 80m"
        yield Figure(name, f"{tick_ms:.2f} ms", "under 3.6 ms", tick_ms < 3.6)
    for name, growth in (
        ("CPU per tick", many.unbounded_cores / few.unbounded_cores),
        ("memory", many.resident_bytes / few.resident_bytes),
    ):
        yield Figure(f"growth of {name}", f"{growth:.1f} times", "at most 10 times", growth <= 10)


def micro(_directory: Path, _effort: Effort) -> Iterator[Figure]:
    """CPU time of the filter, the policies and a control tick"""
    if not MICROBENCH.exists():
        print(f"  not built: run `ninja -C {BUILD} microbench`")
        return
    command = [str(MICROBENCH), "--benchmark_format=json", "--benchmark_min_time=0.1"]
    command.append("--benchmark_filter=-Trail")  # audit.py runs that
    report = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    for result in json.loads(report)["benchmarks"]:
        if result.get("error_occurred"):
            yield Figure(result["name"], result["error_message"], "no error", met=False)
        else:
            yield Figure(result["name"], f"{result['cpu_time']:,.0f} {result['time_unit']}")


EXPERIMENTS = by_name(storms, step, files, phase, overhead, idle, scale, micro)


def run(output_directory: Path, quick: bool) -> str:
    """Runs every experiment, saves the figures as stress.json, and returns a Markdown table."""
    results = conduct(EXPERIMENTS, EXPERIMENTS, QUICK if quick else FULL)
    plain = {name: [asdict(figure) for figure in figures] for name, figures in results.items()}
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "stress.json").write_text(json.dumps(plain, indent=1) + "\n")
    return markdown_table(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="shorter runs, and fewer of them")
    arguments = parse_command_line(parser, EXPERIMENTS)
    return exit_status(conduct(EXPERIMENTS, arguments.names, QUICK if arguments.quick else FULL))


if __name__ == "__main__":
    sys.exit(main())
