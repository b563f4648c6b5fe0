"""Predators and prey in a walled arena."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evoyard import Agent, Array, Box, Drawing, Line, Random, Shape, Size, Task, clip, option

FAR = 3.0  # More than the arena's diagonal.
WALLS = Line([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])


class Chase(NamedTuple):
    """The predators come first. `is_free` is 1 for them, and for prey that is not caught."""

    x: Array
    y: Array
    is_free: Array
    left: int
    """How many of the prey are free."""
    survived: int
    """The rounds that they have survived in all."""


class Pursuit(Task):
    """Slow predators hunt fast prey. The prey score the share of the episode that they survive, and
    the predators the rest."""

    name = "pursuit"
    observations = Box(
        -1,
        1,
        names=("x", "y", "foe x", "foe y", "foe near", "foes x", "foes y", "mate x", "mate y"),
    )
    actions = Box(-1, 1, names=("velocity x", "velocity y"))
    metrics = ("predators", "prey", "caught")
    simultaneous = True

    predators: Size = option(3, "How many hunt.", ge=1, le=500)
    prey: Size = option(1, "How many flee.", ge=1, le=500)
    predator_speed: float = option(0.04, "In a round. The arena is 2 across.", gt=0)
    prey_speed: float = option(0.08, "In a round.", gt=0)
    reach: float = option(0.1, "A predator catches prey that is nearer than this.", gt=0)
    steps: int = option(100, "Rounds in an episode.", ge=1, le=10**6)

    @property
    def team_sizes(self) -> Mapping[str, int]:
        return {"predators": self.predators, "prey": self.prey}

    @property
    def step_limit(self) -> int:
        return self.steps

    def reset(self, rng: Random) -> Chase:
        """Start the predators on a ring, and the prey inside it."""
        agents = self.predators + self.prey
        x, y = np.zeros(agents), np.zeros(agents)
        for agent in range(agents):
            angle = rng.uniform(-math.pi, math.pi)
            radius = 0.9 if agent < self.predators else rng.uniform(0, 0.4)
            x[agent], y[agent] = radius * math.cos(angle), radius * math.sin(angle)
        return Chase(x, y, np.ones(agents, np.int32), self.prey, 0)

    def observe(self, state: Chase, agent: int) -> tuple[float, ...]:
        """See where it is, the way to the nearest foe and how near that is, the foes' centre, and
        the nearest of its own team."""
        x, y = state.x[agent], state.y[agent]
        foe, foe_x, foe_y, foes, foes_x, foes_y = FAR**2, 0.0, 0.0, 0.0, 0.0, 0.0
        mate, mate_x, mate_y = FAR**2, 0.0, 0.0
        for other in range(self.predators + self.prey):
            dx, dy = state.x[other] - x, state.y[other] - y
            square = dx * dx + dy * dy
            if other == agent or not state.is_free[other]:
                continue
            if (other < self.predators) != (agent < self.predators):
                foes, foes_x, foes_y = foes + 1, foes_x + dx, foes_y + dy
                if square < foe:
                    foe, foe_x, foe_y = square, dx, dy
            elif square < mate:
                mate, mate_x, mate_y = square, dx, dy
        distance, share = max(math.sqrt(foe), self.reach), 0.5 / max(foes, 1.0)
        return (
            *(x, y, foe_x / distance, foe_y / distance, self.reach / distance),
            *(share * foes_x, share * foes_y, mate_x / 2, mate_y / 2),
        )

    def step(self, state: Chase, agent: int, action: Array) -> tuple[Chase, float, bool]:
        """Move, no faster than its speed. Prey is done once caught, and predators once all is."""
        if not (state.is_free[agent] and state.left):
            return state, 0.0, True
        speed = self.predator_speed if agent < self.predators else self.prey_speed
        speed /= max(1.0, math.hypot(action[0], action[1]))
        state.x[agent] = clip(state.x[agent] + speed * action[0], -1.0, 1.0)
        state.y[agent] = clip(state.y[agent] + speed * action[1], -1.0, 1.0)
        return state, 0.0, False

    def advance(self, state: Chase) -> Chase:
        """Catch what is within reach."""
        left = 0
        for prey in range(self.predators, self.predators + self.prey):
            for predator in range(self.predators):
                dx, dy = state.x[prey] - state.x[predator], state.y[prey] - state.y[predator]
                if dx * dx + dy * dy < self.reach**2:
                    state.is_free[prey] = 0
            left += state.is_free[prey]
        return state._replace(left=left, survived=state.survived + left)

    def end_round(self, state: Chase, agent: int) -> float:
        """Pay prey for a round that it survives, and charge each predator for their share."""
        gain = -state.left / self.prey if agent < self.predators else float(state.is_free[agent])
        return gain / self.steps

    def measure(self, state: Chase) -> tuple[float, ...]:
        share = state.survived / (self.prey * self.steps)
        return 1 - share, share, 1 - state.left / self.prey

    def draw(self, state: Chase) -> Drawing:
        shapes: list[Shape] = [WALLS]
        for agent, centre in enumerate(zip(state.x, state.y, strict=True)):
            if agent < self.predators:
                shapes.append(Agent(centre, self.reach / 2, role="other"))
            else:
                shapes.append(
                    Agent(centre, self.reach / 2, role="agent" if state.is_free[agent] else "bad")
                )
        return Drawing((-1.1, 1.1), (-1.1, 1.1), shapes)
