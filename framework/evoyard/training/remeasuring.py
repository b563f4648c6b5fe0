"""Measures a set again before it is reported, since noise fills it with lucky draws.

Its members are chosen anew on validation episodes, and what is reported of them is from test
episodes. So a few may turn out to be dominated, or to share a cell.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from evoyard.arrays import Array, evenly_spaced
from evoyard.config.schema import AUTO, Budget
from evoyard.contracts.sets import SetSearch
from evoyard.coordinates import Coordinates
from evoyard.engine.base import Engine
from evoyard.records.evaluation import Episodes, Evaluation, Population
from evoyard.records.progress import Candidate, Progress
from evoyard.records.result import Test
from evoyard.records.solutions import Solution, Solutions
from evoyard.seeds import Purpose, Seeds
from evoyard.training.experiment import Experiment
from evoyard.training.points import KEPT_BACK, ROUNDING, SPARING_CHECKS, PointSelection
from evoyard.training.set_teller import solutions_of
from evoyard.training.testing import half_interval

VALIDATION_SHARE, TEST_SHARE = 0.05, 0.1  # Of training's episodes, for all members together.
EPISODES = {False: (32, 1024), True: (4, 100)}  # The fewest and the most, by `is_costly`.


def policy_set(experiment: Experiment, progress: Progress) -> tuple[Solutions, list[Solution]]:
    """Return the set of policies that a run reports, and any member that validation scored best."""
    config, seeds = experiment.config, Seeds(experiment.config.seed)
    found = solutions_of(cast(SetSearch, config.optimizer), progress.optimizer)
    like = experiment.policy(Candidate(experiment.parameters(np.zeros(0)), 0, 0.0))
    found = replace(
        found, genomes=found.genomes.astype(np.float32), spec=like.spec, kept=like.values.kept
    )

    def episodes(purpose: str, wanted: int | str, share: float) -> Episodes:
        count = np.clip(
            share * progress.episodes / max(1, len(found)), *EPISODES[config.task.is_costly]
        )
        count = (
            wanted if wanted != AUTO else count if experiment.is_random(purpose, progress) else 1
        )
        return Episodes(purpose, seeds.episodes(Purpose[purpose.upper()], int(count)))

    engine, options = experiment.engine(), config.evaluation
    found = _chosen(
        found, engine, episodes("validation", options.validation_episodes, VALIDATION_SHARE)
    )
    tested, _ = _measured(found, engine, episodes("test", options.test_episodes, TEST_SHARE))
    return tested, [found[best] for best in np.argsort(-found.table[:, 0], kind="stable")[:1]]


def as_points(found: Solutions, coordinates: Coordinates) -> Solutions:
    """Return a function's set in its own units."""
    return replace(found, genomes=coordinates.points(found.genomes)) if len(found) else found


def _chosen(found: Solutions, engine: Engine, episodes: Episodes) -> Solutions:
    found = _measured(found, engine, episodes)[0]
    return _only(found, found.axes.members(found.table))


def _only(found: Solutions, rows: Array) -> Solutions:
    return replace(found, genomes=found.genomes[rows], table=found.table[rows])


def _measured(found: Solutions, engine: Engine, episodes: Episodes) -> tuple[Solutions, Evaluation]:
    population = Population(found.genomes, found.kept)
    played = engine.evaluate(population, None, episodes, detail=found.spec is None)
    known, unknown = {**played.metrics, "score": played.scores}, np.full(len(found), np.nan)
    table = np.column_stack([known.get(name, unknown) for name in found.names])
    return replace(found, table=table), played


class PointSetSelection(PointSelection):
    """Reports a function's set as it was found, or with noise as a share of the budget finds it."""

    def __init__(self, engine: Engine, budget: Budget, search: SetSearch) -> None:
        super().__init__(engine, budget)
        self._search = search

    def kept_back(self, progress: Progress) -> dict[str, float]:
        """Return how much of each limit the search must leave unused."""
        if not progress.repeatable:
            return super().kept_back(progress)
        return dict.fromkeys(("evaluations", "steps"), 2 * self._is_checked(progress.iteration + 1))

    def reopen(self, progress: Progress) -> Progress:
        """Refuse a function that has changed. With noise, that cannot be told."""
        return super().reopen(progress) if progress.repeatable else progress

    def review(
        self, progress: Progress, offered: Sequence[Candidate]
    ) -> tuple[Progress, float | None]:
        """Keep the best score, and now and then see whether all of a point's values repeat."""
        self._spent, best = 0, progress.champion
        if offered and not (best and best.validation_score >= offered[-1].train_score):
            best = replace(offered[-1], validation_score=offered[-1].train_score)
        progress = replace(progress, champion=best)
        if best and progress.repeatable and self._is_checked(progress.iteration):
            twice, self._spent = Population(best.parameters.weights.repeat(2, axis=0)), 2
            values = np.array(
                [*self._engine.evaluate(twice, None, Episodes.unseeded()).metrics.values()]
            )
            if not np.allclose(values[:, 0], values[:, 1], rtol=ROUNDING, atol=0, equal_nan=True):
                progress = self._noticed(progress)
        return self._charged(progress), best.validation_score if best else None

    def conclude(self, progress: Progress) -> tuple[Progress, Test | None]:
        """Return the progress with the member that has the best score, and what is known of it."""
        found = solutions_of(self._search, progress.optimizer)
        if not (len(found) and progress.champion):
            return replace(progress, champion=None), None
        found, self._spent = as_points(found, self._task.coordinates), 0
        draws, room = found.table[:, :1], self._limit - progress.evaluations
        if not progress.repeatable and room >= 2:
            half = int(min(room, max(2, progress.evaluations * KEPT_BACK / (1 - KEPT_BACK)))) // 2
            found = _only(found, evenly_spaced(len(found), half))
            count, self._spent = half // len(found), half // len(found) * len(found)
            found = _chosen(found, self._engine, Episodes.unseeded(count=count))
            if not len(found):
                return replace(self._charged(progress), champion=None), None
            best = found.table[:, 0].argmax()
            found, played = _measured(
                found, self._engine, Episodes.unseeded(count=half // len(found))
            )
            draws, self._spent = played.episode_scores, self._spent + played.steps
        else:
            best = found.table[:, 0].argmax()
        self.solutions, member = found, found[int(best)]
        margin = 0.0 if progress.repeatable else half_interval(draws[best]) or math.nan
        interval = (member.score - margin, member.score + margin)
        count = draws.shape[1] * (margin != 0)
        champion = replace(
            progress.champion, parameters=member.policy.values, validation_score=member.score
        )
        test = Test(member.score, interval, count, member.metrics)
        return self._charged(replace(progress, champion=champion)), test

    def _is_checked(self, iteration: int) -> bool:
        return iteration in SPARING_CHECKS and not self._task.is_exact
