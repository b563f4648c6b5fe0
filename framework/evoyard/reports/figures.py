"""The figures of a report. They do without pyplot, so no backend or setting changes."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from evoyard.arrays import Array, evenly_spaced
from evoyard.cards import PALETTE
from evoyard.contracts import drawing as shapes
from evoyard.reports.labels import distinct, fitted
from evoyard.studies.statistics import estimate_interval
from evoyard.views.episode import Episode
from evoyard.views.pictures import COLOURS

# Dashes tell curves apart in greyscale too.
DASHES = ("-", "--", "-.", ":")
WIDTH, PATH_POINTS, STILLS = 6.4, 400, 4


def new_axes(height: float, x: str, y: str = "") -> tuple[Figure, Axes]:
    """Start a figure with one pair of axes."""
    figure = Figure((WIDTH, height), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    tidy(axes)
    return figure, axes


def tidy(axes: Axes) -> None:
    """Give axes the look of a report."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.6)
    axes.set_axisbelow(True)


def panels(count: int) -> tuple[int, int]:
    """Return how many rows and columns so many panels make."""
    across = min(count, 2 if count == 4 else 3)
    return math.ceil(count / across), across


def distributions(values: dict[str, Array], label: str, bars: bool = False) -> Figure:
    """Draw each run as a dot, and each variant's mean with its 95% interval."""
    names = [fitted(name, 32) for name in distinct(list(values))]
    height = max(0.4, 0.17 * (1 + max(name.count("\n") for name in names)))
    figure, axes = new_axes(1.0 + height * len(values), fitted(label, 50))
    for row, sample in enumerate(values.values()):
        colour, sample = PALETTE[row % len(PALETTE)], sample[np.isfinite(sample)]
        if not len(sample):
            continue
        if bars:
            axes.barh(row, sample.mean(), 0.7, color=colour, alpha=0.3)
        spread = np.linspace(-0.22, 0.22, len(sample)) * (len(sample) > 1)
        axes.scatter(sample, row + spread, 14, colour, alpha=0.7, linewidths=0)
        axes.plot(estimate_interval("mean", sample), [row, row], color="black", linewidth=1.2)
        axes.plot(sample.mean(), row, "|", color="black", markersize=13)
    axes.set_yticks(range(len(values)), names, fontsize=9)
    axes.set_ylim(len(values) - 0.5, -0.5)
    axes.grid(visible=False, axis="y")
    return figure


def paths(episodes: dict[str, Episode]) -> Figure:
    """Draw each episode's first state, and over it the way that each agent went."""
    down, across = panels(len(episodes))
    names = [fitted(name, 72 // across) for name in distinct(list(episodes))]
    title = 0.45 + 0.14 * max(name.count("\n") for name in names)
    figure = Figure((WIDTH, down * (min(3.4, WIDTH / across) + title)), layout="constrained")
    for place, (name, episode) in enumerate(zip(names, episodes.values(), strict=True), 1):
        axes = figure.add_subplot(down, across, place, aspect="equal", xticks=[], yticks=[])
        _draw_paths(axes, episode)
        axes.set_title(f"{name}\n{episode.frames[-1].number} steps", fontsize=8)
    return figure


def _draw_paths(axes: Axes, episode: Episode) -> None:
    first, count = episode.drawing(0), len(episode.frames)
    if not _agents(first):
        _draw_shapes(axes, episode.drawing(count - 1))
        return
    _draw_shapes(axes, first)
    rounds = [_agents(episode.drawing(index)) for index in evenly_spaced(count, PATH_POINTS)]
    for index, trail in enumerate(zip(*rounds, strict=False)):
        aside, colour = first.grid * 0.15 * (index % 3), COLOURS[trail[0].role]
        x, y = np.transpose([agent.centre for agent in trail]) + aside
        axes.plot(x, y, DASHES[index % 2], color=colour, linewidth=1.3)
        ends = x[0], y[0], "o", x[-1], y[-1], "s"
        axes.plot(*ends, color=colour, markersize=5, markeredgecolor="black")


def _agents(drawing: shapes.Drawing) -> list[shapes.Agent]:
    return [shape for shape in drawing.shapes if isinstance(shape, shapes.Agent)]


def film_strips(episodes: dict[str, Episode]) -> Figure:
    """Draw a row of each episode's own pictures, from its start to its end."""
    names, first = distinct(list(episodes)), next(iter(episodes.values())).image(0)
    height = WIDTH / STILLS * first.height / first.width + 0.5
    figure = Figure((WIDTH, height * len(episodes)), layout="constrained")
    rows = figure.subfigures(len(episodes), squeeze=False).ravel()
    for row, name, episode in zip(rows, names, episodes.values(), strict=True):
        row.suptitle(fitted(name, 90), fontsize=8)
        numbers = list(episode.renderings)
        picks = evenly_spaced(len(numbers), STILLS)
        for place, pick in enumerate(picks, 1):
            axes = row.add_subplot(1, STILLS, place, xticks=[], yticks=[])
            axes.imshow(episode.image(numbers[pick]))
            axes.set_xlabel(f"step {numbers[pick]}", fontsize=7)
    return figure


def _draw_shapes(axes: Axes, drawing: shapes.Drawing) -> None:
    patches = []
    for shape in drawing.shapes:
        colour = COLOURS[shape.role]
        if isinstance(shape, shapes.Line):
            axes.plot(*np.array(shape.points).reshape(-1, 2).T, color=colour, linewidth=1.2)
        elif isinstance(shape, shapes.Label):
            axes.text(*shape.start, fitted(shape.text, 80), color=colour, fontsize=6, va="center")
        elif isinstance(shape, shapes.Block):
            corner = shape.centre[0] - shape.width / 2, shape.centre[1] - shape.height / 2
            patches.append(
                Rectangle(corner, shape.width, shape.height, color=colour, linewidth=0.3)
            )
        elif isinstance(shape, shapes.Circle) and shape.role == "bad":
            axes.plot(*shape.centre, "x", color=colour, markersize=6, markeredgewidth=1.8)
        elif isinstance(shape, shapes.Circle):
            patches.append(Circle(shape.centre, shape.radius, color=colour))  # type: ignore[arg-type]
    axes.add_collection(PatchCollection(patches, match_original=True))
    axes.set(xlim=drawing.x, ylim=drawing.y)
