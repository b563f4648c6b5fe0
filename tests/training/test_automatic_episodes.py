"""`evaluation.episodes = "auto"`, and what validation and the test play by default."""

import numpy as np
import pytest
from scipy import stats

import evoyard
from evoyard.training.ranking import agreement
from problems import Guess, Push, Track
from support import cli, names, stored_trace

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")


@pytest.fixture(autouse=True)
def _counting_from_zero():
    Track.steps.clear()
    Track.episodes.clear()


def episodes(result):
    return [row["episodes"] for row in result.history]


def test_the_agreement_is_spearmans_among_those_that_each_half_favours():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(40, 1)) + rng.normal(size=(40, 6))
    a, b = scores[:, ::2].mean(axis=1), scores[:, 1::2].mean(axis=1)
    expected = [
        stats.spearmanr(x[x > np.median(x)], y[x > np.median(x)])[0] for x, y in ((a, b), (b, a))
    ]
    assert agreement(scores) == pytest.approx(np.mean(expected))
    assert np.isnan(agreement(np.ones((40, 6))))


def test_episodes_are_few_while_candidates_differ_and_grow_as_they_come_closer():
    def played(noise):
        return episodes(evoyard.run(task=Guess(noise=noise), budget={"iterations": 600}))

    assert max(played(1e-4)[8:11]) == 1
    assert played(1.0)[-1] >= 32


@pytest.mark.parametrize("search", names("optimizer", evoyard.Search))
def test_every_search_finds_the_mean_through_noise(search):
    result = evoyard.run(task=Guess(noise=0.5), optimizer=search, budget={"steps": 300_000})
    assert result.policy.act([1])[0] == pytest.approx(0.5, abs=0.1)


def test_a_number_of_episodes_is_kept():
    evaluation = {"episodes": 5, "validation_episodes": 7, "test_episodes": 9}
    result = evoyard.run(task=Guess, evaluation=evaluation, budget={"iterations": 3})
    assert (result.steps, result.test_episodes) == (5 * result.evaluations, 9)


@pytest.mark.parametrize(
    "config",
    [
        {"task": "cartpole", "optimizer": "pso"},
        {"task": "cartpole", "optimizer": "q-learning"},
        {"task": "forage", "controller": "mlp"},
        {"task": "CartPole-v1", "optimizer.population": 6, "evaluation.test_episodes": 4},
    ],
    ids=str,
)
def test_a_run_is_the_same_after_a_resume_and_on_other_threads(config):
    evoyard.run(config, budget={"iterations": 37}, threads=2, out="whole")
    evoyard.run(config, budget={"iterations": 8}, threads=1, out="parts")
    for iterations in (21, 37):
        result = evoyard.resume("parts", budget={"iterations": iterations}, threads=1)
    assert stored_trace("parts") == stored_trace("whole")
    assert evoyard.evaluate("parts").test_score == result.test_score


@pytest.mark.parametrize("task", [Guess, Push])
def test_a_task_without_randomness_plays_one_episode(task):
    result = evoyard.run(task=task, budget={"iterations": 30}, out="run")
    assert set(episodes(result)) == {1}
    assert result.test_episodes == 1
    assert result.test_interval == (result.test_score, result.test_score)
    assert result.validation_score == result.test_score
    assert evoyard.evaluate("run", plugins=[task]).test_score == result.test_score
    assert evoyard.evaluate("run", plugins=[task], episodes=5).test_episodes == 5


def test_the_command_says_why_it_tested_on_one_episode():
    shown = cli(
        "run",
        "--task",
        "navigation",
        "--set",
        "budget.iterations=20",
        "--set",
        "controller.head=argmax",
    )
    assert "one episode" in shown.stdout
    assert "episodes 1" in shown.stderr


def test_randomness_that_only_a_trained_policy_meets_is_noticed():
    result = evoyard.run(task=Push(lottery=5), budget={"iterations": 30})
    assert result.test_episodes == 100
    assert result.test_interval[0] < result.test_score


def test_a_policy_that_draws_is_tested_on_many_episodes_of_a_task_that_does_not():
    head = {"name": "softmax", "greedy": False}
    result = evoyard.run(task="navigation", controller={"head": head}, budget={"iterations": 3})
    assert result.test_episodes == 10_000


def test_validation_takes_a_small_share_and_all_else_counts_as_training():
    evoyard.run(task=Push(jitter=1), budget={"iterations": 1})
    warm_up = Track.steps["WARM_UP"]
    Track.steps.clear()
    result = evoyard.run(task=Push(jitter=1), budget={"iterations": 150})
    for_scaling = Track.steps["WARM_UP"] - warm_up
    assert 0.03 < Track.steps["VALIDATION"] / result.steps < 0.13
    assert Track.steps["TRAINING"] + for_scaling == result.steps
    assert 0 < for_scaling < 0.1 * result.steps
