"""Gaussian exploration around a head that draws nothing."""

from typing import Self

import numpy as np

from evoyard import Array, Box, Discrete, Output, Random, option
from evoyard_plugins.heads.direct import Bounded, Exclusive


class Gaussian(Bounded, Exclusive):
    """Acts as `bounded` does, or for discrete actions as `exclusive`. In training it first adds
    noise to the outputs, so `sga` can go on from a search's policy."""

    name = "gaussian"
    training = False

    deviation: float = option(0.3, "Of the noise on each output.", gt=0)

    @classmethod
    def is_default_for(cls, actions: Box | Discrete) -> bool:
        return False

    @property
    def is_continuous(self) -> bool:
        return isinstance(self.actions, Box)

    def for_training(self) -> Self:
        return self.given(training=True)

    def outputs(self) -> list[Output]:
        return Bounded.outputs(self) if self.is_continuous else Exclusive.outputs(self)

    def choose(self, outputs: Array, rng: Random, action: Array) -> None:
        drawn = np.array(outputs)
        for i in range(len(drawn) if self.training else 0):
            drawn[i] += rng.normal(0.0, self.deviation)
        if self.is_continuous:
            Bounded.choose(self, drawn, rng, action)
        else:
            Exclusive.choose(self, drawn, rng, action)

    def log_gradient(
        self, outputs: Array, rng: Random, action: Array, exact: bool, signal: Array
    ) -> None:
        for i in range(len(signal)):
            signal[i] = rng.normal() / self.deviation
