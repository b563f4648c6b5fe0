"""Making arrays, and views of them in other shapes."""

import operator
from typing import Any

import numpy as np

from evoyard.jit.compiler.language import arrays
from evoyard.jit.compiler.language.arithmetic import convert, storable
from evoyard.jit.compiler.language.calls import call, rule
from evoyard.jit.compiler.language.iteration import unpacked
from evoyard.jit.compiler.language.objects import ATTRIBUTES, add_method
from evoyard.jit.compiler.library.indexing import with_new_axis
from evoyard.jit.compiler.machinery.branches import for_any, require
from evoyard.jit.compiler.machinery.carrying import copied
from evoyard.jit.compiler.machinery.emitter import RefusalError
from evoyard.jit.compiler.machinery.loops import over
from evoyard.jit.compiler.machinery.memory import (
    Array,
    Place,
    allocate,
    as_dtype,
    rebuffered,
    row_major,
)
from evoyard.jit.compiler.machinery.numbers import (
    INT,
    equal,
    form_of,
    is_known,
    is_same,
    span_of,
    within,
)
from evoyard.jit.compiler.machinery.values import is_number


def _shape(shape: Any) -> arrays.Shape:
    lengths = (shape,) if is_number(shape) else unpacked(shape)
    if not all(is_number(n) and form_of(n) <= INT for n in lengths):
        raise RefusalError("the lengths of an array's axes must be integers")
    return tuple(int(n) if is_known(n) else n for n in lengths)


@rule(np.full)
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    shape, dtype = _shape(shape), as_dtype(dtype or arrays.dtype_of(fill_value))
    for length in shape:
        require(length >= 0, "ValueError: the length of an array is negative")
    source = arrays.broadcast(arrays.as_array(fill_value), shape)
    return arrays.tabulate(shape, dtype, lambda i: storable(arrays.element(source, i), dtype))


@rule(np.full_like)
def _full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    return _full(arrays.shape_of(a), fill_value, dtype or arrays.dtype_of(a))


rule(np.zeros, np.empty)(lambda shape, dtype=float: _full(shape, 0.0, dtype))
rule(np.ones)(lambda shape, dtype=float: _full(shape, 1.0, dtype))
rule(np.zeros_like, np.empty_like)(lambda a, dtype=None: _full_like(a, 0, dtype))
rule(np.ones_like)(lambda a, dtype=None: _full_like(a, 1, dtype))
rule(np.shape)(arrays.shape_of)
rule(np.ndim)(lambda a: len(arrays.shape_of(a)))
rule(np.size)(lambda a: arrays.size_of(arrays.shape_of(a)))


@rule(np.array)
def _array(value: Any, dtype: Any = None, *, copy: Any = True) -> Any:
    if copy is not True:
        return _as_array(value, dtype)
    if not arrays.shape_of(value):
        return convert(arrays.as_array(value), as_dtype(dtype or arrays.dtype_of(value)).type)
    return arrays.new_array(value, dtype)


rule(np.copy)(lambda a: _array(a))


@rule(np.asarray)
def _as_array(value: Any, dtype: Any = None) -> Any:
    is_ready = isinstance(value, Array) and as_dtype(dtype or value.dtype) == value.dtype
    return value if is_ready else _array(value, dtype)


def _viewable(value: Any) -> Array:
    """Return an array for any value, with no axes if it is a number."""
    if isinstance(value, Array):
        return value
    return arrays.new_array(value)


@rule(np.reshape)
def _reshape(a: Any, shape: Any) -> Any:
    array, shape = _viewable(a), _shape(shape)
    if len(array.shape) == 1 and shape in ((-1,), array.shape):
        return array
    if not is_known(*shape):
        raise RefusalError("the new shape must be a constant, with -1 for a length that is not")
    view = for_any(array.where, lambda p: _reshaped(Array(array.dtype, array.shape, p), shape))
    return view if shape else view.read()


def _reshaped(array: Array, shape: arrays.Shape) -> Array:
    """Return a view where numpy would, and otherwise a copy."""
    if len(array.shape) == 1 and is_known(*array.shape):
        return array.restrided(shape := _resolved(array, shape), lambda s: row_major(shape, *s))
    if not is_known(*array.shape, *array.where.strides):
        flat, others = _flattened(array), abs(arrays.size_of(shape))
        lengths = [call(operator.floordiv, flat.shape[0], others) if n < 0 else n for n in shape]
        require(equal(arrays.size_of(lengths), flat.shape[0]), "ValueError: the size would change")
        view = flat.restrided(lengths, lambda strides: row_major(lengths, *strides))
        return rebuffered(view, read_only="whose shape was not a constant. Write to a `.copy()`")
    model = np.lib.stride_tricks.as_strided(np.empty(1, np.int8), array.shape, array.where.strides)
    try:
        model = model.reshape(_resolved(array, shape), copy=False)
    except ValueError:
        return _reshaped(_flattened(array), shape)
    return array.restrided(model.shape, lambda _: model.strides)


def _resolved(array: Array, shape: arrays.Shape) -> arrays.Shape:
    try:
        return np.empty(array.shape, []).reshape(shape).shape
    except ValueError as error:
        raise RefusalError(str(error)) from None


def _flattened(a: Any) -> Array:
    array = _viewable(a)
    room = arrays.size_of(tuple(span_of(length)[1] for length in array.shape))
    size = within(arrays.size_of(array.shape), 0, room)
    flat, strides = allocate(array.dtype, [size]), row_major(array.shape)

    def copy(index: tuple[Any, ...], _: None) -> None:
        at = within(sum(map(operator.mul, index, strides)), 0, room - 1)
        flat.write([at], array.read(index), is_new=True)

    over(array.shape, copy)
    return flat


@rule(np.ravel)
def _ravel(a: Any) -> Any:
    def if_contiguous(place: Place) -> Array:
        stride, step = place.strides[0], place.buffer.step
        view = Array(flat.dtype, flat.shape, place)
        is_spread = is_known(stride, step) and stride != step and not is_same(flat.shape[0], 1)
        return copied(view) if is_spread else view

    return for_any((flat := _reshape(a, -1)).where, if_contiguous)


def axis_of(axis: Any, axes: int) -> int:
    """Count an axis from the first."""
    if not (is_number(axis) and is_known(axis) and -axes <= axis < axes):
        raise RefusalError(f"the axis must be a constant from {-axes} to {axes - 1}")
    return int(axis) % axes


@rule(np.transpose)
def transposed(a: Any, axes: Any = None) -> Array:
    """Return a view with its axes in another order."""
    array = _viewable(a)
    count = len(array.shape)
    order = range(count)[::-1] if axes is None else [axis_of(n, count) for n in unpacked(axes)]
    if sorted(order) != list(range(count)):
        raise RefusalError("the axes do not match the array")
    return array.restrided([array.shape[n] for n in order], lambda s: [s[n] for n in order])


@rule(np.moveaxis)
def _move_axis(a: Any, source: Any, destination: Any) -> Array:
    order = list(range(count := len(arrays.shape_of(a))))
    order.insert(axis_of(destination, count), order.pop(axis_of(source, count)))
    return transposed(a, tuple(order))


@rule(np.expand_dims)
def _expand(a: Any, axis: Any) -> Array:
    return with_new_axis(array := _viewable(a), axis_of(axis, len(array.shape) + 1))


@rule(np.broadcast_to)
def _broadcast_to(array: Any, shape: Any) -> Array:
    view = arrays.broadcast(_viewable(array), _shape(shape))
    return rebuffered(view, read_only="which `np.broadcast_to` made. Write to a `.copy()`")


@rule(np.result_type)
def _result_type(*values: Any) -> Any:
    return np.result_type(*map(arrays.dtype_of, values))


def _to_list(a: Any) -> Any:
    if isinstance(a, Array):
        return call(list, tuple(map(_to_list, unpacked(a))))
    return convert(a, type(arrays.dtype_of(a).type(0).item()))


add_method(
    np.ndarray, "reshape", lambda a, first, *rest: _reshape(a, (first, *rest) if rest else first)
)
add_method(
    np.ndarray,
    "transpose",
    lambda a, *axes: transposed(a, axes if len(axes) > 1 else next(iter(axes), None)),
)
add_method(np.ndarray, "flatten", _flattened)
add_method(np.ndarray, "astype", lambda a, dtype, *, copy=True: _array(a, dtype, copy=copy))
add_method(np.ndarray, "fill", lambda a, value: arrays.assign(a, value))
add_method(np.ndarray, "item", lambda a: _to_list(_reshape(a, ())))
add_method(np.ndarray, "tolist", _to_list)
_GETTERS: dict[str, Any] = {"shape": np.shape, "ndim": np.ndim, "size": np.size, "T": np.transpose}
for _name, _getter in (_GETTERS | {"dtype": np.result_type}).items():
    ATTRIBUTES[np.ndarray, _name] = property(_getter)
for _name in (
    *("all", "any", "argmax", "argmin", "argsort", "clip", "copy", "cumsum", "dot", "max", "mean"),
    *("min", "nonzero", "prod", "ravel", "repeat", "round", "squeeze", "std", "sum", "take"),
    *("cumprod", "diagonal", "swapaxes", "trace", "var"),
):
    ATTRIBUTES[np.ndarray, _name] = getattr(np, _name)
