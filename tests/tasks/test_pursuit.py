"""`pursuit` against a naive simulator on complex numbers."""

import numpy as np
import pytest

from evoyard import Stepper
from support import component


class Naive:
    def __init__(self, task, state):
        self.task, self.places = task, dict(enumerate(state.x + 1j * state.y))
        self.hunters, self.survived = set(range(task.predators)), 0

    def observation(self, agent):
        own = self.places[agent]
        ways = {n: place - own for n, place in self.places.items() if n != agent}
        foes = [w for n, w in ways.items() if (n in self.hunters) != (agent in self.hunters)]
        mates = [w for n, w in ways.items() if (n in self.hunters) == (agent in self.hunters)]
        foe, mate = min(foes, key=abs), min(mates, key=abs, default=0j)
        distance, centre = max(abs(foe), self.task.reach), np.mean(foes)
        pairs = [(z.real, z.imag) for z in (own, foe / distance, centre / 2, mate / 2)]
        return [*pairs[0], *pairs[1], self.task.reach / distance, *pairs[2], *pairs[3]]

    def round(self, actions):
        for agent, place in self.places.items():
            way = complex(*actions[agent])
            speed = self.task.predator_speed if agent in self.hunters else self.task.prey_speed
            place += speed * (way if abs(way) <= 1 else way / abs(way))
            self.places[agent] = complex(*np.clip([place.real, place.imag], -1, 1))
        for prey in set(self.places) - self.hunters:
            if min(abs(self.places[prey] - self.places[n]) for n in self.hunters) < self.task.reach:
                del self.places[prey]
        self.survived += len(self.places) - len(self.hunters)


@pytest.mark.parametrize(("predators", "prey"), [(1, 1), (4, 3)])
def test_each_round_agrees_with_a_naive_simulator(predators, prey):
    task = component("task", "pursuit", predators=predators, prey=prey, reach=0.3, steps=40)
    stepper, rng, caught = Stepper(task), np.random.default_rng(0), 0
    for seed in range(12):
        stepper.reset(seed)
        naive = Naive(task, stepper.state)
        while not stepper.ended and len(naive.places) > predators:
            actions = rng.uniform(-1, 1, (predators + prey, 2))
            for agent, action in enumerate(actions):
                if agent in naive.places:
                    seen = stepper.observe(agent)
                    assert seen == pytest.approx(naive.observation(agent), abs=1e-4)
                stepper.step(action, agent)
            naive.round(actions)
        share, lost = naive.survived / (40 * prey), predators + prey - len(naive.places)
        assert list(stepper.measure().values()) == pytest.approx([1 - share, share, lost / prey])
        caught += lost
    assert caught > 0
