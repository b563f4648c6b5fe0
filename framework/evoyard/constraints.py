"""Constraints on a function's points. Each is a function that must be 0 or less."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from evoyard.arrays import Array

# Scores from here down stand for points that break a constraint, in the order of their violations.
INFEASIBLE, LEAST_VIOLATION, MOST_VIOLATION = -1e150, 1e-50, 1e100


def as_constraints(constraints: Any) -> list[Any]:
    """Return one constraint or several as a list. Raise ValueError for those in scipy's forms."""
    found = list(constraints) if isinstance(constraints, list | tuple) else [constraints]
    for constraint in found:
        if isinstance(constraint, Mapping) or hasattr(constraint, "lb"):
            raise ValueError(
                "each constraint is a function that must be <= 0. For scipy's 'ineq', which must "
                "be >= 0, write lambda x: -fun(x)"
            )
        if not (callable(constraint) or isinstance(constraint, str)):
            raise ValueError(f"a constraint is a function, not {constraint!r:.60}")
    return found


def excess(constraint: Callable[[Array], Any], x: Array) -> Any:
    """Return by how much one point, or each row, breaks a constraint that may have many values."""
    values = constraint(x)
    if isinstance(values, float) and x.ndim == 1:
        return 0.0 if values <= 0 else values
    if (values := np.asarray(values)).dtype.kind not in "iuf":
        raise TypeError(
            f"a constraint gave {values.tolist()!r:.40}, not a number that must be <= 0"
        )
    return np.maximum(values, 0).sum(axis=tuple(range(x.ndim - 1, values.ndim)))


def feasible_first(scores: Array, violations: Array) -> Array:
    """Return scores that rank points by Deb's rules, within a generation and across them.

    Any feasible point beats any other. Of two that are not, the smaller violation wins.
    """
    size = np.clip(violations, LEAST_VIOLATION, MOST_VIOLATION) / LEAST_VIOLATION
    own = np.where(np.isfinite(scores), np.maximum(scores, INFEASIBLE / 2), -np.inf)
    return np.where(violations == 0, own, np.where(violations < np.inf, INFEASIBLE * size, -np.inf))
