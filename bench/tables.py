"""Results as Markdown tables. A cell is a median over seeds, and a time never reached is infinite."""
import math
import re
from collections import defaultdict
from statistics import geometric_mean, median
from typing import Callable, Iterable, Optional

from results import KnownCounts, Result, get_time_to_count

# Results by program, then by contender.
Grid = dict[str, dict[str, list[Result]]]

MIN_SECONDS = 0.001  # a smaller time is noise, and would dominate a mean of ratios


def group_results(results: Iterable[Result]) -> Grid:
    def get_sort_key(result: Result) -> list[str]:
        return [part.zfill(9) if part.isdecimal() else part for part in re.split(r"(\d+)", result.program)]

    grid: Grid = defaultdict(lambda: defaultdict(list))
    for result in sorted(results, key=get_sort_key):
        grid[result.program][result.contender].append(result)
    return grid


def list_contenders(grid: Grid) -> list[str]:
    return sorted({name for row in grid.values() for name in row})


def compute_median(runs: list[Result], metric: Callable[[Result], Optional[float]]) -> Optional[float]:
    values = [value for value in map(metric, runs) if value is not None]
    return median(values) if values else None


def format_cell(value: Optional[float]) -> str:
    if value is None or math.isinf(value):
        return "" if value is None else "never"
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def format_table(title: str, headers: list[str], rows: list[list[str]]) -> str:
    used_columns = [i for i in range(len(headers)) if any(row[i] for row in rows)]
    widths = [max(3, *(len(row[i]) for row in [headers, *rows])) for i in range(len(headers))]
    lines = ["| " + " | ".join(row[i].ljust(widths[i]) for i in used_columns) + " |"
             for row in [headers, ["-" * width for width in widths], *rows]]
    return "\n".join([f"### {title}", "", *lines, ""])


def format_details(grid: Grid, name: str, known_counts: dict[str, KnownCounts]) -> str:
    rows = []
    for program, row in grid.items():
        runs, goal = row.get(name), known_counts.get(program, KnownCounts())
        if not runs:
            continue
        metrics: list[Callable[[Result], Optional[float]]] = [
            lambda run: len(run.findings),
            lambda run: goal.findings,
            lambda run: get_time_to_count(run.get_findings_curve(), goal.findings) if goal.findings else None,
            lambda run: max(run.findings.values(), default=None),
            lambda run: run.states,
            lambda run: goal.states if run.growth else None,
            lambda run: get_time_to_count(run.growth, goal.states) if goal.states and run.growth else None,
            lambda run: run.seconds,
            lambda run: run.steps / run.seconds / 1e6 if run.steps and run.seconds else None,
            lambda run: run.peak_bytes >> 20]
        equalities = [run.equal for run in runs if run.equal is not None]
        rows.append([program, str(len(runs)),
                     *(format_cell(compute_median(runs, metric)) for metric in metrics),
                     "/".join(sorted({run.verdict for run in runs if run.verdict})),
                     f"{sum(equalities)} of {len(equalities)}" if equalities else ""])
    return format_table(name, ["Program", "Seeds", "Findings", "Known", "s to known", "s to last", "States",
                               "Known", "s to known", "Seconds", "M steps/s", "Peak MB", "Verdict", "Equal"],
                        rows)


def format_totals(grid: Grid, title: str, metric: Callable[[Result], Optional[float]]) -> str:
    names = list_contenders(grid)
    values = [[compute_median(row.get(name, []), metric) for name in names] for row in grid.values()]
    sums = [None if None in column else sum(column) for column in zip(*values)]
    rows = [[program, *map(format_cell, row)] for program, row in zip([*grid, "Total"], [*values, sums])]
    return format_table(title, ["Program", *names], rows)


def compute_time_ratio(run: Result, peer: Result) -> float:
    """Returns the time until `run` has all findings of `peer`, divided by the time that `peer` took."""
    elapsed_seconds = max(run.findings.get(label, math.inf) for label in peer.findings)
    return max(elapsed_seconds, MIN_SECONDS) / max(*peer.findings.values(), MIN_SECONDS)


def format_ratios(grid: Grid, baseline: str) -> str:
    names = [name for name in list_contenders(grid) if name != baseline]
    columns: dict[str, list[float]] = {name: [] for name in names}
    rows = []
    for program, row in grid.items():
        peers = {run.seed: run for run in row.get(baseline, []) if run.findings}
        if not peers:
            continue
        rows.append([program, format_cell(compute_median(list(peers.values()),
                                                         lambda run: max(run.findings.values())))])
        for name in names:
            ratio = compute_median(row.get(name, []),
                                   lambda run: compute_time_ratio(run, peers[run.seed]) if run.seed in peers
                                   else None)
            rows[-1].append(format_cell(ratio))
            columns[name] += [] if ratio is None else [ratio]
    means = [format_cell(geometric_mean(column) if column else None) for column in columns.values()]
    return format_table(f"Time to the findings of {baseline}, as a share of its own time",
                        ["Program", f"{baseline}, s", *names], [*rows, ["Geometric mean", "", *means]])


def render_tables(grid: Grid, known_counts: dict[str, KnownCounts], baseline: str) -> str:
    names = list_contenders(grid)
    results = [run for row in grid.values() for runs in row.values() for run in runs]
    parts = [format_details(grid, name, known_counts) for name in names]
    if len(grid) > 1 or len(names) > 1:
        parts.append(format_totals(grid, "Findings", lambda run: len(run.findings)))
    if len({run.contender for run in results if run.states}) > 1:
        parts.append(format_totals(grid, "States", lambda run: run.states))
    if baseline in names and len(names) > 1:
        parts.append(format_ratios(grid, baseline))
    parts += sorted({f"- {run.contender}: {run.settings}; build {run.version}" for run in results})
    return "\n".join(parts)
