"""`team-forage` against a naive simulator, which looks at all pairs of animats."""

import numpy as np
import pytest

import evoyard
from evoyard import Stepper
from support import component

MOVES = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}


class Naive:
    def __init__(self, state, side):
        self.side, self.places = side, list(zip(state.x.tolist(), state.y.tolist(), strict=True))
        self.food = {divmod(c, side)[::-1]: 0.5 for c in range(side**2) if c in state.light}
        self.food |= {divmod(c, side)[::-1]: 1.0 for c in range(side**2) if c in state.heavy}
        self.calling = []

    def moved(self, place, action):
        return tuple((np.add(place, MOVES.get(action, (0, 0))) % self.side).tolist())

    def observations(self, agent):
        """All that it may see: of equally near calls, any."""
        place, half = self.places[agent], self.side // 2
        heard = {(self.places[n][0] // 5, self.places[n][1] // 5): n for n in self.calling}
        ways = [
            (np.subtract(self.places[n], place) + half) % self.side - half
            for n in heard.values()
            if n != agent
        ]
        ways = [way for way in ways if abs(way).max() <= 5]
        least = min((abs(way).sum() for way in ways), default=0)
        food = [self.food.get(place) == 1, *(self.food.get(self.moved(place, a), 0) for a in MOVES)]
        return [[*food, *np.sign(way)] for way in ways or [np.zeros(2)] if abs(way).sum() == least]

    def round(self, actions):
        self.places = [self.moved(*pair) for pair in zip(self.places, actions, strict=True)]
        self.calling = [n for n, action in enumerate(actions) if action == 5]
        taken = [
            p
            for p in set(self.places)
            if self.food.get(p) == 0.5 or (p in self.food and self.places.count(p) > 1)
        ]
        return sum(1 if self.food.pop(place) == 0.5 else 5 for place in taken)


@pytest.mark.parametrize("agents", [3, 40])
def test_a_naive_simulator_agrees_step_by_step(agents):
    task = component("task", "team-forage", agents=agents, room=16, heavy=6, steps=150)
    stepper, rng = Stepper(task), np.random.default_rng(0)
    stepper.reset(5)
    naive, total, calls = Naive(stepper.state, task.side), 0, 0
    while not stepper.ended:
        actions = rng.choice(6, agents, p=[0.1, 0.2, 0.1, 0.2, 0.1, 0.3]).tolist()
        for agent, action in enumerate(actions):
            seen = stepper.observe(agent).tolist()
            assert seen in naive.observations(agent)
            calls += any(seen[5:])
            stepper.step(action, agent)
        total += naive.round(actions)
        assert stepper.batch.returns(stepper.batch.counters)[0] == total
    light, heavy = stepper.measure().values()
    assert agents * (light + 5 * heavy) == pytest.approx(total)
    assert calls > 20
    assert heavy > 0 or agents == 3


def test_evolved_animats_need_their_calls():
    result = evoyard.run(
        task="team-forage", budget={"steps": 3e7}, evaluation={"test_episodes": 300}
    )
    assert result.metrics["heavy"] > 1.2
    assert evoyard.evaluate(result, task={"signal": False}).test_score < result.test_score - 0.2
