from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from evoyard import Run, Variant
from evoyard.reports import figures
from evoyard.reports.curves import curves, shares_solved
from evoyard.reports.labels import distinct


def variant(name, *ends, failures=()):
    def run(seed, end):
        scores = np.linspace(0, end, 5)
        history = {"steps": 10.0 * np.arange(1, 6), "validation_score": scores}
        return Run(seed, {"validation_score": end}, history, Path(), scores)

    return Variant(name, {}, [run(*pair) for pair in enumerate(ends)], dict.fromkeys(failures))


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["pso population=30", "ga population=30"], ["pso", "ga"]),
        (["forage + mlp + ga", "forage + table + pso"], ["mlp + ga", "table + pso"]),
        (["a, size=5, rate=1", "b, size=5, rate=2"], ["a, rate=1", "b, rate=2"]),
        (["PSO 30", "GA 30"], ["PSO 30", "GA 30"]),
        (["PSO 30", "PSO 30, warm-up"], ["PSO 30", "PSO 30, warm-up"]),
        (["alone"], ["alone"]),
    ],
)
def test_labels_leave_out_what_all_share(names, labels):
    assert distinct(names) == labels


def test_a_band_stays_within_the_scores_seen():
    (axes,) = curves([variant("a", 0.1, 1, 1)], "validation_score", "steps", "Score").axes
    heights = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (0, 1)


def test_the_share_solved_counts_runs_that_failed_or_fell_short():
    (axes,) = shares_solved([variant("a", 1, 2, 0.5, failures=[9])], 1, "steps").axes
    assert axes.lines[0].get_xydata().tolist() == [[0, 0], [30, 0.25], [50, 0.5], [50, 0.5]]


@pytest.mark.parametrize("count", [2, 3, 4, 7, 12])
def test_no_title_overlaps_another_or_leaves_the_figure(count):
    names = [
        f"ga{n} selection=roulette{n} population={n}00, neurons={n}, exploration=0.{n}"
        for n in range(count)
    ]
    variants = [variant(name, 1, 2, 3) for name in names]
    for figure in (
        curves(variants, "validation_score", "steps", "Validation score, best so far"),
        figures.distributions({name: np.arange(3.0) for name in names}, "Test score"),
    ):
        FigureCanvasAgg(figure).draw()
        texts = [text for legend in figure.legends for text in legend.texts]
        texts += [axes.title for axes in figure.axes] + figure.axes[0].get_yticklabels()
        boxes = [text.get_window_extent() for text in texts if "roulette" in text.get_text()]
        assert len(boxes) == count
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
