"""What a learner's `update` works with. All of it is compiled together with the learner."""

from typing import Any, NamedTuple

from evoyard.arrays import Array
from evoyard.contracts.controller import Controller, Head
from evoyard.contracts.optimizer import Learner
from evoyard.jit.layouts import Plan, carve
from evoyard.kit.randomness import Random
from evoyard.policy.network import fixed_net


class Turn(NamedTuple):
    """An agent's turn: what it saw and remembered, and the outputs and action that came of it."""

    observation: Array
    memory: Array
    scratch: Array
    outputs: Array
    action: Array
    rng_words: Array


class Transition(NamedTuple):
    """One step of one agent. `done` is false if only the step limit ended the episode.

    `after` has its outputs and its action only for a learner that `looks_ahead`.
    """

    before: Turn
    reward: float
    after: Turn
    done: bool


class Pupil(NamedTuple):
    """One agent's policy. `weights` are those in use, and should stay within `low` and `high`.

    If it `averages_rows`, all its weights are `per_output`: the outputs are a weighted mean of
    rows, so the gradient does not depend on the weights and can be added straight to them.
    """

    weights: Array
    low: Array
    high: Array
    averages_rows: bool
    controller: Controller
    head: Head
    plan: Plan
    weights_plan: Plan
    all_weights: Array
    kept: Array
    next_memory: Array

    def evaluate(self, turn: Turn) -> None:
        """Compute a turn's outputs with the weights as they are now."""
        self.next_memory[:] = turn.memory
        net = fixed_net(self.plan, self.all_weights, self.kept, self.next_memory, turn.scratch)
        self.controller.forward(net, turn.observation, turn.outputs)

    def add_gradient(self, turn: Turn, signal: Array, into: Array) -> None:
        """Add the gradient of `sum(signal * outputs)` to an array laid out like the weights."""
        net = fixed_net(self.plan, self.all_weights, self.kept, turn.memory, turn.scratch)
        self.controller.gradient(net, turn.observation, signal, carve(self.weights_plan, into))

    def log_gradient(self, turn: Turn, exact: bool, signal: Array) -> None:
        """Fill `signal` with the gradient, by the outputs, of the log-probability of the action."""
        counter = turn.rng_words[0]
        self.head.log_gradient(turn.outputs, Random(turn.rng_words), turn.action, exact, signal)
        turn.rng_words[0] = counter


def take_turn(
    learner: Learner,
    pupil: Pupil,
    notes: Any,
    step: Transition,
    is_first: bool,
    memory: Array,
    rng_words: Array,
    action: Array,
) -> None:
    """Learn from an agent's last step and, unless it is done, fill in its next `action`."""
    now = step.after
    if not is_first and not learner.looks_ahead:
        learner.update(pupil, notes, step)
    if not step.done:
        pupil.evaluate(now)
        memory[:] = pupil.next_memory
        now.rng_words[:] = rng_words
        action[:] = 0
        pupil.head.choose(now.outputs, Random(rng_words), action)
        now.action[:] = action
    if not is_first and learner.looks_ahead:
        learner.update(pupil, notes, step)
