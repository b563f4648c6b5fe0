"""Gymnasium's spaces, which PettingZoo has too, as Evoyard's."""

from typing import Any

import numpy as np

from evoyard import Box, Discrete, Product, Space


def convert(space: Any, is_action: bool) -> Space:
    """Return Evoyard's form of a Gymnasium space."""
    from gymnasium import spaces

    match space:
        case spaces.Box():
            span = space.high - 1.0 * space.low
            levels = np.where(span < 100, span + 1, 0) * (space.dtype.kind != "f")
            return Box(space.low, space.high, space.shape, levels, dtype=space.dtype.name)
        case spaces.Discrete():
            return Discrete(int(space.n), start=int(space.start))
        case spaces.MultiBinary() if not is_action:
            return Box(0, 1, space.shape, levels=2)
        case spaces.MultiBinary():
            return Product(
                [Discrete(2)] * int(np.prod(space.shape)), shape=space.shape, dtype="int8"
            )
        case spaces.MultiDiscrete():
            pairs = zip(space.nvec.ravel().tolist(), space.start.ravel().tolist(), strict=True)
            return Product(
                [Discrete(n, start=s) for n, s in pairs], shape=space.shape, dtype=space.dtype.name
            )
        case spaces.Dict():
            return Product(
                [convert(part, is_action) for part in space.values()], keys=list(space.keys())
            )
        case spaces.Tuple():
            return Product([convert(part, is_action) for part in space])
    raise ValueError(f"its space {space} has no fixed size. Wrap the environment to give it one")
