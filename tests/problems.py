"""Small tasks whose best scores, noise and steps are known."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from evoyard import Box, Discrete, PythonTask, Task
from evoyard.seeds import SHORT_BITS, Purpose


class Aim(NamedTuple):
    goal: float


class Guess(Task):
    """One step: answer 0.5, but for an error that each episode draws."""

    name = "guess"
    observations, actions, step_limit = Box(0, 1), Box(-2, 2), 1
    noise: float = 0.0

    def reset(self, rng):
        return Aim(0.5 + rng.normal(0, self.noise))

    def observe(self, state, agent):
        return (1.0,)

    def step(self, state, agent, action):
        return state, -((action[0] - state.goal) ** 2), True


class Place(NamedTuple):
    x: float


class Travel(Task):
    """Go to 300 and stay. Random actions never leave the first few units."""

    name = "travel"
    observations, actions, step_limit = Box(-np.inf, np.inf), Box(-1, 1), 600

    def reset(self, rng):
        return Place(rng.uniform(-1, 1))

    def observe(self, state, agent):
        return (state.x,)

    def step(self, state, agent, action):
        return Place(state.x + action[0]), -abs(state.x - 300) / 600, False


class Cell(NamedTuple):
    place: int


class Corridor(Task):
    """Walk right along numbered cells. Only the last one pays."""

    name = "corridor"
    observations, actions, step_limit = Box(0, 7, levels=8), Discrete(2), 40
    prize: float = 1.0

    def reset(self, rng):
        return Cell(0)

    def observe(self, state, agent):
        return (state.place,)

    def step(self, state, agent, action):
        place = max(0, state.place + 2 * action - 1)
        return Cell(place), self.prize * (0.875 if place == 7 else -0.0625), place == 7


class Track:
    """Push a point to 20. It counts the steps and the episodes of each purpose."""

    steps, episodes = Counter(), Counter()

    def __init__(self, task):
        self.task = task

    def reset(self, seed):
        self.rng, self.purpose = np.random.default_rng(seed), Purpose(seed >> SHORT_BITS).name
        self.episodes[self.purpose] += 1
        self.x = self.task.jitter * self.rng.normal()
        return [self.x], {}

    def step(self, action):
        self.steps[self.purpose] += 1
        self.x += float(action[0])
        bonus = self.task.lottery * self.rng.random() * (self.x > 18)
        return [self.x], bonus - abs(self.x - 20), False, False, {}


class Push(PythonTask):
    """With `lottery`, it is random only near the goal, where random actions never lead."""

    name = "push"
    observations, actions, step_limit = Box(-np.inf, np.inf), Box(-1, 1), 30
    isolate: bool = False
    jitter: float = 0.0
    lottery: float = 0.0

    def make(self):
        return Track(self)
