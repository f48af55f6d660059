"""Runs experiments by name. Each takes a scratch folder and a setting, and yields figures."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from harness.agent import why_no_bpf
from harness.figures import Figure

Setting = TypeVar("Setting")
Experiment = Callable[[Path, Setting], Iterator[Figure]]


def by_name(*experiments: Experiment[Setting]) -> dict[str, Experiment[Setting]]:
    return {experiment.__name__.replace("_", "-"): experiment for experiment in experiments}


def parse_command_line(
    parser: argparse.ArgumentParser, choices: Collection[str]
) -> argparse.Namespace:
    """Adds `names`, which defaults to every choice. Exits if the probe cannot be loaded."""
    parser.add_argument(
        "names", nargs="*", default=list(choices), metavar="NAME", help=", ".join(choices)
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(choices):
        parser.error(f"no experiment {', '.join(unknown)}; choose from {', '.join(choices)}")
    if reason := why_no_bpf():
        sys.exit(f"the benchmark needs the real probe: {reason}")
    return arguments


def conduct(
    experiments: Mapping[str, Experiment[Setting]], names: Iterable[str], setting: Setting
) -> dict[str, list[Figure]]:
    """Prints each figure as it comes, under its experiment's docstring."""
    results: dict[str, list[Figure]] = {}
    for name in names:
        print(f"{name}: {experiments[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="spillway-bench-") as scratch:
            for figure in experiments[name](Path(scratch), setting):
                print(figure, flush=True)
                results.setdefault(name, []).append(figure)
    return results


def exit_status(results: Mapping[str, Sequence[Figure]]) -> int:
    return 0 if all(figure.met for figures in results.values() for figure in figures) else 1
