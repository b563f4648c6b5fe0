"""The evolution strategy of Salimans et al."""

import numpy as np

from evoyard import Array, Search, Size, State, option, population_option

MOMENTUM, MEMORY = 0.9, 0.999  # Adam's two decay rates.
WIDENING, WIDEST = 1.1, 1000.0  # How samples spread, without bounds, until they find a slope.


class Es(Search):
    """Estimates a gradient from mirrored samples and their ranks, and follows it with Adam."""

    name = "es"

    population: Size = population_option(64, "Samples. An odd one out is the mean itself.", least=2)
    sigma: float = option(
        0.3, "The samples' deviation, as a share of half the starting range.", gt=0
    )
    rate: float = option(0.1, "Adam's step, in the same units.", gt=0)
    decay: float = option(0.995, "Multiplies both of them in each iteration.", gt=0, le=1)

    def start(self, rng: np.random.Generator) -> State:
        zeros = np.zeros(self.space.dimensions)
        return State(
            mean=self.space.first_point(rng),
            scale=self.space.first_reach,
            momentum=zeros,
            power=zeros,
            age=0,
        )

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        half = rng.standard_normal((self.population // 2, self.space.dimensions))
        state.noise = np.concatenate([half, -half, 0 * half[: self.population % 2]])
        return state.mean + self.sigma * state.scale * self.space.spread * state.noise

    def tell(self, state: State, genomes: Array, scores: Array, rng: np.random.Generator) -> None:
        is_flat = (scores == scores[0]).all()
        if is_flat and not state.power.any():  # It has never seen a slope, so it looks elsewhere.
            state.mean = self.space.first_point(rng)
            if not self.space.is_finite:
                state.scale = min(WIDEST, state.scale * WIDENING)
            del state.noise
            return
        ordered = np.sort(scores)  # Equal scores share a rank, so that a plateau pushes nowhere.
        ranks = ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")
        weights = (ranks / len(scores) - 1)[:, np.newaxis]
        gradient = (weights * vars(state).pop("noise")).mean(axis=0)
        state.age += 1
        state.momentum = MOMENTUM * state.momentum + (1 - MOMENTUM) * gradient
        state.power = MEMORY * state.power + (1 - MEMORY) * gradient**2
        step = state.momentum / (1 - MOMENTUM**state.age)
        step /= np.sqrt(state.power / (1 - MEMORY**state.age)) + 1e-8
        moved = state.mean + self.rate * state.scale * self.space.spread * step
        state.mean = np.clip(moved, self.space.low, self.space.high)
        state.scale = min(1.0, state.scale / self.decay) if is_flat else state.scale * self.decay

    def inherit(self, state: State, changes: Array) -> None:
        state.mean = state.mean + changes.mean(axis=0)

    def favourite(self, state: State) -> Array:
        return state.mean
