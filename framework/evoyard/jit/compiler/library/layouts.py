"""The compiled forms of `evoyard.jit.layouts`: states, and a controller's named arrays."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from evoyard.jit import layouts
from evoyard.jit.compiler.language import arrays
from evoyard.jit.compiler.language.arithmetic import WRAPPING, retyped
from evoyard.jit.compiler.language.calls import as_number, call, class_of, rule
from evoyard.jit.compiler.language.constants import describe
from evoyard.jit.compiler.language.iteration import item
from evoyard.jit.compiler.machinery.branches import for_any
from evoyard.jit.compiler.machinery.carrying import copied, copy_into
from evoyard.jit.compiler.machinery.emitter import RefusalError
from evoyard.jit.compiler.machinery.memory import (
    Array,
    Place,
    as_dtype,
    is_identical,
    overlap,
    row_major,
    table,
)
from evoyard.jit.compiler.machinery.numbers import (
    form_for,
    form_of,
    is_known,
    truth,
    within,
)
from evoyard.jit.compiler.machinery.values import Record, is_number, options_of
from evoyard.jit.layouts import Part, Plan, Region
from evoyard.kit.cells import CellSet
from evoyard.kit.randomness import Random

rule(Random)(lambda words: Record(Random, {"words": words}))


@rule(CellSet)
def _cell_set(cells: Any) -> Record:
    if not is_known(cells):
        raise RefusalError("the size of a CellSet must be a constant, or an option of type `Size`")
    return Record(CellSet, {"words": call(np.zeros, CellSet(cells).words.shape, np.int32)})


def _region(flat: Array, start: int, shape: tuple[int, ...], dtype: Any, **facts: Any) -> Array:
    def move(place: Place) -> Place:
        (stride,) = place.strides
        buffer = replace(place.buffer, step=stride, **facts)
        return Place(buffer, place.offset + start * stride, row_major(shape, stride))

    return Array(as_dtype(dtype), shape, flat.viewed(shape, move).where)


@rule(layouts.carve)
def _carve(plan: Plan, *stores: Array) -> Record:
    def view(name: str, entry: Region | tuple[Region, ...]) -> Any:
        if isinstance(entry, tuple):
            return tuple(view(name, region) for region in entry)
        facts = {"name": f"`{name}`", "region": ((plan, entry.store), entry.start)}
        return _region(stores[entry.store], entry.start, entry.shape, float, **facts)

    return Record(SimpleNamespace, {name: view(name, entry) for name, entry in plan.regions})


def _cells(part: Part, words: Array, **facts: Any) -> Array:
    facts |= {"name": f"`{part.name}`", "region": ("state", part.start)}
    return _region(words, part.start, part.shape, part.dtype, **facts)


def _mark(part: Part, words: Array) -> Array:
    return _region(words, part.mark, (), np.int32)


@rule(layouts.load)
def _load(part: Part, words: Array) -> Any:
    if part.is_tuple:
        return tuple.__new__(part.kind, [_load(inner, words) for inner in part.parts])
    if part.kind is Random:
        return Record(Random, {"words": _cells(part, words)})
    if part.is_array:
        array = _cells(part, words, also_held=_mark(part, words).read())
        return array if part.kind is np.ndarray else Record(CellSet, {"words": array})
    number = _cells(part, words).read()
    if issubclass(part.kind, Enum):
        return item(members := tuple(part.kind), within(number, 0, len(members) - 1))
    return retyped(number, frozenset([part.kind]))


def _leaves(part: Part, value: Any) -> Any:
    """Check a value against its part of the state, and list the numbers and arrays to store."""
    return for_any(value, partial(_checked_leaves, part))


def _checked_leaves(part: Part, value: Any) -> tuple[Any, ...]:
    kind: Any = part.kind
    advice = "Give it one type throughout"
    if part.is_tuple:
        if (
            isinstance(value, tuple)
            and type(value) in (kind, tuple)
            and len(value) == len(part.parts)
        ):
            return tuple(itertools.chain(*map(_leaves, part.parts, value)))
    elif kind in (CellSet, Random) or issubclass(kind, Enum):
        if class_of(value) is kind:
            is_object = isinstance(value, Record)
            return (value.attributes["words"] if is_object else list(part.kind).index(value),)
    elif kind is np.ndarray:
        if isinstance(value, Array) and _behave_alike(value.dtype, part.dtype):
            arrays.same_shape(part.shape, value.shape, of=f" of {part.name}")
            return (value,)
        advice += ", with `.astype` if need be"
    elif is_number(value := as_number(value)):
        if form_of(value) <= form_for(kind):
            return (value,)
        advice += ": write 0.0, not 0, for a float"
    first = describe(_load(part, table(np.zeros(part.start + part.size + 2, np.int32))))
    raise RefusalError(f"{part.name} starts as {first}, but is given {describe(value)}. {advice}")


def _behave_alike(first: np.dtype[Any], second: np.dtype[Any]) -> bool:
    is_narrow = {first.type, second.type} & WRAPPING - {np.int32}
    return first == second or (first.kind == second.kind and not is_narrow)


@rule(layouts.store)
def _store(layout: Part, words: Array, state: Any) -> None:
    moves = [
        (part, _cells(part, words), value)
        for part, value in zip(layout.leaves, _leaves(layout, state), strict=True)
    ]
    held = [move for move in moves if move[0].is_array]
    moving = [
        (target, value)
        for _, target, value in moves
        if isinstance(value, Array) and not _stays(value, target)
    ]
    marks = list(_marks([value for *_, value in held])) if moving else []
    # All fields change at once, so an array may be needed after its own field has been written.
    sources = [
        copied(value) if any(overlap(value, t) is not False for t, _ in moving) else value
        for _, value in moving
    ]
    for (target, _), source in zip(moving, sources, strict=True):
        copy_into(target, source)
    for (part, _, _), mark in zip(held, marks, strict=False):
        _mark(part, words).write((), mark)
    for _, target, value in moves:
        if not isinstance(value, Array):
            target.write((), value)


def _stays(value: Array, target: Array) -> bool:
    """Say whether an array is the very one that `load` gave for a field."""
    place = value.where
    if not isinstance(place, Place) or _home(place) != _home(target.where):
        return False
    return is_identical(
        value, Array(target.dtype, target.shape, replace(target.where, buffer=place.buffer))
    )


def _home(place: Place) -> Any:
    return place.buffer.group, place.buffer.region


def _marks(values: list[Array]) -> Iterator[Any]:
    """Say of each array of a state whether Python would have it somewhere else too."""
    for index, value in enumerate(values):
        mark: Any = False
        for when, place in options_of(value.where):
            mark |= when & (bool(place.buffer.read_only) or truth(place.buffer.also_held))
        for other in values[:index] + values[index + 1 :]:
            mark |= overlap(value, other)
        yield mark
