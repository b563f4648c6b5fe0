"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002), on DEAP's operators and moocore's sorting."""

import random

import numpy as np

from evoyard import Array, MultiObjective, Size, State, option, population_option
from evoyard_plugins.optimizers.libraries import rebuilt

# DEAP's crossover takes most of the time, and Python's own `min` and `max` are slower than these.
OF_TWO = {"min": lambda a, b: a if a < b else b, "max": lambda a, b: a if a > b else b}


class Nsga2(MultiObjective):
    """Keeps the candidates that fewest others beat, and of equals those that are least crowded.

    Its children come from simulated binary crossover and polynomial mutation.
    """

    name = "nsga2"

    population: Size = population_option(100, "Parents, and children in each generation.", least=2)
    crossover_rate: float = option(0.9, "The chance that a pair is crossed.", ge=0, le=1)
    crossover_eta: float = option(15.0, "Higher keeps children nearer their parents.", ge=0)
    mutation_eta: float = option(20.0, "Higher makes mutations smaller.", ge=0)
    mutations: float = option(1.0, "How many of a child's genes change, on average.", ge=0)

    def start(self, rng: np.random.Generator) -> State:
        children = self.space.sample(rng, self.population)
        return State(children=children, remembered=children[:0], remembered_table=np.zeros((0, 0)))

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        return state.children

    def hear(self, state: State, genomes: Array, table: Array, rng: np.random.Generator) -> None:
        if state.remembered_table.shape[1] == table.shape[1]:
            genomes = np.concatenate([state.remembered, genomes])
            table = np.concatenate([state.remembered_table, table])
        survivors = self.ranking(table)[: self.population]
        state.remembered, state.remembered_table = genomes[survivors], table[survivors]

        # The survivors are in order, so the lower place wins a tournament.
        pairs = (self.population + 1) // 2
        winners = rng.integers(len(survivors), size=(2, 2 * pairs)).min(axis=0)
        state.children = self.varied(state.remembered[winners], rng)[: self.population]

    def solutions(self, state: State) -> tuple[Array, Array]:
        return state.remembered, state.remembered_table

    def ranking(self, table: Array) -> Array:
        """List the rows by front, and within one from the least crowded. Failures come last."""
        import moocore

        usable = np.flatnonzero(self.axes.is_usable(table))
        fronts, room = np.full(len(table), len(table)), table[:, 0].copy()
        if len(usable):
            merits = self.axes.merits(table[usable])
            fronts[usable] = moocore.pareto_rank(merits, maximise=True)
            room[usable] = crowding_distances(merits, fronts[usable])
        return np.lexsort([-room, fronts])

    def varied(self, parents: Array, rng: np.random.Generator) -> Array:
        """Return the children of the first half's parents with the second half's."""
        draws, genes = random.Random(int(rng.integers(2**63))), self.space.dimensions
        low, high = (np.broadcast_to(ends, parents.shape) for ends in self.reach(parents))
        first, second = np.split(children := parents.copy(), 2)
        # DEAP's operators treat each gene alone, so one call serves all pairs.
        crossed = (rng.random((len(first), 1)) < self.crossover_rate) & (first != second)
        ends = [bound[: len(first)][crossed].tolist() for bound in (low, high)]
        cross = rebuilt("deap.tools.crossover", random=draws, **OF_TWO).cxSimulatedBinaryBounded
        first[crossed], second[crossed] = cross(
            first[crossed].tolist(), second[crossed].tolist(), self.crossover_eta, *ends
        )
        mutated = np.less(rng.random(children.shape), min(0.5, self.mutations / genes))
        is_copy = ~mutated.any(axis=1) & (children == parents).all(axis=1)
        mutated[is_copy, rng.integers(genes, size=is_copy.sum())] = True
        mutated &= low < high
        mutate = rebuilt("deap.tools.mutation", random=draws).mutPolynomialBounded
        (children[mutated],) = mutate(
            children[mutated].tolist(),
            self.mutation_eta,
            low[mutated].tolist(),
            high[mutated].tolist(),
            1,
        )
        return children

    def reach(self, parents: Array) -> tuple[Array, Array]:
        """The operators need bounds. Where there are none, they get some beyond the parents: the
        farther those are from the start, the wider, so that a distant front is soon reached."""
        space, least, most = self.space, parents.min(axis=0), parents.max(axis=0)
        margin = np.max([space.spread, most - space.centre, space.centre - least], axis=0)
        return (
            np.where(np.isfinite(space.low), space.low, least - margin),
            np.where(np.isfinite(space.high), space.high, most + margin),
        )


def crowding_distances(merits: Array, fronts: Array) -> Array:
    """Return how far apart each point's neighbours in its front are, added over the objectives.

    A point that equals an earlier one gets no room, so that copies do not crowd out the rest.
    """
    is_first = np.zeros(len(merits), bool)
    order = np.lexsort(merits.T)
    is_first[order] = np.append(True, np.diff(merits[order], axis=0).any(axis=1))
    merits, fronts, room = merits[is_first], fronts[is_first], np.zeros(is_first.sum())
    for values in merits.T:
        order = np.lexsort([values, fronts])
        ordered, starts = values[order], np.flatnonzero(np.diff(fronts[order], prepend=-1))
        ends = np.append(starts[1:], len(order)) - 1
        spans = np.repeat(ordered[ends] - ordered[starts], ends - starts + 1)
        gaps = np.zeros(len(order))
        gaps[1:-1] = (ordered[2:] - ordered[:-2]) / np.where(spans > 0, spans, 1)[1:-1]
        gaps[starts] = gaps[ends] = np.inf
        room[order] += gaps
    distances = np.full(len(is_first), -1.0)
    distances[is_first] = room
    return distances
