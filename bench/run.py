#!/usr/bin/python3
"""Runs the paper's experiments and the stress tests, and writes the results to build/bench."""

import argparse
import os
import platform
import re
import shlex
import sys
import time
from pathlib import Path

import stress
from harness.agent import why_no_bpf
from harness.paths import BUILD
from paper import plots, report, runner
from paper.mixes import MIXES
from paper.results import Results

OUTPUT = BUILD / "bench"
RAW = OUTPUT / "results.json"
SET_POINTS_MILLICORES = (80, 40, 20)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="20m only, and shorter stress tests")
    add("--repeats", type=int, default=1, metavar="N", help="of every session (default: 1)")
    add("--windows", type=int, default=3, metavar="N", help="seconds per set-point (default: 3)")
    add("--mixes", type=lambda text: text.split(","), default=list(MIXES), metavar="A,B")
    add("--all-policies", action="store_true", help="run priority on every mix, userspace too")
    add("--skip-stress", action="store_true", help="run the mixes only")
    add("--report-only", action="store_true", help="rewrite the report from results.json")
    arguments = parser.parse_args()
    if unknown := set(arguments.mixes) - set(MIXES):
        parser.error(f"no mix {', '.join(sorted(unknown))}; choose from {', '.join(MIXES)}")
    if min(arguments.repeats, arguments.windows) < 1:
        parser.error("--repeats and --windows must be at least 1")
    if arguments.report_only and not RAW.exists():
        parser.error(f"there is no {RAW}; run once without --report-only")
    return arguments


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} CPUs ({processor}), Linux {platform.release().partition('-')[0]}"


def one_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())


def measure(arguments: argparse.Namespace) -> bool:
    """Saves after every session, and carries on past failures. Returns whether there were none."""
    if reason := why_no_bpf():
        sys.exit(f"the benchmark needs the real probe: {reason}")
    OUTPUT.mkdir(exist_ok=True)
    results = Results(machine(), shlex.join(["bench/run.py", *sys.argv[1:]]))
    set_points = SET_POINTS_MILLICORES[-1:] if arguments.quick else SET_POINTS_MILLICORES
    sessions = list(runner.schedule(arguments.mixes, arguments.repeats, arguments.all_policies))
    for number, session in enumerate(sessions, start=1):
        start = time.monotonic()
        try:
            runner.run(session, runner.phases(session.mode, set_points, arguments.windows))
        except Exception as error:
            session.failure = one_line(error)
        results.sessions.append(session)
        results.save(RAW)
        used = " ".join(f"{step.used_millicores:.1f}m" for step in session.steps)
        print(
            f"[{number:>2}/{len(sessions)}] {session.mix} {session.mode:<9} {session.policy:<8} "
            f"{time.monotonic() - start:4.1f} s ",
            f"FAILED: {session.failure}" if session.failure else used,
            flush=True,
        )
    complete = not any(session.failure for session in sessions)
    if not arguments.skip_stress:
        try:
            results.stress = stress.run(OUTPUT, arguments.quick)
        except Exception as error:
            results.stress, complete = f"## Stress tests\n\nFailed: {one_line(error)}", False
            print(results.stress, file=sys.stderr)
        results.save(RAW)
    return complete


def main() -> int:
    arguments = parse_arguments()
    complete = arguments.report_only or measure(arguments)
    results = Results.load(RAW)
    (OUTPUT / "results.md").write_text(report.render(results))
    plots.cpu_over_time(results, OUTPUT / "cpu.png")
    plots.metric_errors(results, OUTPUT / "errors.png")
    print(f"\n{report.headline(results)}\n\nThe full report is {OUTPUT / 'results.md'}")
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
