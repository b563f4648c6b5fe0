"""Creating, indexing, slicing and walking over arrays and tuples."""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin

from evoyard.jit import lanes
from evoyard.jit.compiler.functions import call
from evoyard.jit.compiler.kinds import (
    BOOL,
    ELEMENTS,
    I8,
    I32,
    I64,
    INT,
    REAL,
    Known,
    Lanes,
    Pack,
    View,
    ViewIterator,
    element_of,
    narrow,
    promote,
    splat,
    structure,
    unify,
)
from evoyard.jit.compiler.rules import DialectError, Emitted, rule
from evoyard.jit.compiler.views import Strided, contiguous, position


def _indices(view: View, index: Any) -> list[Any]:
    kinds = list(index) if isinstance(index, types.BaseTuple) else [index]
    if len(kinds) > view.axes or any(element_of(kind) not in (INT, BOOL) for kind in kinds):
        raise DialectError(f"a {view} cannot be indexed by {narrow(index)}")
    return kinds


def _values(builder: Any, index: Any, value: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, value) if isinstance(index, types.BaseTuple) else [value]


def _locate(context: Any, builder: Any, view: View, index: Any, array: Any, value: Any) -> Strided:
    place = Strided.of(builder, array)
    for kind, item in zip(_indices(view, index), _values(builder, index, value), strict=True):
        item = context.cast(builder, item, kind, INT)
        place = place.row(builder, position(builder, item, place.shape[0], view.guarded))
    return place


@rule(operator.getitem)
def _get(view: Any, index: Any) -> Emitted | None:
    if not isinstance(view, View):
        return None
    if isinstance(index, types.SliceType):
        return _slice(view, index)
    kinds = _indices(view, index)
    if isinstance(promote(*kinds), Pack):
        return _gather(view, index, promote(*kinds, least=INT))
    item = view.indexed(len(kinds))
    return Emitted(item, lambda c, b, *x: _locate(c, b, view, index, *x).read(c, b, item))


def _gather(view: View, index: Any, common: Pack) -> Emitted:
    """Read a different element on each lane."""
    if len(_indices(view, index)) < view.axes:
        raise DialectError(
            "it picks a different row on each lane. Index all axes at once: `a[i, j]`"
        )
    result = Pack(view.element, common.width)

    def emit(context: Any, builder: Any, array: Any, value: Any) -> Any:
        place = Strided.of(builder, array)
        steps = [lane * (view.width > 1) for lane in range(common.width)]
        offsets = ir.VectorType(I32, common.width)([I32(step) for step in steps])
        items = zip(_indices(view, index), _values(builder, index, value), strict=True)
        for (kind, item), length, stride in zip(items, place.shape, place.strides, strict=True):
            item = position(builder, context.cast(builder, item, kind, common), length, True)
            stride = splat(builder, builder.trunc(stride, I32), common.width)
            offsets = builder.add(offsets, builder.mul(item, stride))
        found = context.get_constant_undef(result)
        for lane in map(I32, range(common.width)):
            cell = builder.gep(place.data, [builder.extract_element(offsets, lane)])
            found = builder.insert_element(found, builder.load(cell), lane)
        return found

    return Emitted(result, emit)


def _slice(view: View, index: Any) -> Emitted:
    if index.has_step:
        raise DialectError("a slice cannot have a step in compiled code")

    def emit(context: Any, builder: Any, array: Any, value: Any) -> Any:
        whole, limits = Strided.of(builder, array), context.make_helper(builder, index, value)
        length = builder.sext(whole.shape[0], I64)

        def bound(edge: Any, least: Any) -> Any:
            edge = position(builder, edge, length, guarded=False)
            edge = builder.select(builder.icmp_signed("<", edge, least), least, edge)
            return builder.select(builder.icmp_signed(">", edge, length), length, edge)

        start = bound(limits.start, I64(0))
        count = builder.trunc(builder.sub(bound(limits.stop, start), start), I32)
        part = Strided(whole.moved(builder, start), [count, *whole.shape[1:]], whole.strides)
        return part.value(context, builder, view)

    return Emitted(view, emit)


def _copy(target: Any, source: Any) -> None:
    for i in range(len(target)):
        target[i] = source[i]


def _fill(target: Any, value: Any) -> None:
    for i in range(len(target)):
        target[i] = value


@rule(operator.setitem)
def _set(view: Any, index: Any, value: Any) -> Emitted | None:
    if not isinstance(view, View):
        return None
    if view.shared:
        raise DialectError(
            "it writes to a table that all episodes share. Keep what changes in the state"
        )
    target = _get(view, index)
    assert target is not None
    item = target.return_type
    if isinstance(item, View):
        assign = call(_fill if element_of(value) else _copy, item, value)
        return Emitted(
            types.none, lambda c, b, a, i, x: assign.emit(c, b, target.emit(c, b, a, i), x)
        )
    if element_of(value) is None or getattr(promote(item, value), "width", 1) != view.width:
        raise DialectError(f"{narrow(value)} cannot be stored in a {view}")

    def emit(context: Any, builder: Any, array: Any, place: Any, number: Any) -> None:
        number = context.cast(builder, number, value, item)
        _locate(context, builder, view, index, array, place).write(builder, number)

    return Emitted(types.none, emit)


def _uniform(items: Any) -> Any:
    """Return the plain tuple type with one type of item that a tuple converts to."""
    common = narrow(items[0]) if len(items) else INT
    for item in items:
        common = common and unify(common, item)
    if common is None:
        raise DialectError(f"the items of {narrow(items)} are too unlike to be picked at run time")
    return types.UniTuple(common, len(items))


@rule(operator.getitem)
def _get_from_tuple(items: Any, index: Any) -> Emitted | None:
    if not isinstance(items, types.BaseTuple) or narrow(index) not in (INT, BOOL):
        return None
    if isinstance(index, types.IntegerLiteral) and -len(items) <= index.literal_value < len(items):
        k = index.literal_value % len(items)
        return Emitted(items[k], lambda _, builder, values, __: builder.extract_value(values, k))
    common = _uniform(items)

    def emit(context: Any, builder: Any, values: Any, wanted: Any) -> Any:
        wanted = position(builder, context.cast(builder, wanted, index, INT), I32(len(items)), True)
        found = context.get_constant_null(common.dtype)
        for k, kind in enumerate(items):
            value = context.cast(builder, builder.extract_value(values, k), kind, common.dtype)
            matches = builder.icmp_signed("==", wanted, I32(k))
            found = _select(builder, matches, value, found) if k else value
        return found

    return Emitted(common.dtype, emit)


def _select(builder: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose member by member: LLVM does not see constants through a choice between structs."""
    if not isinstance(chosen.type, ir.Aggregate):
        return builder.select(condition, chosen, otherwise)
    for k in range(len(chosen.type.elements)):
        pair = builder.extract_value(chosen, k), builder.extract_value(otherwise, k)
        otherwise = builder.insert_value(otherwise, _select(builder, condition, *pair), k)
    return otherwise


@rule(len)
def _length(kind: Any) -> Emitted | None:
    if isinstance(kind, types.BaseTuple):
        return Emitted(types.literal(len(kind)), lambda *_: I64(len(kind)))
    if isinstance(kind, View):
        return Emitted(INT, lambda _, builder, array: Strided.of(builder, array).shape[0])
    return None


@rule("getiter")
def _iterate(kind: Any) -> Emitted | None:
    if not isinstance(kind, types.BaseTuple):
        return None
    common = _uniform(kind)

    def emit(context: Any, builder: Any, items: Any) -> Any:
        begin = context.get_function("getiter", common.iterator_type(common))
        return begin(builder, [context.cast(builder, items, kind, common)])

    return Emitted(common.iterator_type, emit)


@lower_builtin("getiter", View)
def _begin(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cursor = cgutils.alloca_once_value(builder, I32(0))
    return structure(context, builder, signature.return_type, [values[0], cursor])


@lower_builtin("iternext", ViewIterator)
@iternext_impl(RefType.UNTRACKED)
def _advance(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    array = Strided.of(builder, builder.extract_value(values[0], 0))
    cursor = builder.extract_value(values[0], 1)
    index = builder.load(cursor)
    more = builder.icmp_signed("<", index, array.shape[0])
    result.set_valid(more)
    with builder.if_then(more):
        result.yield_(
            array.row(builder, index).read(context, builder, signature.args[0].view.indexed(1))
        )
        builder.store(builder.add(index, I32(1)), cursor)


def allocate(context: Any, builder: Any, view: View, shape: tuple[int, ...]) -> Any:
    """Make a zeroed array that lasts until the kernel returns, or until this code runs again."""
    size = math.prod(shape)
    context.active_code_library.allocations += 1
    memory = cgutils.alloca_once(builder, ir.ArrayType(ELEMENTS[view.element], size))
    start = builder.bitcast(memory, I8.as_pointer())
    # The inliner ends the life of a callee's stack at its return, unless it has markers already.
    marker = ir.FunctionType(ir.VoidType(), [start.type])
    begin = cgutils.get_or_insert_function(builder.module, marker, "llvm.lifetime.start.p0")
    builder.call(begin, [start])
    cgutils.memset(builder, start, I64(4 * size), 0)
    return contiguous(start, shape).value(context, builder, view)


def fixed_size(kind: Any, what: str) -> int:
    """Return the value of a size, which has to be known when compiling."""
    if not isinstance(kind, types.IntegerLiteral):
        raise DialectError(f"the size of {what} must be a constant, or an option of type `Size`")
    return int(kind.literal_value)


@rule(np.zeros)
def _zeros(shape: Any, dtype: Any = None) -> Emitted:
    sizes = shape if isinstance(shape, types.BaseTuple) else [shape]
    lengths = tuple(fixed_size(size, "an array") for size in sizes)
    real = not isinstance(dtype, Known) or np.dtype(dtype.value).kind == "f"
    view = View(REAL if real else INT, len(lengths), guarded=True)
    return Emitted(view, lambda context, builder, *_: allocate(context, builder, view, lengths))


@rule(np.ones)
def _ones(shape: Any, dtype: Any = None) -> Emitted:
    zeros = _zeros(shape, dtype)
    filling = call(_fill, zeros.return_type, INT)

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        filling.emit(context, builder, array := zeros.emit(context, builder), I32(1))
        return array

    return Emitted(zeros.return_type, emit)


@rule(lanes.at)
def _at(view: View, lane: Any) -> Emitted:
    if view.axes == 1:
        return Emitted(view, lambda _, __, array, ___: array)
    result = View(view.element, view.axes - 1, getattr(lane, "width", 1), view.guarded)

    def emit(context: Any, builder: Any, array: Any, index: Any) -> Any:
        whole = Strided.of(builder, array)
        if isinstance(lane, Lanes):
            index = builder.extract_value(index, 0)
        part = Strided(whole.moved(builder, index, -1), whole.shape[:-1], whole.strides[:-1])
        return part.value(context, builder, result)

    return Emitted(result, emit)


@rule(lanes.floats)
def _floats(view: View) -> Emitted:
    result = View(REAL, view.axes, view.width, view.guarded)
    return Emitted(result, lambda c, b, array: Strided.of(b, array).value(c, b, result))
