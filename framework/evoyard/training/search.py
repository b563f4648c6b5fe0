"""What training by a search has in common, for policies and functions. An iteration is one
generation."""

from typing import Any, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.config.pairing import search_space
from evoyard.config.schema import AUTO, Phase
from evoyard.contracts.optimizer import BLOCK_GENES, Search
from evoyard.contracts.sets import SetSearch
from evoyard.coordinates import Coordinates
from evoyard.errors import blaming
from evoyard.history import add_columns
from evoyard.policy.spec import Parameters
from evoyard.records.evaluation import Evaluation
from evoyard.records.progress import Progress
from evoyard.seeds import Seeds
from evoyard.training import ranking
from evoyard.training.ask_tell import AskTell, finite_mean
from evoyard.training.experiment import Experiment
from evoyard.training.set_teller import ask_tell
from evoyard.training.trainer import Trainer


class SearchTrainer(Trainer):
    """Asks the search for genomes, has the engine evaluate them, and tells it their scores."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._phase, controller = self._config.phases[0], self._config.controller
        self._spread = controller.spread if controller else 1.0
        self._space = search_space(_search(self._phase), experiment.coordinates, self._spread)
        self._askers = self._new_askers()
        """There is one, or one for each team."""

    @property
    def _asker(self) -> AskTell:
        return self._askers[0]

    def first_state(self) -> dict[str, Any]:
        """Return the state that `Search.start` gave."""
        return self._asker.snapshot()

    def untrained(self, rng: np.random.Generator) -> Parameters:
        """Draw from the starting range that it would have without a guess."""
        return self._experiment.parameters(self._space.sample(rng, 1)[0])

    def upgraded(self, progress: Progress) -> dict[str, Any]:
        """Have the search convert its own state."""
        self._asker.restore(progress.optimizer, progress.iteration)
        self._asker.upgrade(progress.format)
        return self._asker.snapshot()

    def _resume(self, progress: Progress) -> Phase:
        """Get the search ready for the next generation, and return that one's phase."""
        phase = self._config.next_phase(progress)
        for asker, state in zip(self._askers, self._states(progress), strict=True):
            asker.restore(state, progress.iteration)
            if phase is not self._phase:
                asker.use(_search(phase))
        self._phase = phase
        return phase

    def _states(self, progress: Progress) -> list[dict[str, Any]]:
        """Return the state of each search."""
        return [progress.optimizer]

    def _new_askers(self) -> list[AskTell]:
        return [self._new_asker(self._experiment.coordinates, self._experiment.guess, self._seeds)]

    def _new_asker(self, coordinates: Coordinates, guess: Array | None, seeds: Seeds) -> AskTell:
        search = _search(self._phase)
        return ask_tell(search, search_space(search, coordinates, self._spread, guess), seeds)

    def _is_noisy(self, progress: Progress) -> bool:
        """Say whether automatic episodes have any noise to average out."""
        phase = self._phase
        return phase.episodes == AUTO and self._experiment.is_random("training", progress, phase)

    def _episode_count(self, progress: Progress, is_noisy: bool) -> int:
        if (count := self._phase.episodes) != AUTO:
            return count
        is_set = isinstance(self._phase.optimizer, SetSearch)
        return ranking.episodes(self._phase.task, progress, is_set) if is_noisy else 1

    def _has_changed(self, progress: Progress) -> bool:
        """Say whether the objective has changed, or the search takes it to do so all the time."""
        before = self._config.latest_phase(progress)
        return _search(self._phase).rescores or _objective(self._phase) != _objective(before)

    def _shown(self, genomes: Array) -> Array | None:
        """Return a copy for reporters, if there are any. `tell` may change the genomes."""
        return genomes.copy() if self.is_watched else None

    @staticmethod
    def _diversity(genomes: Array) -> float:
        """Return the genes' mean standard deviation, a block of them at a time."""
        count = 1 + genomes.size // BLOCK_GENES
        blocks = np.array_split(genomes, count, axis=1) if count > 1 else [genomes]
        with np.errstate(all="ignore"):
            return float(np.concatenate([block.std(axis=0) for block in blocks]).mean())

    def _row(
        self,
        before: Progress,
        evaluation: Evaluation,
        evaluations: int,
        diversity: float,
        own: dict[str, float],
    ) -> dict[str, float]:
        """Return a generation's row of the history, once the search has been told."""
        task, search = self._phase.task.purposed["training"], self._phase.optimizer
        scores, columns = evaluation.scores, dict[str, float]()
        with blaming(task.label):
            best = {name: float(v[scores.argmax()]) for name, v in evaluation.metrics.items()}
            add_columns(columns, task.history_columns(best), task.label)
        with blaming(search.label):
            add_columns(columns, self._asker.history_columns(), search.label)
        return {
            "iteration": before.iteration + 1,
            "evaluations": before.evaluations + evaluations,
            "steps": before.steps + evaluation.steps,
            "best_score": scores.max(),
            "mean_score": finite_mean(scores),
            "diversity": diversity,
            "parameters": self._space.dimensions,
            **own,
            **columns,
        }


def _search(phase: Phase) -> Search:
    return cast(Search, phase.optimizer)


def _objective(phase: Phase) -> Any:
    return phase.changes.get("task"), _search(phase).penalty
