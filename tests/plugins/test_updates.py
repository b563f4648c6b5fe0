"""The learners' updates in plain Python, on a linear agent whose gradient is its observation."""

from types import SimpleNamespace

import numpy as np
import pytest

from support import component


class LinearAgent:
    averages_rows = False

    def __init__(self, *weights):
        self.weights = self.all_weights = np.array(weights, float)
        self.low, self.high = np.full(len(weights), -np.inf), np.full(len(weights), np.inf)

    def evaluate(self, moment):
        moment.outputs = self.weights * moment.observation

    def add_gradient(self, moment, signal, into):
        into += signal * moment.observation

    def log_gradient(self, moment, exact, signal):
        signal[:] = 1.0

    def turn(self, observation, action=0):
        moment = SimpleNamespace(observation=observation, action=[action])
        self.evaluate(moment)
        return moment


def notes_of(learner, size):
    arrays = learner.arrays(size, size)
    return SimpleNamespace(**{name: np.zeros(array.shape) for name, array in arrays.items()})


@pytest.mark.parametrize(
    ("name", "done", "future"),
    [("q-learning", False, 6), ("sarsa", False, 2), ("q-learning", True, 0), ("sarsa", True, 0)],
)
def test_a_temporal_difference_removes_its_share_of_the_error(name, done, future):
    learner = component("optimizer", name, rate=0.25, discount=0.5, step_cost=1, temperature=1)
    agent = LinearAgent(1, 3)
    step = SimpleNamespace(before=agent.turn(4.0), reward=9, after=agent.turn(2.0), done=done)
    learner.update(agent, notes_of(learner, 2), step)
    error = 9 - 1 + 0.5 * future - 4
    assert agent.turn(4.0).outputs == pytest.approx([4 + 0.25 * error, 12])


def test_sga_slows_down_while_its_baseline_follows_the_rewards():
    options = {"discount": 0, "baseline": 1, "baseline_rate": 0.5, "rate_decay": 2}
    learner, agent = component("optimizer", "sga", rates=[0.1], **options), LinearAgent(0)
    notes, expected = notes_of(learner, 1), 0
    for n, baseline in enumerate([1, 5, 7, 8]):
        learner.update(agent, notes, SimpleNamespace(before=agent.turn(1.0), reward=9))
        expected += 0.1 / (1 + 2 * n) * (9 - baseline)
        assert agent.weights == pytest.approx([expected])
