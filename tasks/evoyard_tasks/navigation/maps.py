"""Maps for navigation: built in, or read from text."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evoyard import Array, read_text

FREE, WALL, GOAL = range(3)
SYMBOLS = {".": FREE, "S": FREE, "#": WALL, "G": GOAL}
MOST_CELLS_ALONG = 1000
Place = tuple[int, int]


@dataclass(frozen=True)
class Map:
    """Cells with a wall all round, the starts as (row, column), and their distances to a goal."""

    cells: Array
    starts: list[Place]
    distances: list[int]


def built_in(size: int, inset: int, agents: int) -> Map:
    """Return a square with an obstacle in the middle, and the goal `inset` cells off a corner."""
    cells = np.pad(np.full((size, size), FREE), 1, constant_values=WALL)
    side, goal = size // 3, max(2, size // 10)
    first, last = (size - side) // 2 + 1, size + 1 - inset
    cells[first : first + side, first : first + side] = WALL
    cells[last - goal : last, last - goal : last] = GOAL
    near = range(1, min(size, max(12, 2 * math.isqrt(agents))))
    corner = sorted(((r, c) for r in near for c in near), key=sum)
    starts = [p for p in dict.fromkeys([(1, 3), (3, 1), *corner]) if cells[p] == FREE][:agents]
    if len(starts) < agents:
        raise ValueError(f"a map of size {size} has room for {len(starts)} agents")
    return Map(cells, starts, _distances(cells, starts))


def read(path: Path) -> Map:
    """Read a text map. A ValueError gives the place of whatever is wrong with it."""
    lines = [line.rstrip() for line in read_text(path).rstrip().splitlines()]
    skipped = next((number for number, line in enumerate(lines) if line), 0)
    rows = lines[skipped:]
    if not rows:
        raise ValueError(f"{path} is empty")
    if max(len(rows), len(rows[0])) > MOST_CELLS_ALONG:
        raise ValueError(f"{path}: a map has {MOST_CELLS_ALONG} rows and columns at most")
    for number, row in enumerate(rows, skipped + 1):
        for column, symbol in enumerate(row, 1):
            if symbol not in SYMBOLS:
                raise ValueError(
                    f"{path}, line {number}, column {column}: {symbol!r} is not one of "
                    "# (wall), . (free), G (goal) and S (start)"
                )
        if len(row) != len(rows[0]):
            raise ValueError(
                f"{path}, line {number}: it has {len(row)} cells, but line {skipped + 1} "
                f"has {len(rows[0])}"
            )
    cells = np.pad([[SYMBOLS[symbol] for symbol in row] for row in rows], 1, constant_values=WALL)
    starts = [
        (r, c) for r, row in enumerate(rows, 1) for c, symbol in enumerate(row, 1) if symbol == "S"
    ]
    if not starts or GOAL not in cells:
        raise ValueError(f"{path}: the map has no {'goal (G)' if starts else 'start (S)'}")
    distances = _distances(cells, starts)
    for (row_number, column), distance in zip(starts, distances, strict=True):
        if distance < 0:
            raise ValueError(
                f"{path}, line {row_number + skipped}, column {column}: no goal can be "
                "reached from this start"
            )
    return Map(cells, starts, distances)


def _distances(cells: Array, starts: Sequence[Place]) -> list[int]:
    """Count the moves from each start to the nearest goal, or give -1 if there is no way."""
    width, kinds = cells.shape[1], cells.ravel().tolist()
    moves = [0 if kind == GOAL else -1 for kind in kinds]
    frontier = deque(np.flatnonzero(cells == GOAL).tolist())
    while frontier:
        cell = frontier.popleft()
        for neighbour in (cell - width, cell + width, cell - 1, cell + 1):
            if kinds[neighbour] != WALL and moves[neighbour] < 0:
                moves[neighbour] = moves[cell] + 1
                frontier.append(neighbour)
    return [moves[row * width + column] for row, column in starts]
