"""Boltzmann action selection."""

from typing import Any

import numpy as np

from evoyard import Array, Discrete, EpisodicTask, Output, Random, option
from evoyard_plugins.heads.direct import one_each, require_discrete
from evoyard_plugins.heads.sampling import Sampling, drawn

SEARCH_TEMPERATURE = 0.1


class Softmax(Sampling):
    """Draws an action with a probability in proportion to exp(output / temperature)."""

    name = "softmax"

    temperature: float = option(1.0, "Higher is more random.", gt=0)

    @classmethod
    def helps_search(cls, task: EpisodicTask, has_memory: bool) -> dict[str, Any] | None:
        # Where observations are discrete, a policy that never draws meets the same ones again and
        # goes round in circles, and small changes to it change nothing.
        actions = task.actions.flat()
        if not isinstance(actions, Discrete) or not task.observations.inputs().is_discrete:
            return None
        if has_memory and actions.idle is not None:  # It can wait, and act on what it remembers.
            return None
        return {"temperature": SEARCH_TEMPERATURE}

    def outputs(self) -> list[Output]:
        return one_each(require_discrete(self.actions), range(self.actions.count))

    def odds(self, outputs: Array) -> Array:
        return np.exp((outputs - max(outputs)) / self.temperature)

    def choose(self, outputs: Array, rng: Random, action: Array) -> None:
        if self.is_greedy:
            action[0] = np.argmax(outputs)
        else:
            action[0] = drawn(self.odds(outputs), rng)

    def log_gradient(
        self, outputs: Array, rng: Random, action: Array, exact: bool, signal: Array
    ) -> None:
        odds, is_chosen = self.odds(outputs), np.arange(len(outputs)) == action[0]
        signal[:] = (is_chosen - odds / odds.sum()) / self.temperature
