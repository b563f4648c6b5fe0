"""A paper, packaged so that `evoyard reproduce` can rerun it and judge its claims."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.component import Component
from evoyard.ranks import interquartile_mean

if TYPE_CHECKING:
    from evoyard import Study


@dataclass(frozen=True)
class Claim:
    """What a paper says, as a range in which a statistic of our runs should lie.

    It is reproduced if the statistic's 95% interval lies in the range, not reproduced if the
    interval lies wholly outside, and inconclusive otherwise.
    """

    claim: str
    paper: str
    """The paper's own figure."""
    measure: str
    """What the statistic is, in words."""
    samples: Sequence[Array]
    """One array for each variant involved. Its last axis is the runs."""
    statistic: Callable[..., Any] = np.mean
    """Called with the samples and `axis=-1`."""
    at_least: float = -math.inf
    at_most: float = math.inf

    @staticmethod
    def typical(scores: Array, axis: int) -> Array:
        """The interquartile mean, which a few failed runs do not move."""
        return interquartile_mean(scores, axis)

    @staticmethod
    def difference(first: Array, second: Array, axis: int) -> Array:
        """The statistic for a claim that compares two variants: the difference of their means."""
        return first.mean(axis) - second.mean(axis)


@dataclass(frozen=True)
class Figure:
    """One of a paper's figures, redrawn from some of the study's variants.

    "curves" shows a column of the history by iteration, "bars" its mean over each run, and
    "paths" a test episode of each variant's median run. Values are multiplied by `sign`.
    """

    title: str
    variants: Sequence[str]
    kind: Literal["curves", "bars", "paths"] = "curves"
    column: str = "validation_score"
    label: str = "Validation score, best so far"
    sign: int = 1


@dataclass(frozen=True)
class Reading:
    """Another answer to one of a paper's open choices, as changes to the configs of its variants.

    `variants` names those that it bears on, each with the share of the study's seeds that it gets.
    By default it changes them all, and they keep their shares.
    """

    name: str
    changes: Mapping[str, Any]
    variants: Mapping[str, float] | None = None

    def variant(self, main: str) -> str:
        """Name a variant of the main reading, as it is under this one."""
        return f"{main} ({self.name})"


@dataclass(frozen=True)
class Choice:
    """What a paper leaves open, how the study reads it, and other readings to judge it under."""

    question: str
    answer: str
    others: Sequence[Reading] = ()


class Paper(Component):
    """A study, and the claims and figures to draw from it. The docstring cites the paper."""

    kind = "paper"
    caveat: ClassVar[str] = ""
    """What a reader should know beside every verdict."""
    may_fail: ClassVar[tuple[str, ...]] = ()
    """The variants whose failed runs are a finding, such as that a method diverges."""

    def study(self) -> dict[str, Any]:
        """Return a config with a `study` table."""
        raise self.missing("study")

    def claims(self, study: "Study") -> list[Claim]:
        """Return the claims, with the study's data. It is called once for each reading."""
        raise self.missing("claims")

    def choices(self) -> list[Choice]:
        """Return all that had to be decided where the paper is silent."""
        return []

    def readings(self) -> list[Reading]:
        """Return the readings other than the main one."""
        return [reading for choice in self.choices() for reading in choice.others]

    def figures(self) -> list[Figure]:
        """Return the figures to redraw."""
        return []
