"""The experiments and claims of Kuremoto et al."""

from collections.abc import Callable
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from evoyard import Array, Choice, Claim, Figure, Paper, Reading, Study, Variant
from evoyard_tasks.navigation.task import Navigation

TRIALS, EARLY_TRIALS = 300, 100
# The runs and the margin were fixed on a pilot study with other seeds.
SEEDS, FIRST_SEED = 480, 2000
CLEARLY_LESS = 0.9  # Of the other's steps. The paper's own ratio is 0.71.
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
# Each was the best of 60 settings, on other seeds than these: see benchmarks/tune_kuremoto.py.
TUNED = {
    ("SGA", "swarm"): sga({}, rates=[1e-4, 1e-4, 3e-5], baseline=4.0, discount=1.0),
    ("SGA", "individual"): sga({}, rates=[1e-4, 1e-4, 3e-5], baseline=4.0, discount=0.99989),
    ("Q-learning", "swarm"): baseline("q-learning", rate=0.09091, temperature=2.5, discount=0.98),
    ("Q-learning", "individual"): baseline("q-learning", rate=0.2, temperature=2.5, discount=0.98),
    ("Sarsa", "swarm"): baseline("sarsa", rate=0.38272, temperature=2.5, discount=0.94118),
    ("Sarsa", "individual"): baseline("sarsa", rate=0.99338, temperature=0.4, discount=0.98),
}
STEP_COST = baseline("q-learning", rate=0.5, discount=0.999, temperature=5.0, step_cost=2.0)
PAIRS = {"SGA near Table 1": NEAREST, "Q-learning, step cost": STEP_COST}
METHODS = (
    {(name, "swarm"): variant for name, variant in PRINTED.items()}
    | TUNED
    | {(name, learning): variant for name, variant in PAIRS.items() for learning in LEARNING}
)


def _runs(method: str) -> tuple[int, int]:
    """Return a method's runs under the main reading, and under another."""
    if method in PRINTED:  # Hardly any seed learns, so a few settle it.
        return 24, 6
    if "step cost" in method:  # It bears on no claim.
        return 24, 0
    return {"SGA": SEEDS, "SGA near Table 1": 288}.get(method, 96), 48


def _reading(name: str, changes: dict[str, Any], controller: str | None = None) -> Reading:
    """Return a reading that bears on the variants with one controller, or on all."""
    shares = {
        f"{method}, {learning}": _runs(method)[1] / SEEDS
        for (method, learning), variant in METHODS.items()
        if _runs(method)[1] and controller in (None, variant["controller"]["name"])
    }
    return Reading(name, changes, shares)


CHOICES = [
    Choice(
        "Where the goal lies",
        "In the corner opposite the starts, behind an obstacle in the middle",
        [_reading("inset goal", {"task.map": "inset"})],
    ),
    Choice(
        "The map's size",
        "20 x 20 cells, with a shortest path of 34",
        [_reading("50 x 50 cells", {"task.size": 50})],
    ),
    Choice("How the agents move", "In turn, and one that arrives leaves the map"),
    Choice(
        "When a trial ends", "When both have arrived, or after 100 rounds for each cell of a side"
    ),
    Choice(
        "How long a run is",
        f"{TRIALS} trials. A final path is that of the frozen policy, which draws",
    ),
    Choice("SOFNN's width and threshold F", "0.3 and 0.4, which give 0 and 1 a membership each"),
    Choice(
        "When a rule is added",
        "For each new combination of best-matching membership functions",
        [_reading("literal growth", {"controller.growth": "literal"}, "sofnn")],
    ),
    Choice(
        "The third cut of the APDF's axis",
        "At 0, between Table 1's -1.5 and 1.5",
        [_reading("cut at mu", {"controller.head.middle": "mu"}, "sofnn")],
    ),
    Choice("The order of actions along that axis", "The seeds take all 24 orders in turn"),
    Choice("Whether the baseline moves", "No. Table 1 is also tried with a running one"),
    Choice(
        "The weights' range",
        "Beta in [0.2, 3], p in [0.05, 0.95], and mu within 2 (near Table 1, 3). Table 1 is also "
        "tried without",
    ),
    Choice(
        "The gradient",
        "The density's, as printed, at and near Table 1. It is biased unless p is 0.5, so the "
        "tuned SGA has that of the chosen interval's probability",
    ),
    Choice("Q-learning's and Sarsa's settings", "Tuned as SGA's are, under the main reading"),
]


class Kuremoto(Paper):
    """Takashi Kuremoto, Masanao Obayashi, Kunikazu Kobayashi and Shingo Mabu, "A Swarm Learning
    System using Self-Organizing Fuzzy Neural Network and Reinforcement Learning"."""

    name = "kuremoto"
    caveat = (
        "The paper's map is lost and ours is a reconstruction, so only directions can be compared."
    )
    may_fail = tuple(f"{name}, swarm" for name in PRINTED)

    def study(self) -> dict[str, Any]:
        variants = {
            f"{name}, {learning}": variant
            | {"task": {"swarm": learning == "swarm"}, "seed_share": _runs(name)[0] / SEEDS}
            for (name, learning), variant in METHODS.items()
        }
        return {
            "seed": FIRST_SEED,
            "task": "navigation",
            "budget": {"iterations": TRIALS},
            # The last policy counts, so there is nothing for validation to choose.
            "evaluation": {"validate_every": TRIALS, "validation_episodes": 1, "test_episodes": 32},
            "study": {"seeds": SEEDS, "variants": variants},
        }

    def choices(self) -> list[Choice]:
        return CHOICES

    def claims(self, study: Study) -> list[Claim]:
        claims = [
            Claim(
                "Table 1's settings learn",
                "they do",
                "share of seeds in which any of its forms ends under a quarter of the trial limit",
                [_learnt([study[f"{name}, swarm"] for name in PRINTED])],
                at_least=0.5,
            )
        ]
        for name in ("SGA near Table 1", "SGA"):
            swarm, alone = (study[f"{name}, {learning}"] for learning in LEARNING)
            claims += [
                Claim(
                    f"Swarm learning converges faster ({name})",
                    "faster",
                    f"mean steps of the first {EARLY_TRIALS} trials, swarm over individual",
                    [_paired(partial(cost, trials=EARLY_TRIALS), swarm, alone)],
                    _ratio(np.mean),
                    at_most=CLEARLY_LESS,
                ),
                Claim(
                    f"Swarm learning ends with shorter paths ({name})",
                    "232 against 327",
                    "median final path, swarm over individual",
                    [-_paired(Variant.values, swarm, alone)],
                    _ratio(np.median),
                    at_most=CLEARLY_LESS,
                ),
            ]
        ours = study["SGA, swarm"]
        return claims + [
            Claim(
                f"Swarm SGA costs less than {learning} {name}",
                "lowest cost",
                "ratio of mean steps per trial",
                [_paired(cost, ours, study[f"{name}, {learning}"])],
                _ratio(np.mean),
                at_most=CLEARLY_LESS,
            )
            for name, learning in TUNED
            if (name, learning) != ("SGA", "swarm")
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


def _paired(measure: Callable[[Variant], Array], *variants: Variant) -> Array:
    """Return a row for each variant, and a column for each seed, and so order, that all have."""
    seeds = [[run.seed for run in variant.runs] for variant in variants]
    shared = list(set.intersection(*map(set, seeds)))
    return np.array(
        [measure(v)[np.isin(own, shared)] for v, own in zip(variants, seeds, strict=True)]
    )


def _ratio(estimate: Callable[..., Array]) -> Callable[..., Array]:
    """Return the statistic that divides one row's estimate by the other's."""
    return lambda rows, axis: estimate(rows[0], axis) / estimate(rows[1], axis)


def _learnt(variants: list[Variant]) -> Array:
    """Say for each seed if any run ended with a path far shorter than an untrained policy's."""
    learnt = {seed: False for variant in variants for seed in variant.failures}
    for variant in variants:
        limit = Navigation(size=variant.config["task"]["size"]).step_limit
        for run in variant.runs:
            is_short = -run.result["test_score"] < limit / 4
            learnt[run.seed] = learnt.get(run.seed, False) or is_short
    return np.array(list(learnt.values()), float)
