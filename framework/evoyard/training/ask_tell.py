"""Drives a search. Runs, `evoyard.optimizer` and `evoyard.minimize` all go through here."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoyard.arrays import Array
from evoyard.contracts.optimizer import Search, SearchSpace, State
from evoyard.errors import InputError, PluginError, blaming
from evoyard.seeds import Purpose, Seeds


class AskTell:
    """A search for a loop of your own: `ask` for genomes, then `tell` their scores."""

    def __init__(self, search: Search, space: SearchSpace, seeds: Seeds) -> None:
        self._space, self._seeds = replace(space, guess=None), seeds
        self._is_bounded = bool(np.isfinite([space.low, space.high]).any())
        self._asked: Array | None = None
        self.iteration = 0
        self.best_genome: Array | None = None
        """The genome with the highest score told so far."""
        self.best_score = -np.inf
        self.use(search)
        with blaming(search.label):
            rng = seeds.generator(Purpose.OPTIMIZER)
            self._state = State(**vars(search.given(space=space).start(rng)))
        self._copy_state()

    @property
    def dimensions(self) -> int:
        """The length of a genome."""
        return self._space.dimensions

    def ask(self) -> Array:
        """Return the genomes to score, one in each row. Until `tell`, they stay the same."""
        return self.asked().copy()

    def asked(self) -> Array:
        """Return what `ask` does, without a copy. It is the search's again from `tell` on."""
        if self._asked is None:
            self._rng = self._seeds.generator(Purpose.OPTIMIZER, self.iteration + 1)
            with blaming(self.search.label), np.errstate(over="ignore", invalid="ignore"):
                genomes = np.asarray(self.search.ask(self._state, self._rng), float)
            if genomes.ndim != 2 or genomes.shape[1] != self.dimensions or not len(genomes):
                raise PluginError(
                    f"{self.search.label}: `ask` returned the shape {genomes.shape}, "
                    f"not (population, {self.dimensions})."
                )
            self._asked = self._clip(genomes)
        return self._asked

    def tell(self, scores: ArrayLike, metrics: Mapping[str, ArrayLike] | None = None) -> None:
        """Give the score of each genome asked for. Higher is better; NaN and infinity lose.

        Only a search that keeps a set hears the `metrics`.
        """
        if isinstance(scores, Mapping):
            raise InputError(f"{self.search.label} hears one score for each genome, not metrics.")
        genomes, given = self._asked, np.asarray(scores, float)
        if genomes is None:
            raise InputError("Call ask() before each tell().")
        if given.shape != (len(genomes),):
            raise InputError(f"tell() needs scores of shape ({len(genomes)},), not {given.shape}.")
        usable = finite_or_worst(given)
        if usable.max() > self.best_score:
            self.best_genome, self.best_score = genomes[usable.argmax()].copy(), usable.max()
        with blaming(self.search.label), np.errstate(over="ignore", invalid="ignore"):
            self.search.tell(self._state, genomes, self._penalize(genomes, usable), self._rng)
        self.iteration, self._asked = self.iteration + 1, None

    def inherit(self, learnt: Array) -> None:
        """Put what each genome has learnt in its place, for `tell`, unless learning diverged."""
        asked = self.asked()
        self._asked = self._clip(
            np.where(np.isfinite(learnt).all(axis=1, keepdims=True), learnt, asked)
        )
        with blaming(self.search.label):
            self.search.inherit(self._state, self._asked - asked)

    def entrants(self, rescores: bool) -> Array:
        """Return the genomes asked for and, if they are to be scored anew, the remembered ones."""
        asked = self.asked()
        again = self.remembered() if rescores and self.iteration else ()
        return np.concatenate([asked, again]) if len(again) else asked

    def remembered(self) -> Array:
        """Return the genomes whose scores the search keeps, for `rescore`."""
        return self._clip(getattr(self._state, "remembered", np.zeros((0, self.dimensions))))

    def rescore(self, scores: ArrayLike, metrics: Mapping[str, Array]) -> None:
        """Replace the scores of the remembered genomes, as when the objective has changed."""
        usable = finite_or_worst(np.asarray(scores, float))
        self._state.remembered_scores = self._penalize(self.remembered(), usable)

    def favourite(self) -> Array | None:
        """Return the search's own guess at the best genome, if it has one."""
        with blaming(self.search.label):
            genome = self.search.favourite(self._state)
        return None if genome is None else self._clip(np.asarray(genome, float))

    def history_columns(self) -> Mapping[str, float]:
        """Return what the search adds to a history."""
        return self.search.history_columns(self._state)

    def use(self, search: Search) -> None:
        """Carry on with other options."""
        self.search = search.given(space=self._space)

    def snapshot(self) -> dict[str, Any]:
        """Hand over the state itself, after a `tell`. To go on, `restore` a copy of it."""
        return {name: self._as_array(name) for name in vars(self._state)}

    def restore(self, snapshot: dict[str, Any], iteration: int) -> None:
        """Go on from a copy of a snapshot, taken after so many iterations.

        What a later version of the search has added to its state keeps the value that it has now.
        """
        vars(self._state).update(snapshot)
        self._copy_state()
        self.iteration, self._asked = iteration, None

    def upgrade(self, stored_format: int) -> None:
        """Have the search bring a restored state of an earlier format up to date."""
        with blaming(self.search.label):
            self.search.upgrade(self._state, stored_format)

    def _copy_state(self) -> None:
        """Give the state arrays of its own, one at a time so that each old one can be freed."""
        for name in vars(self._state):
            array = self._as_array(name)
            setattr(self._state, name, array.copy() if array.ndim else array.item())

    def _as_array(self, name: str) -> Array:
        if (array := np.asarray(value := getattr(self._state, name))).dtype.kind not in "biuf":
            raise PluginError(
                f"{self.search.label}: state.{name} is a {type(value).__name__}. A state holds "
                "only numbers and arrays of them, so that it can be saved."
            )
        return array

    def _clip(self, genomes: Array) -> Array:
        """Return a copy that is within the bounds."""
        if not self._is_bounded:
            return genomes.copy()
        clipped = np.maximum(genomes, self._space.low)
        if (is_lost := np.isnan(clipped)).any():
            np.copyto(clipped, self._space.centre, where=is_lost)
        return np.minimum(clipped, self._space.high, out=clipped)

    def _penalize(self, genomes: Array, scores: Array) -> Array:
        if not self.search.penalty:
            return scores
        squares = np.empty(len(genomes))
        for rows in self._space.blocks(len(genomes)):
            squares[rows] = np.mean(genomes[rows] ** 2, axis=1)
        return finite_or_worst(scores - self.search.penalty * np.sqrt(squares))


def finite_or_worst(scores: Array) -> Array:
    """Replace scores that are not finite by -inf, so that they never win."""
    return np.where(np.isfinite(scores), scores, -np.inf)


def finite_mean(scores: Array, otherwise: float = math.nan) -> float:
    """Return the mean of the finite scores, if there are any."""
    usable = scores[np.isfinite(scores)]
    with np.errstate(over="ignore", invalid="ignore"):
        return float(usable.sum()) / len(usable) if len(usable) else otherwise
