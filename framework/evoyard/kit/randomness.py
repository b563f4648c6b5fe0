"""Random numbers for one episode."""

import math

from evoyard.arrays import Array
from evoyard.kit.numbers import wrapping_add, wrapping_multiply


class Random:
    """A stream that belongs to one episode. Keep it in the state to draw after `reset`.

    The stream is a keyed hash of a counter, so it takes two words and no branch.
    """

    def __init__(self, words: Array) -> None:
        self.words = words

    def bits(self) -> int:
        """Draw 32 bits, as a signed integer."""
        x = wrapping_add(self.words[0], -0x61C88647)  # the golden ratio's share of 2^32
        self.words[0] = x
        # The multipliers are those of Wellons' lowbias32.
        x = wrapping_multiply(x ^ ((x >> 16) & 0xFFFF), 0x7FEB352D) ^ int(self.words[1])
        x = wrapping_multiply(x ^ ((x >> 15) & 0x1FFFF), -0x7B935975)
        return x ^ ((x >> 16) & 0xFFFF)

    def coin(self) -> bool:
        """Draw True or False with equal chances."""
        return self.bits() < 0

    def integer(self, count: int) -> int:
        """Draw one of 0, 1, ..., `count` - 1."""
        return (self.bits() & 0x7FFFFFFF) % count

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        """Draw uniformly between `low` and `high`. By default, never exactly 0 or 1."""
        share = ((self.bits() & 0x7FFFFF) + 0.5) / 0x800000
        return low + (high - low) * share

    def normal(self, mean: float = 0.0, deviation: float = 1.0) -> float:
        """Draw from a Gaussian."""
        radius = math.sqrt(-2.0 * math.log(self.uniform()))
        return mean + deviation * radius * math.cos(math.tau * self.uniform())
