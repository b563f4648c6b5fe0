"""Epsilon-greedy action selection."""

import numpy as np

from evoyard import Array, Output, Random, option
from evoyard_plugins.heads.direct import one_each, require_discrete
from evoyard_plugins.heads.sampling import Sampling, drawn


class EpsilonGreedy(Sampling):
    """Draws among the actions with the highest output, and now and then among all.

    Only the order of the outputs counts, so it suits rewards of any size.
    """

    name = "epsilon-greedy"

    epsilon: float = option(0.2, "The chance of drawing among all actions.", ge=0, le=1)

    def outputs(self) -> list[Output]:
        return one_each(require_discrete(self.actions), range(self.actions.count))

    def choose(self, outputs: Array, rng: Random, action: Array) -> None:
        if self.is_greedy:
            action[0] = np.argmax(outputs)
        else:
            action[0] = drawn((outputs == max(outputs)) | (rng.uniform() < self.epsilon), rng)
