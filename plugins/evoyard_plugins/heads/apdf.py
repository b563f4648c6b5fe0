"""The asymmetric probability distribution of Kuremoto et al., Eqs. 7 to 11."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from evoyard import Array, Discrete, EpisodicTask, Output, Random, Range, clip, option
from evoyard_plugins.heads.direct import bounds_of
from evoyard_plugins.heads.sampling import Sampling

BETA, P = 1.0, 0.5  # Table 1's first values, from which the controller's outputs count.
FAR = 1e6  # The outer edge of the first and of the last interval.


class Apdf(Sampling):
    """Draws from two exponential tails that meet at mu, with the share p on the left.

    For discrete actions, the axis is cut into an interval for each, leaving out an idle one. For
    continuous actions the draw is the action in training, and mu is the action in a test.
    """

    name = "apdf"
    training = False

    cut: float = option(1.5, "The cuts are evenly spaced from minus to plus this.", gt=0)
    middle: Literal["zero", "mu"] = option(
        "zero", "Where the middle cut lies. At mu, it stays between the cuts beside it."
    )
    order: tuple[int, ...] | None = option(None, "The actions along the axis, from the left.")
    limited: bool = option(True, "Keep mu, beta and p within the three limits below.")
    mu_limit: float = option(2.0, "Of mu, either way, unless the actions have bounds.", gt=0)
    beta_range: Range = option((0.2, 3.0), "Of beta, the steepness of the tails.")
    p_range: Range = option((0.05, 0.95), "Of p, the probability of the left tail.")

    @property
    def is_discrete(self) -> bool:
        return isinstance(self.actions, Discrete)

    @property
    def axis(self) -> Array:
        """The discrete actions in their order."""
        return np.array(self.order or self.actions.active if self.is_discrete else [0])

    @property
    def orders_other_actions(self) -> bool:
        # No method names `order`, or each order would be compiled anew.
        known = range(self.actions.count) if self.is_discrete else ()
        return not set(self.order or ()) <= set(known)

    @property
    def edges(self) -> Array:
        cuts = len(self.axis) - 1
        return np.array([-FAR, *np.linspace(-self.cut, self.cut, cuts) * (cuts > 1), FAR])

    def edge(self, place: int, mu: float) -> tuple[float, bool]:
        """Return the cut before an interval, and whether it moves with mu."""
        half = len(self.axis) // 2
        if self.middle == "zero" or place != half:
            return self.edges[place], False
        cut = clip(mu, self.edges[half - 1], self.edges[half + 1])
        return cut, cut == mu

    @property
    def mu_ranges(self) -> Array:
        if self.is_discrete:
            return np.array([[-self.mu_limit, self.mu_limit]])
        return np.nan_to_num(bounds_of(self.actions), neginf=-self.mu_limit, posinf=self.mu_limit)

    @property
    def limits(self) -> Array:
        """The lowest and highest mu, beta and p, for each number of the action."""
        ranges = np.array([r for mu in self.mu_ranges for r in (mu, self.beta_range, self.p_range)])
        return ranges if self.limited else np.full_like(ranges, np.inf) * (-1, 1)

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        return {} if isinstance(task.actions.flat(), Discrete) else {"greedy": True}

    def for_training(self) -> Self:
        return super().for_training() if self.is_discrete else self.given(training=True)

    def outputs(self) -> list[Output]:
        if self.orders_other_actions:
            raise ValueError(f"controller.head.order must list actions of {self.actions}")
        if self.middle == "mu" and len(self.axis) % 2:
            raise ValueError("controller.head.middle = 'mu' needs an even number of actions")
        if self.beta_range[0] <= 0 or not 0 < self.p_range[0] <= self.p_range[1] < 1:
            raise ValueError("beta's range must lie above 0, and p's strictly between 0 and 1")
        outputs = []
        for mu, beta, p in self.limits.reshape(-1, 3, 2).tolist():
            free = (-math.inf, math.inf)
            outputs += [
                Output("mu", 0.0, (clip(0.0, *mu), clip(1.0, *mu)), tuple(mu)),
                Output("beta", BETA, None, tuple(beta), free if self.limited else (0, math.inf)),
                Output("p", P, None, tuple(p), free if self.limited else (0, 1)),
            ]
        return outputs

    def shape(self, outputs: Array, i: int) -> tuple[float, float, float]:
        """Return mu, beta and p for one number of the action."""
        j, limits = 3 * i, self.limits
        return (
            clip(outputs[j], limits[j, 0], limits[j, 1]),
            clip(outputs[j + 1] + BETA, limits[j + 1, 0], limits[j + 1, 1]),
            clip(outputs[j + 2] + P, limits[j + 2, 0], limits[j + 2, 1]),
        )

    def choose(self, outputs: Array, rng: Random, action: Array) -> None:
        for i in range(len(action)):
            mu, beta, p = self.shape(outputs, i)
            explores = not self.is_greedy if self.is_discrete else self.training
            drawn = mu + offset(beta, p, rng.uniform()) if explores else mu
            if self.is_discrete:
                chosen = self.axis[0]
                for interval in range(1, len(self.axis)):
                    chosen = self.axis[interval] if drawn > self.edge(interval, mu)[0] else chosen
                action[i] = chosen
            else:
                action[i] = clip(drawn, self.mu_ranges[i, 0], self.mu_ranges[i, 1])

    def log_gradient(
        self, outputs: Array, rng: Random, action: Array, exact: bool, signal: Array
    ) -> None:
        for i in range(len(action)):
            mu, beta, p = self.shape(outputs, i)
            if exact and self.is_discrete:
                interval = 0
                for place in range(len(self.axis)):
                    interval = place if self.axis[place] == action[i] else interval
                low, low_moves = self.edge(interval, mu)
                high, high_moves = self.edge(interval + 1, mu)
                slopes = interval_slopes(low - mu, high - mu, beta, p, low_moves, high_moves)
            else:
                slopes = density_slopes(offset(beta, p, rng.uniform()), beta, p)
            signal[3 * i : 3 * i + 3] = slopes


def offset(beta: float, p: float, z: float) -> float:
    """Turn a uniform number into a draw's distance from mu (Eq. 11)."""
    depth = math.log(z / p if z <= p else (1 - z) / (1 - p)) / beta
    return depth if z <= p else -depth


def density_slopes(d: float, beta: float, p: float) -> tuple[float, float, float]:
    """Differentiate ln of the density at mu + d (Eq. 7) by mu, beta and p."""
    return (-beta, 1 / beta + d, 1 / p) if d <= 0 else (beta, 1 / beta - d, -1 / (1 - p))


def interval_slopes(
    low: float, high: float, beta: float, p: float, low_moves: bool, high_moves: bool
) -> tuple[float, float, float]:
    """Differentiate ln of the probability from mu + low to mu + high by mu, beta and p.

    No probability flows across an end that moves with mu.
    """
    fall_low, fall_high = math.exp(-beta * abs(low)), math.exp(-beta * abs(high))
    tail_low = fall_low * (p if low <= 0 else 1 - p)
    tail_high = fall_high * (p if high <= 0 else 1 - p)
    probability = 1 - tail_low - tail_high if low <= 0 < high else abs(tail_high - tail_low)
    scale = 1 / max(probability, 1e-30)
    return (
        beta * ((0.0 if low_moves else tail_low) - (0.0 if high_moves else tail_high)) * scale,
        (high * tail_high - low * tail_low) * scale,
        (fall_high - fall_low) * scale,
    )
