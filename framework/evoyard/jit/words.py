"""Kernels keep every number in 32 bits. Nothing is cut down to that silently."""

import numpy as np

from evoyard.arrays import Array


def narrowed(numbers: Array) -> Array:
    """Return numbers as float32 or int32. Raise OverflowError for one that does not fit."""
    if numbers.dtype.kind == "f":
        with np.errstate(over="ignore", under="ignore"):
            words: Array = numbers.astype(np.float32, order="C")
        lost, advice = np.isinf(words) & np.isfinite(numbers), "float. Write math.inf for no limit"
    else:
        words = numbers.astype(np.int32, order="C")
        lost, advice = words != numbers, "integer. Use floats"
    if np.count_nonzero(lost):
        raise OverflowError(f"{numbers[lost].flat[0]} does not fit a 32-bit {advice}")
    return words
