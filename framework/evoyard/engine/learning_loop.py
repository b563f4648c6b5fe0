"""The compiled loop in which a learner plays episodes, on one lane, and updates at every step."""

from typing import NamedTuple

from evoyard.arrays import Array
from evoyard.contracts.controller import Controller, Head
from evoyard.contracts.optimizer import Learner
from evoyard.engine.batch import REPORTED_ROWS, ROUNDS, STATUS
from evoyard.engine.driver import FINISHED, PAUSED
from evoyard.jit import Kernel
from evoyard.jit.lanes import at, floats
from evoyard.jit.layouts import Plan, carve
from evoyard.policy.network import Scaler
from evoyard.policy.pupil import Pupil, Transition, Turn, take_turn

OUTGROWN, DIVERGED = 2, 3  # What `learn` returns, beside FINISHED and PAUSED.
EPISODE, BEGUN, FAULTY_OUTPUT, FAULTY_VALUE = range(4)  # The places of the cursor.


class EnvironmentView(NamedTuple):
    """A batch of one lane, and the episodes to play in it."""

    observe: Kernel
    step: Kernel
    measure: Kernel
    carried: Array
    rng_words: Array
    counters: Array
    done: Array
    observation: Array
    action: Array
    rewards: Array
    measured: Array
    starts: Array
    results: Array
    cursor: Array


class AgentBuffers(NamedTuple):
    """The agents' policies and the learner's notes. Most arrays have a row for each agent."""

    learner: Learner
    controller: Controller
    head: Head
    scaler: Scaler
    plan: Plan
    weights_plan: Plan
    notes_plan: Plan
    base_size: int
    row_size: int
    averages_rows: bool
    limits: Array
    valid: Array
    weights: Array
    kept: Array
    sizes: Array
    retired: Array
    memory: Array
    next_memory: Array
    notes_kept: Array
    notes_memory: Array
    notes_scratch: Array
    turns: Turn

    def pupil(self, agent: int) -> Pupil:
        """Return an agent's policy."""
        size, weights = self.sizes[agent], self.weights[agent]
        return Pupil(
            weights[:size],
            self.limits[0][:size],
            self.limits[1][:size],
            self.averages_rows,
            self.controller,
            self.head,
            self.plan,
            self.weights_plan,
            weights,
            self.kept[agent],
            self.next_memory,
        )

    def turn(self, agent: int, turn: int) -> Turn:
        """Return the room for an agent's turn. Each agent has two, which alternate."""
        return Turn(*[parts[agent, turn & 1] for parts in self.turns])


def learn(view: EnvironmentView, buffers: AgentBuffers, rounds: int, episodes: int) -> int:
    """Play up to so many rounds, until the cursor has passed `episodes` episodes."""
    cursor, counters = view.cursor, view.counters
    for _ in range(rounds):
        if not cursor[BEGUN]:
            if cursor[EPISODE] == episodes:
                return FINISHED
            _begin(view, buffers)
        # An agent learns from a step at its next turn, when the round's reward is complete. So
        # each agent has one more turn after its last step.
        over = counters[STATUS] < 0
        turn = counters[ROUNDS]
        for agent in range(len(buffers.weights)):
            done = bool(view.done[agent] & 1)
            if not buffers.retired[agent]:
                fault = _take_turn(view, buffers, agent, turn, done)
                if fault:
                    return fault
                buffers.retired[agent] = int(done)
            if not over:
                view.step(1, agent)
        if over:
            _record(view, buffers)
    return PAUSED


def _begin(view: EnvironmentView, buffers: AgentBuffers) -> None:
    view.carried[:] = 0
    view.carried[: len(view.starts)] = at(view.starts, view.cursor[EPISODE])
    buffers.memory[:] = 0.0
    buffers.retired[:] = 0
    buffers.notes_memory[:] = 0.0
    view.cursor[BEGUN] = 1


def _take_turn(
    view: EnvironmentView, buffers: AgentBuffers, agent: int, turn: int, done: bool
) -> int:
    before, now = buffers.turn(agent, turn + 1), buffers.turn(agent, turn)
    view.observe(1, agent)
    now.observation[:] = view.observation
    buffers.scaler.rescale(now.observation)
    now.memory[:] = buffers.memory[agent]
    if buffers.row_size and not done:
        net = carve(
            buffers.plan, buffers.weights[agent], buffers.kept[agent], now.memory, now.scratch
        )
        size = buffers.base_size + buffers.row_size * buffers.controller.grow(net, now.observation)
        if size > len(buffers.weights[agent]):
            return OUTGROWN
        if size != buffers.sizes[agent]:
            buffers.sizes[agent] = size
            buffers.pupil(agent).evaluate(before)

    pupil, step = buffers.pupil(agent), Transition(before, view.rewards[agent], now, done)
    view.rewards[agent] = 0.0
    notes = carve(
        buffers.notes_plan,
        pupil.weights,
        buffers.notes_kept[agent],
        buffers.notes_memory[agent],
        buffers.notes_scratch,
    )
    memory = buffers.memory[agent]
    take_turn(buffers.learner, pupil, notes, step, turn == 0, memory, view.rng_words, view.action)
    for k in range(0 if done else len(now.outputs)):
        if not buffers.valid[k, 0] < now.outputs[k] < buffers.valid[k, 1]:
            view.cursor[FAULTY_OUTPUT] = k
            floats(view.cursor)[FAULTY_VALUE] = now.outputs[k]
            return DIVERGED
    return 0


def _record(view: EnvironmentView, buffers: AgentBuffers) -> None:
    view.measure(1, 0)
    row = at(view.results, view.cursor[EPISODE])
    row[:REPORTED_ROWS] = view.counters[:REPORTED_ROWS]
    floats(row)[REPORTED_ROWS:-1] = view.measured
    row[-1] = sum(buffers.sizes)
    view.cursor[EPISODE] += 1
    view.cursor[BEGUN] = 0
