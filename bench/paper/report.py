"""Writes the results as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, stdev

from paper import figures
from paper.figures import Cell
from paper.mixes import describe
from paper.results import NO_AGENT, OFF, Results, Session

# Table 3 of the paper, in percent: kernel-drop, fair, priority.
PAPER_AT_1_1 = {
    "A": (7.12, 1.78, 3.78),
    "B": (34.06, 4.37, 4.46),
    "C": (28.03, 2.27, 2.24),
    "D": (11.52, 1.41, 1.54),
    "E": (26.02, 8.51, 8.99),
    "F": (22.67, 8.11, 3.74),
    "G": (16.42, 3.37, 2.73),
    "H": (13.49, 8.41, 8.01),
}
PAPER_AVERAGES = {
    "1.0%": (16.61, 6.65, 8.20),
    "1.1%": (19.92, 4.78, 4.44),
    "1.2%": (16.54, 3.70, 3.81),
}
PAPER_COLUMNS = ("paper: kernel-drop", "paper: fair", "paper: priority")
NOTHING = "-"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _labels(variants: Sequence[tuple[str, str]]) -> list[str]:
    return [mode if policy == "fair" else f"{mode}, {policy}" for mode, policy in variants]


def _percent(value: float | None, form: str = ".2%") -> str:
    return NOTHING if value is None else format(value, form)


def _mean_error(cells: Iterable[Cell]) -> str:
    errors = [cell.error for cell in cells]
    return f"{fmean(errors):.2%} ({len(errors)})" if errors else NOTHING


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return NOTHING
    if not cell.overloaded:
        return "not overloaded"
    return f"{cell.error:.2%}" + (" saturated" if cell.saturated else "")


def headline(results: Results) -> str:
    kernel, sliced = figures.cells(results, "kernel"), figures.cells(results, "timeslice")
    overloaded = {key: cell for key, cell in kernel.items() if cell.overloaded}
    if not overloaded:
        return "No mix overloaded the agent in `kernel` mode."
    worst = max(overloaded.values(), key=lambda cell: cell.error)
    lines = [
        f"- `kernel` mode, fair policy, {len(overloaded)} overloaded cells: mean control error "
        f"**{fmean(cell.error for cell in overloaded.values()):.2%}** (target: at most 2%).",
        f"- The worst is **{worst.error:.2%}**, mix {worst.mix} at {worst.millicores}m "
        "(target: at most 4%).",
    ]
    shared = [key for key in overloaded if key in sliced]
    free = [key for key in shared if not (kernel[key].saturated or sliced[key].saturated)]
    for keys, which in ((shared, "that both ran"), (free, "where neither saturates")):
        if keys:
            ours, theirs = (fmean(mode[key].error for key in keys) for mode in (kernel, sliced))
            lines.append(
                f"- In the {len(keys)} cells {which}, `timeslice` has {theirs:.2%}: "
                f"**{theirs / ours:.1f} times** as much (target: at least 5)."
            )
    return "\n".join(lines)


def _mixes(results: Results) -> str:
    rows = []
    for mix in results.mixes:
        plain = results.select(mix, OFF)
        offered = sum(session.calls["offered"] for session in plain)
        row = [f"{mix}: {describe(mix)}", NOTHING, NOTHING, NOTHING]
        if offered:
            row[1:] = [
                f"{offered / sum(session.timeline[-1][0] for session in plain):,.0f}",
                f"{results.unshed_millicores(mix):.0f}m",
                f"{sum(session.calls['lost'] for session in plain) / offered:.1%}",
            ]
        rows.append(row)
    return _table(["Mix, under `off`", "Calls a second", "Agent CPU", "Calls lost"], rows)


def _control(results: Results) -> str:
    columns = [figures.cells(results, *variant) for variant in results.variants]
    keys = sorted({key for column in columns for key in column}, key=lambda k: (k[0], -k[1]))
    rows = [[f"{mix} at {m}m", *(_cell(c.get((mix, m))) for c in columns)] for mix, m in keys]
    groups: dict[str, Callable[[Cell], bool]] = {
        "all": lambda _: True,
        "overloaded": lambda cell: cell.overloaded,
        "overloaded, not saturated": lambda cell: cell.overloaded and not cell.saturated,
    }
    for name, belongs in groups.items():
        means = (_mean_error(filter(belongs, column.values())) for column in columns)
        rows.append([f"**Mean: {name}** (cells)", *means])
    return _table(["Cell", *_labels(results.variants)], rows)


def _beside_paper(results: Results) -> str:
    columns = [figures.cells(results, *variant).values() for variant in results.variants]

    def row(name: str, paper: Sequence[float], mixes: Sequence[str]) -> list[str]:
        ours = (_mean_error(c for c in cs if c.overloaded and c.mix in mixes) for cs in columns)
        return [name, *(f"{value:.2f}%" for value in paper), *ours]

    rows = [row(mix, paper, [mix]) for mix, paper in PAPER_AT_1_1.items()]
    for set_point, paper in PAPER_AVERAGES.items():
        mixes = list(PAPER_AT_1_1) if set_point == "1.1%" else []
        rows.append(row(f"**Mean** (paper at {set_point})", paper, mixes))
    return _table(["Mix", *PAPER_COLUMNS, *_labels(results.variants)], rows)


def _by_mix(
    results: Results, entry: Callable[[str, list[Session]], str], baselines: Sequence[str] = (OFF,)
) -> str:
    variants = [*((mode, "fair") for mode in baselines), *results.variants]
    rows = [
        [mix, *(entry(mix, results.select(mix, *variant)) for variant in variants)]
        for mix in results.mixes
    ]
    return _table(["Mix", *_labels(variants)], (r for r in rows if set(r[1:]) != {NOTHING}))


def render(results: Results) -> str:
    def volume(_mix: str, sessions: list[Session]) -> str:
        error = figures.volume_error(sessions)
        return "exact" if error == 0 else NOTHING if error is None else f"{error * 100:.3g}%"

    def latency(mix: str, sessions: list[Session]) -> str:
        plain = results.select(mix, OFF)
        if sessions == plain:
            return _percent(figures.latency_noise(results, mix), ".1%")
        return _percent(figures.latency_error(sessions, plain), ".1%")

    def own_latency(_mix: str, sessions: list[Session]) -> str:
        return _percent(figures.own_latency_error(sessions), "+.1%")

    def slowdown(reference: str) -> str:
        def entry(mix: str, sessions: list[Session]) -> str:
            values = figures.slowdowns(sessions, results.select(mix, reference))
            if len(values) < 2:
                return _percent(values[0] if values else None, "z.0%")
            return f"{fmean(values):z.0%} ± {stdev(values):.0%}"

        return _by_mix(results, entry, (NO_AGENT, OFF))

    parts = [
        "# Benchmark results",
        f"`{results.command}` on {results.machine}.",
        headline(results),
        "## Mixes",
        "Servers run inside the agent's scope, their load generators outside. Files are on tmpfs.",
        _mixes(results),
        "## Control error",
        "The mean absolute difference between the agent's CPU and the set-point, over one-second "
        "windows after settling. A cell is overloaded if `off` costs at least the set-point, and "
        "saturated if the mode sheds all it can and still exceeds it. The policy is fair unless "
        "named.",
        "![The agent's CPU over time against the set-point, by mode](cpu.png)",
        _control(results),
        "## Beside the paper",
        "The paper's columns are from Table 3 of Brondolin, Ferroni and Santambrogio's paper on "
        "load shedding for monitoring agents, at 1.1% of a two-socket Xeon E5-2650 v3. Its "
        "kernel-drop corresponds to `timeslice`, and its fair and priority to `userspace`. Ours "
        "are means over the overloaded cells (their number in brackets), on other hardware and "
        "at other set-points.",
        _beside_paper(results),
        "## Volume error",
        "Bytes read and written per program over a whole session, all set-points together, "
        "against the kernel's `/proc/PID/io`. That does not count `recv`, so nginx's network "
        "reads are left out.",
        "![Volume and latency error by mode](errors.png)",
        _by_mix(results, volume),
        "## Latency error",
        "Mean time per file or network operation, against the `off` runs. These are separate runs "
        "that load the machine differently, so the true latency differs too. The `off` column "
        "compares those runs with each other.",
        _by_mix(results, latency),
        "Against the timing of fio and simplefile themselves, in the same run. Theirs includes "
        "syscall entry and the probe, which the agent's cannot.",
        _by_mix(results, own_latency),
        "## Slowdown",
        "Throughput lost against no agent (`none`), in interleaved runs: the mean and standard "
        "deviation over one-second windows, all set-points together.",
        slowdown(NO_AGENT),
        "Against `--shedding off`. Negative is faster.",
        slowdown(OFF),
    ]
    if failed := [session for session in results.sessions if session.failure]:
        lines = (f"- {s.mix}, {s.mode}, {s.policy}: {s.failure}" for s in failed)
        parts += ["## Failed sessions", "No figure above includes these.", "\n".join(lines)]
    return "\n\n".join([*parts, results.stress]).rstrip() + "\n"
