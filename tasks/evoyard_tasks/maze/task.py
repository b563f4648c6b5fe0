"""The maze of Lehman and Stanley's "Abandoning objectives" (2011), by their simulator's rules."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from evoyard import (
    Agent,
    Array,
    Box,
    Circle,
    DataFile,
    Drawing,
    Line,
    Random,
    Shape,
    Task,
    clip,
    option,
)
from evoyard_tasks.maze.layouts import BUILT_IN, Layout, Wall, read_layout

RAYS = tuple(math.radians(angle) for angle in (-90, -45, 0, 45, 90, 180))
RANGE, TOP_SPEED, PUSH, ARRIVAL = 100 / 8, 3 / 8, 0.5 / 8, 5 / 8  # In the robot's radii.
TOP_TURN, TWIST = math.radians(3), math.radians(0.5)
SENSORS = *(f"range {round(math.degrees(a))}" for a in RAYS), "ahead", "right", "behind", "left"


class Robot(NamedTuple):
    """Where it is and faces, and how fast those change."""

    x: float
    y: float
    heading: float
    speed: float
    turn: float


class Maze(Task):
    """A robot with six range finders, and a compass with four quarters, looks for a goal. Heading
    for it leads into a dead end. The score is minus the distance that is left.

    `x` and `y` say where it ends, as shares of the maze from its lower left. In a map, y runs
    down.
    """

    name = "maze"
    observations = Box(0, 1, levels=[0] * 6 + [2] * 4, names=SENSORS)
    actions = Box(-1, 1, names=("turn", "speed up"))
    metrics = ("x", "y", "distance")
    behaviour = {"x": (0.0, 1.0), "y": (0.0, 1.0)}

    map: Literal["hard", "medium"] | DataFile = option("hard", "One of the paper's, or a file.")
    walls: tuple[Wall, ...] | None = option(None, "[x1, y1, x2, y2] each, in place of the map's.")
    start: tuple[float, float] | None = option(None, "In place of the map's.")
    goal: tuple[float, float] | None = option(None, "In place of the map's.")
    radius: float = option(8.0, "The robot's. Its range and its speed grow with it.", gt=0)
    steps: int = option(400, "In an episode.", ge=1, le=10**6)

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        if not self.layout.walls:
            raise ValueError("a maze needs walls")
        if self.is_blocked(*self.layout.start):
            raise ValueError(
                f"the start is within the robot's radius of {self.radius:g} from a wall. Move it, "
                "or set task.radius to suit the maze's units"
            )
        return self

    @cached_property
    def layout(self) -> Layout:
        layout = BUILT_IN[self.map] if isinstance(self.map, str) else read_layout(self.map)
        own: dict[str, Any] = {"walls": self.walls, "start": self.start, "goal": self.goal}
        return layout._replace(**{key: value for key, value in own.items() if value is not None})

    @cached_property
    def segments(self) -> Array:
        """For each wall its first end, the way to its other, and one over that way squared."""
        ends = np.array(self.layout.walls, float)
        ways = ends[:, 2:] - ends[:, :2]
        return np.column_stack([ends[:, :2], ways, 1 / np.maximum((ways**2).sum(axis=1), 1e-20)])

    @cached_property
    def places(self) -> Array:
        """The start, the goal, the maze's lowest corner, and its size."""
        points = np.reshape(
            [*np.ravel(self.layout.walls), *self.layout.start, *self.layout.goal], (-1, 2)
        )
        size = np.maximum(np.ptp(points, axis=0), self.radius)
        return np.array([self.layout.start, self.layout.goal, points.min(axis=0), size], float)

    @property
    def first_heading(self) -> float:
        return math.radians(self.layout.heading)

    @property
    def step_limit(self) -> int:
        return self.steps

    @property
    def solved(self) -> float:
        return -ARRIVAL * self.radius

    def reset(self, rng: Random) -> Robot:
        return Robot(self.places[0, 0], self.places[0, 1], self.first_heading, 0.0, 0.0)

    def observe(self, state: Robot, agent: int) -> Array:
        cos, sin = math.cos(state.heading), math.sin(state.heading)
        rays = [
            (cos * math.cos(a) - sin * math.sin(a), sin * math.cos(a) + cos * math.sin(a))
            for a in RAYS
        ]
        reach = RANGE * self.radius
        ranges = np.full(len(RAYS), reach)
        for wall in range(len(self.segments)):
            x, y, along_x, along_y, _ = self.segments[wall]
            x, y = x - state.x, y - state.y
            for n, (ray_x, ray_y) in enumerate(rays):
                if (crossing := ray_x * along_y - ray_y * along_x) != 0:
                    inverse = 1 / crossing
                    distance = (x * along_y - y * along_x) * inverse
                    share = (x * ray_y - y * ray_x) * inverse
                    if 0 < distance < ranges[n] and 0 <= share <= 1:
                        ranges[n] = distance
        dx, dy = self.places[1, 0] - state.x, self.places[1, 1] - state.y
        ahead, aside = cos * dx + sin * dy, cos * dy - sin * dx
        is_along = abs(ahead) >= abs(aside)
        quarter = (0 if ahead >= 0 else 2) if is_along else (1 if aside > 0 else 3)
        return np.concatenate((ranges / reach, np.array([float(quarter == n) for n in range(4)])))

    def step(self, state: Robot, agent: int, action: Array) -> tuple[Robot, float, bool]:
        """Change the speeds, and move unless that would touch a wall. Pay for coming nearer."""
        turn = clip(state.turn + TWIST * action[0], -TOP_TURN, TOP_TURN)
        top = TOP_SPEED * self.radius
        speed = clip(state.speed + PUSH * self.radius * action[1], -top, top)
        x, y = state.x + speed * math.cos(state.heading), state.y + speed * math.sin(state.heading)
        if self.is_blocked(x, y):
            x, y = state.x, state.y
        moved = Robot(x, y, state.heading + turn, speed, turn)
        left = self.distance(moved)
        return moved, self.distance(state) - left, left < ARRIVAL * self.radius

    def is_blocked(self, x: float, y: float) -> bool:
        """Say whether the robot would overlap a wall."""
        nearest = math.inf
        for wall in range(len(self.segments)):
            from_x, from_y, along_x, along_y, inverse = self.segments[wall]
            dx, dy = x - from_x, y - from_y
            share = clip((dx * along_x + dy * along_y) * inverse, 0.0, 1.0)
            nearest = min(nearest, (dx - share * along_x) ** 2 + (dy - share * along_y) ** 2)
        return nearest < self.radius**2

    def distance(self, state: Robot) -> float:
        return math.hypot(state.x - self.places[1, 0], state.y - self.places[1, 1])

    def measure(self, state: Robot) -> tuple[float, ...]:
        _, _, corner, size = self.places
        return (
            (state.x - corner[0]) / size[0],
            1 - (state.y - corner[1]) / size[1],
            self.distance(state),
        )

    def score(self, metrics: Mapping[str, Array]) -> Array:
        return -metrics["distance"]

    def draw(self, state: Robot) -> Drawing:
        left, top = (self.places[2] - self.radius).tolist()
        width, height = (self.places[3] + 2 * self.radius).tolist()
        shapes: list[Shape] = [Line([wall[:2], wall[2:]]) for wall in self.layout.walls]
        shapes.append(Circle(self.layout.goal, ARRIVAL * self.radius, "good"))
        heading = math.cos(state.heading), math.sin(state.heading)
        shapes.append(Agent((state.x, state.y), self.radius, heading))
        return Drawing((left, left + width), (top + height, top), shapes)
