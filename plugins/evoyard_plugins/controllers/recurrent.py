"""The animat's brain of Moutarde's paper."""

import math
from typing import Any, Literal

from evoyard import (
    Array,
    Arrays,
    Controller,
    Inputs,
    Memory,
    Scratch,
    Size,
    Weights,
    add_scaled,
    dense,
    dot,
    option,
    sigmoid,
    where,
)


class Recurrent(Controller):
    """Fully connected neurons. The last ones are the motors, and their input sums the outputs.

    Each neuron's row of weights has one for each input, one for each neuron, and a bias.
    """

    name = "recurrent"
    spread = 10.0
    shown = "drive"

    neurons: Size | None = option(
        None, "By default 4, or as many as there are outputs.", ge=1, le=2000
    )
    activation: Literal["sigmoid", "tanh", "step"] = option("sigmoid", "A neuron's response.")
    update: Literal["sequential", "synchronous"] = option(
        "sequential", "Whether a neuron sees those before it as already updated in this step."
    )

    @property
    def is_chain(self) -> bool:
        return self.update == "sequential"

    def arrays(self, inputs: Inputs, outputs: int) -> Arrays:
        neurons = self.neurons or max(4, outputs)
        if neurons < outputs:
            raise ValueError(
                f"each output is a neuron. Set controller.neurons to {outputs} or more"
            )
        signals = inputs.size + neurons
        return {
            "neurons": Weights(neurons, signals + 1, scale=signals**-0.5),
            "activity": Memory(neurons),
            "drive": Scratch(neurons),
            "blame": Scratch(neurons),
            "signals": Scratch(signals),
        }

    def forward(self, net: Any, observation: Array, outputs: Array) -> None:
        if self.update == "synchronous":
            dense(net.neurons, self.gather(net, observation), net.drive)
        for n in range(len(net.activity)):
            if self.update == "sequential":
                row = net.neurons[n]
                net.drive[n] = dot(
                    row[len(observation) :], net.activity, dot(row, observation, row[-1])
                )
            net.activity[n] = self.respond(net.drive[n])
        outputs[:] = net.drive[-len(outputs) :]

    def gather(self, net: Any, observation: Array) -> Array:
        """Return all that a neuron listens to, as one array."""
        net.signals[: len(observation)] = observation
        net.signals[len(observation) :] = net.activity
        return net.signals

    def gradient(self, net: Any, observation: Array, signal: Array, into: Any) -> None:
        inputs, neurons = len(observation), len(net.drive)
        net.blame[:] = 0.0
        net.blame[-len(signal) :] = signal
        if self.update == "sequential":  # A neuron also acts through those after it.
            for n in range(neurons - 2, -1, -1):
                through = 0.0
                for later in range(n + 1, neurons):
                    through += net.blame[later] * net.neurons[later, inputs + n]
                net.blame[n] += through * self.slope(net.drive[n])
        signals = self.gather(net, observation)
        for n in range(neurons):
            add_scaled(into.neurons[n], net.blame[n], signals)
            into.neurons[n, -1] += net.blame[n]
            if self.update == "sequential":
                signals[inputs + n] = self.respond(net.drive[n])

    def respond(self, drive: float) -> float:
        if self.activation == "sigmoid":
            return sigmoid(drive)
        return math.tanh(drive) if self.activation == "tanh" else where(drive > 0, 1.0, 0.0)

    def slope(self, drive: float) -> float:
        response = self.respond(drive)
        return 1 - response**2 if self.activation == "tanh" else response * (1 - response)
