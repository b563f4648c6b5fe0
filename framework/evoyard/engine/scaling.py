"""Brings observations to about [-1, 1], so that one range of weights suits every task."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoyard.arrays import Array
from evoyard.errors import InputError
from evoyard.spaces import Box, Inputs

DEVIATIONS = 2  # This many of them, under random actions, come to 1.


@dataclass(frozen=True)
class Scaling:
    """An input becomes `(input - shift) * gain`."""

    shift: Array
    gain: Array

    @classmethod
    def none(cls, size: int) -> "Scaling":
        """Return the scaling that changes nothing."""
        return cls(np.zeros(size, np.float32), np.ones(size, np.float32))

    @classmethod
    def choose(cls, method: str, box: Box, sample: Callable[[], Array]) -> "Scaling":
        """Scale by a box's bounds, or by a sample of observations that is drawn only if needed."""
        scaling, bounded = cls.none(box.size), box.bounded
        if method == "bounds" and not bounded.all():
            raise InputError(
                "controller.scaling = 'bounds' needs bounded observations. Use 'auto' or "
                "'standard'."
            )
        if method == "none":
            return scaling
        with np.errstate(all="ignore"):
            span = box.high - box.low
        by_sample = ~bounded | ((method == "standard") & (box.levels == 0))
        fine = (box.low >= -1) & (box.high <= 1) & (span >= 1) & (method != "bounds")
        by_bounds = ~by_sample & ~fine & (span > 0)
        scaling.shift[by_bounds] = box.low[by_bounds] + span[by_bounds] / 2
        scaling.gain[by_bounds] = 2 / span[by_bounds]
        if by_sample.any():
            seen = np.ma.masked_invalid(sample()[:, by_sample].astype(float))
            deviation = seen.std(axis=0).filled(0)
            scaling.shift[by_sample] = seen.mean(axis=0).filled(0)
            scaling.gain[by_sample] = 1 / np.where(deviation > 1e-9, DEVIATIONS * deviation, 1)
        return scaling

    @property
    def is_needed(self) -> bool:
        """Whether it changes anything."""
        return bool(self.shift.any() or (self.gain != 1).any())

    def apply(self, inputs: Inputs) -> Inputs:
        """Describe the inputs after scaling. Those without bounds get their usual range."""
        box = inputs.box
        low, high = (
            np.where(box.bounded, (np.where(box.bounded, edge, 0) - self.shift) * self.gain, usual)
            for edge, usual in ((box.low, -1), (box.high, 1))
        )
        return Inputs(Box(low, high, levels=box.levels), inputs.groups)
