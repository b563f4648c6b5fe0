"""Observations and actions as flat arrays of numbers, which is all that C passes.

The tables here are read off the spaces and the units, whose own code works on Python's objects.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.flat_values import as_numbers, leaves
from evoyard.kit.linear import dot
from evoyard.kit.numbers import clip
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import PolicySpec
from evoyard.spaces import Box, Discrete, Product, Space


class Encoding(NamedTuple):
    """Turns an observation's numbers into a controller's inputs."""

    size: int
    sources: Array
    """For each input, the number that it comes from."""
    flags: Array
    """For an input that is 1 when that number has some value, the value. Otherwise NaN."""
    units: Array
    """If it has rows, each is an input as an affine function of the observation."""
    shift: Array
    gain: Array
    is_direct: bool

    @classmethod
    def of(cls, spec: PolicySpec) -> "Encoding":
        """Return that of a policy."""
        sources, flags = list[int](), list[float]()
        for leaf in leaves(spec.observations):
            first = sources[-1] + 1 if sources else 0
            if isinstance(leaf, Box):
                sources += range(first, first + leaf.size)
                flags += [np.nan] * leaf.size
            else:
                sources += [first] * leaf.count
                flags += range(leaf.start, leaf.start + leaf.count)
        size, units, early = sources[-1] + 1, spec.units, spec.scaling.early
        matrix = _affine(units.inward, size) if units else np.zeros((0, size + 1), np.float32)
        is_direct = bool(np.isnan(flags).all()) and not units and not early
        early = early or Scaling.none(len(sources))
        marks, shift, gain = np.array([flags, early.shift, early.gain], np.float32)
        return cls(size, np.array(sources, np.int32), marks, matrix, shift, gain, is_direct)

    def fill(self, observation: Array, inputs: Array) -> None:
        """Compute the inputs."""
        if self.is_direct:
            inputs[:] = observation
            return
        for i in range(len(inputs)):
            x, flag = observation[self.sources[i]], self.flags[i]
            if len(self.units):
                x = dot(self.units[i], observation, self.units[i, -1])
            inputs[i] = ((x if flag != flag else float(x == flag)) - self.shift[i]) * self.gain[i]


class Decoding(NamedTuple):
    """Turns a head's choice into an action's numbers.

    Each comes from `counts` of the choice's numbers, from one of the `starts` on. With none, it is
    that number, within its `ends`. With some, it is the entry of `values` for the largest.
    """

    size: int
    starts: Array
    counts: Array
    ends: Array
    """For each number its lowest and highest value, and 1 if it is whole."""
    values: Array
    units: Array
    """If it has rows, each is a number as an affine function of itself and the observation."""
    is_choice: bool
    has_choices: bool

    @classmethod
    def of(cls, spec: PolicySpec) -> "Decoding":
        """Return that of a policy."""
        rows = _sources(spec.actions, 0)
        values = np.zeros((len(rows), max(1, *(len(own) for _, own, _ in rows))), np.float32)
        for row, (_, own, _) in zip(values, rows, strict=True):
            row[: len(own)] = own
        size, seen = len(rows), spec.observations.inputs().size
        matrix = np.zeros((0, size + seen + 1), np.float32)
        if units := spec.units:
            matrix = _affine(lambda both: units.outward(both[:size], both[size:]), size + seen)
        counts = np.array([len(own) for _, own, _ in rows], np.int32)
        starts = np.array([start for start, _, _ in rows], np.int32)
        with np.errstate(over="ignore"):
            ends = np.array([ends for _, _, ends in rows], np.float32)
        is_choice = isinstance(spec.actions.flat(), Discrete)
        return cls(size, starts, counts, ends, values, matrix, is_choice, bool(counts.any()))

    def fill(self, choice: Array, observation: Array, action: Array) -> None:
        """Compute the action."""
        for k in range(len(action)):
            if self.is_choice:
                action[k] = self.values[k, choice[0]]
                continue
            start = best = self.starts[k]
            x = np.rint(choice[start]) if self.ends[k, 2] else choice[start]
            x = clip(x, self.ends[k, 0], self.ends[k, 1])
            if self.has_choices and self.counts[k]:
                for other in range(start + 1, start + self.counts[k]):
                    best = other if choice[other] > choice[best] else best
                x = self.values[k, best - start]
            if len(self.units):
                row = self.units[k]
                x = dot(row[len(action) :], observation, row[k] * x + row[-1])
            action[k] = x


def _sources(space: Space, start: int) -> list[tuple[int, Array, tuple[float, ...]]]:
    """List, for each number of an action, where its part of the choice starts, the values that it
    is chosen among, and its ends."""
    if isinstance(flat := space.flat(), Discrete):
        table = np.array([as_numbers(space, space.decode([n])) for n in range(flat.count)])
        return [(start, column, (0, 0, 0)) for column in table.T]
    if isinstance(space, Box):
        ends = enumerate(zip(*space.inner_ends, strict=True))
        return [(start + n, np.zeros(0), (*pair, space.dtype.kind != "f")) for n, pair in ends]
    assert isinstance(space, Product)
    found = []
    for part in space.parts:
        found += _sources(part, start)
        start += own.size if isinstance(own := part.flat(), Box) else own.count
    return found


def _affine(function: Callable[[Array], Array], size: int) -> Array:
    """Return the matrix of an affine function, with its constant as the last column."""
    constant = function(np.zeros(size))
    slopes = [function(1e3 * axis) - constant for axis in np.eye(size)]
    return np.column_stack([*np.divide(slopes, 1e3), constant]).astype(np.float32)
