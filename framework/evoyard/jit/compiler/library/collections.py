"""Tuples, lists, dicts and sets, and the built-in functions that take any object."""

import math
import operator
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import partial, reduce
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from evoyard.jit.compiler.language.arithmetic import compute
from evoyard.jit.compiler.language.calls import call, class_of, new_list, own_method, rule
from evoyard.jit.compiler.language.constants import NotKnownError, constant, describe, plain, usable
from evoyard.jit.compiler.language.iteration import (
    Range,
    fold,
    item,
    length,
    position,
    sequence,
    unpacked,
)
from evoyard.jit.compiler.language.objects import add_method
from evoyard.jit.compiler.language.shaking import wavering
from evoyard.jit.compiler.machinery.branches import either, fail, for_any, merge, one_of, require
from evoyard.jit.compiler.machinery.emitter import RefusalError, emitter
from evoyard.jit.compiler.machinery.memory import Array
from evoyard.jit.compiler.machinery.numbers import (
    BOOL,
    REAL,
    Number,
    compare,
    equal,
    form_of,
    intrinsic,
    is_known,
    kinds_of,
    opposite,
    select,
    span_of,
    truth,
)
from evoyard.jit.compiler.machinery.values import Composite, List, Record, is_number

EMPTY = object()
MOST_SORTED = 32
FEWEST_IN_SIMD = 16  # The extreme of fewer floats is found sooner one by one.
UNIQUE = bool | Enum | type | FunctionType | BuiltinFunctionType | np.ufunc | None
"""What has the same identity in compiled code as in Python."""


@dataclass(eq=False)
class Members(Composite):
    """A set whose members are not all known. It is good only for `in`."""

    noun = "a set of numbers that are not constants"
    items: tuple[Any, ...]


@rule(bool)
def _truth(value: Any) -> Any:
    if is_number(value):
        answer = wavering(truth(value), value, 0)
        return answer if is_known(answer) else Number(answer.value, BOOL)
    if isinstance(value, Array):
        if not all(is_known(n) and n == 1 for n in value.shape):
            raise RefusalError("an array is neither true nor false. Use `.any()` or `.all()`")
        return _truth(value.read([0] * len(value.shape)))
    if isinstance(value, tuple | List | dict | Range) or own_method(value, "len"):
        return call(len, value) > 0
    return True


rule(operator.not_)(lambda value: opposite(call(bool, value)))


@rule(len)
def _length(value: Any) -> Any:
    if not isinstance(value, Array | tuple | List | dict | Range):
        return NotImplemented
    return length(sequence(value)) if not isinstance(value, tuple) else len(value)


@rule(operator.is_)
def _is(first: Any, second: Any) -> Any:
    if isinstance(second, Number):
        first, second = second, first
    if isinstance(first, Number) and isinstance(second, bool) and len(first.kinds) == 1:
        return equal(first, second) if first.kinds == {bool} else False
    is_unique = [isinstance(x, UNIQUE) for x in (first, second)]
    is_member = (
        isinstance(first, Number) and isinstance(second, bool | Enum) and isinstance(second, int)
    )
    if (any(is_unique) and not is_member) or (first is second and not is_number(first)):
        return first is second
    raise RefusalError(
        f"`is` cannot tell {describe(first)} from {describe(second)} in compiled code. Use `==`"
    )


rule(operator.is_not)(lambda first, second: opposite(_is(first, second)))


@rule(isinstance)
def _is_instance(value: Any, classes: Any) -> bool:
    if is_number(value):
        kinds = kinds_of(value) if isinstance(value, Number) else {type(value)}
    else:
        builtin = {Array: np.ndarray, List: list, Range: range}
        kinds = {builtin.get(type(value)) or class_of(value)}
    if len(answers := {issubclass(kind, classes) for kind in kinds}) > 1:
        raise RefusalError(f"`isinstance` is asked about {describe(value)}")
    return answers.pop()


@rule(type)
def _type(value: Any) -> Any:
    return class_of(value) if isinstance(value, Record | tuple | Enum) else NotImplemented


@rule(print)
def _print(*_: Any, **__: Any) -> None:
    raise RefusalError("compiled code cannot print. To debug, set NUMBA_DISABLE_JIT=1")


@rule(str, repr, format)
def _text(*_: Any) -> None:
    raise RefusalError(
        "compiled code cannot build a string. Use numbers or an Enum. "
        "To debug, set NUMBA_DISABLE_JIT=1"
    )


rule(tuple)(lambda items=(): unpacked(items))
rule(list)(lambda items=(): new_list(list(unpacked(items))))
rule(dict)(lambda **items: items)
rule(divmod)(lambda a, b: (call(operator.floordiv, a, b), call(operator.mod, a, b)))


@rule(set, frozenset)
def _set(items: Any = ()) -> Any:
    try:
        return frozenset(plain(items := unpacked(items)))
    except NotKnownError:
        return Members(items)


def _are_alike(first: Any, second: Any) -> bool:
    return any(isinstance(first, kind) and isinstance(second, kind) for kind in (tuple, List))


def _items(value: Any) -> tuple[Any, ...]:
    return tuple(value.items if isinstance(value, List) else value)


def _like(model: Any, items: Any) -> Any:
    return new_list(list(items)) if isinstance(model, List) else tuple(items)


@rule(operator.add)
def _concatenate(first: Any, second: Any) -> Any:
    return (
        _like(first, _items(first) + _items(second))
        if _are_alike(first, second)
        else NotImplemented
    )


@rule(operator.mul)
def _repeat(first: Any, second: Any) -> Any:
    items, times = (second, first) if is_number(first) else (first, second)
    if not (isinstance(items, tuple | List) and type(times) in (int, bool)):
        return NotImplemented
    return _like(items, _items(items) * times)


def _equals(first: Any, second: Any) -> Any:
    return call(bool, call(operator.eq, first, second))


@rule(operator.eq)
def _equal(first: Any, second: Any) -> Any:
    if _are_alike(first, second):
        first, second = _items(first), _items(second)
        return len(first) == len(second) and reduce(
            operator.and_, map(_equals, first, second), True
        )
    if isinstance(first, tuple | List) and isinstance(second, tuple | List):
        return False
    for one, other in (first, second), (second, first):
        is_data = isinstance(other, Number | tuple | List)
        if is_data and (isinstance(one, str | Enum | None) or _kinds_differ(one, other)):
            return False
    return NotImplemented


def _kinds_differ(number: Any, other: Any) -> bool:
    """Say whether a number of Python's is set against a sequence."""
    return is_number(number) and not is_number(other) and kinds_of(number) <= {bool, int, float}


@rule(operator.ne)
def _unequal(first: Any, second: Any) -> Any:
    answer = _equal(first, second)
    return answer if answer is NotImplemented else opposite(answer)


def _order(function: Any, first: Any, second: Any) -> Any:
    if not _are_alike(first, second):
        return NotImplemented
    answer = function(len(_items(first)), len(_items(second)))
    for a, b in reversed(list(zip(_items(first), _items(second), strict=False))):
        answer = select(_equals(a, b), answer, call(bool, call(function, a, b)))
    return answer


for _function in operator.lt, operator.le, operator.gt, operator.ge:
    rule(_function)(partial(_order, _function))


@rule(operator.contains)
def _contains(items: Any, wanted: Any) -> Any:
    if isinstance(items, Array):
        return call(bool, call(np.any, call(operator.eq, items, wanted)))
    if isinstance(items, range | Range) and is_number(wanted):
        steps = sequence(items)
        rises = (steps.start <= wanted) & (wanted < steps.stop)
        inside = select(steps.step > 0, rises, (steps.stop < wanted) & (wanted <= steps.start))
        return inside & equal(call(operator.mod, wanted - steps.start, steps.step), 0)
    if not isinstance(items, tuple | List | dict | frozenset | Members):
        return NotImplemented
    members = items.items if isinstance(items, Members) else sequence(items)
    return reduce(operator.or_, (_equals(member, wanted) for member in members), False)


@rule(operator.getitem)
def _get(items: Any, index: Any) -> Any:
    if isinstance(items, dict):
        return _look_up(items, index, lambda: fail("KeyError: a key is not in the dict"))
    if isinstance(items, EnumType) and isinstance(index, str):
        return items[index]
    if not isinstance(items, tuple | List | str | range | Range):
        return NotImplemented
    if not isinstance(index, slice):
        items = tuple(items) if isinstance(items, tuple) else sequence(items)
        return usable(item(items, position(index, length(items), "a sequence")))
    if not is_known(index.start, index.stop, index.step) or isinstance(items, Range):
        raise RefusalError("only an array can be sliced at places that are not constants")
    return items[index] if isinstance(items, str | range) else _like(items, _items(items)[index])


rule(slice)(lambda *limits: slice(*limits))


def _look_up(table: dict[Any, Any], key: Any, otherwise: Any) -> Any:
    options = [(_equals(constant(known), key), value) for known, value in table.items()]
    is_there = reduce(operator.or_, (when for when, _ in options), False)
    return usable(either(is_there, lambda: one_of(options), otherwise))


@rule(operator.or_)
def _unite(first: Any, second: Any) -> Any:
    return (
        first | second if isinstance(first, dict) and isinstance(second, dict) else NotImplemented
    )


def _changeable(items: List) -> list[Any]:
    if items.scope is not emitter().scope:
        raise RefusalError(
            "a list can change only in the branch that made it, and in loops of fixed length. "
            "Write into an array from `np.zeros`, or filter in a generator: `sum(x for ... if ...)`"
        )
    return items.items


@rule(operator.setitem)
def _set_item(items: Any, index: Any, value: Any) -> Any:
    if isinstance(items, tuple | dict):
        raise RefusalError(f"{describe(items)} cannot be changed. Use an array from `np.zeros`")
    if not isinstance(items, List) or isinstance(index, slice):
        return NotImplemented
    slots, index = _changeable(items), position(index, len(items.items), "a list")
    slots[:] = [merge(equal(index, k), value, old) for k, old in enumerate(slots)]
    return None


@rule(operator.iadd)
def _extend(items: Any, more: Any) -> Any:
    if not isinstance(items, List):
        return NotImplemented
    _changeable(items).extend(unpacked(more))
    return items


def _fixed(index: Any) -> int:
    if not (is_number(index) and is_known(index)):
        raise RefusalError("the place must be a constant here. Use an array")
    return int(index)


def _pop(items: List, index: Any = -1) -> Any:
    return _changeable(items).pop(position(_fixed(index), len(items.items), "a list"))


def _index(items: Any, wanted: Any) -> Any:
    place: Any = -1
    for index, member in reversed(list(enumerate(_items(items)))):
        place = select(_equals(member, wanted), index, place)
    require(place >= 0, "ValueError: `index` does not find the item")
    return place


@rule(sorted)
def _sorted(items: Any, *, key: Any = None, reverse: Any = False) -> List:
    if len(items := unpacked(items)) > MOST_SORTED:
        raise RefusalError(f"it sorts more than {MOST_SORTED} items. Use `np.sort` or `np.argsort`")
    ranked = [(x if key is None else call(key, x), x) for x in items]
    for end in range(1, len(ranked)):
        for k in range(end, 0, -1):
            a, b = ranked[k - 1 : k + 1]
            first, second = merge(call(bool, reverse), (a[0], b[0]), (b[0], a[0]))
            swaps = call(bool, call(operator.lt, first, second))
            ranked[k - 1 : k + 1] = merge(swaps, (b, a), (a, b))
    return new_list([x for _, x in ranked])


def _sort(items: List, *, key: Any = None, reverse: Any = False) -> None:
    _changeable(items)[:] = _sorted(items, key=key, reverse=reverse).items


add_method(list, "append", lambda items, new: _changeable(items).append(new))
add_method(list, "extend", lambda items, more: _changeable(items).extend(unpacked(more)))
add_method(list, "insert", lambda items, at, new: _changeable(items).insert(_fixed(at), new))
add_method(list, "pop", _pop)
add_method(list, "reverse", lambda items: _changeable(items).reverse())
add_method(list, "sort", _sort)
add_method(list, "index", rule(tuple.index)(_index))
add_method(
    list, "count", rule(tuple.count)(lambda items, x: sum(_equals(e, x) for e in _items(items)))
)
add_method(list, "copy", lambda items: new_list(list(items.items)))
add_method(dict, "get", lambda table, key, default=None: _look_up(table, key, lambda: default))
add_method(dict, "keys", lambda table: constant(tuple(table)))
add_method(dict, "values", lambda table: tuple(table.values()))
add_method(
    dict, "items", lambda table: tuple(zip(constant(tuple(table)), table.values(), strict=True))
)


@rule(sum)
def _sum(items: Any, start: Any = 0) -> Any:
    def add(total: Any, new: Any) -> Any:
        return call(operator.iadd if is_number(total) else operator.add, total, new)

    return fold(items, add, start)


rule(math.fsum)(lambda items: _sum(items, 0.0))
rule(math.prod)(lambda items, start=1: fold(items, partial(call, operator.mul), start))
rule(any)(lambda items: fold(items, lambda found, x: found | call(bool, x), False, lambda t: t))
rule(all)(lambda items: fold(items, lambda holds, x: holds & call(bool, x), True, opposite))


def _extreme(function: Any, *items: Any, key: Any = None, default: Any = EMPTY) -> Any:
    beats = operator.lt if function is min else operator.gt
    source = items[0] if len(items) == 1 else items
    if isinstance(source, Array) and len(source.shape) == 1 and key is None and default is EMPTY:
        return _extreme_element(function, source)

    def better(best: Any, new: Any) -> Any:
        if best is EMPTY:
            return new
        if key is None and is_number(best) and is_number(new):
            return compute(function, best, new)
        ranks = [x if key is None else call(key, x) for x in (new, best)]
        return merge(call(bool, call(beats, *ranks)), new, best)

    def found(best: Any) -> Any:
        if best is EMPTY and default is EMPTY:
            fail(f"ValueError: `{function.__name__}` is given nothing")
        return default if best is EMPTY else best

    return for_any(fold(source, lambda t, x: for_any(t, lambda b: better(b, x)), EMPTY), found)


def _extreme_element(function: Any, array: Array) -> Any:
    require(array.shape[0] > 0, f"ValueError: `{function.__name__}` is given an empty array")
    first = array.read([0])
    if form_of(first) < REAL or emitter().width > 1 or span_of(array.shape[0])[1] < FEWEST_IN_SIMD:
        return fold(array, partial(compute, function), first)
    # Only a first NaN counts. Otherwise the order is free, and a single lane can use SIMD.
    better = partial(intrinsic, f"{function.__name__}imumnum")
    best = select(compare("==", first, first), fold(array, better, first), first)
    return compute(np.positive, best)


rule(min)(partial(_extreme, min))
rule(max)(partial(_extreme, max))
