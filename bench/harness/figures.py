"""A measured figure beside its target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.cpu import Window, mean_cores


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = f"{'ok' if self.met else 'MISSED':<7}{self.target}" if self.target else ""
        return f"  {self.name:<52}{self.value:>22}  {verdict}".rstrip()


def exactly(name: str, value: float, expected: float) -> Figure:
    return Figure(name, f"{value:,.0f}", f"exactly {expected:,.0f}", value == expected)


def within(name: str, error: float, limit: float) -> Figure:
    return Figure(name, f"{error:+.2%}", f"within {limit:.0%}", abs(error) <= limit)


def millicores(name: str, windows: list[Window]) -> Figure:
    return Figure(name, f"{mean_cores(windows) * 1000:.1f}m")


def at_most(name: str, share: float, limit: float) -> Figure:
    return Figure(name, f"{share:.2%}", f"at most {limit:.0%}", share <= limit)


def markdown_table(results: Mapping[str, Sequence[Figure]]) -> str:
    rows = ["| Experiment | Figure | Measured | Target | Met |", "|---|---|--:|---|---|"]
    for experiment, figures in results.items():
        for figure in figures:
            verdict = ("yes" if figure.met else "**no**") if figure.target else ""
            cells = (experiment, figure.name, figure.value, figure.target, verdict)
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows) + "\n"
