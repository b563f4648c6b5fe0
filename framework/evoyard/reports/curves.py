"""Curves over the course of training, for a few variants together or for many side by side."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from evoyard.arrays import Array
from evoyard.cards import PALETTE
from evoyard.reports.figures import DASHES, WIDTH, new_axes, panels, tidy
from evoyard.reports.labels import distinct, fitted
from evoyard.studies.results import Variant

MOST_TOGETHER = 3  # More bands than these cannot be told apart.
AXES = {
    "iteration": "Iteration",
    "evaluations": "Evaluations",
    "steps": "Training steps",
    "seconds": "Seconds",
}


class Curve(NamedTuple):
    """A line, perhaps with the lower and the upper edge of a band."""

    x: Array
    y: Array
    band: Array | None = None


def curves(variants: Sequence[Variant], column: str, by: str, label: str, sign: int = 1) -> Figure:
    """Draw each variant's median over its runs, and a band that holds the middle half of them."""
    lines = []
    for variant in variants:
        grid, rows = variant.resampled(column, by)
        low, median, high = np.quantile(sign * rows, [0.25, 0.5, 0.75], axis=0)
        lines.append(Curve(grid, median, np.array([low, high]) if len(rows) > 1 else None))
    return _draw(lines, variants, by, label, "default")


def shares_solved(variants: Sequence[Variant], target: float, by: str) -> Figure:
    """Draw the share of each variant's runs that have reached a score, against what they spent."""
    lines = []
    for variant in variants:
        costs, reached = np.array([run.cost_to_reach(target, by) for run in variant.runs]).T
        times, end = np.sort(costs[reached > 0]), max(run.history[by][-1] for run in variant.runs)
        counts = np.array([*range(len(times) + 1), len(times)])
        total = len(variant.runs) + len(variant.failures)
        lines.append(Curve(np.array([0, *times, end]), counts / total))
    figure = _draw(lines, variants, by, "Share of runs", "steps-post")
    figure.axes[0].set_ylim(-0.03, 1.03)
    return figure


def _draw(
    lines: list[Curve], variants: Sequence[Variant], by: str, label: str, style: str
) -> Figure:
    names = distinct([variant.name for variant in variants])
    layout = _together if len(lines) <= MOST_TOGETHER else _side_by_side
    figure = layout(lines, names, AXES[by], fitted(label, 40), style)
    if by != "seconds":
        figure.axes[0].xaxis.set_major_formatter(EngFormatter())
    return figure


def _together(lines: list[Curve], names: list[str], x: str, y: str, style: str) -> Figure:
    names = [fitted(name, 80 // len(names)) for name in names]
    figure, axes = new_axes(3.6 + 0.15 * max(name.count("\n") for name in names), x, y)
    drawn = [_plot(axes, line, n, DASHES[n], style) for n, line in enumerate(lines)]
    figure.legend(
        drawn, names, loc="outside lower center", ncols=len(names), frameon=False, fontsize=8
    )
    return figure


def _side_by_side(lines: list[Curve], names: list[str], x: str, y: str, style: str) -> Figure:
    """Give each a panel, on the same axes, with the lines of the others behind it."""
    down, across = panels(len(lines))
    titles = [fitted(name, 72 // across) for name in names]
    height = 1.5 + 0.14 * max(title.count("\n") for title in titles)
    figure = Figure((WIDTH, 0.5 + down * height), layout="constrained")
    grid = figure.subplots(down, across, sharex=True, sharey=True).ravel()
    for index, axes in enumerate(grid):
        if index >= len(lines):
            axes.remove()
            grid[index - across].tick_params(labelbottom=True)
            continue
        tidy(axes)
        for other in lines:
            axes.plot(other.x, other.y, color="#C8C8C8", linewidth=0.6, drawstyle=style)
        _plot(axes, lines[index], 0, "-", style)
        axes.set_title(titles[index], fontsize=8)
        axes.tick_params(labelsize=7)
    grid[0].xaxis.set_major_locator(MaxNLocator(4))
    figure.supxlabel(x, fontsize=10)
    figure.supylabel(y, fontsize=10)
    return figure


def _plot(axes: Axes, line: Curve, colour: int, dashes: str, style: str) -> Any:
    if line.band is not None:
        axes.fill_between(line.x, *line.band, color=PALETTE[colour], alpha=0.18, linewidth=0)
    marker = "o" if np.isfinite(line.y).sum() == 1 else None
    look = {"color": PALETTE[colour], "linewidth": 1.6, "marker": marker, "drawstyle": style}
    return axes.plot(line.x, line.y, dashes, **look)[0]  # type: ignore[arg-type]
