"""The acrobot, with the equations of Sutton and Barto's book (1998)."""

import math
from typing import NamedTuple

import numpy as np

from evoyard import Agent, Box, Discrete, Drawing, Line, Random, Task, clip, option
from evoyard_tasks.control.angles import wrapped

TICK, TOP_SPIN, TOP_BENDING = 0.2, 4 * math.pi, 9 * math.pi
EDGE = np.array([1, 1, 1, 1, TOP_SPIN, TOP_BENDING])


class Links(NamedTuple):
    """The upper link's angle from hanging, the lower's from the upper, and their rates."""

    angle: float
    bend: float
    spin: float
    bending: float

    def moved(self, rates: "Links", time: float) -> "Links":
        """Return where these rates lead."""
        return Links(
            self.angle + time * rates.angle,
            self.bend + time * rates.bend,
            self.spin + time * rates.spin,
            self.bending + time * rates.bending,
        )


class Acrobot(Task):
    """Raise the tip of two hanging links by bending their joint. As Gymnasium's Acrobot-v1."""

    name = "acrobot"
    observations = Box(-EDGE, EDGE, names=("cos 1", "sin 1", "cos 2", "sin 2", "spin 1", "spin 2"))
    actions = Discrete(3, names=("back", "none", "forth"))
    step_limit = 500
    solved = -100.0

    gravity: float = option(9.8, "In m/s^2. Each link has a mass, length and inertia of 1.")

    def reset(self, rng: Random) -> Links:
        return Links(
            rng.uniform(-0.1, 0.1),
            rng.uniform(-0.1, 0.1),
            rng.uniform(-0.1, 0.1),
            rng.uniform(-0.1, 0.1),
        )

    def observe(self, state: Links, agent: int) -> tuple[float, ...]:
        angle, bend, spin, bending = state
        return math.cos(angle), math.sin(angle), math.cos(bend), math.sin(bend), spin, bending

    def step(self, state: Links, agent: int, action: int) -> tuple[Links, float, bool]:
        torque = action - 1.0
        a = self.rates(state, torque)  # One step of fourth-order Runge-Kutta.
        b = self.rates(state.moved(a, TICK / 2), torque)
        c = self.rates(state.moved(b, TICK / 2), torque)
        d = self.rates(state.moved(c, TICK), torque)
        angle, bend, spin, bending = state.moved(
            a.moved(b, 2.0).moved(c, 2.0).moved(d, 1.0), TICK / 6
        )
        links = Links(
            wrapped(angle),
            wrapped(bend),
            clip(spin, -TOP_SPIN, TOP_SPIN),
            clip(bending, -TOP_BENDING, TOP_BENDING),
        )
        is_up = -math.cos(angle) - math.cos(angle + bend) > 1
        return links, 0.0 if is_up else -1.0, is_up

    def rates(self, links: Links, torque: float) -> Links:
        """Return the time derivative, with the links' constants multiplied out."""
        angle, bend, spin, bending = links
        sine, cosine = math.sin(bend), math.cos(bend)
        inertia, coupling = 3.5 + cosine, 1.25 + 0.5 * cosine
        lower_load = 0.5 * self.gravity * math.sin(angle + bend)
        upper_load = (
            lower_load
            + 1.5 * self.gravity * math.sin(angle)
            - sine * bending * (0.5 * bending + spin)
        )
        lever = coupling / inertia
        flex = (torque + lever * upper_load - 0.5 * spin**2 * sine - lower_load) / (
            1.25 - lever * coupling
        )
        return Links(spin, bending, -lever * flex - upper_load / inertia, flex)

    def draw(self, state: Links) -> Drawing:
        elbow, lower = (math.sin(state.angle), -math.cos(state.angle)), state.angle + state.bend
        tip = elbow[0] + math.sin(lower), elbow[1] - math.cos(lower)
        bar = Line([(-2.2, 1), (2.2, 1)], "good")
        return Drawing(
            (-2.2, 2.2), (-2.2, 2.2), [bar, Line([(0, 0), elbow, tip], "agent"), Agent(tip, 0.12)]
        )
