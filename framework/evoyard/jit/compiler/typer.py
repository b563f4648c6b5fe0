"""Answers numba's type inference from the dialect's rules, and from numba's own where none fits."""

import inspect
import math
import operator
from functools import reduce
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.errors import NumbaError
from numba.core.utils import OPERATORS_TO_BUILTINS

from evoyard.errors import suggest
from evoyard.jit.compiler.constants import constant, type_of
from evoyard.jit.compiler.functions import arrange, call
from evoyard.jit.compiler.kinds import (
    I32,
    INT,
    KERNEL,
    KERNEL_FUNCTION,
    Known,
    Method,
    Record,
    View,
    element_of,
    narrow,
    structure,
    tuple_of,
    unify,
)
from evoyard.jit.compiler.rules import RULES, DialectError, Emitted
from evoyard.jit.compiler.screening import OWN_DICE, is_global_dice
from evoyard.jit.fingerprint import from_library

C_LIBRARY = [
    getattr(math, name)
    for name in ["acos", "asin", "cosh", "sinh", "erf", "erfc", "expm1", "log1p"]
]
C_LIBRARY += [np.arccos, np.arcsin]


class Typer:
    """Stands in front of numba's typing context."""

    def __init__(self, base: Any) -> None:
        self._base = base

    def __getattr__(self, name: str) -> Any:
        return getattr(self._base, name)

    def resolve_value_type(self, value: Any) -> Any:
        """Type a constant or a global."""
        return self._base.resolve_value_type(value) if isinstance(value, slice) else type_of(value)

    def unify_pairs(self, first: Any, second: Any) -> Any:
        """Type a variable with two sources."""
        if types.undefined in (first, second):
            return second if first == types.undefined else first
        return unify(first, second)

    def unify_types(self, *kinds: Any) -> Any:
        """Type a function with several returns."""
        return reduce(lambda a, b: a and self.unify_pairs(a, b), kinds)

    def resolve_getattr(self, kind: Any, name: str) -> Any:
        """Type an attribute."""
        found = attribute(kind, name)
        return found.return_type if found else self._base.resolve_getattr(kind, name)

    def resolve_static_getitem(self, value: Any, index: Any) -> Any:
        """Leave constant indices to numba for tuples alone."""
        is_tuple = isinstance(value, types.BaseTuple)
        return self._base.resolve_static_getitem(value, index) if is_tuple else None

    def resolve_static_setitem(self, *_: Any) -> None:
        """Treat a constant index as any other."""

    def resolve_setattr(self, target: Any, name: str, value: Any) -> None:
        """Refuse `target.name = value`."""
        raise DialectError(
            f"it assigns to `{name}`. Return a new state, or write into an array's elements"
        )

    def resolve_setitem(self, *kinds: Any) -> Any:
        """Type `target[index] = value`."""
        return self.resolve_function_type(operator.setitem, kinds, {})

    def resolve_function_type(self, callee: Any, kinds: Any, keywords: dict[str, Any]) -> Any:
        """Type a call or an operator."""
        if callee == KERNEL:
            return _call_kernel(*kinds)
        if isinstance(callee, Method):
            return _call_method(callee, kinds, keywords)
        function = callee.value if isinstance(callee, Known) else callee
        for rule in RULES.get(function, ()):
            if _accepts(rule, kinds, keywords) and (found := rule(*kinds, **keywords)):
                return found
        if isinstance(function, type) and issubclass(function, BaseException):
            return Emitted(types.none, lambda *_: None)  # Raising keeps nothing but the fact.
        if function is print:
            raise DialectError("compiled code cannot print. To debug, set NUMBA_DISABLE_JIT=1")
        if isinstance(function, type) and hasattr(function, "_fields"):
            return _construct(function, kinds, keywords)
        if isinstance(function, FunctionType) and not from_library(function):
            return call(function, *kinds, **keywords)
        return self._ask_numba(function, kinds, keywords)

    def _ask_numba(self, function: Any, kinds: Any, keywords: dict[str, Any]) -> Any:
        if isinstance(function, str):  # The steps of a `for` loop, which numba lowers itself.
            return self._base.resolve_function_type(function, kinds, keywords)
        name = OPERATORS_TO_BUILTINS.get(function) or getattr(function, "__name__", function)
        arguments = tuple(map(narrow, kinds))
        refusal = DialectError(
            f"`{name}` cannot be compiled for ({', '.join(map(str, arguments))}). "
            "Compiled code works on numbers, tuples, and arrays one element at a time"
        )
        if not _is_numbas(function, arguments):
            raise refusal
        try:
            callee = self._base.resolve_value_type(function)
            signature = self._base.resolve_function_type(callee, arguments, keywords)
        except (NumbaError, ValueError, AttributeError):
            raise refusal from None
        if not signature or keywords or len(signature.args) != len(kinds):
            raise refusal

        def emit(context: Any, builder: Any, *values: Any) -> Any:
            casts = zip(values, kinds, signature.args, strict=False)
            inputs = [context.cast(builder, *cast) for cast in casts]
            result = context.get_function(callee, signature)(builder, inputs)
            return context.cast(
                builder, result, signature.return_type, narrow(signature.return_type)
            )

        return Emitted(narrow(signature.return_type), emit)


def _is_numbas(function: Any, arguments: tuple[Any, ...]) -> bool:
    """Say whether numba's own code for a call is sure to need nothing of numba's at run time."""
    if function in (operator.add, operator.iadd, operator.eq, operator.ne, operator.getitem):
        return all(isinstance(kind, types.BaseTuple) for kind in arguments)
    if function in (bool, operator.not_):
        return all(map(element_of, arguments))
    return function in (slice, enumerate, zip, operator.is_, operator.is_not, *C_LIBRARY)


def _accepts(rule: Any, kinds: Any, keywords: dict[str, Any]) -> bool:
    try:
        inspect.signature(rule).bind(*kinds, **keywords)
    except TypeError:
        return False
    return True


def attribute(kind: Any, name: str) -> Emitted | None:
    """Read an attribute, where that is not left to numba."""

    def known(value: Any) -> Emitted:
        result = type_of(value)
        return Emitted(
            result, lambda context, builder, _: constant(context, builder, result, value)
        )

    def member(result: Any, index: int) -> Emitted:
        return Emitted(result, lambda _, builder, value: builder.extract_value(value, index))

    if isinstance(kind, Known):
        if not hasattr(kind.value, name):
            raise DialectError(f"{kind} has no `{name}`. {suggest(name, dir(kind.value))}")
        if is_global_dice(getattr(kind.value, name)):
            raise DialectError(OWN_DICE)
        return known(getattr(kind.value, name))
    if name == "value" and element_of(kind):  # An Enum's member is its value already.
        return Emitted(kind, lambda _, __, value: value)
    if isinstance(kind, View):
        if name != "shape":
            raise DialectError(f"an array has no `{name}` in compiled code. Loop over its elements")
        return member(types.UniTuple(INT, kind.axes), 1)
    if isinstance(kind, Record):
        owner, fields, constants = kind.owner, kind.fields, kind.constants
    elif isinstance(kind, types.BaseNamedTuple):
        owner, fields, constants = (
            kind.instance_class,
            dict(zip(kind.fields, kind, strict=True)),
            {},
        )
    else:
        return None
    if name in constants:
        return known(constants[name])
    if name in fields:
        return member(fields[name], list(fields).index(name))
    if isinstance(function := getattr(owner, name, None), FunctionType):
        method = Method(Known(function), kind)
        return Emitted(method, lambda c, b, receiver: structure(c, b, method, [receiver]))
    choices = [*fields, *constants, *getattr(owner, "model_fields", ())]
    raise DialectError(f"{owner.__name__} has no `{name}`. {suggest(name, choices)}")


def _construct(owner: type, kinds: Any, keywords: dict[str, Any]) -> Emitted:
    fields, values = arrange(owner, kinds, keywords)
    result = tuple_of(fields, owner)
    return Emitted(result, lambda c, b, *given: c.make_tuple(b, result, values(c, b, given)))


def _replace(record: Any, /, **changes: Any) -> Emitted:
    if unknown := set(changes) - set(record.fields):
        name = min(unknown)
        raise DialectError(f"the state has no `{name}`. {suggest(name, record.fields)}")
    fields = {**dict(zip(record.fields, record, strict=True)), **changes}
    anew = _construct(record.instance_class, tuple(fields.values()), {})

    def emit(context: Any, builder: Any, old: Any, *new: Any) -> Any:
        values = dict(
            zip(record.fields, cgutils.unpack_tuple(builder, old, len(record)), strict=True)
        )
        return anew.emit(
            context, builder, *(values | dict(zip(changes, new, strict=True))).values()
        )

    return Emitted(anew.return_type, emit)


def _call_method(method: Method, kinds: Any, keywords: dict[str, Any]) -> Emitted:
    if method.function.name == "_replace":
        inner = _replace(method.receiver, **keywords)
    else:
        inner = call(method.function.value, method.receiver, *kinds, **keywords)

    def emit(context: Any, builder: Any, bound: Any, *values: Any) -> Any:
        return inner.emit(context, builder, builder.extract_value(bound, 0), *values)

    return Emitted(inner.return_type, emit)


def _call_kernel(first: Any, second: Any) -> Emitted:
    def emit(context: Any, builder: Any, kernel: Any, a: Any, b: Any) -> Any:
        code = builder.inttoptr(builder.extract_value(kernel, 0), KERNEL_FUNCTION.as_pointer())
        frame = builder.inttoptr(builder.extract_value(kernel, 1), KERNEL_FUNCTION.args[0])
        a, b = context.cast(builder, a, first, INT), context.cast(builder, b, second, INT)
        result = builder.call(code, [frame, a, b])
        with cgutils.if_unlikely(builder, builder.icmp_signed("<", result, I32(0))):
            context.call_conv.return_exc(builder)
        return result

    return Emitted(INT, emit)
