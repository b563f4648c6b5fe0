"""Boltzmann action selection."""

import math

from evoyard import Array, Head, Output, Random, option
from evoyard_plugins.heads.direct import one_each, require_discrete


class Softmax(Head):
    """Draws an action with a probability in proportion to exp(output / temperature)."""

    name = "softmax"

    temperature: float = option(1.0, "Higher is more random.", gt=0)

    def outputs(self) -> list[Output]:
        return one_each(require_discrete(self.actions), range(self.actions.count))

    def odds(self, output: float, highest: float) -> float:
        return math.exp((output - highest) / self.temperature)

    def total_odds(self, outputs: Array, highest: float) -> float:
        total = 0.0
        for a in range(len(outputs)):
            total += self.odds(outputs[a], highest)
        return total

    def choose(self, outputs: Array, rng: Random, action: Array) -> None:
        highest, chosen = max(outputs), 0
        left = rng.uniform() * self.total_odds(outputs, highest)
        for a in range(len(outputs) - 1):
            left -= self.odds(outputs[a], highest)
            chosen += left > 0
        action[0] = chosen

    def log_gradient(
        self, outputs: Array, rng: Random, action: Array, exact: bool, signal: Array
    ) -> None:
        highest = max(outputs)
        total = self.total_odds(outputs, highest)
        for a in range(len(outputs)):
            signal[a] = (
                (a == action[0]) - self.odds(outputs[a], highest) / total
            ) / self.temperature
