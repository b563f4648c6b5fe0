"""The experiments and claims of Kuremoto et al."""

from itertools import permutations
from typing import Any

import numpy as np

from evoyard import Array, Claim, Figure, Paper, Study, Variant

TRIALS, EARLY_TRIALS = 300, 100
LEARNING = ("swarm", "individual")
# The order of the actions along the APDF's axis changes the cost fivefold, so seeds take all 24.
ORDERS = {"controller.head.order": [list(order) for order in permutations(range(4))]}


def sga(head: dict[str, Any], **options: Any) -> dict[str, Any]:
    """Return a variant with the paper's SOFNN and SGA."""
    controller = {"name": "sofnn", "head": {"name": "apdf", "greedy": False, **head}}
    return {
        "controller": controller,
        "optimizer": {"name": "sga", "discount": 0.997, **options},
        "cycle": ORDERS,
    }


def baseline(name: str, **options: Any) -> dict[str, Any]:
    """Return a variant with a table and softmax, as the paper describes its baselines."""
    controller = {"name": "table", "head": {"greedy": False}}
    return {"controller": controller, "optimizer": {"name": name, "step_cost": 0.0, **options}}


TABLE_1: dict[str, Any] = {"gradient": "density", "rates": [0.1, 0.001, 0.1], "baseline": 0.6}
PRINTED = {
    "Table 1": sga({"limited": False}, **TABLE_1),
    "Table 1, running baseline": sga({"limited": False}, **TABLE_1, baseline_rate=0.01),
    "Table 1, clipped": sga({"mu_limit": 3.0}, **TABLE_1),
    "Table 1, clipped, running baseline": sga({"mu_limit": 3.0}, **TABLE_1, baseline_rate=0.01),
}
NEAREST = sga({"mu_limit": 3.0}, **TABLE_1 | {"rates": [1e-4, 1e-6, 1e-4]})
# Each was the best of 27 settings, on other seeds than these: see benchmarks/tune_kuremoto.py.
TUNED = {
    ("SGA", "swarm"): sga({}, rates=[5e-5, 5e-5, 1.5e-5], baseline=4.0),
    ("SGA", "individual"): sga({}, rates=[5e-5, 5e-5, 1.5e-5], baseline=4.0),
    ("Q-learning", "swarm"): baseline("q-learning", rate=0.03, temperature=2.0, discount=0.999),
    ("Q-learning", "individual"): baseline("q-learning", rate=0.15, temperature=0.5, discount=0.9),
    ("Sarsa", "swarm"): baseline("sarsa", rate=0.5, temperature=2.0, discount=0.9),
    ("Sarsa", "individual"): baseline("sarsa", rate=0.5, temperature=0.5, discount=0.98),
}
STEP_COST = baseline("q-learning", rate=0.5, discount=0.999, temperature=5.0, step_cost=2.0)


class Kuremoto(Paper):
    """Takashi Kuremoto, Masanao Obayashi, Kunikazu Kobayashi and Shingo Mabu, "A Swarm Learning
    System using Self-Organizing Fuzzy Neural Network and Reinforcement Learning"."""

    name = "kuremoto"
    caveat = (
        "The paper's map is lost and ours is a reconstruction, so only directions can be compared."
    )
    may_fail = tuple(f"{name}, swarm" for name in PRINTED)

    def study(self) -> dict[str, Any]:
        methods = {(name, "swarm"): variant for name, variant in PRINTED.items()} | TUNED
        for learning in LEARNING:
            methods |= {
                ("SGA near Table 1", learning): NEAREST,
                ("Q-learning, step cost", learning): STEP_COST,
            }
        variants = {
            f"{name}, {learning}": variant | {"task": {"swarm": learning == "swarm"}}
            for (name, learning), variant in methods.items()
        }
        return {
            "task": "navigation",
            "budget": {"iterations": TRIALS},
            "evaluation": {
                "validate_every": TRIALS,
                "validation_episodes": 32,
                "test_episodes": 64,
            },  # The last policy counts.
            "study": {"seeds": 48, "variants": variants},
        }

    def claims(self, study: Study) -> list[Claim]:
        printed = [study[f"{name}, swarm"] for name in PRINTED]
        learnt = np.array(
            [max(learns(variant, seed) for variant in printed) for seed in range(study.seeds)],
            float,
        )
        claims = [
            Claim(
                "Table 1's settings learn",
                "they do",
                "share of seeds in which any reading ends under 500 steps",
                [learnt],
                at_least=0.5,
            )
        ]
        for name in ("SGA near Table 1", "SGA"):
            swarm, alone = (study[f"{name}, {learning}"] for learning in LEARNING)
            claims += [
                Claim(
                    f"Swarm learning converges faster ({name})",
                    "faster",
                    f"mean steps of the first {EARLY_TRIALS} trials, swarm less individual",
                    [cost(swarm, EARLY_TRIALS), cost(alone, EARLY_TRIALS)],
                    Claim.difference,
                    at_most=0,
                ),
                Claim(
                    f"Swarm learning ends with shorter paths ({name})",
                    "232 against 327",
                    "median final path, swarm less individual",
                    [-swarm.values(), -alone.values()],
                    lambda a, b, axis: np.median(a, axis) - np.median(b, axis),
                    at_most=0,
                ),
            ]
        return claims + [
            Claim(
                f"Swarm SGA costs less than {rival}",
                "lowest cost",
                "difference in mean steps per trial",
                [cost(study["SGA, swarm"]), cost(study[rival])],
                Claim.difference,
                at_most=0,
            )
            for rival in (f"{name}, {learning}" for name, learning in TUNED)
            if rival != "SGA, swarm"
        ]

    def figures(self) -> list[Figure]:
        ours = [
            f"{name}, {learning}" for name in ("SGA", "SGA near Table 1") for learning in LEARNING
        ]
        rivals = [
            f"{name}, {learning}"
            for name in ("Q-learning", "Sarsa", "Q-learning, step cost")
            for learning in LEARNING
        ]
        return [
            Figure(
                "Figure 5: learning curves", ours, "curves", "best_score", "Steps in a trial", -1
            ),
            Figure("Figure 6: trajectories", ours, "paths"),
            Figure(
                "Figure 7: learning costs",
                ours + rivals,
                "bars",
                "best_score",
                "Mean steps per training trial",
                -1,
            ),
        ]


def cost(variant: Variant, trials: int = TRIALS) -> Array:
    """Return each run's mean steps per trial, over its first trials."""
    return np.array([-run.history["best_score"][:trials].mean() for run in variant.runs])


def learns(variant: Variant, seed: int) -> bool:
    """Say whether a seed's run ended with a path far shorter than an untrained policy's."""
    return any(run.seed == seed and run.result["test_score"] > -500 for run in variant.runs)
