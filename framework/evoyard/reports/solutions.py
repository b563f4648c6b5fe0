"""Figures of fronts and of maps."""

import math
from itertools import combinations
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from evoyard.arrays import Array
from evoyard.axes import Grid
from evoyard.cards import PALETTE
from evoyard.records.solutions import Solutions
from evoyard.reports.figures import WIDTH, panels, tidy
from evoyard.reports.labels import distinct, fitted

MOST_AXES = 4  # Each pair of so many objectives gets a panel.


def fronts(sets: dict[str, Solutions]) -> Figure:
    """Draw sets with the same axes as points. One descriptor is drawn against the score."""
    first = next(iter(sets.values())).axes
    pairs = list(combinations([*first.names, *["score"] * isinstance(first, Grid)][:MOST_AXES], 2))
    across = min(3, len(pairs))
    down = math.ceil(len(pairs) / across)
    figure = Figure((WIDTH, 0.6 + down * min(3.6, WIDTH / across)), layout="constrained")
    labels = [fitted(name, 30) for name in distinct(list(sets))]
    for place, (x, y) in enumerate(pairs, 1):
        axes = figure.add_subplot(down, across, place, xlabel=fitted(x, 24), ylabel=fitted(y, 24))
        tidy(axes)
        for number, found in enumerate(sets.values()):
            look = {"color": PALETTE[number % len(PALETTE)], "marker": "os^vD<"[number % 6]}
            axes.scatter(found.metrics[x], found.metrics[y], 12, linewidths=0, alpha=0.8, **look)  # type: ignore[arg-type]
    if len(sets) > 1:
        figure.legend(axes.collections, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def maps(sets: dict[str, Solutions]) -> Figure:
    """Draw each grid's first two descriptors, with the best score over any others."""
    down, across = panels(len(sets))
    figure = Figure((WIDTH, 0.4 + down * min(4.6, WIDTH / across)), layout="constrained")
    scores = np.concatenate([found.table[:, 0] for found in sets.values()])
    for place, (name, found) in enumerate(zip(distinct(list(sets)), sets.values(), strict=True), 1):
        grid = cast(Grid, found.axes)
        best = cast(Array, found.best_scores)
        (x, (left, right)), (y, (bottom, top)), *_ = grid.descriptors.items()
        axes = figure.add_subplot(down, across, place, xlabel=fitted(x, 24), ylabel=fitted(y, 24))
        image = axes.imshow(
            best.T, origin="lower", extent=(left, right, bottom, top), aspect="auto"
        )
        image.set_clim(np.nanmin(scores), np.nanmax(scores))
        axes.set_title(fitted(name, 60 // across) * (len(sets) > 1), fontsize=8)
    figure.colorbar(image, ax=figure.axes, label="Score")
    return figure
