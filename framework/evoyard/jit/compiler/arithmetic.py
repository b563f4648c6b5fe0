"""Operators and built-in functions on 32-bit numbers, alike on one lane and on a pack."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from evoyard.jit.compiler.kinds import BOOL, INT, REAL, Pack, element_of, fill, packed, promote
from evoyard.jit.compiler.rules import DialectError, Emitted, rule
from evoyard.jit.compiler.views import fail_unless, intrinsic
from evoyard.kit import numbers

FUSE = ["contract"]  # a * b + c may be one instruction. Nothing assumes NaN away.
ORDERLESS = ("nnan", "nsz")
UNARY, BINARY, TERNARY, SEVERAL = range(1, 2), range(2, 3), range(3, 4), range(2, 256)
Operation = Callable[..., Any]


def _elementwise(
    functions: list[Any],
    integer: Operation | None = None,
    real: Operation | None = None,
    least: Any = INT,
    result: Any = None,
    takes: range = BINARY,
) -> None:
    """Define functions that bring their arguments to one type, then apply an operation."""

    @rule(*functions)
    def apply(*kinds: Any) -> Emitted | None:
        common = promote(*kinds, least=least if integer else REAL) if len(kinds) in takes else None
        operation = real if common and element_of(common) == REAL else integer
        if common is None or operation is None:
            return None
        if (folded := _fold(functions[0], kinds)) is not None:
            return Emitted(
                folded,
                lambda context, *_: context.get_constant(folded.literal_type, folded.literal_value),
            )

        def emit(context: Any, builder: Any, *values: Any) -> Any:
            pairs = zip(values, kinds, strict=True)
            return operation(builder, *(context.cast(builder, v, k, common) for v, k in pairs))

        return Emitted(packed(result, getattr(common, "width", 1)) if result else common, emit)


_unary = partial(_elementwise, takes=UNARY)


def _fold(function: Any, kinds: tuple[Any, ...]) -> Any:
    """Keep arithmetic on sizes a constant, so that `CellSet(self.size * self.size)` has a size."""
    foldable = (operator.add, operator.sub, operator.mul, operator.floordiv, operator.neg)
    if function in foldable and all(isinstance(kind, types.IntegerLiteral) for kind in kinds):
        values = [kind.literal_value for kind in kinds]
        if function is not operator.floordiv or values[1]:
            return types.literal(numbers.wrap(function(*values)))
    return None


def _call(name: str, **options: Any) -> Operation:
    return lambda builder, *values: intrinsic(builder, name, values[0].type, *values, **options)


def _integers(x: Any, element: Any) -> Any:
    return ir.VectorType(element, x.type.count) if isinstance(x.type, ir.VectorType) else element


def _to_integer(builder: Any, x: Any) -> Any:
    return builder.fptosi(x, _integers(x, ir.IntType(32)))


def _divide_integers(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """Divide as Python does. A divisor of 0 is an error, but must not trap on a spare lane."""
    zero, one = fill(a.type, 0), fill(a.type, 1)
    if not isinstance(a.type, ir.VectorType):
        fail_unless(builder, builder.icmp_signed("!=", b, zero))
    b = builder.select(builder.icmp_signed("==", b, zero), one, b)
    quotient, rest = builder.sdiv(a, b), builder.srem(a, b)
    opposed = builder.icmp_signed("<", builder.xor(rest, b), zero)
    late = builder.and_(opposed, builder.icmp_signed("!=", rest, zero))
    quotient = builder.select(late, builder.sub(quotient, one), quotient)
    return quotient, builder.select(late, builder.add(rest, b), rest)


def _floor_divide(builder: Any, a: Any, b: Any) -> Any:
    return _call("floor")(builder, builder.fdiv(a, b))


def _shift(name: str) -> Operation:
    return lambda b, x, count: getattr(b, name)(x, b.and_(count, fill(x.type, 31)))


def _extreme(comparison: str, sign: str) -> Operation:
    def choose(builder: Any, *values: Any) -> Any:
        compare = getattr(builder, comparison)
        return reduce(lambda best, x: builder.select(compare(sign, x, best), x, best), values)

    return choose


def _signed(name: str) -> Operation:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["nsw"])


def _floating(name: str, flags: list[str] = FUSE) -> Operation:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=flags)


_elementwise([operator.add], _signed("add"), _floating("fadd"))
# A sum that is built up with += may be reordered, which lets a long one use SIMD on one lane.
_elementwise([operator.iadd], _signed("add"), _floating("fadd", [*FUSE, "reassoc"]))
_elementwise([operator.sub, operator.isub], _signed("sub"), _floating("fsub"))
_elementwise([operator.mul, operator.imul], _signed("mul"), _floating("fmul"))
_elementwise([operator.truediv, operator.itruediv], real=_floating("fdiv", [*FUSE, "arcp"]))
_elementwise(
    [operator.floordiv, operator.ifloordiv], lambda *x: _divide_integers(*x)[0], _floor_divide
)
_elementwise(
    [operator.mod, operator.imod],
    lambda *x: _divide_integers(*x)[1],
    lambda b, x, y: b.fsub(x, b.fmul(y, _floor_divide(b, x, y), flags=FUSE), flags=FUSE),
)
_unary([operator.neg], lambda b, x: b.sub(fill(x.type, 0), x), lambda b, x: b.fneg(x))
_unary([operator.pos], lambda _, x: x, lambda _, x: x)
_unary([operator.invert], lambda b, x: b.xor(x, fill(x.type, -1)))
_elementwise([operator.and_, operator.iand], lambda b, x, y: b.and_(x, y), least=BOOL)
_elementwise([operator.or_, operator.ior], lambda b, x, y: b.or_(x, y), least=BOOL)
_elementwise([operator.xor, operator.ixor], lambda b, x, y: b.xor(x, y), least=BOOL)
_elementwise([operator.lshift, operator.ilshift], _shift("shl"))
_elementwise([operator.rshift, operator.irshift], _shift("ashr"))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _elementwise(
        [getattr(operator, _name)],
        lambda b, x, y, sign=_sign: b.icmp_signed(sign, x, y),
        lambda b, x, y, sign=_sign: (b.fcmp_unordered if sign == "!=" else b.fcmp_ordered)(
            sign, x, y
        ),
        result=BOOL,
    )
_elementwise(
    [min, np.minimum], _extreme("icmp_signed", "<"), _extreme("fcmp_ordered", "<"), takes=SEVERAL
)
_elementwise(
    [max, np.maximum], _extreme("icmp_signed", ">"), _extreme("fcmp_ordered", ">"), takes=SEVERAL
)
# What these give for NaN is left open, so that a search through an array can use SIMD.
_elementwise([numbers.lesser], _extreme("icmp_signed", "<"), _call("minnum", fastmath=ORDERLESS))
_elementwise([numbers.greater], _extreme("icmp_signed", ">"), _call("maxnum", fastmath=ORDERLESS))
_unary(
    [abs, np.abs],
    lambda b, x: _extreme("icmp_signed", ">")(b, x, b.sub(fill(x.type, 0), x)),
    _call("fabs"),
)
_elementwise([numbers.multiply_add], real=_call("fmuladd"), takes=TERNARY)
_unary([math.fabs], real=_call("fabs"))
_unary([math.sqrt, np.sqrt], real=_call("sqrt"))
_elementwise([math.copysign, np.copysign], real=_call("copysign"))
_unary([np.floor], real=_call("floor"))
_unary([np.rint], real=_call("rint"))
for _function, _name in (math.floor, "floor"), (math.ceil, "ceil"), (round, "rint"):
    _unary([_function], real=lambda b, x, n=_name: _to_integer(b, _call(n)(b, x)), result=INT)
_unary([float, np.float32, np.float64], real=lambda _, x: x)
_unary([int, np.int32, np.int64, numbers.wrap], lambda _, x: x, _to_integer, result=INT)
_elementwise([numbers.wrapping_add], lambda b, x, y: b.add(x, y))
_elementwise([numbers.wrapping_multiply], lambda b, x, y: b.mul(x, y))
_unary([numbers.count_bits], _call("ctpop"))
_unary(
    [numbers.float_bits], real=lambda b, x: b.bitcast(x, _integers(x, ir.IntType(32))), result=INT
)
_unary([numbers.bits_float], lambda b, x: b.bitcast(x, _integers(x, ir.FloatType())), result=REAL)


@rule(operator.pow, operator.ipow)
def _power(base: Any, exponent: Any) -> Emitted | None:
    times = exponent.literal_value if isinstance(exponent, types.IntegerLiteral) else 0
    if times > 0 and isinstance(base, types.IntegerLiteral):
        size = types.literal(numbers.wrap(base.literal_value**times))
        return Emitted(
            size, lambda context, *_: context.get_constant(types.int64, size.literal_value)
        )
    common = promote(base, exponent, least=INT if 0 < times <= 16 else REAL)

    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        x = context.cast(builder, x, base, common)
        if 0 < times <= 16:
            multiply = _floating("fmul") if element_of(common) == REAL else _signed("mul")
            return reduce(lambda a, b: multiply(builder, a, b), [x] * times)
        return _call("pow")(builder, x, context.cast(builder, y, exponent, common))

    return Emitted(common, emit) if common else None


@rule(bool)
def _truth(kind: Any) -> None:
    if isinstance(kind, Pack):
        raise DialectError("it branches on a number that differs between lanes. Use `where` there")


@rule(operator.not_)
def _not(kind: Any) -> Emitted | None:
    if isinstance(kind, Pack) and kind.element == BOOL:
        return Emitted(kind, lambda _, builder, x: builder.xor(x, fill(x.type, 1)))
    return None


@rule(numbers.where, np.where)
def _where(condition: Any, chosen: Any, otherwise: Any) -> Emitted | None:
    common = promote(packed(BOOL, getattr(condition, "width", 1)), chosen, otherwise)
    if common is None or element_of(condition) != BOOL:
        raise DialectError("`where` takes a comparison and two numbers")

    def emit(context: Any, builder: Any, test: Any, a: Any, b: Any) -> Any:
        a, b = context.cast(builder, a, chosen, common), context.cast(builder, b, otherwise, common)
        return builder.select(test, a, b)

    return Emitted(common, emit)


def _compare_names(function: Any) -> None:
    @rule(function)
    def compare(first: Any, second: Any) -> Emitted | None:
        if not all(isinstance(kind, types.StringLiteral) for kind in (first, second)):
            return None
        answer = function(first.literal_value, second.literal_value)
        return Emitted(BOOL, lambda *_: ir.IntType(1)(answer))


_compare_names(operator.eq)
_compare_names(operator.ne)
