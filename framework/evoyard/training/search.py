"""Training by a search, whose iteration is one generation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.config.pairing import search_space
from evoyard.config.schema import AUTO, Phase
from evoyard.contracts.optimizer import BLOCK_GENES, Search
from evoyard.engine.base import Engine
from evoyard.errors import blaming
from evoyard.history import Record, add_columns, finite
from evoyard.policy.spec import Parameters
from evoyard.records.evaluation import Episodes, Evaluation, Population
from evoyard.records.progress import Progress
from evoyard.training import ranking, rescaling, shortening
from evoyard.training.ask_tell import AskTell, finite_or_worst
from evoyard.training.experiment import Experiment
from evoyard.training.trainer import Advance, Limits, OverBudgetError, Trainer


class SearchTrainer(Trainer):
    """Asks the search for genomes, has the engine evaluate them, and tells it their scores."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._phase, controller = self._config.phases[0], self._config.controller
        search, spread = _search(self._phase), controller.spread if controller else 1.0
        self._space = search_space(search, experiment.domain, spread)
        self._asker = AskTell(search, self._space, self._seeds)

    def first_state(self) -> dict[str, Any]:
        """Return the state that `Search.start` gave."""
        return self._asker.snapshot()

    def untrained(self, rng: np.random.Generator) -> Parameters:
        """Draw from the starting range."""
        return self._experiment.parameters(self._space.sample(rng, 1)[0])

    def upgraded(self, progress: Progress) -> dict[str, Any]:
        """Have the search convert its own state."""
        self._asker.restore(progress.optimizer, progress.iteration)
        self._asker.upgrade(progress.format)
        return self._asker.snapshot()

    def advance(self, progress: Progress, history: Sequence[Record], limits: Limits) -> Advance:
        """Score one generation, and tell the search."""
        experiment, asker = self._experiment, self._asker
        phase = self._config.phase(progress.iteration + 1)
        asker.restore(progress.optimizer, progress.iteration)
        if phase is not self._phase:
            self._phase = phase
            asker.use(_search(phase))
        genomes = asker.asked()
        if rescales := rescaling.is_due(experiment, progress):
            typical = genomes[0] if (favourite := asker.favourite()) is None else favourite
            progress = rescaling.rescaled(experiment, progress, experiment.parameters(typical))
        is_noisy = phase.episodes == AUTO and experiment.is_random("training", progress, phase)
        count = ranking.episodes(phase.task, progress) if is_noisy else phase.episodes
        count = 1 if count == AUTO else count
        episodes = experiment.episodes(self._seeds, count, progress.iteration + 1)
        if phase.episodes == AUTO:
            episodes = shortening.with_opening(episodes, phase.task, progress)
        # On few episodes, the scores that a search remembers would be those that had luck.
        is_stale = is_noisy or rescales or episodes.opening or self._has_changed(progress)
        remembered = asker.remembered() if progress.iteration and is_stale else genomes[:0]
        rows = np.concatenate([genomes, remembered]) if len(remembered) else genomes
        evaluation = self._evaluate(rows, episodes, is_noisy, progress, limits)
        scores = finite_or_worst(evaluation.scores[: len(genomes)])
        if len(remembered):
            asker.rescore(evaluation.scores[len(genomes) :])

        record = _record(progress, genomes, scores, evaluation)
        contenders = experiment.contenders(genomes, scores, progress)
        asker.tell(scores)
        if experiment.takes_favourites and (favourite := asker.favourite()) is not None:
            contenders += experiment.contenders(favourite[np.newaxis], scores.max()[None], progress)
        columns: dict[str, float] = {}
        self._add_columns(columns, evaluation, int(scores.argmax()))
        if phase.episodes == AUTO and experiment.spec:
            columns = {"episodes": count / (shortening.PARTS if episodes.is_cut else 1)} | columns
        wanted = ranking.wanted(phase.task, progress, evaluation.episode_scores[: len(genomes)])
        after = replace(
            shortening.reviewed(progress, episodes, evaluation) if episodes.opening else progress,
            optimizer=asker.snapshot(),
            episodes=progress.episodes + count * len(rows),
            wanted_episodes=wanted,
        )
        return Advance([record._replace(columns=columns)], after, contenders)

    def _has_changed(self, progress: Progress) -> bool:
        """Say whether the objective has changed, or the search takes it to do so all the time."""
        before = self._config.phase(progress.iteration)
        return _search(self._phase).rescores or _objective(self._phase) != _objective(before)

    def _evaluate(
        self, genomes: Array, episodes: Episodes, detail: bool, progress: Progress, limits: Limits
    ) -> Evaluation:
        experiment, phase, most_steps = self._experiment, self._phase, limits.get("steps", math.inf)
        if progress.evaluations + len(genomes) > limits.get("evaluations", math.inf):
            raise OverBudgetError("evaluations")
        if progress.steps + len(genomes) > most_steps:  # Each would take one at least.
            raise OverBudgetError("steps")
        population = Population(genomes, experiment.kept, experiment.scaling(progress))
        engine: Engine = experiment.engine(phase)
        evaluation = engine.evaluate(population, None, episodes, detail)
        if progress.steps + evaluation.steps > most_steps:
            raise OverBudgetError("steps")
        return shortening.as_if_whole(episodes, evaluation)

    def _add_columns(self, columns: dict[str, float], evaluation: Evaluation, best: int) -> None:
        task, search = self._phase.task.purposed["training"], self._phase.optimizer
        with blaming(task.label):
            metrics = {name: float(values[best]) for name, values in evaluation.metrics.items()}
            add_columns(columns, task.history_columns(metrics), task.label)
        with blaming(search.label):
            add_columns(columns, self._asker.history_columns(), search.label)


def _record(before: Progress, genomes: Array, scores: Array, evaluation: Evaluation) -> Record:
    usable = scores[np.isfinite(scores)]
    with np.errstate(all="ignore"):
        mean, diversity = usable.sum() / np.float64(len(usable)), _diversity(genomes)
    return Record(
        iteration=before.iteration + 1,
        evaluations=before.evaluations + len(evaluation.scores),
        steps=before.steps + evaluation.steps,
        seconds=0.0,
        best_score=finite(scores.max()),
        mean_score=finite(mean),
        validation_score=None,
        diversity=finite(diversity),
        parameters=genomes.shape[1],
    )


def _search(phase: Phase) -> Search:
    return cast(Search, phase.optimizer)


def _diversity(genomes: Array) -> float:
    """Return the genes' mean standard deviation, a block of them at a time."""
    count = 1 + genomes.size // BLOCK_GENES
    blocks = np.array_split(genomes, count, axis=1) if count > 1 else [genomes]
    return float(np.concatenate([block.std(axis=0) for block in blocks]).mean())


def _objective(phase: Phase) -> Any:
    return phase.changes.get("task"), _search(phase).penalty
