"""An optimizer that remembers its best genome."""

import numpy as np

from evoyard import Search, Size, State, option


class HillClimb(Search):
    """A (1 + lambda) strategy whose step grows after a success and shrinks after a failure."""

    name = "hill-climb"

    population: Size = option(16, "Mutants in each iteration.", ge=1, le=100_000)

    def start(self, rng):
        # Under these two names, Evoyard rescores the parent when a schedule changes the objective.
        parent = self.space.sample(rng, 1)
        return State(remembered=parent, remembered_scores=np.array([-np.inf]), step=0.3)

    def ask(self, state, rng):
        noise = rng.standard_normal((self.population, self.space.dimensions))
        return state.remembered + state.step * self.space.spread * noise

    def tell(self, state, genomes, scores, rng):
        best = scores.argmax()
        if scores[best] >= state.remembered_scores[0]:
            state.remembered, state.remembered_scores = genomes[[best]], scores[[best]]
            state.step = min(1.0, 1.2 * state.step)
        else:
            state.step *= 0.8
