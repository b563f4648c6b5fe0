"""A feed-forward network."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from evoyard import (
    Array,
    Arrays,
    Box,
    Controller,
    EpisodicTask,
    Fixed,
    Inputs,
    Scratch,
    Weights,
    add_scaled,
    dense,
    option,
)

MOST_COSTLY_INPUTS = 4  # With more of them, a Python task gets a linear controller.
STEERING_BIAS = 0.1
UNIT_SPREAD_INPUTS, MOST_SPREAD = 20, 3.0


class Mlp(Controller):
    """Dense layers, the last of them linear. Each row of weights ends with its bias."""

    name = "mlp"
    shown = "units"

    hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = option(
        (8,), "The sizes of the hidden layers. [] gives a linear controller.", max_length=16
    )
    activation: Literal["tanh", "relu"] = option("tanh", "A hidden unit's response.")
    bias: Fixed[float] = option(1.0, "The constant input that a row's last weight is for.", ge=0)

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        # The generations that a search needs grow with the weights, and costly steps allow few.
        is_shaped = learns or "activation" in given
        is_wide = task.observations.inputs().size > MOST_COSTLY_INPUTS
        if not task.is_costly or not is_wide or is_shaped:
            return {}
        # Constant pushes hold a body in some pose, where a search then stays.
        is_steered = isinstance(task.actions.flat(), Box) and "hidden" not in given
        return {"hidden": [], "bias": STEERING_BIAS} if is_steered else {"hidden": []}

    def spread_for(self, inputs: Inputs) -> float:
        # A sum's size then does not depend on how many inputs it has. One-hot ones count once.
        return round(min(MOST_SPREAD, math.sqrt(UNIT_SPREAD_INPUTS / len(set(inputs.groups)))), 3)

    def arrays(self, inputs: Inputs, outputs: int) -> Arrays:
        sizes = pairwise([inputs.size, *self.hidden, outputs])
        return {
            "layers": [Weights(after, before + 1, scale=before**-0.5) for before, after in sizes],
            "units": Scratch(sum(self.hidden)),
        }

    def forward(self, net: Any, observation: Array, outputs: Array) -> None:
        below, used = observation, 0
        for layer in net.layers[:-1]:
            units = net.units[used : used + len(layer)]
            self.apply(layer, below, units)
            units[:] = np.tanh(units) if self.activation == "tanh" else np.maximum(units, 0.0)
            below, used = units, used + len(units)
        self.apply(net.layers[-1], below, outputs)

    @property
    def has_unit_bias(self) -> bool:
        return self.bias == 1

    def apply(self, layer: Array, inputs: Array, sums: Array) -> None:
        """Compute a layer's weighted sums."""
        dense(layer, inputs, sums)
        if not self.has_unit_bias:
            add_scaled(sums, self.bias - 1, layer[:, -1])

    def gradient(self, net: Any, observation: Array, signal: Array, into: Any) -> None:
        blame, end = signal, len(net.units)
        for depth in reversed(range(len(net.layers))):
            start = end - len(net.layers[depth - 1]) if depth else end
            below = net.units[start:end] if depth else observation
            for n in range(len(blame)):
                add_scaled(into.layers[depth][n], blame[n], below)
            into.layers[depth][:, -1] += self.bias * blame
            if depth:
                slopes = 1 - below**2 if self.activation == "tanh" else below > 0
                blame, end = (blame @ net.layers[depth][:, :-1]) * slopes, start
