from pathlib import Path

import numpy as np
import pytest

import evoyard
from evoyard import Run, Study, Variant
from evoyard.studies import statistics
from evoyard.studies.statistics import NO_DIFFERENCE, compare, holm, interval


def false_claims(groups):
    return np.mean(
        [
            any(c["verdict"] != NO_DIFFERENCE for c in compare(dict(enumerate(g)), 0.05))
            for g in groups
        ]
    )


@pytest.mark.parametrize("variants", [2, 4])
def test_identical_variants_are_called_different_no_more_often_than_the_level(variants):
    assert (
        false_claims(np.random.default_rng(0).exponential(size=(1000, variants, 10)))
        <= 0.05 + 0.014
    )


@pytest.mark.slow
def test_the_same_holds_for_real_runs_with_different_seeds():
    config = {"task": "function", "optimizer": "pso", "budget": {"iterations": 5}}
    scores = np.array([evoyard.run(config, seed=seed).test_score for seed in range(8000)])
    print("false claims", rate := false_claims(scores.reshape(400, 2, 10)))
    assert rate <= 0.05 + 0.022  # Two standard errors.


def test_a_real_difference_is_found_with_its_size():
    (found,) = compare({"low": np.arange(10.0), "high": np.arange(10.0) + 7}, 0.05)
    assert (found["verdict"], found["median_difference"], found["chance_first_wins"]) == (
        "high is better",
        -7,
        0.045,
    )
    assert compare({"a": np.ones(5), "b": np.ones(5)}, 0.05)[0]["verdict"] == NO_DIFFERENCE


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("estimate", statistics.ESTIMATES)
def test_intervals_of_ten_runs_cover_the_truth_about_95_times_in_100(estimate, monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 600)
    ends = np.array(
        [
            interval(statistics.ESTIMATES[estimate], s)
            for s in np.random.default_rng(0).normal(size=(500, 10))
        ]
    )
    assert 0.92 <= np.mean((ends[:, 0] < 0) & (ends[:, 1] > 0)) <= 0.99


def test_steps_to_a_target_count_the_runs_that_never_reach_it():
    def run(*scores):
        result = {"test_score": scores[-1], "validation_score": max(scores), "steps": 300}
        return Run(
            0,
            result,
            {"steps": np.array([100, 200, 300]), "validation_score": np.array(scores)},
            Path(),
            np.maximum.accumulate(scores),
        )

    runs = [run(0, 1, 1), run(1, 1, 1), run(0, 0, 0)]
    some, few = Study(
        [Variant("a", {}, runs), Variant("b", {}, runs, {8: "died", 9: "died"})], 3, target=1
    ).summary()["variants"]
    assert some["to_target"] == {
        "reached": 2,
        "never": 1,
        "median_steps": 200,
        "expected_steps": 300,
    }
    assert few["to_target"]["median_steps"] is None
