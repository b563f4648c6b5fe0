"""The pole-balancing problem of Barto, Sutton and Anderson (1983)."""

import math
from typing import NamedTuple

import numpy as np

from evoyard import Agent, Block, Box, Discrete, Drawing, Line, Random, Task, option

TICK, TRACK, TILT = 0.02, 2.4, math.radians(12)
EDGE = np.array([2 * TRACK, math.inf, 2 * TILT, math.inf])


class Cart(NamedTuple):
    """The cart's place and speed, and the pole's angle from upright and its rate."""

    x: float
    speed: float
    angle: float
    spin: float


class Cartpole(Task):
    """Push a cart left or right to keep its pole up, for 1 a step. As Gymnasium's CartPole-v1."""

    name = "cartpole"
    observations = Box(-EDGE, EDGE, names=Cart._fields)
    actions = Discrete(2, names=("left", "right"))
    step_limit = 500
    solved = 475.0

    gravity: float = option(9.8, "In m/s^2.")
    cart_mass: float = option(1.0, "In kg.", gt=0)
    pole_mass: float = option(0.1, "In kg.", gt=0)
    half_length: float = option(0.5, "Of the pole, in m.", gt=0)
    force: float = option(10.0, "Of a push, in N.")

    def reset(self, rng: Random) -> Cart:
        return Cart(
            rng.uniform(-0.05, 0.05),
            rng.uniform(-0.05, 0.05),
            rng.uniform(-0.05, 0.05),
            rng.uniform(-0.05, 0.05),
        )

    def observe(self, state: Cart, agent: int) -> Cart:
        return state

    def step(self, state: Cart, agent: int, action: int) -> tuple[Cart, float, bool]:
        x, speed, angle, spin = state
        sine, cosine = math.sin(angle), math.cos(angle)
        mass = self.cart_mass + self.pole_mass
        share = self.pole_mass / mass
        drive = (2 * action - 1) * (self.force / mass) + share * self.half_length * spin**2 * sine
        swing = (self.gravity * sine - cosine * drive) / (
            self.half_length * (4 / 3 - share * cosine**2)
        )
        thrust = drive - share * self.half_length * swing * cosine
        cart = Cart(
            x + TICK * speed, speed + TICK * thrust, angle + TICK * spin, spin + TICK * swing
        )
        return cart, 1.0, abs(cart.x) > TRACK or abs(cart.angle) > TILT

    def draw(self, state: Cart) -> Drawing:
        length = 2 * self.half_length
        tip = state.x + length * math.sin(state.angle), length * math.cos(state.angle)
        track = Line([(-TRACK, -0.2), (TRACK, -0.2)])
        cart, pole = Block((state.x, 0), 0.5, 0.25, "other"), Line([(state.x, 0), tip], "agent")
        return Drawing(
            (-TRACK - 0.3, TRACK + 0.3), (-0.5, length + 0.5), [track, cart, pole, Agent(tip, 0.06)]
        )
