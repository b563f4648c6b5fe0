import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import evoyard
from evoyard import Run, Study, Variant
from evoyard.studies import statistics
from evoyard.studies.significance import NO_DIFFERENCE, compare, holm, rank_sum, signed_rank
from evoyard.studies.statistics import estimate_interval


def false_claims(groups):
    return np.mean(
        [
            any(c["verdict"] != NO_DIFFERENCE for c in compare(dict(enumerate(g)), 0.05))
            for g in groups
        ]
    )


@pytest.mark.parametrize(("variants", "seeds"), [(2, 4), (2, 10), (4, 6), (4, 10)])
@pytest.mark.parametrize("digits", [0, 9])
def test_identical_variants_are_called_different_no_more_often_than_the_level(
    variants, seeds, digits
):
    assert (
        false_claims(
            np.random.default_rng(0).exponential(size=(1000, variants, seeds)).round(digits)
        )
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


def test_p_values_with_ties_are_those_of_all_permutations():
    rng, every = np.random.default_rng(0), stats.PermutationMethod(n_resamples=np.inf)
    for _ in range(10):
        a, b = rng.integers(4, size=8) + 1.0, rng.integers(4, size=8) + 0.0
        assert rank_sum(a[:4], b[:6])[0] == pytest.approx(
            stats.mannwhitneyu(a[:4], b[:6], method=every).pvalue
        )
        assert signed_rank(a - b)[0] == pytest.approx(stats.wilcoxon(a - b, method=every).pvalue)


def test_three_tied_runs_against_three_are_not_different():
    (found,) = compare({"a": np.ones(3), "b": np.zeros(3)}, 0.05)
    assert (found["p"], found["verdict"]) == (pytest.approx(0.1), NO_DIFFERENCE)


def test_shared_seeds_show_a_small_gain_beside_large_luck():
    luck = np.random.default_rng(0).normal(size=12)

    def variant(name, gain, seeds):
        runs = [Run(s, {"test_score": luck[s] + gain, "steps": 1}, {}, Path(), luck) for s in seeds]
        return Variant(name, {}, runs)

    study = Study([variant("a", 0, range(1, 12)), variant("b", 0.01, range(11))], 12)
    (found,) = study.summary()["comparisons"]
    assert (found["test"], found["p"], found["verdict"]) == ("paired", 2 / 2**10, "b is better")


@pytest.mark.parametrize("runs", [6, 10])
@pytest.mark.parametrize("estimate", statistics.ESTIMATES)
def test_intervals_cover_the_truth_about_95_times_in_100(estimate, runs, monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 600)
    samples = np.random.default_rng(0).normal(size=(500, runs))
    ends = np.array([estimate_interval(estimate, sample) for sample in samples])
    assert 0.93 <= np.mean((ends[:, 0] < 0) & (ends[:, 1] > 0)) <= 0.99


def test_a_study_says_before_it_starts_and_after_what_its_seeds_cannot_show():
    plan = {"seeds": 5, "vary": {"optimizer.sigma": np.linspace(0.1, 0.5, 5)}}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(evoyard.Notice, match="That takes 6 at least"):
            evoyard.study(task="function", study=plan, out="study")
    assert not Path("study").exists()
    with pytest.warns(evoyard.Notice):
        study = evoyard.study(task="function", budget={"iterations": 2}, study=plan)
    assert study["sigma=0.3"].config["optimizer"]["sigma"] == 0.3
    assert study.summary()["variants"][0]["mean_interval"] == [None, None]
    assert "An interval needs 6 seeds" in str(study)


@pytest.mark.parametrize("values", [range(4, 6), np.arange(4, 6), list(np.arange(4, 6))], ids=repr)
def test_a_study_varies_over_ranges_and_arrays(values):
    plan = {"seeds": 4, "vary": {"optimizer.population": values}}
    study = evoyard.study(task="function", budget={"iterations": 2}, study=plan)
    assert [v.config["optimizer"]["population"] for v in study.variants] == [4, 5]


def test_steps_to_a_target_count_the_runs_that_never_reach_it():
    def run(*scores):
        result = {"test_score": scores[-1], "validation_score": max(scores), "steps": 300}
        return Run(
            0,
            result,
            {
                "steps": np.array([100, 200, 300]),
                "evaluations": np.array([1, 2, 3]),
                "validation_score": np.array(scores),
            },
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
        "median_evaluations": 2,
        "expected_evaluations": 3,
    }
    assert few["to_target"]["median_steps"] is None
