"""The simplest task, controller and search, for a component to be checked with."""

from typing import Any, NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.controller import Controller
from evoyard.contracts.optimizer import Search, State
from evoyard.contracts.storage import Arrays, Weights
from evoyard.contracts.task import Task
from evoyard.kit.linear import add_scaled, dense
from evoyard.kit.numbers import clip
from evoyard.kit.randomness import Random
from evoyard.spaces import Box, Discrete, Inputs

LEARNT = 0.4
"""A score on `Cue` that shows learning. Acting at random gives 0, and the best is 1."""


class Signs(NamedTuple):
    """The cue, and something to ignore."""

    cue: float
    noise: float
    rng: Random


class Cue(Task):
    """Answer each cue, -1 or 1, with the same sign."""

    name = "check-cue"
    observations = Box(-1, 1, 2, levels=2)
    step_limit = 16

    continuous: bool = False
    has_idle: bool = False

    @property
    def actions(self) -> Box | Discrete:
        """A number, or a choice between -1, 1 and perhaps 0."""
        return (
            Box(-1, 1) if self.continuous else Discrete(3, idle=2) if self.has_idle else Discrete(2)
        )

    def reset(self, rng: Random) -> Signs:
        """Draw a cue."""
        return Signs(2.0 * rng.coin() - 1, 2.0 * rng.coin() - 1, rng)

    def observe(self, state: Signs, agent: int) -> tuple[float, float]:
        """Show it."""
        return state.cue, state.noise

    def step(self, state: Signs, agent: int, action: Any) -> tuple[Signs, float, bool]:
        """Reward the answer, and draw the next cue."""
        answer = clip(action[0], -1.0, 1.0) if self.continuous else (-1.0, 1.0, 0.0)[action]
        return self.reset(state.rng), answer * state.cue, False

    def score(self, metrics: Any) -> Array:
        """Average the rewards."""
        return metrics["return"] / self.step_limit


class Linear(Controller):
    """One dense layer."""

    name = "check-linear"

    def arrays(self, inputs: Inputs, outputs: int) -> Arrays:
        """Ask for its weights."""
        return {"rows": Weights(outputs, inputs.size + 1)}

    def forward(self, net: Any, observation: Array, outputs: Array) -> None:
        """Apply them."""
        dense(net.rows, observation, outputs)

    def gradient(self, net: Any, observation: Array, signal: Array, into: Any) -> None:
        """Differentiate that."""
        for n in range(len(signal)):
            add_scaled(into.rows[n], signal[n], observation)
            into.rows[n, -1] += signal[n]


class Climb(Search):
    """Samples around the mean of the last iteration's best."""

    name = "check-climb"

    def start(self, rng: np.random.Generator) -> State:
        """Start in the middle."""
        return State(mean=self.space.centre)

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        """Sample."""
        return rng.normal(state.mean, 0.4 * self.space.spread, (24, self.space.dimensions))

    def tell(self, state: State, genomes: Array, scores: Array, rng: np.random.Generator) -> None:
        """Move."""
        state.mean = genomes[np.argsort(-scores, kind="stable")[:4]].mean(axis=0)
