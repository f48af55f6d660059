"""An audit trail with its key, read through the agent's own commands."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.paths import SPILLWAY
from harness.process import PATIENCE_SECONDS, Argument

Record = dict[str, Any]


def _audit(*arguments: Argument) -> subprocess.CompletedProcess[str]:
    command = [str(argument) for argument in (SPILLWAY, "audit", *arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
    )


class Trail:
    def __init__(self, parent: Path) -> None:
        self.directory = parent / "trail"
        self.key = parent / "audit.key"
        self.options: list[Argument] = ["--audit", self.directory, "--audit-key", self.key]
        _audit("keygen", self.key).check_returncode()

    def verify(self) -> subprocess.CompletedProcess[str]:
        return _audit("verify", self.directory, "--public-key", f"{self.key}.pub")

    def records(self, kind: str | None = None) -> list[Record]:
        shown = _audit("show", self.directory)
        if shown.returncode != 0:
            raise RuntimeError(f"the trail cannot be shown:\n{shown.stderr}")
        records = map(json.loads, shown.stdout.split("\n")[:-1])
        return [record for record in records if kind in (None, record["type"])]


def calls_in_gaps(records: Iterable[Record]) -> int:
    return sum(record["count"] for record in records if record["type"] == "gap")


def only(records: Iterable[Record], syscall: str, *keys: str) -> list[tuple[Any, ...]]:
    """The values of `keys` in each record of `syscall`."""
    return [tuple(r.get(key) for key in keys) for r in records if r.get("syscall") == syscall]
