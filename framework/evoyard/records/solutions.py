"""A front or an archive: the members of a set, and what was measured of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np

from evoyard.arrays import Array
from evoyard.axes import Axes, Grid
from evoyard.errors import InputError
from evoyard.policy import Policy
from evoyard.policy.spec import NOTHING_KEPT, Parameters, PolicySpec
from evoyard.wording import figures


@dataclass(frozen=True)
class Solution:
    """One member. That of a function has its point as `x`."""

    policy: Policy
    score: float
    metrics: dict[str, float]

    @property
    def x(self) -> Array:
        """Its parameters."""
        return self.policy.parameters


@dataclass(frozen=True, eq=False)
class Solutions(Sequence[Solution]):
    """A list of members, which also has them as arrays with a row for each."""

    axes: Axes
    genomes: Array
    names: Sequence[str]
    """The columns of the table: "score", the metrics of the axes, and all others."""
    table: Array
    spec: PolicySpec | None = None
    kept: Array = field(default_factory=NOTHING_KEPT.copy)

    def __len__(self) -> int:
        return len(self.genomes)

    @overload
    def __getitem__(self, number: int) -> Solution: ...

    @overload
    def __getitem__(self, number: slice) -> list[Solution]: ...

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[n] for n in range(len(self))[number]]
        score, *values = self.table[number].tolist()
        metrics = dict(zip(self.names[1:], values, strict=True))
        policy = Policy(self.spec, Parameters.of(self.genomes[number], self.kept))
        return Solution(policy, score, {k: v for k, v in metrics.items() if k != "score"})

    def __iter__(self) -> Iterator[Solution]:
        return (self[number] for number in range(len(self)))

    def __repr__(self) -> str:
        return f"<{len(self):,} solutions, {figures(self.quality)}>"

    @property
    def best_scores(self) -> Array | None:
        """If it fills a map, the best score for each cell of the first two descriptors."""
        if not (isinstance(grid := self.axes, Grid) and len(grid.cells) > 1):
            return None
        return np.fmax.reduce(grid.best_scores(self.table).reshape(*grid.cells[:2], -1), axis=2)

    @property
    def metrics(self) -> dict[str, Array]:
        """Each metric of all members, and their `score`."""
        return dict(zip(self.names, self.table.T, strict=True))

    @property
    def quality(self) -> dict[str, float]:
        """The hypervolume of a front, or the QD score and the coverage of a grid."""
        return self.axes.quality(self.table)


def picked(found: Solutions | None, number: Any) -> Policy:
    """Return the policy of the member that a user has asked for."""
    if found is None:
        raise InputError("Only a finished run whose search keeps a set has solutions to pick from.")
    if not isinstance(number, int | np.integer) or not 0 <= number < len(found):
        raise InputError(f"The solutions are numbered 0 to {len(found) - 1:,}, not {number!r}.")
    return found[int(number)].policy
