"""The cooperating animats that Moutarde's paper ends by planning."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evoyard import (
    MOST_AGENTS,
    Agent,
    Array,
    Block,
    Box,
    CellSet,
    Circle,
    Discrete,
    Drawing,
    Random,
    Shape,
    Size,
    Task,
    option,
)

IDLE, CALL = 0, 5
MOVES = ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0), (0, 0))
REACH = 5  # Of a call, in cells along each axis. The world is made of squares with this side.
FEWEST_SQUARES = 3  # Along a side, so that the squares around one are all different.
SILENT = -1


class Herd(NamedTuple):
    """Each animat's cell and whether it calls, and the world as they have left it."""

    x: Array
    y: Array
    calls: Array
    callers: Array
    """For each square, the last animat in it that called in the round before."""
    light: CellSet
    heavy: CellSet
    held: CellSet
    taken: Array
    """How much light food, and how much heavy."""


class TeamForage(Task):
    """Animats on a grid without edges eat light food by stepping on it. Heavy food takes two of
    them on its cell at once. An animat can stand and call, which those nearby hear.

    It sees whether it is on heavy food, any food in the four cells beside it (0.5 light, 1 heavy),
    and the direction of the nearest call. The score is the share of all food's worth that is eaten.
    """

    name = "team-forage"
    observations = Box(
        [0] * 5 + [-1] * 2,
        1,
        levels=(2, *[3] * 6),
        names=("holding", "up", "down", "left", "right", "call x", "call y"),
    )
    actions = Discrete(6, names=("idle", "up", "down", "left", "right", "call"), idle=IDLE)
    metrics = ("light", "heavy")
    simultaneous = True

    agents: Size = option(6, "Animats.", ge=2, le=MOST_AGENTS)
    room: Size = option(64, "About how many cells there are for each.", ge=16, le=400)
    light: Size = option(2, "Pieces of light food for each, worth 1.", ge=0, le=6)
    heavy: Size = option(2, "Pieces of heavy food for each.", ge=1, le=6)
    heavy_worth: float = option(5.0, "Of such a piece.", gt=0)
    steps: int = option(80, "Rounds in an episode.", ge=1, le=10**6)
    signal: bool = option(True, "Whether calls are heard.")

    @property
    def agent_count(self) -> int:
        return self.agents

    @property
    def step_limit(self) -> int:
        return self.steps

    @property
    def squares(self) -> int:
        return max(FEWEST_SQUARES, round(math.sqrt(self.agents * self.room) / REACH))

    @property
    def side(self) -> int:
        return REACH * self.squares

    def reset(self, rng: Random) -> Herd:
        cells = self.side**2
        light, heavy, placed = CellSet(cells), CellSet(cells), 0
        while placed < self.agents * (self.light + self.heavy):
            cell = rng.integer(cells)
            if cell not in light and cell not in heavy:
                if placed < self.agents * self.light:
                    light.add(cell)
                else:
                    heavy.add(cell)
                placed += 1
        x, y = np.zeros(self.agents, int), np.zeros(self.agents, int)
        for agent in range(self.agents):
            x[agent], y[agent] = rng.integer(self.side), rng.integer(self.side)
        calls, callers = np.zeros(self.agents, int), np.full(self.squares**2, SILENT)
        return Herd(x, y, calls, callers, light, heavy, CellSet(cells), np.zeros(2, int))

    def observe(self, state: Herd, agent: int) -> tuple[float, ...]:
        x, y = state.x[agent], state.y[agent]
        dx, dy = self.nearest_call(state, agent) if self.signal else (0, 0)
        return (
            float(y * self.side + x in state.heavy),
            self.food_at(state, x, self.wrapped(y - 1)),
            self.food_at(state, x, self.wrapped(y + 1)),
            self.food_at(state, self.wrapped(x - 1), y),
            self.food_at(state, self.wrapped(x + 1), y),
            np.sign(dx),
            np.sign(dy),
        )

    def food_at(self, state: Herd, x: int, y: int) -> float:
        cell = y * self.side + x
        return 0.5 * (cell in state.light) + 1.0 * (cell in state.heavy)

    def nearest_call(self, state: Herd, agent: int) -> tuple[int, int]:
        """Return the way to the nearest other caller. Only the nine squares around can hold one,
        so this costs the same however many animats there are."""
        x, y, nearest, way = state.x[agent], state.y[agent], 2 * REACH + 1, (0, 0)
        for down in (-REACH, 0, REACH):
            for across in (-REACH, 0, REACH):
                caller = state.callers[
                    self.square(self.wrapped(x + across), self.wrapped(y + down))
                ]
                if caller != SILENT and caller != agent:
                    dx = self.wrapped(state.x[caller] - x + REACH) - REACH
                    dy = self.wrapped(state.y[caller] - y + REACH) - REACH
                    if max(dx, dy) <= REACH and abs(dx) + abs(dy) < nearest:
                        nearest, way = abs(dx) + abs(dy), (dx, dy)
        return way

    def step(self, state: Herd, agent: int, action: int) -> tuple[Herd, float, bool]:
        state.callers[self.square(state.x[agent], state.y[agent])] = SILENT
        state.x[agent] = self.wrapped(state.x[agent] + MOVES[action][0])
        state.y[agent] = self.wrapped(state.y[agent] + MOVES[action][1])
        state.calls[agent] = action == CALL
        cell, reward = state.y[agent] * self.side + state.x[agent], 0.0
        if cell in state.light:
            state.light.discard(cell)
            state.taken[0] += 1
            reward = 1.0
        elif cell in state.heavy:
            if cell in state.held:  # Another has stepped on it, or stayed on it, in this round.
                state.heavy.discard(cell)
                state.taken[1] += 1
                reward = self.heavy_worth
            state.held.add(cell)
        return state, reward, False

    def advance(self, state: Herd) -> Herd:
        for agent in range(self.agents):
            state.held.discard(state.y[agent] * self.side + state.x[agent])
            if state.calls[agent]:
                state.callers[self.square(state.x[agent], state.y[agent])] = agent
        return state

    def wrapped(self, place: int) -> int:
        """Bring a place that is less than one side outside back onto the grid."""
        return place + self.side * (place < 0) - self.side * (place >= self.side)

    def square(self, x: int, y: int) -> int:
        return y // REACH * self.squares + x // REACH

    def measure(self, state: Herd) -> tuple[float, ...]:
        return state.taken[0] / self.agents, state.taken[1] / self.agents

    def score(self, metrics: Mapping[str, Array]) -> Array:
        eaten = metrics["light"] + self.heavy_worth * metrics["heavy"]
        return eaten / (self.light + self.heavy_worth * self.heavy)

    def draw(self, state: Herd) -> Drawing:
        light, heavy = (
            [divmod(cell, self.side)[::-1] for cell in food] for food in (state.light, state.heavy)
        )
        shapes: list[Shape] = [Circle(place, 0.25, "good") for place in light]
        shapes += [Block(place, 0.9, 0.9, "good") for place in heavy]
        for x, y, calls in zip(state.x.tolist(), state.y.tolist(), state.calls, strict=True):
            shapes.append(Agent((x, y), 0.4, role="other" if calls else "agent"))
        return Drawing.of_grid(self.side, self.side, shapes)
