"""The goal-directed navigation task of Kuremoto et al., section 3.2."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from evoyard import (
    MOST_AGENTS,
    Agent,
    Array,
    Block,
    Box,
    DataFile,
    Discrete,
    Drawing,
    Random,
    Shape,
    Size,
    Task,
    option,
)
from evoyard_tasks.navigation import maps

MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
DIRECTIONS = ("up", "down", "left", "right")
INSETS = {"corner": 0, "inset": 2}


class Team(NamedTuple):
    """Each agent's place, how many turns it has taken, and whether it has arrived."""

    row: Array
    column: Array
    turns: Array
    arrived: Array


class Navigation(Task):
    """Agents cross a walled map to a goal, feeling only whether each neighbouring cell is blocked.

    The score is minus the rounds until the last agent arrives, whatever the rewards. The paper's
    own map is lost, so the built-in ones are reconstructions.
    """

    name = "navigation"
    actions = Discrete(4, names=DIRECTIONS)
    metrics = ("trial_steps", "shortest_path", "arrived")

    map: Literal["corner", "inset"] | DataFile = option(
        "corner", "Where the built-in goal lies, or a text file of # (wall), . (free), G and S."
    )
    size: Size = option(
        20, "Free cells along each side of a built-in map.", ge=6, le=maps.MOST_CELLS_ALONG
    )
    agents: Size | None = option(None, "By default 2, or one for each S.", ge=1, le=MOST_AGENTS)
    observation: Literal["walls", "position", "both"] = option(
        "walls", "Four bits for the neighbouring cells, (x, y), or all six."
    )
    steps: int | None = option(
        None, "Rounds in a trial. By default 100 x the size.", ge=1, le=10**7
    )
    goal_reward: float = option(100.0, "For arriving.")
    crash_reward: float = option(-1.0, "For walking into a wall or an agent.")
    swarm: bool = option(False, "Reward staying near another agent, and punish not doing so.")
    swarm_reward: float = option(1.0, "The size of that reward, in each round.")
    nearest: float = option(1.0, "The least distance that is rewarded.", ge=0)
    farthest: float = option(3.5, "The greatest.", ge=0)

    @model_validator(mode="after")
    def _map_is_sound(self) -> Self:
        if not self.agent_count <= len(self.terrain.starts) or self.agent_count > MOST_AGENTS:
            raise ValueError(
                f"{self.map} has {len(self.terrain.starts)} starts. Each agent needs one, "
                "and there "
                f"can be {MOST_AGENTS} agents at most"
            )
        return self

    @cached_property
    def terrain(self) -> maps.Map:
        if isinstance(self.map, Path):
            return maps.read(self.map)
        return maps.built_in(self.size, INSETS[self.map], self.agents or 2)

    @property
    def cells(self) -> Array:
        return self.terrain.cells

    @property
    def starts(self) -> Array:
        return np.array(self.terrain.starts)

    @property
    def shortest_path(self) -> float:
        return float(max(self.terrain.distances[: self.agent_count]))

    @property
    def agent_count(self) -> int:
        return self.agents or len(self.terrain.starts)

    @property
    def step_limit(self) -> int:
        return self.steps or 100 * (max(self.cells.shape) - 2)

    @property
    def observations(self) -> Box:
        height, width = self.cells.shape
        walls = [(name, 0, 1, 2) for name in DIRECTIONS] * (self.observation != "position")
        place = [("x", 1, width - 2, width - 2), ("y", 1, height - 2, height - 2)] * (
            self.observation != "walls"
        )
        names, low, high, levels = zip(*walls, *place, strict=True)
        return Box(low, high, levels=levels, names=names)

    def reset(self, rng: Random) -> Team:
        team = Team(
            np.zeros(self.agent_count, int),
            np.zeros(self.agent_count, int),
            np.zeros(self.agent_count, int),
            np.zeros(self.agent_count, int),
        )
        for agent in range(self.agent_count):
            team.row[agent], team.column[agent] = self.starts[agent, 0], self.starts[agent, 1]
        return team

    def observe(self, state: Team, agent: int) -> tuple[float, ...]:
        row, column = state.row[agent], state.column[agent]
        if self.observation == "position":
            return column, row
        up, down = self.is_blocked(state, row - 1, column), self.is_blocked(state, row + 1, column)
        left = self.is_blocked(state, row, column - 1)
        right = self.is_blocked(state, row, column + 1)
        if self.observation == "walls":
            return up, down, left, right
        return up, down, left, right, column, row

    def step(self, state: Team, agent: int, action: int) -> tuple[Team, float, bool]:
        row, column = state.row[agent] + MOVES[action][0], state.column[agent] + MOVES[action][1]
        state.turns[agent] += 1
        if self.is_blocked(state, row, column):
            return state, self.crash_reward, False
        arrived = self.cells[row, column] == maps.GOAL
        state.row[agent], state.column[agent], state.arrived[agent] = row, column, arrived
        return state, self.goal_reward if arrived else 0.0, arrived

    def is_blocked(self, state: Team, row: int, column: int) -> bool:
        blocked = self.cells[row, column] == maps.WALL
        for other in range(self.agent_count):  # An agent that has arrived has left the map.
            is_there = (state.row[other] == row) & (state.column[other] == column)
            blocked |= is_there & (state.arrived[other] == 0)
        return blocked

    def end_round(self, state: Team, agent: int) -> float:
        if not self.swarm:
            return 0.0
        least = math.inf
        for other in range(self.agent_count):
            if other != agent and not state.arrived[other]:
                rows = state.row[other] - state.row[agent]
                columns = state.column[other] - state.column[agent]
                least = min(least, rows**2 + columns**2)
        if least == math.inf:
            return 0.0
        return (
            self.swarm_reward
            if self.nearest**2 <= least <= self.farthest**2
            else -self.swarm_reward
        )

    def measure(self, state: Team) -> tuple[float, ...]:
        return max(state.turns), self.shortest_path, sum(state.arrived) / self.agent_count

    def score(self, metrics: Mapping[str, Array]) -> Array:
        return -metrics["trial_steps"]

    def draw(self, state: Team) -> Drawing:
        shapes: list[Shape] = [
            Block((column, row), role="good" if self.cells[row, column] == maps.GOAL else "scenery")
            for row, column in np.argwhere(self.cells != maps.FREE).tolist()
        ]
        for agent, place in enumerate(zip(state.column.tolist(), state.row.tolist(), strict=True)):
            shapes.append(Agent(place, 0.45, role="other" if agent % 2 else "agent"))
        return Drawing.of_grid(self.cells.shape[0], self.cells.shape[1], shapes)
