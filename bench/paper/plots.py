"""Draws the report's two plots."""

import math
from pathlib import Path

# matplotlib comes from Debian, and is not in the environment that mypy runs in.
from matplotlib.figure import Figure  # type: ignore[import-not-found]
from matplotlib.ticker import FuncFormatter  # type: ignore[import-not-found]

from paper import figures
from paper.mixes import describe
from paper.results import MODES, OFF, Results

COLORS = {"timeslice": "#d55e00", "userspace": "#e6a817", "kernel": "#0072b2"}
DPI = 130
# The bottom of the logarithmic axis, in percent.
FLOOR = 1e-3


def cpu_over_time(results: Results, path: Path) -> None:
    """A panel for each mode, with a line for each mix."""
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    panels = figure.subplots(1, len(MODES), sharey=True)
    highest = max((step.millicores for s in results.sessions for step in s.steps), default=0)
    top = 2 * highest or 1
    for axes, mode in zip(panels, MODES, strict=True):
        sessions = [s for mix in results.mixes for s in results.select(mix, mode)[:1]]
        for index, session in enumerate(sessions):
            ends, used, wanted = zip(*session.timeline, strict=True)
            edges = [0, *ends]
            line = {"baseline": None, "color": COLORS[mode], "alpha": 0.55, "linewidth": 1.4}
            axes.stairs(used, edges, label=None if index else "one mix", **line)
            if index == 0:
                dashes = {"baseline": None, "color": "black", "linestyle": "--", "zorder": 3}
                axes.stairs(wanted, edges, label="set-point", **dashes)
        if sessions:
            axes.legend(loc="upper right", framealpha=0.9, edgecolor="none")
        axes.set(title=mode, xlabel="seconds", ylim=(0, top))
        axes.margins(x=0)
        axes.grid(axis="y", alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel(f"agent CPU, millicores (cut at {top})")
    figure.suptitle(f"The agent's CPU against its set-point, mixes {' '.join(results.mixes)}")
    figure.savefig(path, dpi=DPI)


def metric_errors(results: Results, path: Path) -> None:
    figure = Figure(figsize=(11, 6), layout="constrained")
    volume, latency = figure.subplots(2, 1, sharex=True)
    width = 0.8 / len(MODES)
    for index, mode in enumerate(MODES):
        places = [place + (index - 1) * width for place in range(len(results.mixes))]
        volumes = [figures.volume_error(results.select(mix, mode)) for mix in results.mixes]
        latencies = [
            figures.latency_error(results.select(mix, mode), results.select(mix, OFF))
            for mix in results.mixes
        ]
        for axes, errors in ((volume, volumes), (latency, latencies)):
            heights = [math.nan if error is None else error * 100 for error in errors]
            axes.bar(places, heights, width * 0.92, color=COLORS[mode], label=mode, zorder=2)
        for place, error in zip(places, volumes, strict=True):
            if error is not None and error * 100 < FLOOR:
                text = f"< {FLOOR:g}%" if error else "exact"
                volume.text(place, FLOOR * 1.3, text, color=COLORS[mode], rotation=90, ha="center")
    noise = [100 * (figures.latency_noise(results, mix) or math.nan) for mix in results.mixes]
    latency.plot(noise, "k_", markersize=40, label="between two off runs", zorder=3)

    volume.set(title="Volume error, against the kernel's count", ylim=(FLOOR, 200), yscale="log")
    latency.set(title="Latency error, against separate runs with --shedding off")
    names = [f"{mix}\n" + describe(mix).replace(", ", "\n") for mix in results.mixes]
    latency.set_xticks(range(len(names)), names)
    for axes in (volume, latency):
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}%"))
        axes.grid(axis="y", alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), markerscale=0.5)
    figure.savefig(path, dpi=DPI)
