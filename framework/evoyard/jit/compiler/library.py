"""Python's and numpy's everyday functions, written in the dialect itself."""

import math
import operator
from typing import Any

import numpy as np
from numba import types

from evoyard.jit.compiler.functions import call, substitute
from evoyard.jit.compiler.kinds import View, element_of
from evoyard.jit.compiler.rules import Emitted, rule
from evoyard.kit.numbers import clip, greater, lesser, where


def _contains(items: Any, wanted: Any) -> bool:
    found = False
    for i in range(len(items)):
        found |= items[i] == wanted
    return found


def _total(items: Any) -> Any:
    total = 0
    for i in range(len(items)):
        total += items[i]
    return total


def _mean(items: Any) -> Any:
    return _total(items) / len(items)


def _least(items: Any) -> Any:
    least = items[0]
    for i in range(1, len(items)):
        least = lesser(least, items[i])
    return least


def _greatest(items: Any) -> Any:
    greatest = items[0]
    for i in range(1, len(items)):
        greatest = greater(greatest, items[i])
    return greatest


def _place_of(items: Any, sign: int) -> int:
    place, best = 0, sign * items[0]
    for i in range(1, len(items)):
        place, best = where(sign * items[i] > best, i, place), max(best, sign * items[i])
    return place


def _count_true(items: Any) -> int:
    count = 0
    for i in range(len(items)):
        count += items[i] != 0
    return count


def _distance(first: Any, second: Any) -> float:
    total = 0.0
    for i in range(len(first)):
        total += (first[i] - second[i]) ** 2
    return math.sqrt(total)


def _over_items(implementation: Any, *functions: Any) -> None:
    """Define functions of a tuple of numbers, or of a 1-D array."""

    @rule(*functions)
    def apply(items: Any, *others: Any) -> Emitted | None:
        is_flat = (
            items.axes == 1
            if isinstance(items, View)
            else isinstance(items, types.BaseTuple) and all(map(element_of, items))
        )
        fits = is_flat and 1 + len(others) == implementation.__code__.co_argcount
        return call(implementation, items, *others) if fits else None


_over_items(_contains, operator.contains)
_over_items(_total, sum, np.sum)
_over_items(_mean, np.mean)
_over_items(_least, min, np.min)
_over_items(_greatest, max, np.max)
_over_items(lambda items: _place_of(items, 1), np.argmax)
_over_items(lambda items: _place_of(items, -1), np.argmin)
_over_items(lambda items: _count_true(items) > 0, any, np.any)
_over_items(lambda items: _count_true(items) == len(items), all, np.all)
_over_items(_distance, math.dist)

substitute(clip, np.clip)
substitute(lambda x, digits: np.rint(x * 10.0**digits) / 10.0**digits, round, np.round)
substitute(lambda x: np.rint(x), np.round)
substitute(lambda x: int(x > 0) - int(x < 0), np.sign)
substitute(lambda x: abs(x) < math.inf, math.isfinite, np.isfinite)
substitute(lambda x: abs(x) == math.inf, math.isinf, np.isinf)
substitute(lambda x: x != x, math.isnan, np.isnan)
substitute(lambda x: x * (math.pi / 180), math.radians, np.radians)
substitute(lambda x: x * (180 / math.pi), math.degrees, np.degrees)
substitute(lambda x, y: math.sqrt(x * x + y * y), math.hypot, np.hypot)
substitute(lambda x, y, z: math.sqrt(x * x + y * y + z * z), math.hypot)
substitute(lambda x, y: math.copysign(abs(x) % abs(y), x), math.fmod)
substitute(lambda x, y: float(x) ** y, math.pow)
substitute(lambda x, y: x**y, pow)
substitute(lambda x, y: (x // y, x % y), divmod)
substitute(lambda x, base: math.log(x) / math.log(base), math.log)
substitute(lambda x: math.log(x) / math.log(2), math.log2, np.log2)
substitute(lambda x: math.log(x) / math.log(10), math.log10, np.log10)


@rule(tuple)
def _as_tuple(items: Any) -> Emitted | None:
    """Python calls this for `f(*a, *b)`."""
    return (
        Emitted(items, lambda _, __, value: value)
        if isinstance(items, types.BaseAnonymousTuple)
        else None
    )
