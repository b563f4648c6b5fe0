"""A search on a function, one generation at a time. Runs and `evoyard.minimize` share it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.constraints import feasible_first
from evoyard.contracts.objective import Objective
from evoyard.contracts.sets import SetSearch
from evoyard.engine.base import SCORE, Engine
from evoyard.history import History
from evoyard.records.evaluation import Episodes, Evaluation, Generation, Population
from evoyard.records.progress import Candidate, Progress
from evoyard.training.ask_tell import AskTell, finite_or_worst
from evoyard.training.experiment import Experiment
from evoyard.training.points import contenders_of
from evoyard.training.search import SearchTrainer
from evoyard.training.seen import SeenPoints
from evoyard.training.trainer import Advance, Limits, OverBudgetError

IDLE_GENERATIONS = 300  # After so many without a new point, a search among integers ends.
EXHAUSTED = "exhausted"


class Outcome(NamedTuple):
    """What a generation scored, and the points worth offering as the result."""

    evaluation: Evaluation
    contenders: tuple[Candidate, ...]
    progress: Progress


class PointSearch:
    """Turns a search's genomes into points, evaluates those that are new, and tells it."""

    def __init__(self, asker: AskTell, x0: Array | None, setup: Mapping[str, Any]) -> None:
        self.asker, self._x0, self._seen = asker, x0, SeenPoints(setup)
        self.objective = ""
        """Tells apart the objectives that a schedule has."""

    def is_exhausted(self, task: Objective, progress: Progress) -> bool:
        """Say whether it has seen all points that there are, or has long found no new one."""
        if not (task.coordinates.has_integers and progress.repeatable):
            return False
        is_idle = progress.iteration - self._seen.last_news >= IDLE_GENERATIONS
        return is_idle or self._seen.count(self.objective) >= task.coordinates.count

    def generation(
        self, engine: Engine, progress: Progress, room: float, whole: bool, rescores: bool = False
    ) -> Outcome:
        """Spend at most `room` evaluations. If not all fit, the rest lose, unless it must be
        `whole`."""
        asker, task = self.asker, cast(Objective, engine.task)
        genomes, coordinates = asker.asked(), task.coordinates
        rescores |= isinstance(asker.search, SetSearch) and not progress.repeatable
        first = [] if progress.iteration or self._x0 is None else [self._x0[np.newaxis]]
        last = [asker.remembered()] if rescores and progress.iteration else []
        blocks = [*first, *map(coordinates.points, [genomes, *last])]
        points = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
        evaluation, progress = self._evaluate(engine, points, progress, room, whole)

        scores, ranked = finite_or_worst(evaluation.scores), evaluation.scores
        if task.has_constraints:
            ranked = feasible_first(scores, evaluation.metrics["violation"])
        end = len(first) + len(genomes)
        offered = contenders_of(task, points[:end], scores[:end], progress)
        if last:
            asker.rescore(ranked[end:], _rows(evaluation.metrics, slice(end, None)))
        own = slice(len(first), end)
        asker.tell(ranked[own], _rows(evaluation.metrics, own))
        metrics = _rows(evaluation.metrics, slice(end))
        evaluation = replace(evaluation, scores=scores[:end], metrics=metrics)
        return Outcome(evaluation, offered, progress)

    def _evaluate(
        self, engine: Engine, points: Array, progress: Progress, room: float, whole: bool
    ) -> tuple[Evaluation, Progress]:
        task = cast(Objective, engine.task)
        remembers = task.coordinates.has_integers and progress.repeatable
        if not remembers and len(points) <= room:
            return engine.evaluate(Population(points), None, Episodes.unseeded()), progress
        keys = self._seen.keys(self.objective, points) if remembers else []
        fresh = self._seen.unseen(keys) if remembers else np.arange(len(points))
        if whole and len(fresh) > room:
            raise OverBudgetError
        fresh = fresh[: int(min(room, len(fresh)))]
        found = engine.evaluate(Population(points[fresh]), None, Episodes.unseeded())
        columns = {SCORE: found.scores, **found.metrics}
        if remembers:
            self._seen.add([keys[n] for n in fresh], columns, progress.iteration + 1)
            columns = self._seen.columns(keys)
            progress = replace(progress, setup=self._seen.arrays())
        else:
            rest = 0, len(points) - len(fresh)
            columns = {k: np.pad(v, rest, constant_values=np.nan) for k, v in columns.items()}
        return Evaluation(columns.pop(SCORE), columns, len(fresh), found.episode_scores), progress


class PointTrainer(SearchTrainer):
    """Carries out a function's run."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._search = PointSearch(self._asker, experiment.guess, experiment.setup)

    def advance(self, progress: Progress, history: History, limits: Limits) -> Advance:
        """Score one generation, and tell the search."""
        engine = self._experiment.engine(phase := self._resume(progress))
        self._search.objective = repr(phase.changes.get("task"))
        if phase is self._config.phases[-1] and self._search.is_exhausted(engine.task, progress):
            raise OverBudgetError(EXHAUSTED)
        limit = min(("evaluations", "steps"), key=lambda name: limits.get(name, math.inf))
        room = limits.get(limit, math.inf) - progress.evaluations
        genomes = self._asker.asked()
        generation, diversity = self._shown(genomes), self._diversity(genomes)
        try:
            evaluation, offered, after = self._search.generation(
                engine, progress, room, True, self._has_changed(progress)
            )
        except OverBudgetError:
            raise OverBudgetError(limit) from None
        columns = {}
        if "violation" in evaluation.metrics:
            columns["least_violation"] = float(evaluation.metrics["violation"].min())
        row = self._row(progress, evaluation, evaluation.steps, diversity, columns)
        shown = None
        if generation is not None:
            own = slice(-len(generation), None)
            metrics = _rows(evaluation.metrics, own)
            shown = Generation(
                engine.task.coordinates.points(generation), evaluation.scores[own], metrics
            )
        return Advance(row, replace(after, optimizer=self._asker.snapshot()), offered, shown)


def _rows(metrics: Mapping[str, Array], rows: slice) -> dict[str, Array]:
    return {name: values[rows] for name, values in metrics.items()}
