"""A search on a policy's weights, which are scored on episodes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evoyard.arrays import Array
from evoyard.config.schema import AUTO
from evoyard.engine.base import Engine
from evoyard.history import Record
from evoyard.policy.spec import Parameters
from evoyard.records.evaluation import Episodes, Evaluation, Generation, Population
from evoyard.records.progress import Candidate, Progress
from evoyard.training import ranking, rescaling, shortening
from evoyard.training.ask_tell import finite_or_worst
from evoyard.training.search import SearchTrainer
from evoyard.training.trainer import Advance, Limits, OverBudgetError


class PolicySearchTrainer(SearchTrainer):
    """Plays each generation on as many episodes as it needs."""

    def inherited(self) -> Parameters | None:
        """Return the policy that the guess stands for."""
        guess = self._experiment.guess
        return None if guess is None else self._experiment.parameters(guess)

    def advance(self, progress: Progress, history: Sequence[Record], limits: Limits) -> Advance:
        """Score one generation, and tell the search."""
        experiment, asker, phase = self._experiment, self._asker, self._resume(progress)
        genomes = asker.asked()
        if rescales := rescaling.is_due(experiment, progress):
            typical = genomes[0] if (favourite := asker.favourite()) is None else favourite
            progress = rescaling.rescaled(experiment, progress, experiment.parameters(typical))
        is_noisy = self._is_noisy(progress)
        episodes = self._episodes(progress, is_noisy)
        # On few episodes, the scores that a search remembers would be those that had luck.
        is_stale = is_noisy or rescales or episodes.opening or self._has_changed(progress)
        remembered = asker.remembered() if progress.iteration and is_stale else genomes[:0]
        rows = np.concatenate([genomes, remembered]) if len(remembered) else genomes
        evaluation = self._evaluate(rows, episodes, is_noisy, progress, limits)
        if len(remembered):
            asker.rescore(evaluation.scores[len(genomes) :])

        scores = finite_or_worst(evaluation.scores[: len(genomes)])
        metrics = {name: values[: len(genomes)] for name, values in evaluation.metrics.items()}
        shown, diversity = self._shown(genomes), self._diversity(genomes)
        contenders = self._contenders(genomes[scores.argmax()], scores.max(), progress)
        if evaluation.learnt is not None:
            asker.inherit(evaluation.learnt[: len(genomes)])
        asker.tell(scores)
        contenders += self._contenders(asker.favourite(), scores.max(), progress)
        played = len(episodes.seeds) / (shortening.PARTS if episodes.is_cut else 1)
        record = self._record(
            progress,
            replace(evaluation, scores=scores, metrics=metrics),
            len(rows),
            diversity,
            {"episodes": played} if phase.episodes == AUTO else {},
        )
        wanted = ranking.wanted(phase.task, progress, evaluation.episode_scores[: len(genomes)])
        after = replace(
            shortening.reviewed(progress, episodes, evaluation) if episodes.opening else progress,
            optimizer=asker.snapshot(),
            episodes=progress.episodes + len(episodes.seeds) * len(rows),
            wanted_episodes=wanted,
        )
        generation = None if shown is None else Generation(shown, scores, metrics)
        return Advance([record], after, contenders, generation)

    def _episodes(self, progress: Progress, is_noisy: bool) -> Episodes:
        phase, count = self._phase, self._episode_count(progress, is_noisy)
        episodes = self._experiment.episodes(self._seeds, count, progress.iteration + 1)
        if phase.episodes != AUTO:
            return episodes
        return shortening.with_opening(episodes, phase.task, progress)

    def _contenders(
        self, genome: Array | None, score: float, before: Progress
    ) -> tuple[Candidate, ...]:
        """Offer a genome as the run's result, unless its generation had no finite score."""
        if genome is None or not math.isfinite(score):
            return ()
        parameters, scaling = self._experiment.parameters(genome), self._experiment.scaling(before)
        return (Candidate(parameters, before.iteration + 1, float(score), scaling=scaling),)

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
