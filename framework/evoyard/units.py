"""The units in which a saved policy is spoken to, where they are not its task's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evoyard.arrays import Array


@dataclass(frozen=True)
class Units:
    """A task's own number `x` stands for `origin + unit * x`, in observations and actions alike.

    The task's own observation `i` is number `order[i]` of those that the user gives. With
    `differences`, it stands for the change from the number before, and is 0 for the first. An
    action is then the change from the last.

    With a `trend`, an action is a correction, in units of `correction`, to the linear function of
    the task's own observation that has these weights. The last of them is the bias.
    """

    origin: float
    unit: float
    order: Sequence[int]
    differences: bool = False
    trend: Sequence[float] = ()
    correction: float = 1.0

    def inward(self, observation: Array) -> Array:
        """Return a user's observation as the task would give it."""
        values = np.asarray(observation, float)
        if self.differences:
            values = np.append(self.origin, np.diff(values))
        return (values[list(self.order)] - self.origin) / self.unit

    def outward(self, action: Array, observation: Array) -> Array:
        """Return the task's action on a user's observation, in the user's units."""
        last = float(observation[-1]) if self.differences else 0.0
        own = self.expected(self.inward(observation)) + self.correction * np.asarray(action, float)
        return last + self.origin + self.unit * own

    def expected(self, observations: Array) -> Array:
        """Return what an action of 0 stands for, on one of the task's observations or on rows."""
        weights = np.asarray(self.trend or np.zeros(len(self.order) + 1))
        return observations @ weights[:-1] + weights[-1]
