"""Command lines for bench/workload, and the truth that it writes."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.paths import WORKLOAD
from harness.process import Argument
from harness.summary import Channel, Io, parse_channels


@dataclass(frozen=True)
class Truth:
    start: float  # on time.monotonic's clock
    end: float
    calls: int
    syncs: int
    io: dict[Channel, Io]
    files: dict[tuple[str, str], Io]  # by path and direction


class Workload:
    """One run, under the program name `name`. Keywords are its options: min_size is --min-size."""

    def __init__(self, directory: Path, kind: str, name: str, **options: Argument) -> None:
        self.name = name
        self._truth = directory / f"{name}.json"
        self.command = [str(WORKLOAD), kind]
        settings = {"name": name, "truth": self._truth, "directory": directory} | options
        for key, value in settings.items():
            flag = "--" + key.replace("_", "-")
            if not isinstance(value, bool):
                self.command += [flag, str(value)]
            elif value:
                self.command.append(flag)

    @property
    def has_ended(self) -> bool:
        return self._truth.exists() and self._truth.read_text().endswith("}\n")

    def truth(self) -> Truth:
        """Available once the run has ended."""
        raw = json.loads(self._truth.read_text())
        files = {
            (path, direction): Io.parse(io)
            for path, directions in raw["files"].items()
            for direction, io in directions.items()
        }
        io = parse_channels(raw["io"])
        return Truth(raw["start"], raw["end"], raw["calls"], raw["syncs"], io, files)


def together(*commands: Sequence[str]) -> list[str]:
    """One command that runs these side by side on its standard input, and fails if any does."""
    starts = [f"{shlex.join(command)} <&3 & job{i}=$!" for i, command in enumerate(commands)]
    waits = " && ".join(f"wait $job{i}" for i in range(len(commands)))
    return ["sh", "-c", "; ".join(["exec 3<&0", *starts, waits])]


def then_linger(command: Sequence[str]) -> list[str]:
    """Runs `command` and then waits for standard input to end, so the agent can be scraped."""
    return ["sh", "-c", f"{shlex.join(command)} && exec cat"]
