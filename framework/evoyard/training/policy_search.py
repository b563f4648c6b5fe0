"""A search on a policy's weights, which are scored on episodes."""

import math
from dataclasses import replace

from evoyard.arrays import Array
from evoyard.config.schema import AUTO
from evoyard.contracts.sets import SetSearch
from evoyard.engine.base import Engine
from evoyard.history import History
from evoyard.policy.spec import Parameters
from evoyard.records.evaluation import Episodes, Evaluation, Generation, Population
from evoyard.records.progress import Candidate, Progress
from evoyard.training import ranking, rescaling, shortening
from evoyard.training.ask_tell import AskTell, finite_or_worst
from evoyard.training.search import SearchTrainer
from evoyard.training.trainer import Advance, Limits, OverBudgetError


class PolicySearchTrainer(SearchTrainer):
    """Plays each generation on as many episodes as it needs."""

    def inherited(self) -> Parameters | None:
        """Return the policy that the guess stands for."""
        guess = self._experiment.guess
        return None if guess is None else self._experiment.parameters(guess)

    def advance(self, progress: Progress, history: History, limits: Limits) -> Advance:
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
        rows = asker.entrants(rescores=bool(is_stale))
        evaluation = self._evaluate(rows, episodes, is_noisy, progress, limits)

        shown, diversity = self._shown(genomes), self._diversity(genomes)
        own, best = told(asker, evaluation)
        contenders = self._contenders(best, own.scores.max(), progress)
        contenders += self._contenders(asker.favourite(), own.scores.max(), progress)
        played = len(episodes.seeds) / (shortening.PARTS if episodes.is_cut else 1)
        row = self._row(
            progress,
            own,
            len(rows),
            diversity,
            {"episodes": played} if phase.episodes == AUTO else {},
        )
        wanted = ranking.wanted(phase.task, progress, own.episode_scores)
        after = replace(
            shortening.reviewed(progress, episodes, evaluation) if episodes.opening else progress,
            optimizer=asker.snapshot(),
            episodes=progress.episodes + len(episodes.seeds) * len(rows),
            wanted_episodes=wanted,
        )
        generation = None if shown is None else Generation(shown, own.scores, own.metrics)
        return Advance(row, after, contenders, generation)

    def _episodes(self, progress: Progress, is_noisy: bool) -> Episodes:
        phase, count = self._phase, self._episode_count(progress, is_noisy)
        episodes = self._experiment.episodes(self._seeds, count, progress.iteration + 1)
        if phase.episodes != AUTO or isinstance(phase.optimizer, SetSearch):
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
        experiment = self._experiment
        check_room(progress, limits, len(genomes))
        population = Population(genomes, experiment.kept, experiment.scaling(progress))
        engine: Engine = experiment.engine(self._phase)
        evaluation = engine.evaluate(population, None, episodes, detail)
        check_room(progress, limits, len(genomes), evaluation.steps)
        return shortening.as_if_whole(episodes, evaluation)


def check_room(progress: Progress, limits: Limits, evaluations: int, steps: int = 0) -> None:
    """Raise OverBudgetError unless a generation fits. Each evaluation takes a step at least."""
    if progress.evaluations + evaluations > limits.get("evaluations", math.inf):
        raise OverBudgetError("evaluations")
    if progress.steps + max(evaluations, steps) > limits.get("steps", math.inf):
        raise OverBudgetError("steps")


def told(asker: AskTell, evaluation: Evaluation) -> tuple[Evaluation, Array]:
    """Tell a search how its entrants did. Return its new genomes' part, and the best of those."""
    count = len(genomes := asker.asked())
    own = Evaluation(
        finite_or_worst(evaluation.scores[:count]),
        {name: values[:count] for name, values in evaluation.metrics.items()},
        evaluation.steps,
        evaluation.episode_scores[:count],
    )
    best = genomes[own.scores.argmax()].copy()
    if len(evaluation.scores) > count:
        again = {name: values[count:] for name, values in evaluation.metrics.items()}
        asker.rescore(evaluation.scores[count:], again)
    if evaluation.learnt is not None:
        asker.inherit(evaluation.learnt[:count])
    asker.tell(own.scores, own.metrics)
    return own, best
