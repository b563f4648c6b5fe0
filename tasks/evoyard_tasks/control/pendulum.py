"""The pendulum swing-up problem."""

import math
from typing import NamedTuple

from evoyard import Agent, Array, Box, Circle, Drawing, Line, Random, Task, clip, option
from evoyard_tasks.control.angles import wrapped

TICK, TOP_SPIN, TOP_TORQUE = 0.05, 8.0, 2.0


class Swing(NamedTuple):
    """The angle from upright, and its rate."""

    angle: float
    spin: float


class Pendulum(Task):
    """Swing a rod up with a weak motor, and hold it there. As Gymnasium's Pendulum-v1."""

    name = "pendulum"
    observations = Box((-1, -1, -TOP_SPIN), (1, 1, TOP_SPIN), names=("cos", "sin", "spin"))
    actions = Box(-TOP_TORQUE, TOP_TORQUE, names=("torque",))
    step_limit = 200
    solved = -165.0

    gravity: float = option(10.0, "In m/s^2. The rod has a mass of 1 kg and a length of 1 m.")

    def reset(self, rng: Random) -> Swing:
        return Swing(rng.uniform(-math.pi, math.pi), rng.uniform(-1.0, 1.0))

    def observe(self, state: Swing, agent: int) -> tuple[float, ...]:
        return math.cos(state.angle), math.sin(state.angle), state.spin

    def step(self, state: Swing, agent: int, action: Array) -> tuple[Swing, float, bool]:
        angle, torque = wrapped(state.angle), clip(action[0], -TOP_TORQUE, TOP_TORQUE)
        cost = angle**2 + 0.1 * state.spin**2 + 0.001 * torque**2
        swing = 1.5 * self.gravity * math.sin(angle) + 3 * torque  # A rod's inertia is 1/3.
        spin = clip(state.spin + TICK * swing, -TOP_SPIN, TOP_SPIN)
        return Swing(angle + TICK * spin, spin), -cost, False

    def draw(self, state: Swing) -> Drawing:
        tip = -math.sin(state.angle), math.cos(state.angle)
        return Drawing(
            (-1.2, 1.2),
            (-1.2, 1.2),
            [Line([(0, 0), tip], "agent"), Circle((0, 0), 0.06), Agent(tip, 0.1)],
        )
