"""A front or a map in a terminal."""

import numpy as np

from evoyard.arrays import Array
from evoyard.axes import Grid
from evoyard.records.solutions import Solutions
from evoyard.views.screen import Screen
from evoyard.wording import figure

SHADES = "░▒▓█", ".:*#"
COLOURS = "blue", "cyan", "green", "yellow"


def draw_solutions(screen: Screen, found: Solutions) -> None:
    """Draw the first two axes. A map shows the best score over any others, brighter for higher."""
    axes, columns = found.axes, found.metrics
    across, up = [*axes.names, "score"][:2]
    best = found.best_scores
    ranges = [
        axes.descriptors[name]
        if isinstance(axes, Grid) and best is not None
        else _range(columns[name])
        for name in (across, up)
    ]
    (left, right), (bottom, top) = ranges
    screen.write(0, 0, f"{up} {figure(bottom)} to {figure(top)}", "dim")
    screen.write(0, screen.height - 1, f"{across} {figure(left)} to {figure(right)}", "dim")
    plot = screen.part(0, 1, screen.width, screen.height - 2)
    if not (len(found) and plot.width and plot.height):
        return
    if best is not None:
        _draw_map(plot, best)
        return
    x = np.interp(columns[across], (left, right), (0, 2 * plot.width - 1)).round().astype(int)
    y = np.interp(columns[up], (bottom, top), (4 * plot.height - 1, 0)).round().astype(int)
    plot.dots(dict.fromkeys(zip(x.tolist(), y.tolist(), strict=True), "yellow"), {"yellow": "*"})


def _range(values: Array) -> tuple[float, float]:
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)


def _draw_map(plot: Screen, best: Array) -> None:
    # Each character shows the best of the cells that it covers.
    for axis, size in enumerate((plot.width, plot.height)):
        best = np.fmax.reduceat(best, np.arange(size) * best.shape[axis] // size, axis=axis)
    levels = np.digitize(best, np.nanquantile(best, [0.25, 0.5, 0.75]))
    for x, y in np.argwhere(~np.isnan(best)).tolist():
        level = levels[x, y]
        plot.write(x, plot.height - 1 - y, plot.pick(*SHADES)[level], COLOURS[level])
