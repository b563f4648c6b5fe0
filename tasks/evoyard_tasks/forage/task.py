"""The foraging task of Moutarde's paper, sections II and III."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from pydantic import model_validator

from evoyard import (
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

IDLE, LEFT, RIGHT, FORWARD, EAT = range(5)


class Animat(NamedTuple):
    """Where it stands and faces, with y counted downward, and the grid as it has left it."""

    x: int
    y: int
    dx: int
    dy: int
    food_eaten: int
    food_is_sweet: bool
    items: CellSet
    food: CellSet  # Which of the items are food. The others are poison.
    visited: CellSet
    rng: Random


class Forage(Task):
    """An animat on a walled grid has to eat the food and leave the poison.

    It feels an item (1), a wall (-1) or nothing (0) on its own cell, ahead, to the left and to the
    right. Only smell tells food (1) from poison (-1), and on an empty cell smell is random.
    """

    name = "forage"
    observations = Box(
        -1, 1, levels=(3, 3, 3, 3, 2), names=("here", "front", "left", "right", "smell")
    )
    actions = Discrete(5, names=("idle", "left", "right", "forward", "eat"), idle=IDLE)
    metrics = ("food", "poison", "explored")

    size: Size = option(7, "Cells along each side.", ge=1, le=1000)
    food: int = option(6, "Items of food.", ge=1)
    poison: int = option(11, "Items of poison.", ge=0)
    steps: int = option(150, "Sensory-motor cycles in an episode.", ge=1, le=10**7)
    exploration: float = option(0.0, "ratioExplo: the weight of the cells visited (Eq. 2).", ge=0)
    fickle_smell: bool = option(False, "Draw anew for each episode whether food smells 1 or -1.")

    @model_validator(mode="after")
    def _items_fit(self) -> Self:
        if self.food + self.poison > self.size**2:
            raise ValueError(
                f"{self.food} food and {self.poison} poison do not fit on {self.size**2} cells"
            )
        return self

    @property
    def step_limit(self) -> int:
        return self.steps

    def reset(self, rng: Random) -> Animat:
        cells = self.size**2
        items, food, visited = CellSet(cells), CellSet(cells), CellSet(cells)
        placed = 0
        while placed < self.food + self.poison:
            cell = rng.integer(cells)
            if cell not in items:
                items.add(cell)
                if placed < self.food:
                    food.add(cell)
                placed += 1
        x, y = rng.integer(self.size), rng.integer(self.size)
        dx, dy = ((1, 0), (0, 1), (-1, 0), (0, -1))[rng.integer(4)]
        visited.add(y * self.size + x)
        return Animat(
            x, y, dx, dy, 0, not self.fickle_smell or rng.coin(), items, food, visited, rng
        )

    def observe(self, state: Animat, agent: int) -> tuple[float, ...]:
        x, y, dx, dy = state.x, state.y, state.dx, state.dy
        cell, whiff = y * self.size + x, state.rng.coin()
        is_item = cell in state.items
        is_sweet = cell in state.food if is_item else whiff
        if self.fickle_smell:
            is_sweet = is_sweet == state.food_is_sweet
        return (
            1.0 if is_item else 0.0,
            self.feel(state, x + dx, y + dy),
            self.feel(state, x + dy, y - dx),
            self.feel(state, x - dy, y + dx),
            1.0 if is_sweet else -1.0,
        )

    def step(self, state: Animat, agent: int, action: int) -> tuple[Animat, float, bool]:
        x, y, dx, dy = state.x, state.y, state.dx, state.dy
        if action == LEFT:
            dx, dy = dy, -dx
        if action == RIGHT:
            dx, dy = -dy, dx
        if action == FORWARD and self.is_inside(x + dx, y + dy):
            x, y = x + dx, y + dy
        cell, reward, food_eaten = y * self.size + x, 0.0, state.food_eaten
        state.visited.add(cell)
        if action == EAT and cell in state.items:
            state.items.discard(cell)
            reward = 1.0 if cell in state.food else -1.0
            food_eaten += reward > 0
        return state._replace(x=x, y=y, dx=dx, dy=dy, food_eaten=food_eaten), reward, False

    def is_inside(self, x: int, y: int) -> bool:
        return (0 <= x < self.size) & (0 <= y < self.size)

    def feel(self, state: Animat, x: int, y: int) -> float:
        if not self.is_inside(x, y):
            return -1.0
        return 1.0 if y * self.size + x in state.items else 0.0

    def measure(self, state: Animat) -> tuple[float, ...]:
        poison_eaten = self.food + self.poison - len(state.items) - state.food_eaten
        return state.food_eaten, poison_eaten, len(state.visited) / self.size**2

    def score(self, metrics: Mapping[str, Array]) -> Array:
        collected = (metrics["food"] - metrics["poison"]) / self.food
        return (collected + self.exploration * metrics["explored"]) / (1 + self.exploration)

    def draw(self, state: Animat) -> Drawing:
        shapes: list[Shape] = []
        for cell in range(self.size**2):
            place = cell % self.size, cell // self.size
            if cell in state.visited:
                shapes.append(Block(place, role="faint"))
            if cell in state.items:
                shapes.append(Circle(place, 0.3, "good" if cell in state.food else "bad"))
        animat = Agent((state.x, state.y), 0.4, (state.dx, state.dy))
        return Drawing.of_grid(self.size, self.size, [*shapes, animat])
