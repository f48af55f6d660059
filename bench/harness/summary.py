"""The agent's summary file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

KINDS = ("file", "net", "ipc", "other")
DIRECTIONS = ("read", "write")

# A kind and a direction.
Channel = tuple[str, str]
CHANNELS: tuple[Channel, ...] = tuple((kind, way) for kind in KINDS for way in DIRECTIONS)


@dataclass(frozen=True)
class Io:
    bytes: float = 0
    operations: float = 0
    errors: float = 0
    seconds: float = 0

    @classmethod
    def parse(cls, entry: Mapping[str, float]) -> Self:
        return cls(entry["bytes"], entry["operations"], entry["errors"], entry["seconds"])

    def __add__(self, more: "Io") -> "Io":
        return Io(
            self.bytes + more.bytes,
            self.operations + more.operations,
            self.errors + more.errors,
            self.seconds + more.seconds,
        )


def parse_channels(io: Mapping[str, Any]) -> dict[Channel, Io]:
    return {(kind, way): Io.parse(io[kind][way]) for kind, way in CHANNELS}


def counts(io: Mapping[Channel, Io]) -> dict[Channel, tuple[float, float, float]]:
    """Bytes, operations and errors of the channels in use: what can be compared exactly."""
    return {key: (v.bytes, v.operations, v.errors) for key, v in io.items() if v != Io()}


def relative_error(reported: float, true: float) -> float:
    return (reported - true) / true


@dataclass(frozen=True)
class Calls:
    offered: int
    kept: int
    shed: int
    lost: int

    @classmethod
    def parse(cls, entry: Mapping[str, int]) -> Self:
        return cls(entry["offered"], entry["kept"], entry["shed"], entry["lost"])

    @property
    def shed_share(self) -> float:
        return self.shed / self.offered if self.offered else 0.0


@dataclass(frozen=True)
class Program:
    name: str
    container_id: str
    calls: Calls
    io: dict[Channel, Io]


@dataclass(frozen=True)
class Summary:
    calls: Calls
    programs: list[Program]
    # The whole document, for the parts that have no type here.
    raw: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        raw = json.loads(text)
        programs = [
            Program(
                p["program"], p["container_id"], Calls.parse(p["calls"]), parse_channels(p["io"])
            )
            for p in raw["programs"]
        ]
        return cls(Calls.parse(raw["calls"]), programs, raw)

    @property
    def names(self) -> set[str]:
        return {program.name for program in self.programs}

    def program(self, name: str, container_id: str | None = None) -> Program:
        """The one entry with this name; in any container, unless one is given."""
        found = [
            p for p in self.programs if p.name == name and container_id in (None, p.container_id)
        ]
        if len(found) != 1:
            raise LookupError(f"{len(found)} entries for {name} among {sorted(self.names)}")
        return found[0]

    def total(self, kind: str, direction: str) -> Io:
        return sum((program.io[kind, direction] for program in self.programs), Io())
