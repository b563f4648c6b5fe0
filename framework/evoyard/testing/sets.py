"""Checks on searches that hear metrics and keep a set of solutions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from evoyard.api.searches import optimizer
from evoyard.arrays import Array
from evoyard.axes import Axes, Grid
from evoyard.contracts.objective import Objective
from evoyard.contracts.sets import MultiObjective, QualityDiversity
from evoyard.spaces import Box
from evoyard.testing import runs
from evoyard.testing.findings import Check, Subject, require
from evoyard.training.set_teller import SetAskTell

DIMENSIONS, EVALUATIONS, SEEDS, REACH = 12, 6000, 3, 5.0
GAIN = 1.03  # Over the set that as many random samples give.
USUAL: dict[type, dict[str, Any]] = {
    MultiObjective: {"objectives": ["first", "-second"]},
    QualityDiversity: {"descriptors": {"first": (0, 1), "second": (0, 1)}},
}


def checks(subject: Subject) -> Iterator[Check]:
    """Yield the checks, on a function that has whatever metrics the search wants to hear."""
    if not subject.component.axes.names:
        usual = next((v for kind, v in USUAL.items() if isinstance(subject.component, kind)), {})
        subject = replace(subject, table=subject.table | usual)
    start = partial(_start, subject)
    axes = start().solutions.axes

    class Bowls(Objective):
        """The same function, for a run."""

        name = "check-bowls"
        domain, wants_workers, is_exact = Box(-REACH, REACH, DIMENSIONS), False, True

        def values(self, points: Array) -> dict[str, Array]:
            return _metrics(axes, points)

    yield "follows its seed", lambda: runs.follows_seed(start, partial(_metrics, axes))
    yield "finds a better set than random sampling", lambda: _improves(subject, axes)
    yield "survives candidates that fail", lambda: _survives(subject, axes)
    config = subject.config(Bowls, evaluation={})
    yield "trains repeatably, and resumes exactly", lambda: runs.repeats_and_resumes(config)


def _start(subject: Subject, seed: int = 0) -> SetAskTell:
    search = optimizer(subject.fresh(), dimensions=DIMENSIONS, bounds=(-REACH, REACH), seed=seed)
    return cast(SetAskTell, search)


def _metrics(axes: Axes, genomes: Array) -> dict[str, Array]:
    """Objectives are bowls with different centres. Descriptors are means of some of the genes,
    which random samples keep near the middle."""
    found = {"score": -((genomes - 1) ** 2).sum(axis=1)}
    for n, name in enumerate(axes.names):
        if isinstance(axes, Grid):
            share = 0.5 + genomes[:, n % DIMENSIONS :: len(axes.names)].mean(axis=1) / (2 * REACH)
            found[name] = np.interp(share, (0, 1), axes.descriptors[name])
        else:
            centre = 2 * np.cos(n + np.arange(DIMENSIONS))
            found[name] = -axes.signs[n] * ((genomes - centre) ** 2).sum(axis=1)
    return found


def _improves(subject: Subject, axes: Axes) -> str:
    ratios = []
    for seed in range(SEEDS):
        search, used = _start(subject, seed), 0
        while used < EVALUATIONS:
            search.tell(_metrics(axes, genomes := search.ask()))
            used += len(genomes)
        found, again = search.solutions, _metrics(axes, search.solutions.genomes)
        require(
            all(np.allclose(found.metrics[name], again[name]) for name in axes.names),
            "`solutions` gives rows that are not those of its genomes. Keep them in one order",
        )
        blind = _metrics(
            axes, np.random.default_rng(seed).uniform(-REACH, REACH, (used, DIMENSIONS))
        )
        table = np.column_stack([blind[name] for name in ("score", *axes.names)])
        *_, (name, own) = found.quality.items()
        ratios.append(own / max(found.axes.quality(table)[name], 1e-300))
    figures = f"its {name} is {np.median(ratios):.3g} times that of random sampling"
    require(
        np.median(ratios) >= GAIN, f"{figures}. Check the signs, and that `hear` changes the state"
    )
    return figures


def _survives(subject: Subject, axes: Axes) -> None:
    for every in (1, 2):
        search = _start(subject)
        for iteration in range(8):
            metrics = _metrics(axes, search.ask())
            for values in metrics.values() if iteration % 4 < 3 else ():
                values[::every] = np.nan if iteration % 4 < 2 else values[0]
            search.tell(metrics)
            require(
                np.isfinite(search.ask()).all() and np.isfinite(search.solutions.table).all(),
                "after rows with NaN or with ties, it asks for genomes that are not finite. Go by "
                "`axes.is_usable(table)`",
            )
