"""Loops: over a range, and over lanes."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin

from evoyard.jit import lanes, machine
from evoyard.jit.compiler import metadata
from evoyard.jit.compiler.diagnosis import describe
from evoyard.jit.compiler.functions import call, specialize
from evoyard.jit.compiler.kinds import BOOL, F32, I32, INT, Counter, Known, Lanes, narrow, structure
from evoyard.jit.compiler.rules import Emitted, rule


@rule(range)
def _range(*limits: Any) -> Emitted | None:
    if any(narrow(limit) != INT for limit in limits):
        return None

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        given = [context.cast(builder, *pair, INT) for pair in zip(values, limits, strict=True)]
        start, stop, step, *_ = [I32(0)] * (len(given) == 1) + [*given, I32(1)]
        return structure(
            context, builder, Counter(), [cgutils.alloca_once_value(builder, start), stop, step]
        )

    return Emitted(Counter(), emit)


@rule(reversed)
def _backward(counter: Any) -> Emitted | None:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        cursor, stop, step = cgutils.unpack_tuple(builder, value, 3)
        limits = turning.emit(context, builder, builder.load(cursor), stop, step)
        first, *rest = cgutils.unpack_tuple(builder, limits, 3)
        return structure(
            context, builder, counter, [cgutils.alloca_once_value(builder, first), *rest]
        )

    turning = call(_reverse, INT, INT, INT)
    return Emitted(counter, emit) if isinstance(counter, Counter) else None


def _reverse(start: int, stop: int, step: int) -> tuple[int, int, int]:
    count = max(0, -((start - stop) // step))
    return start + (count - 1) * step, start - step, -step


@lower_builtin("getiter", Counter)
def _begin(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cursor = cgutils.alloca_once_value(builder, builder.load(builder.extract_value(values[0], 0)))
    return builder.insert_value(values[0], cursor, 0)


@lower_builtin("iternext", Counter)
@iternext_impl(RefType.UNTRACKED)
def _count(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    cursor, stop, step = cgutils.unpack_tuple(builder, values[0], 3)
    index, rising = builder.load(cursor), builder.icmp_signed(">", step, I32(0))
    result.set_valid(
        builder.select(rising, *(builder.icmp_signed(sign, index, stop) for sign in "<>"))
    )
    result.yield_(index)
    builder.store(builder.add(index, step, flags=["nsw"]), cursor)


@rule(lanes.each_lane)
def _each_lane(body: Known, count: Any, *arguments: Any, remark: str | None = None) -> Emitted:
    function = specialize(body.value, (INT, *map(narrow, arguments)))

    def emit(context: Any, builder: Any, _: Any, wanted: Any, *values: Any) -> Any:
        library = context.active_code_library
        library.remarks += [remark] if remark else []
        spare = cgutils.add_global_variable(builder.module, I32, metadata.SPARE_LANES)
        spare.global_constant = True
        extra = builder.load(spare)
        end = builder.and_(builder.add(wanted, extra), builder.not_(extra))
        hits, faults = (cgutils.alloca_once_value(builder, I32(0)) for _ in range(2))
        with cgutils.for_range(builder, end) as loop:
            status, result = function.attempt(context, builder, [loop.index, *values])
            status.code.set_metadata("llvm.access.group", metadata.LANE_ACCESS)
            # Leaving at the first exception would keep the loop from vectorizing.
            # Compared as floats, since LLVM would widen an integer index to 64 bits.
            real = builder.fcmp_ordered(
                "<", *(builder.sitofp(n, F32) for n in (loop.index, wanted))
            )
            failed = builder.zext(builder.and_(status.is_error, real), I32)
            builder.store(builder.or_(builder.load(faults), failed), faults)
            if function.result != types.none:
                hit = builder.and_(context.cast(builder, result, function.result, BOOL), real)
                builder.store(builder.add(builder.load(hits), builder.zext(hit, I32)), hits)
            latch = builder.block
        latch.terminator.set_metadata("llvm.loop", metadata.LANE_LOOP)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, builder.load(faults))):
            context.call_conv.return_exc(builder)
        return builder.load(hits)

    return Emitted(INT, emit)


@rule(lanes.each_pack)
def _each_pack(body: Known, count: Any, registers: Any, *arguments: Any) -> Emitted:
    wide = registers.literal_value * machine.vector_floats()
    widths = sorted(
        {wide, max(wide // 2 if registers.literal_value > 4 else 0, lanes.GRAIN)}, reverse=True
    )  # Narrow packs finish off.
    try:
        bodies = [call(body.value, Lanes(width), *arguments) for width in widths]
    except TypingError as error:
        loop = _each_lane(body, count, *arguments, remark=describe(error))
        return Emitted(INT, lambda c, b, f, wanted, _, *values: loop.emit(c, b, f, wanted, *values))

    def emit(context: Any, builder: Any, _: Any, wanted: Any, __: Any, *values: Any) -> Any:
        done = cgutils.alloca_once_value(builder, I32(0))
        for width, pack in zip(widths, bodies, strict=True):
            slack = width // 2 if width > widths[-1] else 0
            limits = builder.load(done), builder.sub(wanted, I32(slack)), I32(width)
            with cgutils.for_range_slice(builder, *limits, intp=I32) as (first, _):
                group = structure(context, builder, Lanes(width), [first])
                pack.emit(context, builder, group, *values)
                builder.store(builder.add(first, I32(width)), done)
        return I32(0)

    return Emitted(INT, emit)
