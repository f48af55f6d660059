#!/usr/bin/python3
"""Runs clang-tidy in parallel, skipping sources that have passed before.

A pass is remembered outside the checkout, under a hash of the preprocessed source, its flags, the
configuration and clang-tidy's version. Headers are checked through the sources that include them.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-16"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PASSES = Path(os.environ.get("SPILLWAY_CACHE") or USER_CACHE / "spillway") / "tidy"


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: Path
    command: list[str]

    def preprocess_command(self) -> list[str]:
        """Keeps comments and macro definitions, since checks and NOLINT read both."""
        output = self.command.index("-o")
        flags = self.command[:output] + self.command[output + 2 :]
        return [*(flag for flag in flags if flag != "-c"), "-E", "-C", "-dD", "-w"]


def load_units(build: Path) -> dict[Path, Unit]:
    database = build / "compile_commands.json"
    if not database.exists():
        sys.exit(f"{database} is missing; run make build first")
    units = (
        Unit(Path(entry["file"]).resolve(), Path(entry["directory"]), shlex.split(entry["command"]))
        for entry in json.loads(database.read_text())
    )
    return {unit.source: unit for unit in units}


def tidy_command(build: Path) -> list[str]:
    folders = sorted(path.name for path in ROOT.iterdir() if path.is_dir())
    ours = "|".join(name for name in folders if not name.startswith((".", "build")))
    return [TIDY, "--quiet", f"-p={build}", f"--header-filter=^{re.escape(str(ROOT))}/({ours})/"]


def fingerprint(unit: Unit, build: Path, version: bytes) -> str:
    preprocessed = subprocess.run(
        unit.preprocess_command(), cwd=unit.directory, capture_output=True, check=False
    )
    configs = (folder / ".clang-tidy" for folder in unit.source.parents)
    parts = [
        version,
        shlex.join(unit.command).encode(),
        unit.source.read_bytes(),
        preprocessed.stdout,
        preprocessed.stderr,
        *(config.read_bytes() for config in configs if config.exists()),
    ]
    # Without its own paths, a pass holds for every checkout and build folder.
    text = b"\0".join(parts).replace(bytes(build), b"BUILD").replace(bytes(ROOT), b"ROOT")
    return hashlib.sha256(text).hexdigest()


def check(unit: Unit, build: Path, version: bytes) -> tuple[bool, str]:
    """Returns whether the unit is clean, and what to print."""
    name = unit.source.relative_to(ROOT)
    passed = PASSES / fingerprint(unit, build, version)
    if passed.exists():
        return True, f"{name}: unchanged"
    start = time.monotonic()
    result = subprocess.run(
        [*tidy_command(build), unit.source], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        return False, f"{name}: FAILED\n{result.stdout}{result.stderr}"
    passed.touch()
    return True, f"{name}: {time.monotonic() - start:.1f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: every source of the build")
    parser.add_argument("-p", "--build", type=Path, default=ROOT / "build")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    units = load_units(build)
    named = [path.resolve() for path in arguments.files]
    sources = [
        path
        for path in named or units
        if path.suffix in {".c", ".cpp"} and not path.is_relative_to(build)
    ]
    if not sources:
        sys.exit("no .c or .cpp file to check; for a header, name a source that includes it")
    if unbuilt := [str(path) for path in sources if path not in units]:
        sys.exit(f"no CMake target builds {', '.join(unbuilt)}; add it to one, or delete it")

    PASSES.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"])
    failures = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        jobs = [pool.submit(check, units[path], build, version) for path in sources]
        for done, job in enumerate(as_completed(jobs), start=1):
            clean, report = job.result()
            failures += not clean
            print(f"[{done}/{len(jobs)}] {report}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
