"""Operations on single numbers. The compiler gives each a branch-free form."""

import math
from typing import Any, TypeVar

import numpy as np

Number = TypeVar("Number", int, float)


def where(condition: Any, chosen: Number, otherwise: Number) -> Number:
    """Choose without a branch, so that a controller can decide differently on each lane."""
    return chosen if condition else otherwise


def clip(x: Number, low: Number, high: Number) -> Number:
    """Keep `x` between `low` and `high`. NaN stays NaN."""
    return min(max(x, low), high)


def sigmoid(x: float) -> float:
    """Return 1 / (1 + e^-x)."""
    return 0.5 + 0.5 * math.tanh(0.5 * x)


def lesser(a: Number, b: Number) -> Number:
    """Return the lower of two numbers that are not NaN."""
    return min(a, b)


def greater(a: Number, b: Number) -> Number:
    """Return the higher of two numbers that are not NaN."""
    return max(a, b)


def multiply_add(a: float, b: float, c: float) -> float:
    """Return a * b + c, in one instruction even where the product is also used elsewhere."""
    return a * b + c


def wrap(x: int) -> int:
    """Reduce to a signed 32-bit integer, which is what every integer is in compiled code."""
    return (int(x) + 2**31) % 2**32 - 2**31


def wrapping_add(a: int, b: int) -> int:
    """Add modulo 2^32."""
    return wrap(int(a) + int(b))


def wrapping_multiply(a: int, b: int) -> int:
    """Multiply modulo 2^32."""
    return wrap(int(a) * int(b))


def count_bits(word: int) -> int:
    """Count the ones in a 32-bit word."""
    return (int(word) % 2**32).bit_count()


def float_bits(x: float) -> int:
    """Return the bit pattern of a 32-bit float."""
    return int(np.float32(x).view(np.int32))


def bits_float(word: int) -> float:
    """Return the 32-bit float with this bit pattern."""
    return float(np.int32(wrap(word)).view(np.float32))
