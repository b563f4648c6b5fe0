"""Moutarde's experiments and claims."""

from typing import Any

import numpy as np

from evoyard import Array, Choice, Claim, Figure, Paper, Reading, Study, Variant

# The runs, the statistics and the margins were fixed on a pilot study with other seeds.
SEEDS, FIRST_SEED = 72, 2000
PSO, WARM_UP, LARGE_PSO = "PSO 30", "PSO 30, warm-up", "PSO 100"
GA, USUAL_GA, LARGE_GA = "GA 30", "GA 100", "GA 200"
# The runs of each variant, under the main reading and under another. The small swarms are cheap,
# and their scores vary most. The others of Figure 3 bear on no claim.
RUNS = {
    "PSO 10": (6, 0),
    "PSO 20": (6, 0),
    PSO: (SEEDS, 12),
    "PSO 50": (6, 0),
    LARGE_PSO: (18, 6),
    WARM_UP: (SEEDS, 12),
    GA: (42, 6),
    USUAL_GA: (18, 6),
    LARGE_GA: (12, 6),
}
EARLY = 50  # The iteration by which the paper's swarm has nearly finished.
ROUNDING = 0.025  # The paper reads its scores off plots, to about 0.05.
NO_GAIN = 0.03
COMMON_LEVEL = 0.8  # A score that both methods often reach here, at which to compare their costs.


def _variant(name: str) -> dict[str, Any]:
    method, population = name.partition(",")[0].lower().split()
    optimizer: dict[str, Any] = {"name": method, "population": int(population)}
    if method == "ga":
        return {"optimizer": optimizer, "budget.iterations": 200}
    optimizer |= {"neighbourhood": "full", "speed_limit": 0, "bounds": [-10, 10]}
    if name != WARM_UP:
        return {"optimizer": optimizer, "budget.iterations": 120}
    schedule = [{"until": 10, "task.exploration": 1.0}]
    return {"optimizer": optimizer, "budget.iterations": EARLY, "schedule": schedule}


def _reading(name: str, changes: dict[str, Any], method: str = "") -> Reading:
    """Return a reading that bears on the variants of one method, or on those of both."""
    shares = {v: runs / SEEDS for v, (_, runs) in RUNS.items() if runs and v.startswith(method)}
    return Reading(name, changes, shares)


CHOICES = [
    Choice(
        "What a particle does at a bound",
        "Section V has both methods explore [-10, 10]. It stops, and turns back at half the speed",
        [_reading("no bound", {"optimizer.bounds": None}, "PSO")],
    ),
    Choice(
        "Whether the inertia has a random factor",
        "No, as in the standard PSO that it names, though section I lists one",
        [_reading("random inertia", {"optimizer.random_inertia": True}, "PSO")],
    ),
    Choice("The pulls' random factors", "One for each particle, dimension and step"),
    Choice("The first velocities", "Uniform in [-10, 10], like the positions, and never limited"),
    Choice(
        "The GA's selection",
        "A tournament of 3, and one elite",
        [_reading("roulette", {"optimizer.selection": "roulette"}, "GA")],
    ),
    Choice(
        "The neurons' activation and update",
        "Sigmoid, and one after another with the motors in the order left, right, forward, eat",
        [
            _reading(
                "synchronous tanh", {"controller": {"activation": "tanh", "update": "synchronous"}}
            )
        ],
    ),
    Choice("When a motor is active", "When its input sum is above zero"),
    Choice(
        "Whether the 7 x 7 grid includes its walls",
        "No: they lie around 49 free cells",
        [_reading("5 x 5 free cells", {"task.size": 5})],
    ),
    Choice("Where the animat starts", "On any cell, even that of an item"),
    Choice("The smell of an empty cell", "A fresh +1 or -1 at each step"),
    Choice(
        "Whether the 300 grids change",
        "They are fresh in each iteration, and the same for all. Earlier bests keep their scores",
    ),
    Choice("How long a run is", "120 iterations for PSO and 200 for the GA, as in section VI"),
]


class Moutarde(Paper):
    """Fabien Moutarde, "A robot behavior-learning experiment using Particle Swarm Optimization for
    training a neural-based Animat"."""

    name = "moutarde"
    caveat = (
        "The paper's scores are from training. Ours are from grids that training never saw, and a "
        "typical one is the mean of the middle half of the runs."
    )

    def study(self) -> dict[str, Any]:
        variants = {
            name: _variant(name) | {"seed_share": runs / SEEDS} for name, (runs, _) in RUNS.items()
        }
        return {
            "seed": FIRST_SEED,
            "task": "forage",
            "controller": "recurrent",
            "evaluation": {"episodes": 300, "validation_episodes": 1000, "validate_every": 5},
            "study": {"seeds": SEEDS, "target": COMMON_LEVEL, "variants": variants},
        }

    def choices(self) -> list[Choice]:
        return CHOICES

    def claims(self, study: Study) -> list[Claim]:
        pso = study[PSO]

        def ends_at(name: str, score: float) -> Claim:
            title = f"{name} ends at {score}", str(score), "typical test score"
            return Claim(*title, [study[name].values()], Claim.typical, at_least=score - ROUNDING)

        def on_average(claim: str, paper: str, first: str, second: str, **needs: float) -> Claim:
            measure = f"mean test score, {first} less {second}"
            scores = [study[first].values(), study[second].values()]
            return Claim(claim, paper, measure, scores, Claim.difference, **needs)

        def early(first: str, second: str, since: int) -> tuple[str, list[Array], Any]:
            scores = [_between(study[name], since, EARLY) for name in (first, second)]
            return f"gain in typical score over iterations {since} to {EARLY}", scores, _typical_gap

        return [
            Claim(
                f"PSO 30 reaches 0.9 before iteration {EARLY}",
                "0.9",
                f"typical score at iteration {EARLY}",
                [_between(pso, EARLY, EARLY)],
                Claim.typical,
                at_least=0.9 - ROUNDING,
            ),
            ends_at(PSO, 0.95),
            on_average("No gain past 30 particles", "none", LARGE_PSO, PSO, at_most=NO_GAIN),
            Claim(
                "The exploration warm-up speeds up later training",
                "significantly",
                *early(WARM_UP, PSO, 15),
                at_least=2 * ROUNDING,
            ),
            ends_at(GA, 0.9),
            on_average("No gain past 100 genomes", "none", LARGE_GA, USUAL_GA, at_most=NO_GAIN),
            Claim("PSO 30 is quicker than GA 30", "much quicker", *early(PSO, GA, 5), at_least=0),
            Claim(
                "PSO 30 ends above GA 30",
                "0.95 against 0.9",
                "typical test score, PSO 30 less GA 30",
                [pso.values(), study[GA].values()],
                _typical_gap,
                at_least=0.05 - ROUNDING,
            ),
            on_average(
                "GA 100 nearly matches PSO 30",
                "nearly the same",
                USUAL_GA,
                PSO,
                at_least=-2 * ROUNDING,
                at_most=2 * ROUNDING,
            ),
            Claim(
                "PSO 30 is 5 times cheaper than GA 100",
                "5",
                f"ratio of expected steps to {COMMON_LEVEL}",
                [_costs(study[USUAL_GA]), _costs(pso)],
                _cost_ratio,
                at_least=4.5,
            ),
        ]

    def figures(self) -> list[Figure]:
        swarms = [name for name in RUNS if name.startswith("PSO") and name != WARM_UP]
        return [
            Figure("Figure 3: swarm sizes", swarms),
            Figure("Figure 4: the exploration warm-up", [PSO, WARM_UP]),
            Figure("Figure 5: population sizes", [GA, USUAL_GA, LARGE_GA]),
            Figure("Figure 6: PSO against GA", [PSO, GA, USUAL_GA]),
        ]


def _typical_gap(first: Array, second: Array, axis: int) -> Array:
    return Claim.typical(first, axis) - Claim.typical(second, axis)


def _between(variant: Variant, first: int, last: int) -> Array:
    """Return each run's best validation score so far, averaged over some iterations."""
    return np.array(
        [run.curve("validation_score")[first - 1 : last].mean() for run in variant.runs]
    )


def _costs(variant: Variant) -> Array:
    return np.array([run.cost_to_reach(COMMON_LEVEL) for run in variant.runs]).T


def _cost_ratio(first: Array, second: Array, axis: int) -> Array:
    """Divide the steps spent for each success. With no success, one is assumed to be imminent."""
    a, b = (
        steps.sum(axis) / np.maximum(reached.sum(axis), 1) for steps, reached in (first, second)
    )
    return a / b
