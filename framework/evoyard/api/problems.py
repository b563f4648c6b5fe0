"""A task and a controller as a function of genomes, for an optimizer of your own."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoyard.api.runs import as_draft
from evoyard.arrays import Array
from evoyard.config.draft import Source
from evoyard.config.resolving import resolve
from evoyard.config.schema import Config
from evoyard.contracts.optimizer import Search
from evoyard.engine.brain import Parameters
from evoyard.engine.scoring import evaluate
from evoyard.engine.seeds import Purpose, Seeds
from evoyard.errors import InputError
from evoyard.policy import Policy
from evoyard.training.engines import Engines, Rig
from evoyard.training.result import Test, put_to_test


class Problem:
    """Scores genomes of `dimensions` numbers. `steps` counts the steps taken by `evaluate`."""

    def __init__(self, config: Config, threads: int | None) -> None:
        if not isinstance(config.optimizer, Search):
            raise InputError(
                f"A problem scores genomes, which '{config.optimizer.name}' has none of."
            )
        engines = Engines(threads)
        self.close = weakref.finalize(self, engines.__exit__, None)
        self.config, self._rig = config, Rig(config, engines)
        self.dimensions, self.steps = self._rig.genes, 0

    def evaluate(self, genomes: ArrayLike, seed: int = 0) -> Array:
        """Return each row's mean score, all on the same episodes. Another seed gives others."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"`seed` is a whole number of 0 or more, not {seed!r}.")
        seeds = Seeds(int(seed)).episodes(Purpose.TRAINING, self.config.evaluation.episodes)
        outcome = evaluate(
            self._rig.engine(), "training", self._rows(genomes), self._rig.kept, seeds
        )
        self.steps += outcome.steps
        return outcome.scores

    def policy(self, genome: ArrayLike) -> Policy:
        """Return the policy that a genome stands for."""
        (row,) = self._rows(genome).astype(np.float32 if self._rig.brain else float)
        return Policy(self._rig.brain, Parameters.of(row, self._rig.kept))

    def test(self, genome: ArrayLike) -> Test:
        """Score a genome on test episodes, which `evaluate` never plays."""
        config = self.config
        return put_to_test(
            self._rig.engine(),
            self.policy(genome).values,
            config.seed,
            config.evaluation.test_episodes,
        )

    def _rows(self, genomes: ArrayLike) -> Array:
        rows = np.atleast_2d(np.asarray(genomes, float))
        if rows.ndim != 2 or rows.shape[1] != self.dimensions:
            raise InputError(
                f"`genomes` needs the shape (count, {self.dimensions}), not {np.shape(genomes)}."
            )
        return rows


def problem(config: Source = None, *, threads: int | None = None, **settings: Any) -> Problem:
    """Return the problem of a config. The arguments are those of `run`."""
    return Problem(resolve(as_draft(config, settings)), threads)
