"""Gives a compiled function the entry point that all kernels share: a frame and two integers."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, TypeGuard

from llvmlite import ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError
from numba.core.registry import cpu_target

from evoyard.errors import PluginError
from evoyard.jit import machine
from evoyard.jit.binding import FAILED
from evoyard.jit.compiler import functions
from evoyard.jit.compiler.constants import constant, type_of
from evoyard.jit.compiler.diagnosis import describe
from evoyard.jit.compiler.kinds import (
    F32,
    I32,
    I64,
    INT,
    KERNEL,
    KERNEL_FUNCTION,
    REAL,
    Record,
    View,
    narrow,
    structure,
)
from evoyard.jit.compiler.linking import link
from evoyard.jit.compiler.views import Strided
from evoyard.jit.layouts import Plan
from evoyard.jit.slots import ArraySlot, Constant, Frame, KernelSlot, NumberSlot, RecordSlot, Slot


def compile_kernel(function: Callable[..., int], frame: Frame) -> machine.Build:
    """Compile `function(*arguments, first, second)` to machine code."""
    slots = frame.slots
    with global_compiler_lock:
        functions.recall(frame.code_fingerprint)
        try:
            kinds = (*map(_type_of, slots), INT, INT)
            body = functions.specialize(function, kinds)
        except TypingError as error:
            raise PluginError(f"Cannot compile: {describe(error)}") from None
        return link(_entry(body, slots))


def _is_typed(slot: Slot) -> TypeGuard[Constant]:
    """Say whether an attribute's value is part of its owner's type."""
    return isinstance(slot, Constant) and not isinstance(slot.value, Plan)


def _type_of(slot: Slot) -> Any:
    match slot:
        case NumberSlot():
            return REAL if slot.real else INT
        case ArraySlot():
            return View(REAL if slot.real else INT, slot.axes, shared=slot.shared)
        case KernelSlot():
            return KERNEL
        case RecordSlot():
            fields = {name: _type_of(inner) for name, inner in slot.fields if not _is_typed(inner)}
            constants = {name: inner.value for name, inner in slot.fields if _is_typed(inner)}
            return Record(slot.owner, fields, constants | dict.fromkeys(slot.hidden))
    return narrow(type_of(slot.value))


def _unpack(context: Any, builder: Any, slot: Slot, words: Iterator[Any]) -> Any:
    kind = _type_of(slot)
    match slot:
        case NumberSlot(real=True):
            return builder.fptrunc(builder.bitcast(next(words), ir.DoubleType()), F32)
        case NumberSlot():
            return builder.trunc(next(words), I32)
        case ArraySlot():
            data = builder.inttoptr(next(words), I32.as_pointer())
            geometry = (next(words) if size is None else I64(size) for size in slot.geometry)
            shape = [builder.trunc(next(geometry), I32) for _ in range(slot.axes)]
            strides = [next(geometry) for _ in range(slot.axes)]
            return Strided(data, shape, strides).value(context, builder, kind)
        case KernelSlot():
            return structure(context, builder, kind, [next(words), next(words)])
        case RecordSlot():
            passed = [inner for _, inner in slot.fields if not _is_typed(inner)]
            fields = [_unpack(context, builder, inner, words) for inner in passed]
            return structure(context, builder, kind, fields)
    return constant(context, builder, kind, slot.value)


def _entry(body: functions.Function, slots: tuple[Slot, ...]) -> functions.Library:
    context, library = cpu_target.target_context, functions.Library()
    module = library.create_ir_module("entry")
    entry = ir.Function(module, KERNEL_FUNCTION, machine.ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    frame, *integers = entry.args
    words = (builder.load(builder.gep(frame, [I32(index)])) for index in count())
    values = [_unpack(context, builder, slot, words) for slot in slots]
    with context.push_code_library(library):
        status, result = body.attempt(context, builder, [*values, *integers])
    result = context.cast(builder, result, body.result, INT)
    builder.ret(builder.select(status.is_error, I32(FAILED), result))
    library.add_ir_module(module)
    return library
