"""Storn and Price's differential evolution."""

from typing import Any, Literal

import numpy as np

from evoyard import Array, Objective, Size, State, option, population_option
from evoyard_plugins.optimizers.remembering import Remembering

MOST_DEFAULT_DIMENSIONS, CONSTRAINED = 6, {"population": 30, "weight": 0.8}


class De(Remembering):
    """Each member meets a trial made from differences between others, and the better one stays."""

    name = "de"

    population: Size = population_option(40, "Members.", least=4)
    strategy: Literal["rand", "current-to-best"] = option(
        "current-to-best",
        "Start a trial from a random member, or move toward one of the best fifth.",
    )
    weight: float = option(0.6, "F: the scale of a difference.", gt=0, le=2)
    crossover_rate: float = option(0.9, "CR: the share of genes taken from the mutant.", ge=0, le=1)

    @classmethod
    def suits_function(cls, task: Objective) -> dict[str, Any] | None:
        # Where constraints meet, differences between members point along the edge, which a
        # Gaussian is slow to learn. With more dimensions, the Gaussian still wins.
        is_small = task.domain.size <= MOST_DEFAULT_DIMENSIONS
        is_boxed = np.isfinite(task.domain.high - task.domain.low).all()
        return CONSTRAINED if task.has_constraints and is_small and is_boxed else None

    def start(self, rng: np.random.Generator) -> State:
        members = self.space.sample(rng, self.population)
        unscored = np.full(self.population, -np.inf)
        return State(trials=members.copy(), remembered=members, remembered_scores=unscored)

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        return state.trials

    def tell(self, state: State, genomes: Array, scores: Array, rng: np.random.Generator) -> None:
        members, wins = state.remembered, scores >= state.remembered_scores
        np.copyto(members, genomes, where=wins[:, np.newaxis])
        state.remembered_scores = np.where(wins, scores, state.remembered_scores)
        if self.has_no_lead(state, scores):
            state.trials = self.space.scatter(rng, self.population)
            return

        # Steps along one shuffled circle give each member three others, all different.
        count, circle = self.population, rng.permutation(self.population)
        a, b, c = (circle[(np.argsort(circle) + step) % count] for step in (1, 2, 3))
        if self.strategy == "current-to-best":
            leaders = np.argsort(-state.remembered_scores, kind="stable")[: max(2, count // 5)]
            a = rng.choice(leaders, count)
        for rows in self.space.blocks(count):
            others = members[a[rows]], members[b[rows]], members[c[rows]]
            state.trials[rows] = self.trials(members[rows], *others, rng)

    def trials(self, own: Array, a: Array, b: Array, c: Array, rng: np.random.Generator) -> Array:
        """Cross some members with their mutants. Each takes one gene of its mutant at least."""
        base = a if self.strategy == "rand" else own + self.weight * (a - own)
        taken = np.less(rng.random(own.shape), self.crossover_rate)
        taken[np.arange(len(own)), rng.integers(self.space.dimensions, size=len(own))] = True
        return np.where(taken, base + self.weight * (b - c), own)
