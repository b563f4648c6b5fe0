"""Novelty search (Lehman and Stanley, 2011)."""

import numpy as np

from evoyard import Array, Size, State, option, population_option
from evoyard_plugins.optimizers.elites import Elites

MOST_ARCHIVED = 2000  # From then on, a new entry takes the place of a random one.


class Novelty(Elites):
    """Breeds whatever behaves least like all that it has seen, and ignores the score.

    A behaviour is the descriptors, each as a share of its range. It reports the best score in each
    cell of their grid.
    """

    name = "novelty"
    seeks_score = True

    population: Size = population_option(128, "Children in each generation.", least=2)
    neighbours: int = option(15, "Novelty is the mean distance to so many of the nearest.", ge=1)
    archived: int = option(4, "Children that join the archive in each generation.", ge=0)
    parents: float = option(0.25, "The share of a population that breeds.", gt=0, le=1)

    def start(self, rng: np.random.Generator) -> State:
        state = self.empty()
        state.children = self.space.sample(rng, self.population)
        state.breeders = state.children[:0]
        state.behaviours = state.archive = np.zeros((0, len(self.descriptors)))
        return state

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        return state.children

    def hear(self, state: State, genomes: Array, table: Array, rng: np.random.Generator) -> None:
        self.keep(state, genomes, table)
        usable = self.axes.is_usable(table)
        fresh = self.axes.shares(table[usable])
        pool = np.concatenate([genomes[usable], state.breeders])
        behaviours = np.concatenate([fresh, state.behaviours])
        novelty = self.sparseness(behaviours, np.concatenate([behaviours, state.archive]))
        count = max(1, round(self.parents * self.population))
        chosen = np.argsort(-novelty, kind="stable")[:count]
        state.breeders, state.behaviours = pool[chosen], behaviours[chosen]
        state.archive = np.concatenate([state.archive, rng.permutation(fresh)[: self.archived]])
        if len(state.archive) > MOST_ARCHIVED:
            state.archive = rng.permutation(state.archive)[:MOST_ARCHIVED]
        state.children = self.mutants(state.breeders, self.population, rng)

    def sparseness(self, points: Array, known: Array) -> Array:
        """Return each point's mean distance to its nearest others. It is one of the `known`."""
        from scipy.spatial import KDTree

        if (count := min(self.neighbours + 1, len(known))) < 2:
            return np.zeros(len(points))
        return KDTree(known).query(points, count)[0][:, 1:].mean(axis=1)
