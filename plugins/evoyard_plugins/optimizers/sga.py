"""Kimura's stochastic gradient ascent, as Kuremoto et al. give it in Eqs. 4 to 6."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from evoyard import (
    Array,
    Arrays,
    Discrete,
    EpisodicTask,
    Head,
    Kept,
    Learner,
    Memory,
    Pupil,
    Scratch,
    Transition,
    clip,
    dot,
    option,
)

Rates = Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=1)]
LIFETIME = {"stride": 0.3, "discount": 0.5}  # One episode is short, and so are its lessons.
MEMORY = 10_000  # Steps over which the mean of a stride is taken.
LONGEST = 10.0  # Strides in one step.
BASELINE_RATE, LONGEST_HORIZON = 0.001, 100


class Sga(Learner):
    """Stochastic gradient ascent: each reward moves the weights along a trace of gradients."""

    name = "sga"

    rates: Rates | Literal["auto"] = option(
        "auto",
        "For each output in turn: mu, beta and p. Auto keeps the steps at one mean length, "
        "whatever the size of the rewards and the gradients.",
    )
    stride: float = option(0.01, "Under automatic rates, the root mean square of a step.", gt=0)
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

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        is_open = isinstance(given.get("rates"), str | None) and "baseline" not in given
        return {"baseline_rate": BASELINE_RATE} if is_open else {}

    @classmethod
    def lifetime_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return LIFETIME if isinstance(given.get("rates"), str | None) else {}

    @property
    def head(self) -> dict[str, Any]:
        return {"name": "apdf"}

    def head_for(self, task: EpisodicTask) -> str:
        # One axis for all actions puts some out of each other's reach, unless the rates are tuned.
        is_choice = isinstance(task.actions.flat(), Discrete)
        return "softmax" if is_choice and self.rates == "auto" else "apdf"

    @property
    def output_rates(self) -> Array:
        return np.ones(1) if self.rates == "auto" else np.array(self.rates)

    def check(self, head: Head) -> None:
        if not head.implements("log_gradient"):
            raise ValueError("it needs a head that draws at random, such as 'apdf' or 'softmax'")

    def arrays(self, parameters: int, outputs: int) -> Arrays:
        return {
            "trace": Memory(parameters),
            "signal": Scratch(outputs),
            "drift": Kept(0),
            "slowing": Kept(0),
        } | ({"power": Kept(0), "age": Kept(0)} if self.rates == "auto" else {})

    def update(self, agent: Pupil, notes: Any, step: Transition) -> None:
        weights, trace, signal = agent.weights, notes.trace, notes.signal
        agent.log_gradient(step.before, self.gradient == "interval", signal)
        for k in range(len(signal)):
            signal[k] *= self.output_rates[k % len(self.output_rates)]
        agent.add_gradient(step.before, signal, trace)  # Eq. 6

        expected = self.baseline + notes.drift[0]
        if self.rates == "auto" and step.done:  # The rewards that would have followed are lost too.
            expected /= max(1 - self.discount, 1 / LONGEST_HORIZON)
        surprise = step.reward - expected
        gain = surprise / (1 + notes.slowing[0])
        if self.rates == "auto":
            gain *= self.rate_for(notes, surprise**2 * dot(trace, trace[: len(weights)]))
        for i in range(len(weights)):
            weights[i] = clip(
                weights[i] + gain * trace[i], agent.low[i], agent.high[i]
            )  # Eqs. 4, 5
            trace[i] *= self.discount
        notes.drift[0] += self.baseline_rate * surprise
        notes.slowing[0] += self.rate_decay

    def rate_for(self, notes: Any, power: float) -> float:
        """Take in the squared length of a step at a rate of 1, and return the rate."""
        notes.age[0] = min(notes.age[0] + 1, MEMORY)
        notes.power[0] += (power - notes.power[0]) / notes.age[0]
        return self.stride / math.sqrt(max(notes.power[0], power / LONGEST**2, 1e-36))
