#!/usr/bin/python3
"""Measures the audit trail on the real probe; exits 1 if a target is missed."""

import argparse
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import intrusion
from harness.experiments import by_name, conduct, exit_status, parse_command_line
from harness.figures import Figure, exactly
from harness.paths import BUILD, SPILLWAY
from harness.process import Argument, Process
from harness.trail import Trail, calls_in_gaps
from harness.workload import Workload

# The script's protected calls that are ordinary calls too. Without a trail no other is seen.
MONITORED = ("execve", "connect", "openat")
COUNT_THEM = """
custom_metrics:
  - name: script
    when: evt.type in (execve, connect) or (evt.type = openat and evt.is_open_write = true)
"""
TIMESLICE_SETTLING_SECONDS = 6
COST_ROUNDS = 30
LEAST_RECORDS_PER_SECOND = 1_000_000


def floods(directory: Path, options: argparse.Namespace) -> Iterator[Figure]:
    """a script's protected calls at 20m, beside a flood on every core"""
    truth = intrusion.true_calls(directory)
    yield Figure("the script's protected calls, by strace", str(truth.total()))
    for flood in intrusion.FLOODS:
        whole = exact = flooded = withheld = 0
        cores = []
        for _ in range(options.runs):
            with tempfile.TemporaryDirectory(dir=directory) as scratch:
                trail = Trail(Path(scratch))
                outcome = intrusion.run(directory, flood, *trail.options)
                trail.verify().check_returncode()
                records = trail.records()
            script = Counter(r.get("syscall") for r in outcome.script_records(records))
            recorded = sum(record.get("syscall") == "chmod" for record in records)
            calls = sum(outcome.flooded_calls.values())
            whole += script == truth
            exact += recorded + calls_in_gaps(records) == calls
            flooded += calls
            withheld += calls_in_gaps(records)
            cores.append(outcome.agent_cores)
        yield exactly(f"{flood}: runs with every call of the script", whole, options.runs)
        if flooded:
            yield exactly(f"{flood}: runs whose records and gaps add up", exact, options.runs)
            yield Figure(f"{flood}: calls a run", f"{flooded // options.runs:,}")
            yield Figure(f"{flood}: share in gaps", f"{withheld / flooded:.1%}")
        yield Figure(f"{flood}: the agent's CPU", f"{statistics.median(cores) * 1000:.1f}m")


def without(directory: Path, options: argparse.Namespace) -> Iterator[Figure]:
    """what is kept of the same script without a trail, beside floods of writes"""
    truth = intrusion.true_calls(directory)
    visible = sum(truth[syscall] for syscall in MONITORED)
    yield Figure("its calls that are monitored at all", f"{visible} of {truth.total()}")
    (directory / "count.yaml").write_text(COUNT_THEM)
    for mode in ("kernel", "timeslice", "off"):
        kept, cores = [], []
        for _ in range(options.runs):
            settings = ("--shedding", mode, "--config", directory / "count.yaml")
            lead = TIMESLICE_SETTLING_SECONDS if mode == "timeslice" else intrusion.LEAD_SECONDS
            outcome = intrusion.run(directory, "writes", *settings, lead_seconds=lead)
            kept.append(sum(s["samples"] for s in outcome.summary.raw["custom_metrics"]["script"]))
            cores.append(outcome.agent_cores)
        yield Figure(f"{mode}: share of those kept", f"{statistics.fmean(kept) / visible:.0%}")
        yield Figure(f"{mode}: runs with all of those", f"{kept.count(visible)} of {len(kept)}")
        yield Figure(f"{mode}: the agent's CPU", f"{statistics.median(cores) * 1000:.1f}m")


def writer(directory: Path, _options: argparse.Namespace) -> Iterator[Figure]:
    """records encoded, hashed, signed and synced by one thread"""
    command = [str(BUILD / "microbench"), "--benchmark_format=json", "--benchmark_filter=Trail"]
    command += ["--benchmark_repetitions=5", "--benchmark_report_aggregates_only"]
    report = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, check=True).stdout
    medians = [r for r in json.loads(report)["benchmarks"] if r["aggregate_name"] == "median"]
    yield Figure("bytes a record", f"{medians[0]['record_bytes']:.0f}")
    for median, clock in itertools.product(medians, ("cpu", "real")):
        name = f"{median['run_name'].split('/')[1]}: a second of {clock} time"
        rate = 1e9 / median[f"{clock}_time"]
        yield Figure(name, f"{rate:,.0f}", "over a million", rate > LEAST_RECORDS_PER_SECOND)


def cost(directory: Path, options: argparse.Namespace) -> Iterator[Figure]:
    """time per ordinary call at 10m, in interleaved rounds"""
    load = Workload(directory, "tight", "tight", seconds=0.4)
    run: list[Argument] = ["run", "--listen", "off", "--set-point", "10m"]
    prefixes: dict[str, list[Argument]] = {
        "audit off": [SPILLWAY, *run, "--"],
        "audit on": [SPILLWAY, *run, *Trail(directory).options, "--"],
    }
    if options.baseline:
        prefixes["baseline"] = [options.baseline.resolve(), *run, "--"]
    order = random.Random(1)
    times: dict[str, list[float]] = {name: [] for name in prefixes}
    for _ in range(COST_ROUNDS):
        for name in order.sample(list(prefixes), len(prefixes)):
            with Process([*prefixes[name], *load.command]) as agent:
                if agent.wait() != 0:
                    raise RuntimeError(f"the agent failed:\n{agent.stderr}")
            reads = load.truth().io["file", "read"]
            times[name].append(reads.seconds / reads.operations)
    for name, against in (("audit on", "audit off"), ("audit off", "baseline")):
        if against in times:
            ratios = [a / b for a, b in zip(times[name], times[against], strict=True)]
            medians = [statistics.median(order.choices(ratios, k=len(ratios))) for _ in range(4000)]
            low, *_, high = statistics.quantiles(medians, n=40)
            figure = f"{statistics.median(ratios):.3f} ({low:.3f} to {high:.3f})"
            yield Figure(f"{name} against {against} (95%)", figure)


EXPERIMENTS = by_name(floods, without, writer, cost)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="of the script, in each case")
    parser.add_argument("--baseline", type=Path, help="another build of the agent, for `cost`")
    options = parse_command_line(parser, EXPERIMENTS)
    return exit_status(conduct(EXPERIMENTS, options.names, options))


if __name__ == "__main__":
    sys.exit(main())
