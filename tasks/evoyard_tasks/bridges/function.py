"""A function of a vector as a task: one of the usual test functions, or the user's own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import ValidationInfo, field_validator

from evoyard import Array, Box, CodeReference, Objective, Range, Size, option, suggest


def _sphere(x: Array) -> Array:
    return (x**2).sum(axis=1)


def _ellipsoid(x: Array) -> Array:
    return (np.logspace(0, 6, x.shape[1]) * x**2).sum(axis=1)


def _rosenbrock(x: Array) -> Array:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def _rastrigin(x: Array) -> Array:
    return (x**2 + 10 - 10 * np.cos(math.tau * x)).sum(axis=1)


def _ackley(x: Array) -> Array:
    bowl, ripple = np.sqrt((x**2).mean(axis=1)), np.cos(math.tau * x).mean(axis=1)
    return 20 - 20 * np.exp(-0.2 * bowl) + math.e - np.exp(ripple)


def _griewank(x: Array) -> Array:
    return 1 + _sphere(x) / 4000 - np.cos(x / np.sqrt(np.arange(1, x.shape[1] + 1))).prod(axis=1)


# Each has the minimum 0, within its usual bounds.
TEST_FUNCTIONS: dict[str, tuple[Callable[[Array], Array], tuple[float, float]]] = {
    "sphere": (_sphere, (-5.12, 5.12)),
    "ellipsoid": (_ellipsoid, (-5.0, 5.0)),
    "rosenbrock": (_rosenbrock, (-5.0, 10.0)),
    "rastrigin": (_rastrigin, (-5.12, 5.12)),
    "ackley": (_ackley, (-32.768, 32.768)),
    "griewank": (_griewank, (-600.0, 600.0)),
}


class Function(Objective):
    """Minimize a function of a vector. The score is minus the lowest value seen."""

    name = "function"

    function: Any = option("sphere", f"{', '.join(TEST_FUNCTIONS)}, or module:callable.")
    dimensions: Size = option(10, "The length of the vector.", ge=1, le=5_000_000)
    bounds: Range | None = option(None, "[low, high]. By default a test function's own, or none.")
    vectorized: bool = option(False, "The callable takes a matrix, and gives a value for each row.")
    maximize: bool = option(False, "Look for the highest value, which is then the score.")

    @field_validator("function")
    @classmethod
    def _load(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, str) or ":" in value:
            return CodeReference.read(value, info)
        if value not in TEST_FUNCTIONS:
            raise ValueError(
                f"it is not a test function, nor module:callable. {suggest(value, TEST_FUNCTIONS)}"
            )
        return value

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.function, str)

    @property
    def label(self) -> str:
        return f"Function {self.function}"

    @property
    def wants_workers(self) -> bool:
        return self.isolate and not self.is_built_in

    @property
    def sign(self) -> int:
        return 1 if self.maximize else -1

    @property
    def domain(self) -> Box:
        usual = TEST_FUNCTIONS[self.function][1] if self.is_built_in else (-math.inf, math.inf)
        return Box(*(self.bounds or usual), self.dimensions)

    def values(self, points: Array) -> Array:
        if self.is_built_in:
            return TEST_FUNCTIONS[self.function][0](points)
        return self.call(self.function, points, self.vectorized)
