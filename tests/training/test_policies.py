"""What can be done with a trained policy: saving it, and its episodes as arrays."""

import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest

import evoyard
from evoyard.seeds import Purpose, Seeds
from support import quick

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")


@pytest.mark.parametrize("task", ["forage", "pendulum", "cartpole", "navigation"])
def test_a_rollout_is_the_test_and_the_task_repeats_it(task):
    result = evoyard.run(quick(), task=task, **{"evaluation.test_episodes": 150})
    episodes = evoyard.rollout(result, episodes=150)
    assert np.mean([episode.score for episode in episodes]) == pytest.approx(result.test_score)
    assert np.mean([len(episode.actions) for episode in episodes]) == result.metrics["steps"]
    episode, stepper = episodes[-1], evoyard.Stepper(result.config.task)
    assert episode.rewards.sum() == pytest.approx(episode.metrics["return"], abs=1e-3)
    stepper.reset(Seeds(0).episodes(Purpose.TEST, 150)[-1])
    for observation, action, reward, agent in zip(*episode.values(), strict=True):
        np.testing.assert_allclose(stepper.observe(agent), observation, atol=1e-3)
        assert stepper.step(action, agent) == pytest.approx(reward, abs=1e-3)
    assert stepper.ended


@pytest.mark.parametrize("name", ["Blackjack-v1", "FrozenLake-v1", "Pendulum-v1"])
def test_a_rollout_of_an_environment_is_in_its_own_terms(name):
    evoyard.run(quick(2), task={"name": name, "isolate": False}, out="run")
    episode, env = evoyard.rollout("run", episodes=3)[-1], gymnasium.make(name)
    seeds = evoyard.problem("run").config.task.fit_seeds(Seeds(0).episodes(Purpose.TEST, 3), "test")
    observation, _ = env.reset(seed=int(seeds[-1]))
    for seen, action, reward in zip(
        episode["observations"], episode.actions, episode.rewards, strict=True
    ):
        np.testing.assert_array_equal(seen, observation)
        observation, own, ended, cut, _ = env.step(action)
        assert own == pytest.approx(reward)
    assert ended or cut


def test_a_result_without_a_folder_is_tried_on_a_changed_task():
    result = evoyard.run(quick(), task="forage")
    assert evoyard.rollout(result, task={"steps": 7})[0].observations.shape == (7, 5)
    assert evoyard.evaluate(result).test_score == result.test_score
    assert dataclasses.asdict(result)["steps"] == result.steps
    with pytest.raises(evoyard.InputError, match="lost its config"):
        evoyard.rollout(pickle.loads(pickle.dumps(result)))


def test_a_problem_gives_the_metrics_on_request():
    problem = evoyard.problem(task="forage")
    genomes = np.random.default_rng(0).uniform(-10, 10, (50, problem.dimensions))
    scores, metrics = problem.evaluate(genomes, metrics=True)
    assert (scores == problem.evaluate(genomes)).all()
    assert scores == pytest.approx((metrics["food"] - metrics["poison"]) / 6)
    assert scores.any()


def test_a_saved_policy_loads_and_replaces_no_run():
    result = evoyard.run(quick(), task="cartpole", out="run")
    problem = evoyard.problem("run")
    policy = problem.policy(-result.policy.parameters)
    assert problem.test(evoyard.load(policy.save("mine/pole"))) == problem.test(policy)
    with pytest.raises(evoyard.InputError, match="belongs to a run"):
        policy.save("run")
