"""A genetic algorithm, on DEAP's operators."""

import random
from array import array
from collections.abc import Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal, TypeAlias

import numpy as np

from evoyard import Array, EpisodicTask, Size, State, option, population_option
from evoyard_plugins.optimizers.libraries import rebuilt
from evoyard_plugins.optimizers.remembering import Remembering

MOST_CUT_GENES = 200  # One fixed cut leaves each half of a genome to mutation alone.
Genome: TypeAlias = "array[float]"


class Ga(Remembering):
    """Selects parents, crosses them in pairs and mutates the children.

    By default it is Moutarde's: a cut in the middle, and nearly always one gene redrawn. For a
    policy, the default crossover is "auto".
    """

    name = "ga"

    population: Size = population_option(100, "Children in each generation.")
    selection: Literal["tournament", "roulette", "truncation"] = option(
        "tournament", "Roulette is on scores above the lowest. Truncation keeps the better half."
    )
    tournament_size: int = option(3, "Rivals in a tournament.", ge=1, le=1000)
    crossover: Literal["middle", "one-point", "two-point", "uniform", "blend", "auto"] = option(
        "middle",
        f"How two parents are mixed. Auto is uniform above {MOST_CUT_GENES} genes, or else middle.",
    )
    crossover_rate: float = option(1.0, "The chance that a pair is crossed.", ge=0, le=1)
    mutation: Literal["redraw", "gaussian", "polynomial"] = option(
        "redraw", "Redraw one gene in the starting range, or shift each with a chance."
    )
    mutation_rate: float = option(0.9, "The chance that a child is mutated.", ge=0, le=1)
    gene_rate: float = option(0.1, "That chance, for gaussian and polynomial.", ge=0, le=1)
    sigma: float = option(0.1, "A gaussian shift, as a share of half the starting range.", gt=0)
    elites: Size = option(1, "The best so far, which stay among the parents.", ge=0)

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        return {"crossover": "auto"}

    @cached_property
    def draws(self) -> random.Random:
        """What the operators draw from. Each `tell` seeds it anew."""
        return random.Random(0)

    @cached_property
    def deap(self) -> SimpleNamespace:
        """DEAP's modules of operators."""
        middle = SimpleNamespace(randint=lambda *_: self.space.dimensions // 2)
        kinds = "selection", "crossover", "mutation"
        return SimpleNamespace(
            **{kind: rebuilt(f"deap.tools.{kind}", random=self.draws) for kind in kinds},
            in_the_middle=rebuilt("deap.tools.crossover", random=middle),
        )

    def start(self, rng: np.random.Generator) -> State:
        children = self.space.sample(rng, self.population)
        return State(children=children, remembered=children[:0], remembered_scores=np.zeros(0))

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        return state.children

    def tell(self, state: State, genomes: Array, scores: Array, rng: np.random.Generator) -> None:
        pool = np.concatenate([genomes, state.remembered])
        pool_scores = np.concatenate([scores, state.remembered_scores])
        ranking = np.argsort(-pool_scores, kind="stable")[: self.population]
        elites = ranking[: self.elites]
        state.remembered, state.remembered_scores = pool[elites], pool_scores[elites]
        if self.has_no_lead(state, scores):
            state.children = self.space.scatter(rng, self.population)
            return

        self.draws.seed(int(rng.integers(2**63)))
        state.children = pool[ranking[self.select(pool_scores[ranking])]]
        for rows in self.space.blocks(self.population):
            # DEAP's crossovers swap slices, which corrupts numpy's rows, but not Python's arrays.
            genes, length = array("d", state.children[rows].tobytes()), self.space.dimensions
            children = [genes[first : first + length] for first in range(0, len(genes), length)]
            self.cross(children)
            self.mutate(children)
            state.children[rows] = np.frombuffer(b"".join(children)).reshape(-1, length)

    def select(self, scores: Array) -> list[int]:
        """Return the places of the parents, among scores in falling order."""
        tools, count = self.deap.selection, self.population
        if self.selection == "truncation":
            return tools.selRandom(range((count + 1) // 2), count)
        if self.selection == "tournament":
            rivals = [_Individual(place, score) for place, score in enumerate(scores.tolist())]
            return [
                winner.place for winner in tools.selTournament(rivals, count, self.tournament_size)
            ]
        # selRoulette returns too few unless all weights are finite and some are above zero.
        finite = scores[np.isfinite(scores)] / 2
        weights = finite - finite.min(initial=np.inf)
        weights = weights / weights.max() if weights.any() else np.ones(len(finite) or count)
        rivals = [
            _Individual(place, _Weight([weight])) for place, weight in enumerate(weights.tolist())
        ]
        return [winner.place for winner in tools.selRoulette(rivals, count)]

    def cross(self, children: list[Genome]) -> None:
        """Cross neighbours in place."""
        genes, crossover = self.space.dimensions, self.crossover
        if crossover == "auto":
            crossover = "uniform" if genes > MOST_CUT_GENES else "middle"
        if genes < 2 and crossover not in ("uniform", "blend"):
            return
        tools = self.deap.crossover
        operator, *settings = {
            "middle": (self.deap.in_the_middle.cxOnePoint,),
            "one-point": (tools.cxOnePoint,),
            "two-point": (tools.cxTwoPoint,),
            "uniform": (swap_at_random, self.draws),
            "blend": (tools.cxBlend, 0.5),
        }[crossover]
        for pair in zip(children[::2], children[1::2], strict=False):
            if self.draws.random() < self.crossover_rate:
                operator(*pair, *settings)

    def mutate(self, children: list[Genome]) -> None:
        """Mutate children in place."""
        tools, draws = self.deap.mutation, self.draws
        low, high = self.space.start_low.tolist(), self.space.start_high.tolist()
        sigmas = (self.sigma * self.space.spread).tolist()
        for child in children:
            if draws.random() >= self.mutation_rate:
                continue
            if self.mutation == "redraw":  # DEAP has this only for integers.
                gene = draws.randrange(len(child))
                child[gene] = draws.uniform(low[gene], high[gene])
            elif self.mutation == "gaussian":
                tools.mutGaussian(child, 0.0, sigmas, self.gene_rate)
            else:  # It fails on a gene outside its range, or on a range of no width.
                child[:] = array("d", np.clip(child, low, high))
                tools.mutPolynomialBounded(
                    child, 20.0, low, np.nextafter(high, np.inf).tolist(), self.gene_rate
                )


def swap_at_random(first: Genome, second: Genome, draws: random.Random) -> None:
    """Do what DEAP's `cxUniform` does at even odds, with the same draws, to all genes at once."""
    # `random()` takes two words, and is below a half if the first one's top bit is clear.
    swaps = np.frombuffer(draws.randbytes(8 * len(first)), "<i4")[::2] >= 0
    a, b = np.frombuffer(first), np.frombuffer(second)
    a[:], b[:] = np.where(swaps, b, a), np.where(swaps, a, b)


class _Individual:
    """As much of DEAP's individual as its selections read."""

    __slots__ = ("fitness", "place")

    def __init__(self, place: int, fitness: Any) -> None:
        self.place, self.fitness = place, fitness


class _Weight(list[float]):
    """A fitness that sorts, and has `values`."""

    @property
    def values(self) -> list[float]:
        return self
