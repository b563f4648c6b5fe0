"""The baseline that learns nothing."""

import numpy as np

from evoyard import Array, Size, State, population_option
from evoyard_plugins.optimizers.remembering import Remembering


class RandomSearch(Remembering):
    """Draws each candidate afresh from the starting range."""

    name = "random"

    population: Size = population_option(30)

    def start(self, rng: np.random.Generator) -> State:
        return State(remembered=self.space.sample(rng, 1), remembered_scores=np.array([-np.inf]))

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        return self.space.sample(rng, self.population)

    def tell(self, state: State, genomes: Array, scores: Array, rng: np.random.Generator) -> None:
        if scores[best := scores.argmax()] > state.remembered_scores[0]:
            state.remembered, state.remembered_scores = genomes[[best]], scores[[best]]
