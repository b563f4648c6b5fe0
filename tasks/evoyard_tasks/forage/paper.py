"""Moutarde's experiments and claims."""

from typing import Any

import numpy as np

from evoyard import Array, Claim, Figure, Paper, Study, Variant

SWARMS, POPULATIONS, SELECTIONS = (10, 20, 30, 50, 100), (30, 100, 200), ("tournament", "roulette")
WARM_UP, RANDOM_INERTIA = "PSO 30, warm-up", "PSO 30, random inertia"
ROUNDING = 0.025  # The paper reads its scores off plots, to about 0.05.
NO_GAIN = 0.03
COMMON_LEVEL = 0.8  # A score that both methods often reach here, at which to compare their costs.


class Moutarde(Paper):
    """Fabien Moutarde, "A robot behavior-learning experiment using Particle Swarm Optimization for
    training a neural-based Animat"."""

    name = "moutarde"
    caveat = (
        "The paper states neither the neurons' activation and update nor the GA's selection, and "
        "its scores are from training. Ours are from grids that training never saw."
    )

    def study(self) -> dict[str, Any]:
        variants: dict[str, Any] = {
            f"PSO {n}": {"optimizer": {"name": "pso", "population": n}} for n in SWARMS
        }
        variants[WARM_UP] = variants["PSO 30"] | {
            "schedule": [{"until": 10, "task.exploration": 1.0}]
        }
        variants[RANDOM_INERTIA] = {
            "optimizer": {"name": "pso", "population": 30, "random_inertia": True}
        }
        for selection in SELECTIONS:
            for n in POPULATIONS:
                variants[f"GA {n}, {selection}"] = {
                    "optimizer": {"name": "ga", "population": n, "selection": selection}
                }
        base: dict[str, Any] = {
            "task": "forage",
            "controller": "recurrent",
            "budget": {"iterations": 200},
        }
        base["evaluation"] = {"episodes": 300, "validation_episodes": 1000, "validate_every": 5}
        base["for"] = {"pso": {"optimizer": {"neighbourhood": "full", "speed_limit": 0}}}
        return base | {"study": {"seeds": 10, "target": COMMON_LEVEL, "variants": variants}}

    def claims(self, study: Study) -> list[Claim]:
        pso, gap = study["PSO 30"], "difference in mean test score"
        claims = [
            Claim(
                "PSO 30 reaches 0.9 before iteration 50",
                "0.9",
                "mean score at iteration 50",
                [_between(pso, 50, 50)],
                at_least=0.9 - ROUNDING,
            ),
            Claim(
                "PSO 30 ends at 0.95",
                "0.95",
                "mean test score",
                [pso.values()],
                at_least=0.95 - ROUNDING,
            ),
            Claim(
                "No gain past 30 particles",
                "none",
                f"{gap}, 100 less 30",
                [study["PSO 100"].values(), pso.values()],
                Claim.difference,
                at_most=NO_GAIN,
            ),
            Claim(
                "The exploration warm-up speeds up later training",
                "faster",
                "gain in mean score over iterations 15 to 50",
                [_between(study[WARM_UP], 15, 50), _between(pso, 15, 50)],
                Claim.difference,
                at_least=0,
            ),
        ]
        for selection in SELECTIONS:
            small, usual, large = (study[f"GA {n}, {selection}"] for n in POPULATIONS)
            claims += [
                Claim(
                    f"GA 30 ends at 0.9 ({selection})",
                    "0.9",
                    "mean test score",
                    [small.values()],
                    at_least=0.9 - ROUNDING,
                ),
                Claim(
                    f"PSO 30 ends above GA 30 ({selection})",
                    "0.95 against 0.9",
                    gap,
                    [pso.values(), small.values()],
                    Claim.difference,
                    at_least=0,
                ),
                Claim(
                    f"No gain past 100 genomes ({selection})",
                    "none",
                    f"{gap}, 200 less 100",
                    [large.values(), usual.values()],
                    Claim.difference,
                    at_most=NO_GAIN,
                ),
                Claim(
                    f"PSO 30 is 5 times cheaper than GA 100 ({selection})",
                    "5",
                    f"ratio of expected steps to {COMMON_LEVEL}",
                    [_costs(usual), _costs(pso)],
                    _cost_ratio,
                    at_least=4.5,
                ),
            ]
        return claims

    def figures(self) -> list[Figure]:
        algorithms = [f"GA {n}, {selection}" for selection in SELECTIONS for n in POPULATIONS]
        return [
            Figure("Figure 3: swarm sizes", [f"PSO {n}" for n in SWARMS]),
            Figure("Figure 4: the exploration warm-up", ["PSO 30", WARM_UP]),
            Figure("Figure 5: population sizes", algorithms),
            Figure(
                "Figure 6: PSO against GA",
                ["PSO 30", RANDOM_INERTIA, *(name for name in algorithms if "200" not in name)],
            ),
        ]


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
