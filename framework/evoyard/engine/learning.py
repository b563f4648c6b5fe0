"""Sets up a learner's arrays, and runs batches of its episodes."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.optimizer import Learner
from evoyard.contracts.task import EpisodicTask
from evoyard.engine import learning_loop
from evoyard.engine.agreement import verify_task
from evoyard.engine.batch import ROUNDS, STEPS
from evoyard.engine.driver import PAUSED
from evoyard.engine.kinds import batch_type
from evoyard.engine.rollouts import Pacer
from evoyard.errors import EvoyardError
from evoyard.jit import bind
from evoyard.jit.lanes import columns
from evoyard.policy.network import Scaler
from evoyard.policy.pupil import Turn
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import KEPT, MEMORY, SCRATCH, Parameters, PolicySpec, Stores

BATCH = 128
"""The most episodes in one call."""


@dataclass(frozen=True)
class LearnerState:
    """All that a learner carries from one episode to the next."""

    parameters: Parameters
    notes: Array

    @classmethod
    def first(cls, spec: PolicySpec, learner: Learner, rng: np.random.Generator) -> "LearnerState":
        """Return what each agent starts with."""
        weights = np.stack([spec.first_weights(rng) for _ in range(spec.agents)])
        sizes = np.full(spec.agents, spec.growth[0], np.int32)
        notes = Stores(learner.arrays(spec.capacity, len(spec.outputs))).kept(spec.agents)
        return cls(Parameters(weights, spec.stores.kept(spec.agents), sizes), notes)

    @classmethod
    def restore(cls, arrays: Mapping[str, Array]) -> "LearnerState":
        """Return the state that `arrays` gave."""
        return cls(Parameters(arrays["weights"], arrays["kept"], arrays["sizes"]), arrays["notes"])

    def arrays(self) -> dict[str, Array]:
        """Return what is stored of it."""
        return {**vars(self.parameters), "notes": self.notes}


class Learning:
    """A learner, its agents and a batch of one lane."""

    def __init__(self, task: EpisodicTask, spec: PolicySpec, learner: Learner) -> None:
        self._spec, self._pacer = spec, Pacer()
        self.batch = batch = batch_type(task)(task, 1, spec)
        verify_task(batch)
        self._view = learning_loop.EnvironmentView(
            batch.observe,
            batch.step,
            batch.measure,
            carried=batch.carried[:, 0],
            rng_words=batch.rng_words[:, 0],
            counters=batch.counters[:, 0],
            done=batch.done[:, 0],
            observation=batch.observation[:, 0],
            action=batch.action[:, 0],
            rewards=batch.rewards[:, 0],
            measured=batch.measured[:, 0],
            starts=columns(batch.start_rows, BATCH, np.int32),
            results=columns(batch.result_rows + 1, BATCH, np.int32),
            cursor=np.zeros(4, np.int32),
        )
        self._buffers = make_buffers(spec, learner, len(batch.action))
        self._learn = bind(learning_loop.learn, self._view, self._buffers)

    def learn(
        self, state: LearnerState, scaling: Scaling, seeds: Array, steps_before: int, seconds: float
    ) -> tuple[LearnerState, dict[str, Array], Array]:
        """Play episodes. Return what was learnt, their metrics, and the parameters after each.

        After so many `seconds`, the episode that is under way is the last.
        """
        self._buffers.scaler.take(scaling)
        deadline = time.perf_counter() + seconds
        return self.batch.repeatably(lambda _: self._play(state, seeds, steps_before, deadline))

    def _play(
        self, state: LearnerState, seeds: Array, steps_before: int, deadline: float
    ) -> tuple[LearnerState, dict[str, Array], Array]:
        view, buffers, given = self._view, self._buffers, state.parameters
        held = buffers.weights, buffers.kept, buffers.sizes, buffers.notes_kept
        for array, values in zip(
            held, (given.weights, given.kept, given.sizes, state.notes), strict=True
        ):
            array[...] = values
        self.batch.prepare(seeds, view.starts)
        view.cursor[:] = 0
        count = len(seeds)
        while (outcome := next(self._pacer.slices(self._learn, count))) == PAUSED:
            if time.perf_counter() > deadline:
                count = int(view.cursor[learning_loop.EPISODE] + view.cursor[learning_loop.BEGUN])
        if outcome in (learning_loop.OUTGROWN, learning_loop.DIVERGED):
            earlier = view.results[STEPS, : view.cursor[learning_loop.EPISODE]].sum()
            step = (
                steps_before + int(earlier) + int(max(view.counters[STEPS], view.counters[ROUNDS]))
            )
            raise self._failure(outcome, f"at step {step:,}")
        weights, kept, sizes, notes = (array.copy() for array in held)
        results = view.results[:, :count]
        metrics = self.batch.read_results(results[:-1])
        return LearnerState(Parameters(weights, kept, sizes), notes), metrics, results[-1].copy()

    def _failure(self, outcome: int, when: str) -> EvoyardError:
        if outcome == learning_loop.OUTGROWN:
            return self._spec.outgrown(when)
        output = self._spec.outputs[self._view.cursor[learning_loop.FAULTY_OUTPUT]]
        value = (
            float(self._view.cursor.view(np.float32)[learning_loop.FAULTY_VALUE]) + output.offset
        )
        return EvoyardError(
            f"Learning diverged {when}: {output.name} became {value:.4g}, outside its valid range "
            f"({output.valid[0]:g}, {output.valid[1]:g}). Lower the learning rate of "
            f"'{self._buffers.learner.name}', or check that the task's numbers are finite."
        )


def make_buffers(
    spec: PolicySpec, learner: Learner, action_size: int
) -> learning_loop.AgentBuffers:
    """Allocate the arrays of a learner's agents."""
    agents, sizes, outputs = spec.agents, spec.stores.sizes, len(spec.outputs)
    notes = Stores(learner.arrays(spec.capacity, outputs))
    lengths = len(spec.scaling.gain), sizes[MEMORY], sizes[SCRATCH], outputs, action_size
    parts = [np.zeros((agents, 2, length), np.float32) for length in lengths]
    return learning_loop.AgentBuffers(
        learner,
        spec.controller,
        spec.fitted_head(training=True),
        Scaler.of(spec),
        *(spec.stores.plan, spec.stores.weights_plan, notes.plan),
        *spec.growth,
        averages_rows=spec.averages_rows,
        limits=spec.limits(),
        valid=spec.ranges("valid").astype(np.float32),
        weights=columns(agents, spec.capacity),
        kept=columns(agents, sizes[KEPT]),
        sizes=np.zeros(agents, np.int32),
        retired=np.zeros(agents, np.int32),
        memory=columns(agents, sizes[MEMORY]),
        next_memory=np.zeros(sizes[MEMORY], np.float32),
        notes_kept=columns(agents, notes.sizes[KEPT]),
        notes_memory=columns(agents, notes.sizes[MEMORY]),
        notes_scratch=np.zeros(notes.sizes[SCRATCH], np.float32),
        turns=Turn._make([*parts, np.zeros((agents, 2, 2), np.int32)]),
    )
