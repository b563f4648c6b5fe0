"""The array type of Evoyard's signatures, and a way to thin out long ones."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def evenly_spaced(count: int, most: int) -> Array:
    """Return up to so many places among `count`, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))
