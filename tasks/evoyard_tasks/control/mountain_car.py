"""Moore's mountain car (1990), with discrete and with continuous pushes."""

import math
from typing import NamedTuple

import numpy as np

from evoyard import Agent, Array, Box, Discrete, Drawing, Line, Random, Task, clip, option

LEFT, RIGHT, TOP_SPEED = -1.2, 0.6, 0.07


class Car(NamedTuple):
    """Its place along the valley, and its speed."""

    x: float
    speed: float


class Valley(Task):
    """A car too weak to climb to the flag has to rock back and forth."""

    observations = Box((LEFT, -TOP_SPEED), (RIGHT, TOP_SPEED), names=Car._fields)
    flag = 0.5

    gravity: float = option(0.0025, "The most speed that the slope takes in a step.")

    def reset(self, rng: Random) -> Car:
        return Car(rng.uniform(-0.6, -0.4), 0.0)

    def observe(self, state: Car, agent: int) -> Car:
        return state

    def drive(self, car: Car, push: float) -> tuple[Car, bool]:
        """Return the car after a step, and whether it has reached the flag."""
        speed = clip(car.speed + push - self.gravity * math.cos(3 * car.x), -TOP_SPEED, TOP_SPEED)
        x = clip(car.x + speed, LEFT, RIGHT)
        if x <= LEFT:
            speed = max(speed, 0.0)
        return Car(x, speed), x >= self.flag and speed >= 0

    def draw(self, state: Car) -> Drawing:
        def on_ground(x: float, above: float = 0.0) -> tuple[float, float]:
            return x, 0.45 * math.sin(3 * x) + above

        ground = Line([on_ground(x) for x in np.linspace(LEFT, RIGHT, 40)])
        pole = Line([on_ground(self.flag), on_ground(self.flag, 0.2)], "good")
        return Drawing(
            (LEFT - 0.1, RIGHT + 0.1),
            (-0.5, 0.7),
            [ground, pole, Agent(on_ground(state.x, 0.06), 0.05)],
        )


class MountainCar(Valley):
    """Rock a weak car up to a flag, for -1 a step. As Gymnasium's MountainCar-v0."""

    name = "mountain-car"
    actions = Discrete(3, names=("left", "none", "right"))
    step_limit = 200
    solved = -110.0

    def step(self, state: Car, agent: int, action: int) -> tuple[Car, float, bool]:
        car, arrived = self.drive(state, 0.001 * (action - 1))
        return car, -1.0, arrived


class ContinuousMountainCar(Valley):
    """Rock a weak car up to a flag on little fuel. As Gymnasium's MountainCarContinuous-v0."""

    name = "mountain-car-continuous"
    actions = Box(-1, 1, names=("push",))
    step_limit = 999
    solved = 90.0
    flag = 0.45

    def step(self, state: Car, agent: int, action: Array) -> tuple[Car, float, bool]:
        car, arrived = self.drive(state, 0.0015 * clip(action[0], -1.0, 1.0))
        return car, 100.0 * arrived - 0.1 * action[0] ** 2, arrived
