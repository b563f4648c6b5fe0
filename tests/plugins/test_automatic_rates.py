"""Learners with their defaults, and the choice between sampling and acting greedily."""

import gymnasium
import numpy as np
import pytest

import evoyard
from problems import Corridor

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")


@pytest.mark.parametrize("controller", ["table", "mlp"])
@pytest.mark.parametrize("learner", ["q-learning", "sarsa", "sga"])
def test_the_size_of_the_rewards_does_not_matter(controller, learner):
    config = {"controller": controller, "optimizer": learner, "budget.iterations": 3000}
    small, large = (evoyard.run(config, task=Corridor(prize=p)) for p in (2.0**-20, 2.0**20))
    assert [row["steps"] for row in small.history] == [row["steps"] for row in large.history]
    assert large.test_score == 0.5 * 2**20  # Seven steps straight to the end.


def test_the_saved_q_table_is_worth_what_value_iteration_says_of_its_greedy_policy():
    result = evoyard.run(
        task={"name": "FrozenLake-v1", "isolate": False}, budget={"steps": 1e5}, out="run"
    )
    policy, moves = evoyard.load("run"), gymnasium.make("FrozenLake-v1").unwrapped.P
    actions = [policy.act(state) for state in moves]
    assert actions == result.policy.parameters.reshape(16, 4).argmax(axis=1).tolist()
    values = np.zeros(16)
    for _ in range(100):
        values = np.array(
            [
                sum(p * (r + values[to] * (not end)) for p, to, r, end in moves[s][actions[s]])
                for s in moves
            ]
        )
    assert values[0] > 0.5
    assert result.test_interval[0] - 0.03 < values[0] < result.test_interval[1] + 0.03


def test_sampling_is_saved_where_a_greedy_policy_goes_round_in_circles():
    config = {"task": "forage", "controller": "table", "optimizer": "sga", "budget.steps": 5e5}
    better, greedy = evoyard.run(config), evoyard.run(config, controller={"head.greedy": True})
    assert better.policy.spec.head.greedy is False
    assert better.test_score > greedy.test_score
    assert [row["best_score"] for row in better.history] == [
        row["best_score"] for row in greedy.history
    ]
