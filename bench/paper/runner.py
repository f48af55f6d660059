"""Runs one mix under one agent, stepping through the set-points."""

import contextlib
import json
import signal
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.agent import Agent
from harness.cpu import Window, cpu_seconds
from harness.summary import KINDS, Io, Summary
from paper.mixes import MIXES, PRIORITIES, Instance
from paper.results import NO_AGENT, OFF, Session, Step, Totals
from paper.stage import Stage, staged

# fio takes most of this to start its job.
BASELINE_WARMUP_SECONDS = 0.5
# timeslice halves its share once a second, and is judged only after it has had time to converge.
TIMESLICE_FIRST_SETTLING = 5
# Between the drop probabilities of its two smallest shares, 1/64 and 1/128.
TIMESLICE_PINNED = 1 - 1 / 96
# Keeps a job that ends by itself busy through the last window.
SPARE_SECONDS = 0.1


@dataclass(frozen=True)
class Phase:
    millicores: int
    settling: Sequence[float]  # the lengths of windows that are not judged
    windows: int


def schedule(mixes: Sequence[str], repeats: int, all_policies: bool) -> Iterator[Session]:
    """Baselines come before and after the kernel mode's session, so that drift shows as spread."""
    for _ in range(repeats):
        for mix in mixes:
            for mode in (NO_AGENT, OFF, "kernel", NO_AGENT, "userspace", OFF, "timeslice"):
                yield Session(mix, mode)
            if all_policies or len(MIXES[mix]) > 1:
                yield Session(mix, "kernel", "priority")
            if all_policies:
                yield Session(mix, "userspace", "priority")


def phases(mode: str, set_points: Sequence[int], windows: int) -> list[Phase]:
    if mode in (NO_AGENT, OFF):
        return [Phase(0, [BASELINE_WARMUP_SECONDS], 1)]
    first = 1
    if mode == "timeslice":
        # Each halving of the first set-point, from 80m, takes it one more second.
        first = TIMESLICE_FIRST_SETTLING + max(0, (80 // set_points[0]).bit_length() - 1)
    return [Phase(m, [1.0] * (1 if i else first), windows) for i, m in enumerate(set_points)]


def _configure(path: Path, session: Session, millicores: int) -> None:
    settings: dict[str, object] = {"shedding": session.mode, "policy": session.policy}
    if millicores:
        settings["set_point"] = f"{millicores}m"
    if session.policy == "priority":
        settings["priorities"] = [
            {"when": f"proc.name = {name}", "priority": priority}
            for name, priority in PRIORITIES.items()
        ]
    path.write_text(json.dumps(settings))


def _measure(stage: Stage, agent: Agent | None, phase: Phase, session: Session) -> Step:
    def read() -> tuple[float, float, dict[str, int]]:
        cpu = cpu_seconds(agent.pid) if agent else 0.0
        return time.monotonic(), cpu, stage.bytes_moved("wchar")

    step = Step(phase.millicores, [], [])
    start, cpu_before, before = read()
    for index, seconds in enumerate([*phase.settling, *[1.0] * phase.windows]):
        time.sleep(max(0.0, start + seconds - time.monotonic()))
        end, cpu_after, after = read()
        window = Window(start, end, cpu_after - cpu_before)
        elapsed = session.timeline[-1][0] if session.timeline else 0.0
        session.timeline.append((elapsed + end - start, window.cores * 1000, phase.millicores))
        if index >= len(phase.settling):
            rates = {name: (after[name] - before[name]) / (end - start) for name in after}
            if idle := [name for name, rate in rates.items() if rate == 0]:
                raise RuntimeError(f"{', '.join(idle)} did no work for a whole window")
            step.windows.append(window)
            step.throughput.append(rates)
        start, cpu_before, before = end, cpu_after, after

    if agent and phase.millicores:
        metrics = agent.scrape()
        drops = [sample.value for sample in metrics.select("spillway_drop_probability")]
        step.drop_probability = max(drops, default=0.0)
        if session.mode == "timeslice":
            pinned = step.drop_probability > TIMESLICE_PINNED
            step.saturated = pinned and step.used_millicores > phase.millicores
        else:
            step.saturated = metrics.total("spillway_saturated") > 0
    return step


def _totals(instance: Instance, summary: Summary, read: int, written: int) -> Totals:
    # A program that timeslice never saw has no entry, which is an error of 100%.
    entries = [program.io for program in summary.programs if program.name == instance.program]
    reported = {
        direction: sum(io[kind, direction].bytes for io in entries for kind in kinds)
        for direction, kinds in (("read", instance.accounted_reads), ("write", KINDS))
    }
    # The wait on a pipe or an eventfd is idleness, not latency.
    timed = sum(
        (v for io in entries for (kind, _), v in io.items() if kind in ("file", "net")), Io()
    )
    own = instance.own_seconds_per_operation
    return Totals(
        {"read": read, "write": written},
        reported,
        timed.seconds / timed.operations if timed.operations else None,
        own() if own else None,
    )


def run(session: Session, plan: Sequence[Phase]) -> None:
    """Fills in `session`."""
    seconds = sum(sum(phase.settling) + phase.windows for phase in plan) + SPARE_SECONDS
    with staged(session.mix, seconds) as stage, contextlib.ExitStack() as stack:
        config, agent = stage.parent.directory / "spillway.yaml", None
        if session.mode != NO_AGENT:
            _configure(config, session, plan[0].millicores)
            agent = stack.enter_context(Agent(stage.parent.pid, "--config", config))
            agent.wait_until_tracing()

        read_before, written_before = stage.bytes_moved("rchar"), stage.bytes_moved("wchar")
        with stage.running():
            for index, phase in enumerate(plan):
                if agent and index:
                    _configure(config, session, phase.millicores)
                    agent.send_signal(signal.SIGHUP)
                session.steps.append(_measure(stage, agent, phase, session))
        if not agent:
            return
        read = stage.bytes_moved("rchar") - read_before
        written = stage.bytes_moved("wchar") - written_before
        if len(plan) > 1:
            agent.wait_for_log("settings reloaded", occurrence=len(plan) - 1)
        summary = agent.stop()
        session.calls = asdict(summary.calls)
        for instance in stage.instances:
            name = instance.program
            session.programs[name] = _totals(instance, summary, read[name], written[name])
