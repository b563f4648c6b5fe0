"""A run's history: a record for each iteration, with the usual columns and any named ones."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.errors import PluginError


class Record(NamedTuple):
    """One row of a run's history. What was not measured is None.

    A learner's iteration is one episode, whose score is both its best and its mean.
    """

    iteration: int
    evaluations: int
    steps: int
    seconds: float
    best_score: float | None
    mean_score: float | None
    validation_score: float | None
    diversity: float | None
    parameters: int
    columns: Mapping[str, float] = MappingProxyType({})
    """What the task, the controller and the optimizer have added, by name."""

    def get(self, name: str) -> Any:
        """Return a usual or an added column."""
        return getattr(self, name) if name in USUAL else self.columns.get(name)


USUAL = Record._fields[:-1]
WHOLE = ("iteration", "evaluations", "steps", "parameters")
WHOLE_PLACES = [USUAL.index(name) for name in WHOLE]
Rows = Mapping[str, Any]
"""Some rows of a history, by column: an array with a number for each row, or one for all."""


def finite(value: float) -> float | None:
    """Return a number as a record holds it."""
    return float(value) if math.isfinite(value) else None


def add_columns(columns: dict[str, float], added: Mapping[str, Any], author: str) -> None:
    """Take in a component's columns."""
    for name, value in added.items():
        if name in USUAL or name in columns or not isinstance(name, str):
            raise PluginError(f"{author}: the history has a column {name!r} already. Rename it.")
        columns[name] = float(value)


class History(Sequence[Record]):
    """Keeps its rows as one table of floats, since a learner adds thousands in a second.

    Records are made only for those who read them, which another thread may do while it grows.
    """

    def __init__(self, columns: Rows | None = None) -> None:
        self._places = {name: place for place, name in enumerate(USUAL)}
        self._table, self._length = np.zeros((0, len(USUAL))), 0
        self._records: list[Record] = []
        if columns:
            self.extend(columns)

    def extend(self, rows: Rows, **last: float | None) -> None:
        """Add rows, and other values for the last. A column begins with its first finite value."""
        start, places = self._length, self._places
        stop = start + np.size(rows["iteration"])
        new = [name for name in rows if name not in places and np.isfinite(rows[name]).any()]
        if new or stop > len(self._table):
            table = np.full((2 * stop, len(places) + len(new)), np.nan)
            table[:start, : len(places)] = self._table[:start]
            places = {name: place for place, name in enumerate([*places, *new])}
            self._table, self._places = table, places
        for name, values in rows.items():
            if name in places:
                self._table[start:stop, places[name]] = values
        for name, value in last.items():
            self._table[stop - 1, places[name]] = value
        self._length = stop

    def columns(self, count: int | None = None) -> dict[str, Array]:
        """Return each column of all rows or of the first, with NaN for what was not measured."""
        rows = self._table[: self._length][:count]
        return dict(zip(self._places, np.where(np.isfinite(rows), rows, np.nan).T, strict=True))

    def latest(self, name: str, count: int) -> Array:
        """Return the end of a usual column."""
        return self._table[: self._length][-count:, self._places[name]]

    def as_dicts(self) -> list[dict[str, Any]]:
        """Return the rows that a result shows."""
        names = list(self._places)
        return [dict(zip(names, row, strict=True)) for row in self._cells(0, self._length)]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        if (start := len(self._records)) < (stop := self._length):
            added, usual = list(self._places)[len(USUAL) :], len(USUAL)
            self._records[start:stop] = [
                Record._make([*row[:usual], _measured(added, row[usual:])])
                for row in self._cells(start, stop)
            ]
        return self._records[index]

    def _cells(self, start: int, stop: int) -> list[list[Any]]:
        rows = self._table[start:stop]
        cells = rows.astype(object)
        cells[~np.isfinite(rows)] = None
        cells[:, WHOLE_PLACES] = rows[:, WHOLE_PLACES].astype(np.int64)
        return cells.tolist()


def _measured(names: list[str], cells: list[Any]) -> dict[str, float]:
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell is not None}
