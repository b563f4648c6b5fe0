"""A picture of a world, described once for the terminal, for GIFs and for reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from evoyard.errors import suggest

Point = tuple[float, float]
Role = Literal["agent", "other", "good", "bad", "scenery", "faint"]
"""What a shape stands for. Each medium picks a colour and a symbol for it."""


@dataclass(frozen=True)
class Line:
    """A line through points."""

    points: Sequence[Point]
    role: Role = "scenery"


@dataclass(frozen=True)
class Circle:
    """A filled circle."""

    centre: Point
    radius: float
    role: Role = "scenery"


@dataclass(frozen=True)
class Block:
    """A filled rectangle."""

    centre: Point
    width: float = 1.0
    height: float = 1.0
    role: Role = "scenery"


@dataclass(frozen=True)
class Agent:
    """An agent, facing along `heading` if it has one. Reports trace its path."""

    centre: Point
    radius: float
    heading: Point | None = None
    role: Role = "agent"


@dataclass(frozen=True)
class Label:
    """A line of text, which starts at a point."""

    start: Point
    text: str
    role: Role = "scenery"


Shape = Line | Circle | Block | Agent | Label


@dataclass(frozen=True)
class Drawing:
    """Shapes inside the ranges `x` and `y`, the later ones on top. `y` runs from bottom to top.

    In a `grid`, each shape is centred on a cell with whole coordinates.
    """

    x: tuple[float, float]
    y: tuple[float, float]
    shapes: list[Shape] = field(default_factory=list)
    grid: bool = False

    def __post_init__(self) -> None:
        for role in {shape.role for shape in self.shapes} - set(get_args(Role)):
            raise ValueError(f"there is no role {role!r}. {suggest(str(role), get_args(Role))}")

    @classmethod
    def of_grid(cls, rows: int, columns: int, shapes: list[Shape]) -> "Drawing":
        """Return a grid in which x is the column and y the row, counted from the top."""
        return cls((-0.5, columns - 0.5), (rows - 0.5, -0.5), shapes, grid=True)
