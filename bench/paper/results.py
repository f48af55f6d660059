"""What a run measured, as saved in results.json."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from harness.cpu import Window, control_error, mean_cores

NO_AGENT, OFF = "none", "off"
MODES = ("timeslice", "userspace", "kernel")


@dataclass
class Step:
    """The measured part of the time at one set-point. A baseline's set-point is 0."""

    millicores: int
    windows: list[Window]
    # For each window, the bytes a second that each program wrote: its rate of work.
    throughput: list[dict[str, float]]
    saturated: bool = False
    drop_probability: float = 0.0

    @property
    def used_millicores(self) -> float:
        return mean_cores(self.windows) * 1000

    @property
    def control_error(self) -> float:
        return control_error(self.windows, self.millicores / 1000)


@dataclass
class Totals:
    """One program over a whole session."""

    true_bytes: dict[str, int]  # by direction
    reported_bytes: dict[str, float]
    seconds_per_operation: float | None
    own_seconds_per_operation: float | None


@dataclass
class Session:
    mix: str
    mode: str
    policy: str = "fair"
    steps: list[Step] = field(default_factory=list)
    # Every window, settling included: seconds since the start, millicores used and wanted.
    timeline: list[tuple[float, float, int]] = field(default_factory=list)
    programs: dict[str, Totals] = field(default_factory=dict)
    calls: dict[str, int] = field(default_factory=dict)
    failure: str | None = None


@dataclass
class Results:
    machine: str
    command: str
    sessions: list[Session] = field(default_factory=list)
    stress: str = ""

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        raw = json.loads(path.read_text())
        sessions = []
        for entry in raw["sessions"]:
            steps = [
                Step(**step | {"windows": [Window(**window) for window in step["windows"]]})
                for step in entry["steps"]
            ]
            programs = {name: Totals(**totals) for name, totals in entry["programs"].items()}
            sessions.append(Session(**entry | {"steps": steps, "programs": programs}))
        return cls(**raw | {"sessions": sessions})

    @property
    def mixes(self) -> list[str]:
        return sorted({session.mix for session in self.sessions})

    @property
    def variants(self) -> list[tuple[str, str]]:
        """The modes and policies that ran, baselines aside."""
        ran = {(session.mode, session.policy) for session in self.sessions}
        return [(m, p) for m in MODES for p in ("fair", "priority") if (m, p) in ran]

    def select(self, mix: str, mode: str, policy: str = "fair") -> list[Session]:
        key = (mix, mode, policy)
        return [s for s in self.sessions if (s.mix, s.mode, s.policy) == key and not s.failure]

    def unshed_millicores(self, mix: str) -> float | None:
        steps = [step for session in self.select(mix, OFF) for step in session.steps]
        return statistics.fmean(step.used_millicores for step in steps) if steps else None
