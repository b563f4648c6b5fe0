"""Derives every random draw of a run from its seed, by purpose, iteration and episode."""

from enum import IntEnum
from functools import lru_cache

import numpy as np

from evoyard.arrays import Array

EPISODE_BITS, ITERATION_BITS = 24, 36
SHORT_BITS = 29


class Purpose(IntEnum):
    """What a stream of random numbers is for. Stored runs depend on these values."""

    TRAINING = 0
    VALIDATION = 1
    TEST = 2
    WARM_UP = 3
    OPTIMIZER = 4
    DISPLAY = 5
    SCALING = 6
    UNTRAINED = 7
    OPPONENTS = 8


def scramble(words: Array) -> Array:
    """Apply SplitMix64's finalizer. It is one to one, so distinct words stay distinct."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


@lru_cache(maxsize=64)  # `Problem.evaluate` asks with each call.
def _key_of(seed: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


class Seeds:
    """The random streams of one run."""

    def __init__(self, seed: int) -> None:
        self._key = _key_of(seed)

    def episodes(self, purpose: Purpose, count: int, iteration: int = 0) -> Array:
        """Return the seeds of an iteration's episodes. No two in a run are equal."""
        return self._derive(purpose, iteration, np.arange(count, dtype=np.uint64))

    def one_each(self, purpose: Purpose, first_iteration: int, count: int) -> Array:
        """Return the seed of the first episode of each of `count` iterations."""
        steps = np.arange(count, dtype=np.uint64) << np.uint64(EPISODE_BITS)
        return self._derive(purpose, first_iteration, steps)

    def generator(self, purpose: Purpose, iteration: int = 0) -> np.random.Generator:
        """Return numpy's generator for an iteration."""
        return np.random.default_rng([int(self._key[0]), purpose, iteration])

    def _derive(self, purpose: Purpose, iteration: int, offsets: Array) -> Array:
        base = (purpose << ITERATION_BITS | iteration) << EPISODE_BITS
        return scramble(offsets + (self._key + np.uint64(base)))


def as_words(seeds: Array) -> Array:
    """Return 64-bit seeds as two rows of 32-bit words, which is what `Random` takes."""
    return np.ascontiguousarray(seeds).view(np.int32).reshape(-1, 2).T.copy()


def shortened(seeds: Array, purpose: str) -> Array:
    """Return episodes' seeds as 32-bit integers, signed or not.

    They start with their purpose, so that training, validation and test still share none.
    """
    return seeds % np.uint64(2**SHORT_BITS) | np.uint64(Purpose[purpose.upper()] << SHORT_BITS)
