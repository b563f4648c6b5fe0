"""What an engine is asked to evaluate, and what it answers."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import NOTHING_KEPT, Parameters

OPENING_RETURN = "opening return"
LEARNT = "learnt gene "
"""The names under which those travel with an episode's metrics."""
Lineup = Array | None
"""Which row of a population controls each agent (a column) in each match (a row).

With None, each row of the population has a match of its own, and controls all agents in it.
"""


@dataclass(frozen=True)
class Population:
    """Rows of parameters. `kept` has the values that are not trained, for each row or for all."""

    genomes: Array
    kept: Array = field(default_factory=NOTHING_KEPT.copy)
    scaling: Scaling | None = None
    """What to scale observations by, in place of what the engine started with."""

    @classmethod
    def of(
        cls, parameters: Parameters, scaling: Scaling | None = None
    ) -> tuple["Population", Lineup]:
        """Return the one match of a policy, whose agents may each have weights of their own."""
        rows = len(parameters.weights)
        lineup = np.arange(rows)[np.newaxis] if rows > 1 else None
        return cls(parameters.weights, parameters.kept, scaling), lineup


class Episodes(NamedTuple):
    """What each match is played on. A function is evaluated once for each seed."""

    purpose: str
    seeds: Array
    opening: int = 0
    """The rounds after which a Python task notes the return so far, if any."""
    is_cut: bool = False
    """Whether the episodes end there."""
    team: str | None = None
    """The team whose score counts, in place of the task's."""

    @classmethod
    def unseeded(cls, purpose: str = "training", count: int = 1) -> "Episodes":
        """Return so many evaluations of a function."""
        return cls(purpose, np.zeros(count, np.uint64))


@dataclass(frozen=True)
class Evaluation:
    """Each match's mean score and mean metrics, and the steps that all of them took."""

    scores: Array
    metrics: dict[str, Array]
    steps: int
    episode_scores: Array
    """A row for each match. It has a column for each episode if that `detail` was asked for."""
    opening_returns: Array = field(default_factory=lambda: np.zeros(0))
    """Each match's mean return in the episodes' opening, if they had one."""
    learnt: Array | None = None
    """Under Lamarckian inheritance, each match's mean weights at the ends of its episodes."""


class Generation(NamedTuple):
    """A search's candidates, one in each row, with their training scores and their mean metrics."""

    genomes: Array
    scores: Array
    metrics: dict[str, Array]
