"""Ranks with ties, without the time that importing scipy takes."""

import math

import numpy as np

from evoyard.arrays import Array


def doubled_ranks(values: Array) -> Array:
    """Rank from 1, with ties sharing their mean rank. Twice that is a whole number."""
    ordered = np.sort(values)
    return ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1


def rank_correlation(first: Array, second: Array) -> float:
    """Return Spearman's correlation, or 0 if all of either are tied."""
    a, b = (doubled_ranks(values) - (len(values) + 1.0) for values in (first, second))
    return float(a @ b / max(1.0, math.sqrt((a @ a) * (b @ b))))


def interquartile_mean(values: Array, axis: int = -1) -> Array:
    """Return the mean of the middle half."""
    ordered = np.sort(np.moveaxis(values, axis, -1))
    quarter = ordered.shape[-1] // 4
    return ordered[..., quarter : ordered.shape[-1] - quarter].mean(axis=-1)
