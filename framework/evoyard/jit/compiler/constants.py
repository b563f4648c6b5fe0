"""Python values as compile-time constants. What is not listed here does not compile."""

from enum import Enum
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from evoyard.jit.compiler import views
from evoyard.jit.compiler.kinds import (
    ELEMENTS,
    I32,
    INT,
    REAL,
    Known,
    Layout,
    View,
    narrow,
    structure,
    tuple_of,
)
from evoyard.jit.compiler.rules import DialectError
from evoyard.jit.layouts import Part, Plan

KNOWN = (FunctionType, BuiltinFunctionType, ModuleType, type, np.ufunc, type(np.clip), Part)


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.generic):
        return value.item()
    return getattr(value, "py_func", value) if callable(value) else value


def type_of(value: Any) -> Any:
    """Return the type of a constant."""
    value = _plain(value)
    if value is None:
        return types.none
    if isinstance(value, bool | int | str):
        return types.literal(value)
    if isinstance(value, float):
        return REAL
    if isinstance(value, tuple | list | frozenset):
        owner = type(value) if hasattr(value, "_fields") else None
        return tuple_of([narrow(type_of(item)) for item in value], owner)
    if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biuf":
        return View(REAL if value.dtype.kind == "f" else INT, value.ndim, shared=True)
    if isinstance(value, Plan):
        return Layout(value)
    if isinstance(value, KNOWN):
        return Known(value)
    raise DialectError(
        f"compiled code cannot read a {type(value).__name__}. Use numbers, tuples or numpy arrays"
    )


def constant(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Emit a constant as a value of the type `kind`."""
    value = _plain(value)
    if isinstance(kind, types.BaseTuple):
        items = [constant(context, builder, *pair) for pair in zip(kind, value, strict=True)]
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, View):
        element = ELEMENTS[kind.element]
        numbers = value.astype(str(kind.element)).ravel().tolist()
        table = ir.ArrayType(element, value.size)([element(number) for number in numbers])
        data = cgutils.global_constant(builder, builder.module.get_unique_name("table"), table)
        start = builder.bitcast(data, element.as_pointer())
        return views.contiguous(start, value.shape).value(context, builder, kind)
    if isinstance(kind, Layout):
        return structure(context, builder, kind, list(map(I32, value.numbers())))
    if isinstance(kind, Known):
        return context.get_constant_null(kind)
    own = type_of(value)
    return context.cast(builder, context.get_constant_generic(builder, own, value), own, kind)
