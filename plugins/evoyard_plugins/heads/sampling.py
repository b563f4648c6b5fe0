"""What the heads that draw among discrete actions have in common."""

from typing import Literal, Self

import numpy as np

from evoyard import Array, Head, Random, option


class Sampling(Head):
    """A head that explores in training. Afterwards, its likeliest action may serve better."""

    greedy: bool | Literal["auto"] = option(
        "auto", "Outside training, take the likeliest action. Auto validates both ways."
    )
    earlier_defaults = {"greedy": False}

    @property
    def is_greedy(self) -> bool:
        return self.greedy != "auto" and self.greedy

    def variants(self) -> list[Self]:
        if self.greedy != "auto":
            return [self]
        return [self.given(greedy=False), self.given(greedy=True)]

    def for_training(self) -> Self:
        return self.given(greedy=False) if self.is_greedy else self


def drawn(odds: Array, rng: Random) -> int:
    """Draw a place, with chances in proportion to the odds."""
    ends = np.cumsum(odds)
    return np.sum(rng.uniform() * ends[-1] > ends[:-1])
