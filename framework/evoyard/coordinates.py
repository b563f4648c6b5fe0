"""How a search's genes stand for a function's points: some are rounded, some on a log scale."""

import math
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.spaces import Box

NEARLY_HALF = 0.499999  # An integer's genes reach so far to each side, and still round to it.


class Coordinates:
    """The dimensions of a domain. `integers` and `log` list some by number, or are masks.

    Whatever does not fit the domain raises ValueError with the cause.
    """

    def __init__(self, domain: Box, integers: Any = (), log: Any = ()) -> None:
        self.domain = domain
        self.is_integer = _mask("integers", integers, domain.size)
        self.is_log = _mask("log", log, domain.size)
        self.has_integers, self.has_logs = bool(self.is_integer.any()), bool(self.is_log.any())
        self._low, self._high = self._inner(domain.low, domain.high)
        if (empty := np.flatnonzero(self._low > self._high)).size:
            raise ValueError(f"there is no integer within the bounds of dimension {empty[0]}")
        if (signed := np.flatnonzero(self.is_log & (self._low <= 0))).size:
            raise ValueError(
                f"dimension {signed[0]} is in `log`, so it needs a lower bound above 0"
            )

    @property
    def count(self) -> float:
        """How many points there are. With any continuous dimension, infinity."""
        widths = self._high - self._low
        return math.prod(np.where(self.is_integer | (widths == 0), widths + 1, np.inf).tolist())

    def points(self, genomes: Array) -> Array:
        """Return the points that genomes stand for."""
        if self.has_logs:
            genomes = genomes.copy()
            genomes[..., self.is_log] = np.exp(genomes[..., self.is_log])
        return self.nearest(genomes)

    def nearest(self, points: Array) -> Array:
        """Round the integers among some points' numbers."""
        if not (self.has_integers or self.has_logs):
            return points
        rounded = np.where(self.is_integer, np.rint(points) + 0.0, points)  # The sum drops a -0.
        return np.minimum(np.maximum(rounded, self._low), self._high)

    def genes(self, point: Array) -> Array:
        """Return a genome that stands for a point."""
        return np.log(point, out=np.array(point, float), where=self.is_log)

    def span(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Return the genes' range for some range of points. All its integers get an equal share."""
        inner, room = self._inner(low, high), NEARLY_HALF * self.is_integer
        return self.genes(inner[0] - room), self.genes(inner[1] + room)

    def grain(self, genome: Array) -> Array:
        """Return how far each gene is from standing for the next integer, or 0 if it is none."""
        point = self.points(genome)
        return self.genes(point + self.is_integer) - self.genes(point)

    def first_point(self, x0: Any) -> Array:
        """Return a user's first guess as a point of the domain."""
        try:
            point = np.broadcast_to(np.asarray(x0, float), self.domain.size)
        except (TypeError, ValueError):
            raise ValueError(f"x0 needs {self.domain.size} numbers, not {x0!r:.60}") from None
        is_inside = np.isfinite(point) & (self.domain.low <= point) & (point <= self.domain.high)
        if not is_inside.all():
            place = int(is_inside.argmin())
            raise ValueError(f"x0[{place}] = {point[place]:g} lies outside the bounds")
        return self.nearest(point.copy())

    def _inner(self, low: Array, high: Array) -> tuple[Array, Array]:
        whole = self.is_integer
        return np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)


def _mask(name: str, listed: Any, size: int) -> Array:
    given = np.asarray(sorted(listed) if isinstance(listed, set) else listed)
    mask = np.zeros(size, bool)
    if given.dtype == bool and given.shape in ((), (size,)):
        return mask | given
    if not given.size:
        return mask
    if (
        given.dtype.kind not in "iu"
        or given.ndim > 1
        or not (-size <= given.min() <= given.max() < size)
    ):
        raise ValueError(f"`{name}` lists dimensions from 0 to {size - 1}, not {listed!r:.60}")
    mask[given] = True
    if mask.sum() < given.size:
        raise ValueError(f"`{name}` lists a dimension twice. For a mask, write True and False")
    return mask
