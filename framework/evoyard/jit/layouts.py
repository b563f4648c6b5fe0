"""Where the parts of a task's state and of a controller's arrays lie in flat storage."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.errors import PluginError
from evoyard.jit.words import narrowed
from evoyard.kit.cells import CellSet
from evoyard.kit.randomness import Random


@dataclass(frozen=True)
class Part:
    """One part of a state: a number, an array, a cell set, the random stream or a tuple of parts.

    In Python two fields can be one array, but here each has a copy. So an array or a cell set is
    followed by a word that says when that is so, and it cannot then be written to.
    """

    name: str
    kind: Any = field(repr=False)
    start: int
    size: int
    shape: tuple[int, ...] = ()
    dtype: np.dtype[Any] = field(default=np.dtype(np.int32))
    parts: tuple["Part", ...] = ()

    @property
    def is_array(self) -> bool:
        """Whether it is an array or a cell set."""
        return self.kind in (np.ndarray, CellSet)

    @property
    def mark(self) -> int:
        """Where the word lies that follows an array."""
        return self.start + self.size - 1

    def kinds(self) -> tuple[type, ...]:
        """List the classes of this part and of all within it."""
        return self.kind, *(kind for part in self.parts for kind in part.kinds())

    @cached_property
    def is_tuple(self) -> bool:
        """Whether it is made of other parts."""
        return issubclass(self.kind, tuple) and not issubclass(self.kind, Enum)

    @cached_property
    def leaves(self) -> list["Part"]:
        """The parts within it that are not tuples."""
        return [leaf for part in self.parts for leaf in part.leaves] if self.is_tuple else [self]

    def cells(self, words: Array) -> Array:
        """Return a view of its numbers among a state's words. Further axes stay as they are."""
        cells = words[self.start : self.start + math.prod(self.shape)]
        cells = cells.view(np.float32) if self.dtype.kind == "f" else cells
        return cells.reshape(self.shape + words.shape[1:])


def lay_out(first: Any, later: Any = None) -> Part:
    """Describe a state from its first value, and from a later one.

    An annotation of `float` outranks an integer, and one of `int` the member of an IntEnum.
    """
    streams: dict[int, int] = {}

    def place(example: Any, other: Any, name: str, start: int, hint: Any = None) -> Part:
        if isinstance(example, tuple) and not isinstance(example, Enum):
            hints = {
                k: v
                for c in type(example).__mro__
                for k, v in vars(c).get("__annotations__", {}).items()
            }
            others = other if isinstance(other, tuple) and len(other) == len(example) else example
            parts: list[Part] = []
            end = start
            for index, pair in enumerate(zip(example, others, strict=True)):
                key = example._fields[index] if hasattr(example, "_fields") else str(index)
                parts.append(place(*pair, f"{name}.{key}", end, hints.get(key)))
                end += parts[-1].size
            return Part(name, type(example), start, end - start, parts=tuple(parts))
        if isinstance(example, Random):  # However many fields hold it, it is one stream.
            home = streams.setdefault(id(example.words), start)
            return Part(name, Random, home, 2 * (home == start), (2,))
        array = example.words if isinstance(example, CellSet) else example
        if isinstance(array, np.ndarray) and array.ndim and array.dtype.kind in "biuf":
            kind, dtype = type(example), np.dtype(float) if array.dtype.kind == "f" else array.dtype
            return Part(name, kind, start, array.size + 1, array.shape, dtype)
        kind = _kind_of(example, other, name, hint)
        return Part(name, kind, start, 1, dtype=np.dtype(np.float32 if kind is float else np.int32))

    return place(first, later, "state", 0)


def _kind_of(number: Any, later: Any, name: str, hint: Any) -> type:
    number = number[()] if isinstance(number, np.ndarray) else number
    annotation = getattr(hint, "__name__", None) or getattr(hint, "__forward_arg__", hint)
    if isinstance(number, Enum) and not (annotation == "int" and isinstance(number, int)):
        return type(number)
    if isinstance(number, bool | np.bool_) and annotation not in ("int", "float"):
        return np.bool_ if np.bool_ in (type(number), type(later)) else bool
    if isinstance(number, int | float | np.bool_ | np.integer | np.floating):
        return float if isinstance(number, float | np.floating) or annotation == "float" else int
    raise PluginError(
        f"{name} is {type(number).__name__!r}. A state holds numbers, an Enum's members, tuples, "
        "arrays of numbers, CellSets and the episode's Random."
    )


def load(layout: Part, words: Array) -> Any:
    """Read a state, with the types that it had in Python. `store` writes any changes back."""
    streams: dict[int, Random] = {}

    def read(part: Part) -> Any:
        if part.is_tuple:
            return tuple.__new__(part.kind, map(read, part.parts))
        values = part.cells(words).astype(part.dtype)
        if part.kind is Random:
            return streams.setdefault(part.start, Random(values))
        if not part.is_array:
            return list(part.kind)[values] if issubclass(part.kind, Enum) else part.kind(values)
        values.flags.writeable = not words[part.mark]
        return values if part.kind is np.ndarray else CellSet.of(values)

    return read(layout)


def contents(part: Part, value: Any) -> Iterator[Array]:
    """Yield the numbers of each of a state's leaves, as they are in Python."""
    if part.is_tuple:
        for inner, item in zip(part.parts, value, strict=True):
            yield from contents(inner, item)
    elif issubclass(part.kind, Enum):
        yield np.array(list(part.kind).index(value))
    else:
        yield np.asarray(value.words if part.kind in (CellSet, Random) else value)


def store(layout: Part, words: Array, state: Any) -> None:
    """Write a state."""
    leaves = list(zip(layout.leaves, contents(layout, state), strict=True))
    arrays = [values for part, values in leaves if part.is_array]
    for part, values in leaves:
        part.cells(words)[...] = values if part.dtype.kind == "f" else narrowed(values)
        if part.is_array:
            holders = sum(np.shares_memory(values, array) for array in arrays)
            words[part.mark] = holders > 1 or not values.flags.writeable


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
