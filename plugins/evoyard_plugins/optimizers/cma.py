"""CMA-ES, as in Hansen's "The CMA Evolution Strategy: A Tutorial" (2016), Eqs. 38 to 58.

In place of the tutorial's B D, samples are shaped by A, the Cholesky factor of C = A A^T (Krause,
Arbonès and Igel, 2016). They have the same distribution, and A takes a tenth of the time to find.
The diagonal form (Ros and Hansen, 2008) keeps only the diagonals of C and A, and learns faster.
"""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from evoyard import (
    MOST_GENES,
    Array,
    Discrete,
    EpisodicTask,
    InputError,
    Search,
    Size,
    State,
    option,
    population_option,
)
from evoyard_plugins.optimizers.folding import Folding
from evoyard_plugins.optimizers.libraries import single_threaded_blas

FULL_UP_TO, MOST_FULL = 200, 2000  # Dimensions: by default, and at all.
LANE_POPULATION = 64  # On lanes, a small generation takes nearly as long as one of this size.
RUGGED_POPULATION = 28  # Discrete actions make scores jump, and a larger one smooths that.
MOST_GROWTH = 16  # Of the population, over all restarts.
WIDENING, NARROWING = 1.4, 0.6  # Of the step size, after a generation of ties.
MOST_TIES = 20  # Generations of them without a better score, before a restart.
# Times the first step size:
WIDEST = 100  # As far as ties widen it where there are no bounds.
CLOSED_IN = 1e-3  # Below this, equal scores mean convergence and not a plateau.
TOL_X, TOL_X_UP = 1e-12, 1e6  # Beyond these it restarts.
TOL_FUN = 1e-12  # Scores that are closer count as equal.
MOST_MARGIN = 0.2  # Of an integer's step, as in pycma.
MOST_ELONGATION = 1e14  # The Gaussian's length over its width.


@lru_cache(maxsize=32)
class Parameters:
    """The default strategy parameters of the tutorial's Table 1, for n dimensions."""

    def __init__(self, n: int, population: int, is_diagonal: bool) -> None:
        raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))  # Eq. 49
        better, worse = np.split(raw, [population // 2])
        self.mu_eff = mu_eff = float(better.sum() ** 2 / (better**2).sum())

        self.c_sigma = (mu_eff + 2) / (n + mu_eff + 3)  # Eq. 55, with pycma's 3 for the 5
        self.d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + self.c_sigma
        self.c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)  # Eq. 56
        haste = (n + 2) / 3 if is_diagonal else 1  # A diagonal has fewer entries to learn.
        self.c_1 = c_1 = haste * 2 / ((n + 1.3) ** 2 + mu_eff)  # Eq. 57
        c_mu = haste * 2 * (mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff)  # Eq. 58
        self.c_mu = c_mu = min(1 - c_1, c_mu)

        alpha = min(
            1 + c_1 / c_mu,  # Eq. 50
            1 + 2 * worse.sum() ** 2 / (worse**2).sum() / (mu_eff + 2),  # Eq. 51
            (1 - c_1 - c_mu) / (n * c_mu),  # Eq. 52
        )
        self.weights = np.append(better / better.sum(), -alpha * worse / worse.sum())  # Eq. 53
        self.weight_sum = float(1 - alpha)

        self.chi_n = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2))  # E||N(0, I)||


class Cmaes(Search):
    """Samples a Gaussian, and adapts its mean, step size and covariance to the better samples.

    It works in units of half the starting range. It restarts elsewhere when it has converged, or
    when its step size has run away, as it does where the score ignores the scale of the weights.
    After a generation of ties it looks farther, or goes back to a better point that it has lost.
    """

    name = "cmaes"

    population: Size | None = population_option(None, "By default 4 + 3 ln(dimensions).", least=4)
    sigma: float = option(0.3, "The first step size, as a share of half the starting range.", gt=0)
    covariance: Literal["auto", "full", "diagonal"] = option(
        "auto", f"Auto is full up to {FULL_UP_TO} dimensions."
    )
    restarts: bool = option(True, "Otherwise it starts again from where it stands.")
    growth: float = option(2.0, "Multiplies a default population at each restart.", ge=1, le=10)
    patience: int | None = option(
        None, "Restart after so many generations without a better score. Not with noise.", ge=1
    )
    mirrored: bool = option(False, "Sample in opposite pairs, which show a slope sooner.")

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        if not task.is_costly:
            return {"population": LANE_POPULATION}
        is_rugged = isinstance(task.actions.flat(), Discrete)
        return {"mirrored": True} | ({"population": RUGGED_POPULATION} if is_rugged else {})

    @property
    def is_diagonal(self) -> bool:
        wanted = self.covariance == "diagonal" or (
            self.covariance == "auto" and self.space.dimensions > FULL_UP_TO
        )
        return wanted and self.space.dimensions > 1

    def population_for(self, dimensions: int) -> int:
        return self.population or 4 + int(3 * math.log(dimensions))  # Eq. 48

    @cached_property
    def folding(self) -> Folding:
        space = self.space  # Its centre would be the guess at the start, and not afterwards.
        return Folding(
            (space.start_low + space.start_high) / 2, space.spread, space.low, space.high
        )

    def start(self, rng: np.random.Generator) -> State:
        n = self.space.dimensions
        if not self.is_diagonal and n > MOST_FULL:
            raise InputError(
                f"optimizer.covariance = 'full' is for {MOST_FULL} dimensions at most."
            )
        state = State()
        self.begin(state, self.folding.point(self.space.first_point(rng)), self.population_for(n))
        return state

    def begin(self, state: State, mean: Array, population: int) -> None:
        """Start, or start again."""
        n = len(mean)
        state.population = population
        state.mean = mean
        state.sigma = self.sigma * self.space.first_reach
        state.p_sigma, state.p_c, state.g = np.zeros(n), np.zeros(n), 0
        state.C = np.ones(n) if self.is_diagonal else np.eye(n)
        state.A = state.C.copy()
        # The best and the worst score of each recent generation.
        state.recent = np.zeros((10 + math.ceil(30 * n / population), 2))
        state.lead, state.lead_score, state.worst_score, state.ties = mean, -math.inf, math.nan, 0
        state.lead_found = 0

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        state.z = rng.standard_normal((state.population, len(state.mean)))  # Eq. 38
        if self.mirrored:
            pairs = state.population // 2
            state.z[pairs : 2 * pairs] = -state.z[:pairs]
        with single_threaded_blas:
            state.y = state.z * state.A if self.is_diagonal else state.z @ state.A.T  # Eq. 39
        genomes = np.empty_like(state.y)
        for rows in self.space.blocks(state.population):
            genomes[rows] = self.folding.genomes(state.mean + state.sigma * state.y[rows])  # Eq. 40
        return genomes

    def tell(self, state: State, genomes: Array, scores: Array, rng: np.random.Generator) -> None:
        z, y, order = vars(state).pop("z"), vars(state).pop("y"), np.argsort(-scores, kind="stable")
        best, worst = scores[order[0]], scores[order[-1]]
        if best > state.lead_score:
            state.lead = state.mean + state.sigma * y[order[0]]
            state.lead_score, state.ties, state.lead_found = best, 0, state.g
        if best == worst and state.sigma >= CLOSED_IN * self.sigma:
            self.leave_plateau(state, best, rng)
            return
        with single_threaded_blas:
            self.adapt(state, z, y, winners_first(order) if self.mirrored else order)
        state.recent[state.g % len(state.recent)], state.worst_score = (best, worst), worst
        is_stuck = state.g - state.lead_found >= (self.patience or math.inf)
        if best == -math.inf or is_stuck or self.has_ended(state):
            self.restart(state, self.growth, rng)

    def inherit(self, state: State, changes: Array) -> None:
        # The Gaussian adapts to its own samples, so it moves as a whole.
        state.mean = self.folding.point(self.favourite(state) + changes.mean(axis=0))

    def adapt(self, state: State, z: Array, y: Array, order: Array) -> None:
        """Move the Gaussian toward its better samples. `order` lists them from the best."""
        n = len(state.mean)
        p = Parameters(n, state.population, self.is_diagonal)
        w = np.empty(state.population)
        w[order] = p.weights
        state.g += 1

        # Selection and recombination
        selected = np.maximum(w, 0)
        y_w, z_w = selected @ y, selected @ z  # Eq. 41
        state.mean = state.mean + state.sigma * y_w  # Eq. 42

        # Step-size control. A^-1 y, which is z, stands for C^(-1/2) y.
        state.p_sigma = cumulate(state.p_sigma, p.c_sigma, math.sqrt(p.mu_eff) * z_w)  # Eq. 43
        length = math.sqrt(state.p_sigma @ state.p_sigma) / p.chi_n
        state.sigma *= math.exp(p.c_sigma / p.d_sigma * (length - 1))  # Eq. 44

        # Covariance matrix adaptation. h_sigma stalls p_c while the step size is far too small.
        h_sigma = length / math.sqrt(1 - (1 - p.c_sigma) ** (2 * state.g)) < 1.4 + 2 / (n + 1)
        state.p_c = cumulate(state.p_c, p.c_c, h_sigma * math.sqrt(p.mu_eff) * y_w)  # Eq. 45
        w = np.where(w < 0, w * n / np.einsum("ki,ki->k", z, z), w)  # Eq. 46
        delta = (1 - h_sigma) * p.c_c * (2 - p.c_c)
        if self.is_diagonal:
            rank_one, rank_mu = state.p_c**2, np.einsum("k,ki,ki->i", w, y, y)
        else:
            rank_one, rank_mu = np.outer(state.p_c, state.p_c), (y.T * w) @ y
        kept = 1 + p.c_1 * delta - p.c_1 - p.c_mu * p.weight_sum
        state.C = kept * state.C + p.c_1 * rank_one + p.c_mu * rank_mu  # Eq. 47
        if self.space.grain:
            self.keep_integers_moving(state, min(MOST_MARGIN, p.mu_eff / n))
        state.A = factor(state.C)

    def keep_integers_moving(self, state: State, margin: float) -> None:
        """Keep each rounded gene's deviation at some share of a step, so that it cannot freeze."""
        assert self.space.grain
        least = margin * self.space.grain(self.favourite(state)) / self.folding.unit
        stretch = np.maximum(1, least / (state.sigma * np.sqrt(diagonal(state.C))))
        state.C *= stretch**2 if self.is_diagonal else np.outer(stretch, stretch)

    def has_ended(self, state: State) -> bool:
        """Say whether it has converged or run away, after the criteria of the tutorial's B.3."""
        # What a gene varies by while those before it are held.
        leeway = state.sigma * diagonal(state.A)
        widest = deviation(state)
        return bool(
            widest > TOL_X_UP * self.sigma  # TolXUp
            or widest >= MOST_ELONGATION * leeway.min()  # ConditionCov
            or (state.mean + 0.2 * leeway == state.mean).any()  # NoEffectCoord, NoEffectAxis
            or max(widest, state.sigma * np.abs(state.p_c).max()) < TOL_X * self.sigma  # TolX
            or (
                self.space.grain  # Its worse samples never stop varying.
                and state.g > len(state.recent)
                and np.ptp(state.recent[:, 0]) <= TOL_FUN * abs(state.lead_score)  # TolFunHist
            )
            or (
                state.sigma < CLOSED_IN * self.sigma
                and state.g > len(state.recent)
                and np.ptp(state.recent) < TOL_FUN  # TolFun
            )
        )

    def leave_plateau(self, state: State, level: float, rng: np.random.Generator) -> None:
        """Follow a generation of ties. Adapting to their chance order would shrink the search."""
        state.ties += 1
        if level == state.worst_score < state.lead_score:  # It has fallen off something narrow.
            state.mean, state.sigma = state.lead.copy(), NARROWING * state.sigma
        else:
            state.sigma *= WIDENING
        if deviation(state) > min(self.folding.widths.max(), WIDEST * self.sigma):
            self.restart(state, 1, rng)
        elif state.ties > MOST_TIES:
            self.restart(state, self.growth, rng)

    def restart(self, state: State, growth: float, rng: np.random.Generator) -> None:
        """Begin again: elsewhere and with a grown population, unless restarts are off."""
        if not self.restarts:
            self.begin(state, np.clip(state.mean, -1e6, 1e6), state.population)
            return
        dimensions = self.space.dimensions
        most = min(MOST_GROWTH * self.population_for(dimensions), MOST_GENES // dimensions)
        grown = min(round(growth * state.population), most)
        self.begin(state, rng.uniform(-0.8, 0.8, dimensions), self.population or grown)

    def favourite(self, state: State) -> Array:
        return self.folding.genomes(state.mean)

    def history_columns(self, state: State) -> dict[str, float]:
        return {"sigma": state.sigma}

    def upgrade(self, state: State, stored_format: int) -> None:
        if stored_format > 1:
            return
        # Format 1 held the attributes of the `cmaes` library, which minimizes.
        stored, space = vars(state), self.space
        state.recent = -stored.pop("funhist_values").reshape(-1, 2)
        stored.pop("axes", None)
        lengths = stored.pop("lengths")
        # Its folds were wider. Keep the genomes, and turn the genes that a fold had mirrored.
        wide = Folding(space.centre, space.spread, space.low, space.high, margin=0.1)
        turn = np.where(wide.genomes(state.mean + 1e-6) < wide.genomes(state.mean), -1, 1)
        state.mean = self.folding.point(wide.genomes(state.mean))
        state.lead = self.folding.point(wide.genomes(state.lead))
        state.p_sigma, state.p_c = turn * state.p_sigma, turn * stored.pop("pc")
        state.C = lengths**2 if self.is_diagonal else np.outer(turn, turn) * state.C
        with single_threaded_blas:
            state.A = factor(state.C)


def winners_first(order: Array) -> Array:
    """Move the worse of each mirrored pair behind all others, keeping both groups in order.

    If both of a pair were selected they would cancel, and shrink the step size without cause.
    """
    pairs, ranks = len(order) // 2, np.argsort(order)
    first, second = ranks[:pairs], ranks[pairs : 2 * pairs]
    is_worse = np.zeros(len(order), bool)
    is_worse[np.maximum(first, second)] = True
    return order[np.argsort(is_worse, kind="stable")]


def cumulate(path: Array, rate: float, step: Array) -> Array:
    """Add a step to a fading path, which then has the same variance as its steps."""
    return (1 - rate) * path + math.sqrt(rate * (2 - rate)) * step


def factor(covariance: Array) -> Array:
    """Return A, or zeros if rounding has left the Gaussian without width in some direction."""
    if covariance.ndim == 1:
        return np.sqrt(covariance)
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        return np.zeros_like(covariance)


def diagonal(matrix: Array) -> Array:
    """Return the diagonal of C or A, in either form."""
    return matrix if matrix.ndim == 1 else matrix.diagonal()


def deviation(state: State) -> float:
    """Return the standard deviation of the gene that varies most."""
    return state.sigma * math.sqrt(diagonal(state.C).max())
