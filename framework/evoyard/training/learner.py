"""Training by a learner, whose iteration is one episode."""

import math
import time
from dataclasses import replace
from typing import Any, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.config.schema import AUTO, Phase
from evoyard.contracts.optimizer import Learner
from evoyard.engine.base import score_episodes
from evoyard.engine.learning import BATCH, LearnerState
from evoyard.errors import blaming
from evoyard.history import History, Rows, add_columns
from evoyard.policy.spec import Parameters, PolicySpec
from evoyard.records.progress import Candidate, Progress
from evoyard.seeds import Purpose
from evoyard.training import rescaling
from evoyard.training.effort import next_validation
from evoyard.training.experiment import Experiment
from evoyard.training.trainer import Advance, Limits, OverBudgetError, Trainer

BATCH_SECONDS = 0.1
RECENT_EPISODES = 100  # A policy's training score is their mean.


class LearnerTrainer(Trainer):
    """Has the engine play episodes in batches, which changes no result."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._spec, self._batch = cast(PolicySpec, experiment.spec), 4

    def first_state(self) -> dict[str, Any]:
        """Draw each agent's first weights, or take those of `start_from`."""
        learner = cast(Learner, self._config.phases[0].optimizer)
        rng = self._seeds.generator(Purpose.OPTIMIZER)
        state = LearnerState.first(self._spec, learner, rng)
        if start := self._config.start:
            given, own = start.policy.values, state.parameters
            for agent, row in enumerate(np.arange(self._spec.agents) % len(given.weights)):
                own.sizes[agent], own.kept[agent] = (size := given.sizes[row]), given.kept[row]
                own.weights[agent, :size] = given.weights[row, :size]
        return state.arrays()

    def inherited(self) -> Parameters | None:
        """Return each agent's first weights, if they were given."""
        return _in_use(self.first_state()) if self._config.start else None

    def untrained(self, rng: np.random.Generator) -> Parameters:
        """Draw other first weights."""
        return LearnerState.first(self._spec, cast(Learner, self._config.optimizer), rng).parameters

    def advance(self, progress: Progress, history: History, limits: Limits) -> Advance:
        """Play episodes up to the next validation, the phase's end or the budget's."""
        phase, most_steps = self._config.next_phase(progress), self._config.budget.steps
        if rescaling.is_due(self._experiment, progress):
            learnt = LearnerState.restore(progress.optimizer).parameters
            progress = rescaling.rescaled(self._experiment, progress, learnt)
        began, seconds = time.perf_counter(), limits.get("seconds", math.inf) - progress.seconds
        state, metrics, sizes = self._learn(progress, phase, self._count(progress, phase), seconds)
        pace = (time.perf_counter() - began) / len(sizes)
        self._batch = int(min(BATCH, 8 * self._batch, 1 + BATCH_SECONDS / pace))
        steps = progress.steps + metrics["steps"].astype(int).cumsum()
        if most_steps and steps[-1] > most_steps:
            if not (count := int((steps <= most_steps).sum())):
                raise OverBudgetError("steps")
            state, metrics, sizes = self._learn(progress, phase, count)

        scores = score_episodes(phase.task.purposed["training"], metrics)
        episodes = progress.iteration + np.arange(1, len(scores) + 1)
        rows = {
            "iteration": episodes,
            "evaluations": episodes,
            "steps": steps[: len(scores)],
            "best_score": scores,
            "mean_score": scores,
            "parameters": sizes,
            **self._columns(phase, metrics, sizes),
        }
        after = replace(progress, optimizer=state.arrays(), episodes=int(episodes[-1]))
        return Advance(rows, after, (self._contender(after, history, scores),))

    def _count(self, progress: Progress, phase: Phase) -> int:
        done, budget = progress.iteration, self._config.budget
        pause = next_validation(self._config.evaluation, done)
        ends = done + self._batch, pause, 1 << done.bit_length(), phase.until
        if (count := min(filter(None, (*ends, budget.iterations, budget.evaluations))) - done) < 1:
            raise OverBudgetError("evaluations")
        return count

    def _learn(
        self, progress: Progress, phase: Phase, count: int, seconds: float = math.inf
    ) -> tuple[LearnerState, dict[str, Array], Array]:
        state = LearnerState.restore(progress.optimizer)
        seeds = self._seeds.one_each(Purpose.TRAINING, progress.iteration + 1, count)
        engine, scaling = self._experiment.engine(phase), self._experiment.scaling(progress)
        return engine.learn(
            phase.optimizer, state, scaling or self._spec.scaling, seeds, progress.steps, seconds
        )

    def _columns(self, phase: Phase, metrics: dict[str, Array], sizes: Array) -> Rows:
        """Return what the task and the controller add to the history of some episodes."""
        task, columns = phase.task.purposed["training"], dict[str, Any]()
        if task.implements("history_columns"):
            for episode in range(len(sizes)):
                with blaming(task.label):
                    own = task.history_columns({k: float(v[episode]) for k, v in metrics.items()})
                    add_columns(row := dict[str, float](), own, task.label)
                for name, value in row.items():
                    columns.setdefault(name, np.full(len(sizes), np.nan))[episode] = value
        else:  # The host's own only picks metrics, so it can have all episodes at once.
            columns |= task.history_columns(cast(Any, metrics))
        grown = self._spec.grown_rows(sizes / self._spec.agents)
        return columns | {name: rows for name, rows in grown.items() if name not in columns}

    def _contender(self, progress: Progress, history: History, scores: Array) -> Candidate:
        every = self._config.evaluation.validate_every
        every = RECENT_EPISODES if every == AUTO else every
        recent = np.append(history.latest("best_score", every), scores)[-every:]
        usable = recent[np.isfinite(recent)].tolist()
        mean = math.fsum(usable) / len(usable) if usable else math.nan
        scaling = self._experiment.scaling(progress)
        return Candidate(_in_use(progress.optimizer), progress.episodes, mean, scaling=scaling)


def _in_use(state: dict[str, Any]) -> Parameters:
    """Return a learner's parameters, without the room that they have to grow."""
    learnt = LearnerState.restore(state).parameters
    return Parameters(learnt.weights[:, : learnt.sizes.max()], learnt.kept, learnt.sizes)
