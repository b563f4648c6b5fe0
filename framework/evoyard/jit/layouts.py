"""Where the parts of a task's state and of a controller's arrays lie in flat storage."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.errors import PluginError
from evoyard.kit.cells import CellSet
from evoyard.kit.randomness import Random


@dataclass(frozen=True)
class Part:
    """One part of a state: a number, an array, a cell set, a random stream or a tuple of parts."""

    name: str
    kind: Any = field(repr=False)
    start: int
    size: int
    shape: tuple[int, ...] = ()
    real: bool = False
    parts: tuple["Part", ...] = ()

    def kinds(self) -> list[type]:
        """List the classes of this part and of all within it."""
        return [self.kind, *(kind for part in self.parts for kind in part.kinds())]


def lay_out(example: Any, name: str = "state", start: int = 0, hint: Any = None) -> Part:
    """Describe a state from an example. An annotation of `float` outranks an integer example."""
    if isinstance(example, tuple):
        hints = getattr(type(example), "__annotations__", {})
        parts: list[Part] = []
        end = start
        for index, item in enumerate(example):
            key = example._fields[index] if hasattr(example, "_fields") else str(index)
            parts.append(lay_out(item, f"{name}.{key}", end, hints.get(key)))
            end += parts[-1].size
        return Part(name, type(example), start, end - start, parts=tuple(parts))
    if isinstance(example, CellSet | Random):
        return Part(name, type(example), start, len(example.words), example.words.shape)
    if isinstance(example, np.ndarray):
        return Part(name, np.ndarray, start, example.size, example.shape, example.dtype.kind == "f")
    if isinstance(example, float | np.floating) or hint is float or "'float'" in repr(hint):
        return Part(name, float, start, 1, real=True)
    if isinstance(example, bool | np.bool_):
        return Part(name, bool, start, 1)
    if isinstance(example, int | np.integer):
        return Part(name, int, start, 1)
    raise PluginError(
        f"{name} is a {type(example).__name__}. A state holds numbers, tuples, arrays from "
        "np.zeros, CellSets and the episode's Random."
    )


def _cells(part: Part, words: Array) -> Array:
    cells = words[part.start : part.start + part.size]
    return (cells.view(np.float32) if part.real else cells).reshape(part.shape)


def load(part: Part, words: Array) -> Any:
    """Read a state. Its arrays, cell sets and streams are views: changing them changes `words`."""
    if issubclass(part.kind, tuple):
        items = [load(inner, words) for inner in part.parts]
        return tuple(items) if part.kind is tuple else part.kind(*items)
    if part.kind in (CellSet, Random):
        handle: Any = object.__new__(part.kind)
        handle.words = _cells(part, words)
        return handle
    return _cells(part, words) if part.kind is np.ndarray else part.kind(_cells(part, words))


def store(part: Part, words: Array, value: Any) -> None:
    """Write a state."""
    if issubclass(part.kind, tuple):
        for inner, item in zip(part.parts, value, strict=True):
            store(inner, words, item)
    else:
        _cells(part, words)[...] = value.words if part.kind in (CellSet, Random) else value


@dataclass(frozen=True)
class Region:
    """An array of some shape inside one of several flat stores."""

    store: int
    start: int
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def of(self, flat: Array) -> Array:
        """Return this region of its store."""
        return flat[self.start : self.start + self.size].reshape(self.shape)


@dataclass(frozen=True)
class Plan:
    """Named regions. A name may stand for a tuple of them, such as a network's layers."""

    regions: tuple[tuple[str, Region | tuple[Region, ...]], ...]

    def __iter__(self) -> Iterator[Region]:
        for _, entry in self.regions:
            yield from entry if isinstance(entry, tuple) else (entry,)

    def numbers(self) -> list[int]:
        """List each region's start and shape."""
        return [number for region in self for number in (region.start, *region.shape)]


def carve(plan: Plan, *stores: Array) -> Any:
    """Return an object with the plan's arrays as attributes, each a view of its store."""

    def view(entry: Region | tuple[Region, ...]) -> Any:
        if isinstance(entry, tuple):
            return tuple(map(view, entry))
        return entry.of(stores[entry.store])

    return SimpleNamespace(**{name: view(entry) for name, entry in plan.regions})
