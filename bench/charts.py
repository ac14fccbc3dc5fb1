"""Findings and states over time as SVG: a panel for each program, and a median line for each contender."""
import math
from html import escape
from statistics import median
from typing import Callable

from results import Result
from tables import Grid, format_cell, list_contenders

Curve = list[tuple[float, int]]

CURVES: dict[str, Callable[[Result], Curve]] = {"Findings": Result.get_findings_curve,
                                                "States": lambda run: run.growth}
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
DASHES = ["none", "6 3", "2 2"]
MAX_COLUMN_COUNT, PANEL_WIDTH, PANEL_HEIGHT, LEGEND_ROW_HEIGHT = 3, 320, 210, 20
PLOT_LEFT, PLOT_TOP, PLOT_WIDTH, PLOT_HEIGHT = 60, 30, 240, 150  # the plot within its panel
MIN_SECONDS = 0.01  # start of the logarithmic time axis


def render_text(x: float, y: float, content: str, anchor: str = "start", weight: str = "normal") -> str:
    style = f'text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def render_line(path: str, index: int) -> str:
    colour, dashes = COLOURS[index % len(COLOURS)], DASHES[index // len(COLOURS) % len(DASHES)]
    return f'<path d="{path}" fill="none" stroke="{colour}" stroke-dasharray="{dashes}" stroke-width="2"/>'


def round_tick_step(minimum: float) -> int:
    """Returns the first of 1, 2, 5, 10, 20 ... that is at least `minimum`."""
    power = int(10 ** math.floor(math.log10(max(minimum, 1))))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= minimum)


def render_panel(program: str, row: dict[str, list[Result]], names: list[str],
                 get_curve: Callable[[Result], Curve]) -> str:
    max_seconds = max(1.0, *(run.seconds for runs in row.values() for run in runs))
    max_count = max([1, *(count for runs in row.values() for run in runs for _, count in get_curve(run))])
    tick_step = round_tick_step(max_count / 5)
    max_count = math.ceil(max_count / tick_step) * tick_step
    decades = math.log10(max_seconds / MIN_SECONDS)
    parts = [render_text(PLOT_LEFT, PLOT_TOP - 10, program, weight="bold")]
    for count in range(0, max_count + 1, tick_step):
        y = PLOT_TOP + PLOT_HEIGHT * (1 - count / max_count)
        parts += [f'<path d="M{PLOT_LEFT} {y:.1f}h{PLOT_WIDTH}" stroke="#ddd"/>',
                  render_text(PLOT_LEFT - 6, y + 4, format_cell(count), "end")]
    for decade in range(math.floor(decades) + 1):
        x = PLOT_LEFT + PLOT_WIDTH * decade / decades
        parts += [f'<path d="M{x:.1f} {PLOT_TOP}v{PLOT_HEIGHT}" stroke="#ddd"/>',
                  render_text(x, PLOT_TOP + PLOT_HEIGHT + 16, f"{MIN_SECONDS * 10 ** decade:g} s", "middle")]
    for name, runs in row.items():
        curves = [get_curve(run) for run in runs]
        if not any(curves):
            continue
        path, last_value = f"M{PLOT_LEFT} {PLOT_TOP + PLOT_HEIGHT}", 0.0
        for pixel in range(PLOT_WIDTH + 1):
            sample_time = (MIN_SECONDS * 10 ** (decades * pixel / PLOT_WIDTH)
                           if pixel < PLOT_WIDTH else math.inf)
            value = median(max((count for seconds, count in curve if seconds <= sample_time), default=0)
                           for curve in curves)
            if value != last_value:
                path = f"{path}H{PLOT_LEFT + pixel}V{PLOT_TOP + PLOT_HEIGHT * (1 - value / max_count):.1f}"
                last_value = value
        parts.append(render_line(f"{path}H{PLOT_LEFT + PLOT_WIDTH}", names.index(name)))
    return "\n".join(parts)


def render_chart(grid: Grid, title: str, get_curve: Callable[[Result], Curve]) -> str:
    names = [name for name in list_contenders(grid)
             if any(get_curve(run) for row in grid.values() for run in row.get(name, []))]
    column_count = min(MAX_COLUMN_COUNT, len(grid))
    parts = [render_text(PLOT_LEFT, LEGEND_ROW_HEIGHT, title, weight="bold")]
    for index, name in enumerate(names):
        x, y = PLOT_LEFT + index % column_count * PANEL_WIDTH, (2 + index // column_count) * LEGEND_ROW_HEIGHT
        parts += [render_line(f"M{x} {y - 4}h24", index), render_text(x + 30, y, name)]
    header_height = (1 + math.ceil(len(names) / column_count)) * LEGEND_ROW_HEIGHT + 6
    for index, (program, row) in enumerate(grid.items()):
        offset = (f"{index % column_count * PANEL_WIDTH} "
                  f"{header_height + index // column_count * PANEL_HEIGHT}")
        parts.append(f'<g transform="translate({offset})">{render_panel(program, row, names, get_curve)}</g>')
    width = column_count * PANEL_WIDTH
    height = header_height + math.ceil(len(grid) / column_count) * PANEL_HEIGHT
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
                      f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
