"""Two-wheeled robots that sense those within a range, and should gather."""

import math
from typing import NamedTuple

import numpy as np

from evoyard import Agent, Array, Box, Drawing, Size, Task, clip, option

SIGHT = 0.5


class Robots(NamedTuple):
    x: Array
    y: Array
    heading: Array
    signal: Array


class Flock(Task):
    """Each robot senses how many are near, where they are, and where their signals come from."""

    name = "flock"
    observations = Box(-1, 1, names=("crowd", "ahead", "left", "call ahead", "call left", "call"))
    actions = Box(-1, 1, names=("left wheel", "right wheel", "signal"))
    metrics = ("spread", "signalling")
    simultaneous = True
    step_limit = 200

    robots: Size = option(20, "How many there are.", ge=2, le=1000)

    @property
    def agent_count(self):
        return self.robots

    def reset(self, rng):
        state = Robots(*[np.zeros(self.robots) for _ in Robots._fields])
        for n in range(self.robots):
            state.x[n], state.y[n] = rng.uniform(-1, 1), rng.uniform(-1, 1)
            state.heading[n] = rng.uniform(-math.pi, math.pi)
        return state

    def observe(self, state, agent):
        count, x, y, call, call_x, call_y = -1.0, 0.0, 0.0, -state.signal[agent], 0.0, 0.0
        for other in range(self.robots):
            dx, dy = state.x[other] - state.x[agent], state.y[other] - state.y[agent]
            if dx * dx + dy * dy < SIGHT**2:
                signal = state.signal[other]
                count, x, y = count + 1, x + dx, y + dy
                call, call_x, call_y = call + signal, call_x + signal * dx, call_y + signal * dy
        share, heading = 1 / max(count, 1.0), state.heading[agent]
        cos, sin = math.cos(heading) * share / SIGHT, math.sin(heading) * share / SIGHT
        return (
            count / self.robots,
            *(cos * x + sin * y, cos * y - sin * x),
            *(cos * call_x + sin * call_y, cos * call_y - sin * call_x),
            call * share,
        )

    def step(self, state, agent, action):
        left, right, state.signal[agent] = action
        state.heading[agent] = heading = state.heading[agent] + 0.3 * (right - left)
        speed = 0.015 * (left + right)
        state.x[agent] = clip(state.x[agent] + speed * math.cos(heading), -1.0, 1.0)
        state.y[agent] = clip(state.y[agent] + speed * math.sin(heading), -1.0, 1.0)
        return state, 0.0, False

    def measure(self, state):
        spread = np.hypot(state.x - state.x.mean(), state.y - state.y.mean()).mean()
        return spread, (state.signal > 0).mean()

    def score(self, metrics):
        return -metrics["spread"]

    def draw(self, state):
        robots = [
            Agent((x, y), 0.03, (math.cos(a), math.sin(a)), "other" if signal > 0 else "agent")
            for x, y, a, signal in zip(*state, strict=True)
        ]
        return Drawing((-1.05, 1.05), (-1.05, 1.05), robots)
