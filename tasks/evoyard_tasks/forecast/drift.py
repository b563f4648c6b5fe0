"""Tells a series that keeps to a range from one whose level drifts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from evoyard import Array

STRETCHES = 4
MARGIN = 0.1  # Of the whole range.
# Of the Dickey-Fuller statistic with a constant. Below, a series returns to its mean, at the 5%
# level. Above, it grows in proportion to itself: with a drift, the statistic is about normal.
REVERTING, GROWING = -2.86, 2.0


def drifts(values: Array) -> bool:
    """Say whether later values may lie where a controller has never been trained.

    They are taken to, unless each stretch of these comes near both ends of their range.
    """
    margin = MARGIN * np.ptp(values)
    return any(
        stretch.min() > values.min() + margin or stretch.max() < values.max() - margin
        for stretch in np.array_split(values, min(STRETCHES, len(values)))
    )


def has_unit_root(values: Array, lags: int) -> bool:
    """Say whether changes may be independent of the level, by the augmented Dickey-Fuller test."""
    if (freedom := len(values) - 2 * lags - 1) < 1 or not np.ptp(values):
        return True
    windows = sliding_window_view((values - values.mean()) / np.ptp(values), lags + 1)
    changes = np.diff(windows)
    inputs = np.column_stack([windows[:, -2], changes[:, :-1], np.ones(len(windows))])
    inverse = np.linalg.pinv(inputs, 1e-6)
    weights = inverse @ changes[:, -1]
    variance = np.sum((changes[:, -1] - inputs @ weights) ** 2) / freedom
    error = max(np.sqrt(variance * inverse[0] @ inverse[0]), 1e-6)
    return bool(REVERTING < weights[0] / error < GROWING)
