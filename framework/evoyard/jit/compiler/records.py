"""States, named arrays, cell sets and random streams in compiled code."""

import operator
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from evoyard.jit import layouts
from evoyard.jit.compiler.functions import call
from evoyard.jit.compiler.indexing import allocate, fixed_size
from evoyard.jit.compiler.kinds import (
    BOOL,
    I32,
    INT,
    REAL,
    Known,
    Layout,
    Record,
    View,
    element_of,
    narrow,
    structure,
    tuple_of,
)
from evoyard.jit.compiler.rules import DialectError, Emitted, rule
from evoyard.jit.compiler.views import Strided
from evoyard.jit.layouts import Part, Region
from evoyard.kit.cells import CellSet
from evoyard.kit.randomness import Random

WORDS = View(INT, 1)
NUMBERS: dict[type, Any] = {float: REAL, int: INT, bool: BOOL}
# A set's words are guarded because the task computes the cell. A stream's index is a constant.
HANDLES: dict[type, Record] = {
    CellSet: Record(CellSet, {"words": View(INT, 1, guarded=True)}),
    Random: Record(Random, {"words": WORDS}),
}


@rule(Random)
def _stream(words: View) -> Emitted:
    return Emitted(HANDLES[Random], lambda c, b, x: structure(c, b, HANDLES[Random], [x]))


@rule(CellSet)
def _cell_set(cells: Any) -> Emitted:
    kind, shape = HANDLES[CellSet], CellSet(fixed_size(cells, "a CellSet")).words.shape
    return Emitted(kind, lambda c, b, _: structure(c, b, kind, [allocate(c, b, WORDS, shape)]))


def _by_method(function: Any, name: str) -> None:
    @rule(function)
    def apply(kind: Any, *others: Any) -> Emitted | None:
        method = getattr(kind.owner, name, None) if isinstance(kind, Record) else None
        return call(method, kind, *others) if method else None


_by_method(operator.contains, "__contains__")
_by_method(len, "__len__")


def _type_of(part: Part) -> Any:
    if issubclass(part.kind, tuple):
        owner = None if part.kind is tuple else part.kind
        return tuple_of([_type_of(inner) for inner in part.parts], owner)
    if part.kind is np.ndarray:
        return View(REAL if part.real else INT, len(part.shape), guarded=True)
    return NUMBERS.get(part.kind) or HANDLES[part.kind]


def _read(context: Any, builder: Any, part: Part, words: Strided) -> Any:
    kind = _type_of(part)
    if isinstance(kind, types.BaseTuple):
        items = [_read(context, builder, inner, words) for inner in part.parts]
        return context.make_tuple(builder, kind, items)
    place = words.region(builder, I32(part.start), list(map(I32, part.shape)))
    if isinstance(kind, Record):
        return structure(context, builder, kind, [place.read(context, builder, WORDS)])
    stored = INT if kind == BOOL else kind
    return context.cast(builder, place.read(context, builder, stored), stored, kind)


@rule(layouts.load)
def _load(layout: Known, words: View) -> Emitted:
    part = layout.value
    return Emitted(_type_of(part), lambda c, b, _, x: _read(c, b, part, Strided.of(b, x)))


def _overwrite(target: Any, source: Any) -> None:
    target[:] = source


def _writer(part: Part, kind: Any) -> Any:
    """Check that a value fits its part of the state, and return a function that emits the store."""
    own = _type_of(part)
    if isinstance(own, types.BaseTuple) and isinstance(kind, types.BaseTuple):
        fits = len(own) == len(kind)
    elif part.kind in NUMBERS:
        fits = element_of(kind) in list(NUMBERS.values())[list(NUMBERS).index(part.kind) :]
    else:
        fits = own.name == kind.name
    if not fits:
        raise DialectError(
            f"{part.name} starts as {own}, but is given {narrow(kind)}. "
            "Give it one type throughout: write 0.0, not 0, for a float"
        )
    inner = [_writer(*pair) for pair in zip(part.parts, kind, strict=True)] if part.parts else []
    view = own.fields["words"] if isinstance(own, Record) else own
    copy = call(_overwrite, view, view) if isinstance(view, View) else None

    def write(context: Any, builder: Any, words: Strided, value: Any) -> None:
        place = words.region(builder, I32(part.start), list(map(I32, part.shape)))
        if isinstance(own, types.BaseTuple):
            for index, write_item in enumerate(inner):
                write_item(context, builder, words, builder.extract_value(value, index))
        elif copy is None:
            place.write(builder, context.cast(builder, value, kind, REAL if part.real else INT))
        else:
            source = builder.extract_value(value, 0) if isinstance(own, Record) else value
            target = place.value(context, builder, view)
            addresses = (builder.extract_value(array, 0) for array in (target, source))
            # What `load` gave out was changed in place. LLVM sees that, and drops the copy.
            with builder.if_then(builder.icmp_unsigned("!=", *addresses)):
                copy.emit(context, builder, target, source)

    return write


@rule(layouts.store)
def _store(layout: Known, words: View, value: Any) -> Emitted:
    write = _writer(layout.value, value)
    return Emitted(types.none, lambda c, b, _, x, v: write(c, b, Strided.of(b, x), v))


@rule(layouts.carve)
def _carve(layout: Layout, *stores: View) -> Emitted:
    def type_of(entry: Region | tuple[Region, ...]) -> Any:
        if isinstance(entry, tuple):
            return tuple_of([type_of(region) for region in entry])
        return View(REAL, len(entry.shape), stores[entry.store].width)

    entries = dict(layout.plan.regions)
    result = Record(SimpleNamespace, {name: type_of(entry) for name, entry in entries.items()})

    def emit(context: Any, builder: Any, plan: Any, *flat: Any) -> Any:
        numbers = iter(cgutils.unpack_tuple(builder, plan, layout.count))

        def view(entry: Region | tuple[Region, ...]) -> Any:
            if isinstance(entry, tuple):
                return context.make_tuple(builder, type_of(entry), list(map(view, entry)))
            start, *shape = islice(numbers, 1 + len(entry.shape))
            part = Strided.of(builder, flat[entry.store]).region(builder, start, shape)
            return part.value(context, builder, type_of(entry))

        return structure(context, builder, result, list(map(view, entries.values())))

    return Emitted(result, emit)
