"""Finds reasons to doubt that a run's policy is any good, or as good as it could be."""

import math
from collections.abc import Mapping

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.sets import SetSearch
from evoyard.errors import blaming
from evoyard.records.evaluation import Episodes
from evoyard.records.progress import Progress
from evoyard.records.result import Test
from evoyard.seeds import Purpose, Seeds
from evoyard.training.experiment import Experiment
from evoyard.training.testing import half_interval, score_policy
from evoyard.training.trainer import Trainer
from evoyard.wording import figure

UNTRAINED_POLICIES = 8
RISE = 0.02  # Of all that training has gained. Less in its last quarter is not worth a word.


class Cautions:
    """What a finished run has to say about its result."""

    def __init__(self, experiment: Experiment, progress: Progress, test: Test) -> None:
        self._experiment, self._progress, self._test = experiment, progress, test

    def all(self, history: Mapping[str, Array], trainer: Trainer, episodes: int) -> list[str]:
        """List them. Untrained policies play so many episodes in all."""
        config, score = self._experiment.config, self._test.test_score
        if (solved := config.task.solved) is not None and score >= solved:
            return []
        found, is_set = [], isinstance(search := config.optimizer, SetSearch)
        if isinstance(search, SetSearch) and not search.seeks_score:
            return []
        if not is_set and _has_only_ties(history):
            found.append(
                "All candidates tied in every generation, so the search had nothing to go by. "
                "Reward progress toward the goal, or try a head that draws at random."
            )
        with blaming(config.task.label):
            baselines = config.task.baselines(self._test.metrics).items()
        rivals = [(name, other, 0.0) for name, other in baselines]
        if len(untrained := self._untrained_scores(trainer, episodes)):
            rivals.append(("an untrained policy", float(untrained.mean()), self._noise(untrained)))
        found += [
            f"The result, {figure(score)}, is no better than {name}, which scores {figure(other)}."
            + " The difference is within the noise." * (score > other)
            for name, other, noise in rivals
            if score <= other + noise
        ]
        if (phase := config.next_phase(self._progress)).until_score is not None:
            found.append(
                f"Training never left phase {config.number_of(phase)} of its schedule, which ends "
                f"at a score of {figure(phase.until_score)}."
            )
        # The training scores of teams that compete drift with their opponents.
        if config.budget.solved and not config.task.competes and self._is_rising(history):
            found.append("The score was still rising at the end. Resume with a larger budget.")
        return found

    def _untrained_scores(self, trainer: Trainer, episodes: int) -> Array:
        """Return the finite scores of all their episodes."""
        experiment, scores = self._experiment, [np.zeros(0)]
        seeds, scaling = Seeds(experiment.config.seed), experiment.scaling(self._progress)
        rng, shares = seeds.generator(Purpose.UNTRAINED), seeds.episodes(Purpose.TEST, episodes)
        for own in filter(len, np.array_split(shares, UNTRAINED_POLICIES)):
            parameters = trainer.untrained(rng)
            played = score_policy(experiment.engine(), parameters, scaling, Episodes("test", own))
            scores.append(played.episode_scores[np.isfinite(played.episode_scores)])
        return np.concatenate(scores)

    def _noise(self, untrained: Array) -> float:
        """Return how far the test's mean may lie above theirs by chance.

        Their episodes also differ because they do, so the test's own spread may be the truer one.
        """
        test = self._test
        own = test.test_interval[1] - test.test_score
        alike = own * math.sqrt(test.test_episodes / len(untrained))
        return math.hypot(own, min(half_interval(untrained), alike))

    def _is_rising(self, history: Mapping[str, Array]) -> bool:
        """Say whether the champion is recent, and training scored more in its last quarter."""
        champion, budget = self._progress.champion, self._experiment.config.budget
        steps, means = history["steps"], history["mean_score"]
        rows = np.column_stack([steps, means])[np.isfinite(means)]
        if not (champion and champion.iteration and len(rows)):
            return False
        if steps[champion.iteration - 1] < rows[-1, 0] / 2:
            return False
        if budget.target is not None and champion.validation_score >= budget.target:
            return False
        cuts = np.searchsorted(rows[:, 0], rows[-1, 0] * np.array([0.02, 0.5, 0.75]), "right")
        first, _, before, last = np.split(rows[:, 1], cuts)
        if min(len(before), len(last)) < 2:
            return False
        gain, whole = last.mean() - before.mean(), last.mean() - np.append(first, rows[0, 1]).mean()
        noise = math.hypot(half_interval(before), half_interval(last))
        return bool(gain > max(RISE * whole, noise))


def _has_only_ties(history: Mapping[str, Array]) -> bool:
    best, mean = history["best_score"], history["mean_score"]
    has_rivals = history["evaluations"][-1] > len(best)
    return bool(has_rivals and not (np.abs(best - mean) > 1e-12 * np.abs(best)).any())
