"""A task's drawing in a terminal."""

import math
from collections.abc import Iterator
from itertools import pairwise

from evoyard.contracts.drawing import Agent, Block, Circle, Drawing, Label, Line, Point, Shape
from evoyard.views.screen import Screen, line_of_dots

STYLES = {
    "agent": "bold yellow",
    "other": "bold cyan",
    "good": "green",
    "bad": "red",
    "scenery": "white",
    "faint": "bright_black",
}
# Roles differ in form too, for terminals without colour and for readers who cannot tell it.
SYMBOLS = {"agent": "◉@", "other": "◎&", "good": "●o", "bad": "✕x", "scenery": "█#", "faint": "·."}
ARROWS = "▶▼◀▲", ">v<^"


def draw_world(screen: Screen, drawing: Drawing) -> None:
    """Draw as large as fits, in the middle: a grid as symbols if it can, and otherwise as dots."""
    columns, rows = (round(abs(end - start)) for start, end in (drawing.x, drawing.y))
    if drawing.grid and 2 * columns <= screen.width and rows <= screen.height:
        _draw_cells(screen, drawing, columns, rows)
    elif screen.width and screen.height:
        _draw_dots(screen, drawing)


def _symbol(screen: Screen, drawing: Drawing, shape: Shape) -> str:
    if isinstance(shape, Agent) and shape.heading:
        downward = shape.heading[1] * math.copysign(1, drawing.y[0] - drawing.y[1])
        quarter = round(math.atan2(downward, shape.heading[0]) / (math.pi / 2)) % 4
        return screen.pick(*ARROWS)[quarter]
    return screen.pick(*SYMBOLS[shape.role])


def _draw_cells(screen: Screen, drawing: Drawing, columns: int, rows: int) -> None:
    tall = max(1, min(screen.width // (2 * columns), screen.height // rows, 2))
    wide = 2 * tall
    left, top = (screen.width - wide * columns) // 2, (screen.height - tall * rows) // 2
    for shape in drawing.shapes:
        if isinstance(shape, Label):
            x, y = abs(shape.start[0] - drawing.x[0]), abs(shape.start[1] - drawing.y[1])
            screen.write(left + int(wide * x), top + int(tall * y), shape.text, STYLES[shape.role])
        if isinstance(shape, Line | Label):
            continue
        x = left + wide * int(abs(shape.centre[0] - drawing.x[0]))
        y = top + tall * int(abs(shape.centre[1] - drawing.y[1]))
        symbol, style = _symbol(screen, drawing, shape), STYLES[shape.role]
        if isinstance(shape, Block) and shape.role != "faint":
            for line in range(tall):
                screen.write(
                    x,
                    y + line,
                    (symbol if shape.role == "scenery" else screen.pick("▒", "o")) * wide,
                    style,
                )
        else:
            screen.write(x + tall - 1, y, symbol, style)


def _draw_dots(screen: Screen, drawing: Drawing) -> None:
    (x0, x1), (y0, y1) = drawing.x, drawing.y
    width, height = 2 * screen.width - 1, 4 * screen.height - 1
    scale = min(width / abs(x1 - x0), height / abs(y1 - y0))

    def place(point: Point) -> Point:
        across = (point[0] - (x0 + x1) / 2) * math.copysign(scale, x1 - x0)
        down = ((y0 + y1) / 2 - point[1]) * math.copysign(scale, y1 - y0)
        # What has flown far off, or is not a number, is drawn just outside the picture.
        return min(2 * width, max(-width, width / 2 + across)), min(
            2 * height, max(-height, height / 2 + down)
        )

    def dots_of(shape: Line | Circle | Block) -> Iterator[tuple[int, int]]:
        if isinstance(shape, Line):
            for start, end in pairwise(map(place, shape.points)):
                yield from line_of_dots(start, end)
            return
        x, y = place(shape.centre)
        reach = (
            (shape.width / 2, shape.height / 2) if isinstance(shape, Block) else (shape.radius,) * 2
        )
        across, down = (max(0.5, min(width, side * scale)) for side in reach)
        for i in range(math.ceil(x - across), math.ceil(x + across)):
            for j in range(math.ceil(y - down), math.ceil(y + down)):
                if not isinstance(shape, Circle) or math.hypot(i - x, j - y) <= across + 0.3:
                    yield i, j

    dots: dict[tuple[int, int], str] = {}
    for shape in drawing.shapes:
        if not isinstance(shape, Agent | Label) and not (drawing.grid and shape.role == "faint"):
            for dot in dots_of(shape):
                dots.pop(dot, None)
                dots[dot] = STYLES[shape.role]
    screen.dots(dots, {STYLES[role]: SYMBOLS[role][1] for role in STYLES} | {STYLES["agent"]: "*"})
    for shape in drawing.shapes:
        if isinstance(shape, Label):
            x, y = place(shape.start)
            screen.write(max(0, round(x)) >> 1, round(y) >> 2, shape.text, STYLES[shape.role])
        elif isinstance(shape, Agent):
            x, y = place(shape.centre)
            screen.write(
                round(x) >> 1, round(y) >> 2, _symbol(screen, drawing, shape), STYLES[shape.role]
            )
