"""The presets learn. The slow tests hold them to the reference figures, over many seeds."""

from itertools import permutations

import numpy as np
import pytest

import evoyard


def scores(config, seeds):
    (variant,) = evoyard.study(config, study={"seeds": seeds}).variants
    assert not variant.failures
    print(
        config,
        "median",
        np.median(variant.values()),
        "range",
        variant.values().min(),
        variant.values().max(),
    )
    return variant


@pytest.mark.parametrize(
    ("preset", "least"),
    [
        ("forage-pso", 0.6),
        ("forage-ga", 0.8),
        ("forage-sga", 0.85),
        ("navigation-swarm", -150),
        ("forecast", -0.01),
    ],
)
def test_a_preset_learns(preset, least):
    assert evoyard.run(preset).test_score >= least


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "seeds", "least", "most_steps"),
    [
        ("forage-pso", 20, 0.81 - 0.07, 162e6),
        ("forage-ga", 20, 0.91 - 0.07, 900e6),
        ("forage-sga", 48, 0.89, 2e6),
        ("forecast", 48, -0.01, 2e6),
        ({"task": {"name": "forecast", "series": "lorenz"}}, 48, -0.02, 2e6),
    ],
    ids=str,
)
def test_the_median_reaches_the_reference(config, seeds, least, most_steps):
    variant = scores(config, seeds)
    assert np.median(variant.values()) >= least
    assert variant.values("steps").max() <= most_steps


@pytest.mark.slow
def test_forage_best_beats_the_paper_on_every_seed():
    variant = scores("forage-best", 10)
    assert np.median(variant.values()) >= 0.96
    assert variant.values().min() >= 0.94
    assert variant.values("steps").max() <= 1500e6
    assert set(variant.values("parameters")) == {40}


NEAREST = {"rates": [1e-4, 1e-6, 1e-4], "baseline": 0.6, "gradient": "density"}
TUNED = {"rate": 0.5, "discount": 0.999, "temperature": 5.0, "step_cost": 2.0}
TABLE = {"controller": "table", "optimizer": {"name": "q-learning", **TUNED}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "size", "swarm", "cost", "path"),
    [
        ({}, 20, True, 207, 55),
        ({}, 20, False, 191, 56),
        ({}, 50, True, 493, 125),
        ({}, 50, False, 415, 122),
        ({"optimizer": NEAREST, "controller.head.mu_limit": 3}, 20, True, 212, 142),
        ({"optimizer": NEAREST, "controller.head.mu_limit": 3}, 20, False, 221, 177),
        (TABLE, 20, True, 59, 36),
        (TABLE, 20, False, 60, 36),
        (TABLE, 50, True, 233, 93),
        (TABLE, 50, False, 206, 93),
    ],
    ids=str,
)
def test_navigation_is_within_30_percent_of_the_reference(settings, size, swarm, cost, path):
    orders = {} if settings is TABLE else {"controller.head.order": list(permutations(range(4)))}
    study = evoyard.study(
        "navigation-swarm",
        task={"size": size, "swarm": swarm},
        evaluation={"validate_every": 300},
        budget={"iterations": 300},
        study={"seeds": 48, "cycle": orders},
        **settings,
    )
    (variant,) = study.variants
    trials = -np.array([run.history["best_score"] for run in variant.runs])
    ours = trials.mean(), np.median(trials[:, -20:].mean(axis=1)), -np.median(variant.values())
    print(
        settings, size, swarm, "cost, last trials, frozen", np.round(ours), "reference", cost, path
    )
    assert ours[0] <= 1.3 * cost
    assert ours[1] <= 1.3 * path
