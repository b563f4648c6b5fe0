"""Measures a run's result on episodes, or evaluations, that had no part in choosing it."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.objective import Objective
from evoyard.engine.base import Engine
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import Parameters
from evoyard.records.evaluation import Episodes, Evaluation, Population
from evoyard.records.result import Test
from evoyard.seeds import Purpose, Seeds
from evoyard.training.ask_tell import finite_mean
from evoyard.training.matches import against_untrained


def measure_policy(
    engine: Engine, parameters: Parameters, seed: int, count: int, scaling: Scaling | None = None
) -> Test:
    """Play a policy on a run's test episodes."""
    episodes = Episodes("test", Seeds(seed).episodes(Purpose.TEST, count))
    evaluation = score_policy(engine, parameters, scaling, episodes)
    score, margin = float(evaluation.scores[0]), half_interval(evaluation.episode_scores[0])
    found = evaluation.metrics
    if engine.task.competes:  # Its teams also play each other.
        found = engine.evaluate(*Population.of(parameters, scaling), episodes).metrics | found
    metrics = {name: float(values[0]) for name, values in found.items()}
    return Test(score, (score - margin, score + margin), count, metrics)


def score_policy(
    engine: Engine, parameters: Parameters, scaling: Scaling | None, episodes: Episodes
) -> Evaluation:
    """Return a policy's score in each episode, as validation and the test measure it."""
    if engine.task.competes:
        return against_untrained(engine, parameters, episodes)
    return engine.evaluate(*Population.of(parameters, scaling), episodes, detail=True)


def measure_point(engine: Engine, parameters: Parameters, seed: int, count: int) -> Test:
    """Evaluate a function at a point: so many times, if it is noisy."""

    def played(times: int) -> Evaluation:
        return engine.evaluate(
            Population(parameters.weights), None, Episodes.unseeded("test", times), True
        )

    found = played(2)
    first, second = found.episode_scores.T
    if not (repeatable := np.array_equal(first, second, equal_nan=True)):
        found = played(count)
    test = sum_up(cast(Objective, engine.task).sign, found.episode_scores[0], repeatable)
    named = {
        name: float(values[0]) for name, values in found.metrics.items() if name != "violation"
    }
    return replace(test, metrics=named | test.metrics if "value" in named or not named else named)


def draw(engine: Engine, points: Array, count: int, purpose: str = "training") -> Array:
    """Evaluate a function so many times at each point. Return a row of scores for each."""
    episodes = Episodes.unseeded(purpose, count)
    return engine.evaluate(Population(points), None, episodes, detail=True).episode_scores


def sum_up(sign: int, draws: Array, repeatable: bool) -> Test:
    """Sum up a point's scores. Its `test_episodes` are the evaluations that were averaged."""
    if repeatable:
        score, margin, count = float(draws[0]), 0.0, 0
    else:
        finite = draws[np.isfinite(draws)]
        score, count = finite_mean(draws), len(finite)
        margin = half_interval(finite) if count > 1 else math.nan
    return Test(score, (score - margin, score + margin), count, {"value": sign * score})


def half_interval(scores: Array) -> float:
    """Return half the width of Student's 95% interval for a mean."""
    if len(scores) < 2:
        return 0.0
    if (freedom := len(scores) - 1) >= 60:
        # Fisher's expansion is exact to four digits here, and saves importing scipy.
        quantile = 1.959964 + 2.372272 / freedom + 2.822499 / freedom**2
    else:
        from scipy.special import stdtrit

        quantile = float(stdtrit(freedom, 0.975))
    with np.errstate(all="ignore"):
        return quantile * float(scores.std(ddof=1)) / math.sqrt(len(scores))
