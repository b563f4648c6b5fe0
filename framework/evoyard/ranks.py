"""Ranks with ties, without the time that importing scipy takes."""

import numpy as np

from evoyard.arrays import Array


def doubled_ranks(values: Array) -> Array:
    """Rank from 1, with ties sharing their mean rank. Twice that is a whole number."""
    ordered = np.sort(values)
    return ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1
