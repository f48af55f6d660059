"""Turns raw sessions into the figures that the report and the plots share."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from harness.summary import relative_error
from paper.results import OFF, Results, Session, Step


@dataclass(frozen=True)
class Cell:
    """One mix at one set-point, under one mode and policy, over all repeats."""

    mix: str
    millicores: int
    steps: list[Step]
    overloaded: bool

    @property
    def error(self) -> float:
        return fmean(step.control_error for step in self.steps)

    @property
    def saturated(self) -> bool:
        return any(step.saturated for step in self.steps)


def cells(results: Results, mode: str, policy: str = "fair") -> dict[tuple[str, int], Cell]:
    """By mix and set-point. A mix whose `off` runs all failed cannot be classed, and has none."""
    found: dict[tuple[str, int], Cell] = {}
    for mix in results.mixes:
        if (unshed := results.unshed_millicores(mix)) is None:
            continue
        for session in results.select(mix, mode, policy):
            for step in session.steps:
                empty = Cell(mix, step.millicores, [], unshed >= step.millicores)
                found.setdefault((mix, step.millicores), empty).steps.append(step)
    return found


def volume_error(sessions: Sequence[Session]) -> float | None:
    """The mean absolute error in bytes, over programs and directions."""
    errors = [
        abs(relative_error(totals.reported_bytes[direction], true))
        for session in sessions
        for totals in session.programs.values()
        for direction, true in totals.true_bytes.items()
        if true
    ]
    return fmean(errors) if errors else None


def latency_error(sessions: Sequence[Session], references: Sequence[Session]) -> float | None:
    """The mean absolute error in a program's time per operation, against other runs."""
    errors = []
    for session in sessions:
        for name, totals in session.programs.items():
            times = [t for r in references if (t := r.programs[name].seconds_per_operation)]
            if times:
                errors.append(abs(relative_error(totals.seconds_per_operation or 0, fmean(times))))
    return fmean(errors) if errors else None


def latency_noise(results: Results, mix: str) -> float | None:
    """How far the later `off` runs are from the first: errors below this mean nothing."""
    plain = results.select(mix, OFF)
    return latency_error(plain[1:], plain[:1])


def own_latency_error(sessions: Sequence[Session]) -> float | None:
    """Signed, against the programs that time their own calls."""
    errors = [
        relative_error(totals.seconds_per_operation or 0, totals.own_seconds_per_operation)
        for session in sessions
        for totals in session.programs.values()
        if totals.own_seconds_per_operation
    ]
    return fmean(errors) if errors else None


def slowdowns(sessions: Sequence[Session], references: Sequence[Session]) -> list[float]:
    """For each window, the share of the references' throughput lost, averaged over programs."""
    base = [rates for session in references for step in session.steps for rates in step.throughput]
    if not base:
        return []
    return [
        1 - fmean(rate / fmean(other[name] for other in base) for name, rate in rates.items())
        for session in sessions
        for step in session.steps
        for rates in step.throughput
    ]
