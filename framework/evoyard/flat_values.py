"""Observations and actions as arrays of their numbers, whatever their spaces.

A part that is one choice is its number. The parts of a dict or a tuple lie end to end.
"""

from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.spaces import Box, Discrete, Product, Space


def leaves(space: Space) -> list[Box | Discrete]:
    """List the spaces that a space is made of."""
    if isinstance(space, Product):
        return [leaf for part in space.parts for leaf in leaves(part)]
    return [space]


def as_numbers(space: Space, value: Any) -> Array:
    """Return the numbers of one observation or action, as a vector."""
    if not isinstance(space, Product):
        return np.ravel(value)
    if space.keys is not None:
        value = [value[key] for key in space.keys]
    items = value if space.shape is None else np.ravel(value)
    return np.concatenate([as_numbers(*pair) for pair in zip(space.parts, items, strict=True)])


def observations_of(space: Space, inputs: Array) -> Array:
    """Return the observations that rows of a controller's inputs were made from."""
    if isinstance(space, Box):
        dtype = inputs.dtype if space.dtype == np.float32 else space.dtype
        return inputs.astype(dtype).reshape(len(inputs), *space.shape)
    if isinstance(space, Discrete):
        return inputs.argmax(axis=1) + space.start
    ends = np.cumsum([part.inputs().size for part in space.parts])
    pairs = zip(space.parts, np.split(inputs, ends[:-1], axis=1), strict=True)
    rows = np.hstack([observations_of(*pair).reshape(len(inputs), -1) for pair in pairs])
    return rows if space.shape is None else rows.reshape(len(rows), *space.shape)


def actions_of(space: Space, choices: Array) -> Array:
    """Return the actions that rows of a head's choices stand for."""
    if isinstance(space, Box):
        return space.nearest(choices).reshape(len(choices), *space.shape)
    if isinstance(space, Discrete):
        return choices[:, 0].astype(int) + space.start
    rows = np.array([as_numbers(space, space.decode(choice)) for choice in choices])
    return rows if space.shape is None else rows.reshape(len(rows), *space.shape)
