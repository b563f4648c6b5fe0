"""The linear forecast that a controller corrects.

It goes on into levels that training never saw, where a network saturates and fuzzy rules end.
"""

from dataclasses import replace

import numpy as np

from evoyard import Array, Units

EXACT = 1e-6  # Misses that are so small a share of the series' span are rounding.


def fitted(units: Units, inputs: Array, targets: Array) -> Units:
    """Return units in which an action of 0 is the least-squares forecast, and its misses span 1."""
    used = inputs.shape[1] - units.differences  # The values give one difference fewer.
    centre = inputs[:, :used].mean(axis=0)
    weights = np.zeros(inputs.shape[1] + 1)
    weights[:used] = np.linalg.lstsq(inputs[:, :used] - centre, targets - targets.mean(), EXACT)[0]
    weights[-1] = targets.mean() - centre @ weights[:used]
    units = replace(units, trend=weights.tolist())
    return replace(units, correction=max(EXACT, float(np.ptp(targets - units.expected(inputs)))))
