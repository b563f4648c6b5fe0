"""Kimura's stochastic gradient ascent, as Kuremoto et al. give it in Eqs. 4 to 6."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from evoyard import (
    Array,
    Arrays,
    Head,
    Kept,
    Learner,
    Memory,
    Pupil,
    Scratch,
    Transition,
    clip,
    option,
)


class Sga(Learner):
    """Stochastic gradient ascent: each reward moves the weights along a trace of gradients."""

    name = "sga"

    rates: tuple[Annotated[float, Field(ge=0)], ...] = option(
        (0.003, 0.003, 0.0003), "For each output in turn: mu, beta and p.", min_length=1
    )
    rate_decay: float = option(
        0.0, "After n steps the rates are divided by 1 + n times this.", ge=0
    )
    discount: float = option(0.95, "Gamma: what is left of the trace after a step.", ge=0, le=1)
    baseline: float = option(0.0, "b, which acts as the cost of a step.")
    baseline_rate: float = option(
        0.0, "How fast b follows the rewards. 0 keeps it fixed.", ge=0, le=1
    )
    gradient: Literal["interval", "density"] = option(
        "interval", "Of the chosen action's probability (exact), or of the draw's density (Eq. 7)."
    )

    @property
    def head(self) -> dict[str, Any]:
        return {"name": "apdf"}

    @property
    def output_rates(self) -> Array:
        return np.array(self.rates)

    def check(self, head: Head) -> None:
        if not head.implements("log_gradient"):
            raise ValueError("it needs a head that draws at random, such as 'apdf' or 'softmax'")

    def arrays(self, parameters: int, outputs: int) -> Arrays:
        return {
            "trace": Memory(parameters),
            "signal": Scratch(outputs),
            "drift": Kept(0),
            "slowing": Kept(0),
        }

    def update(self, agent: Pupil, notes: Any, step: Transition) -> None:
        weights, trace, signal = agent.weights, notes.trace, notes.signal
        agent.log_gradient(step.before, self.gradient == "interval", signal)
        for k in range(len(signal)):
            signal[k] *= self.output_rates[k % len(self.output_rates)]
        agent.add_gradient(step.before, signal, trace)  # Eq. 6

        surprise = step.reward - (self.baseline + notes.drift[0])
        gain = surprise / (1 + notes.slowing[0])
        for i in range(len(weights)):
            weights[i] = clip(
                weights[i] + gain * trace[i], agent.low[i], agent.high[i]
            )  # Eqs. 4, 5
            trace[i] *= self.discount
        notes.drift[0] += self.baseline_rate * surprise
        notes.slowing[0] += self.rate_decay
