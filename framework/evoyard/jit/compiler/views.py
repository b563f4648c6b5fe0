"""Address arithmetic on views, in LLVM IR."""

import math
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.callconv import RETCODE_EXC

from evoyard.jit.compiler.kinds import I32, I64, View, fill, splat, structure


@dataclass(frozen=True)
class Strided:
    """A view, taken apart. Shapes that are constants stay so once everything is inlined."""

    data: Any
    shape: list[Any]
    strides: list[Any]

    @classmethod
    def of(cls, builder: Any, value: Any) -> "Strided":
        """Take a view apart."""
        data, shape, strides = (builder.extract_value(value, member) for member in range(3))
        axes = cgutils.unpack_tuple(builder, shape), cgutils.unpack_tuple(builder, strides)
        return cls(data, *axes)

    def value(self, context: Any, builder: Any, kind: View) -> Any:
        """Put a view together."""
        data = builder.bitcast(self.data, context.get_value_type(kind.element).as_pointer())
        axes = cgutils.pack_array(builder, self.shape), cgutils.pack_array(builder, self.strides)
        return structure(context, builder, kind, [data, *axes])

    def moved(self, builder: Any, index: Any, axis: int = 0) -> Any:
        """Return the address `index` places along an axis."""
        offset = builder.mul(builder.sext(index, I64), self.strides[axis], flags=["nsw"])
        return builder.gep(self.data, [offset], inbounds=True)

    def row(self, builder: Any, index: Any) -> "Strided":
        """Index the first axis."""
        return Strided(self.moved(builder, index), self.shape[1:], self.strides[1:])

    def region(self, builder: Any, start: Any, shape: list[Any]) -> "Strided":
        """Give part of a 1-D view a shape."""
        strides = self.strides[: len(shape)]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], builder.sext(length, I64)))
        return Strided(self.moved(builder, start), shape, strides)

    def read(self, context: Any, builder: Any, item: Any) -> Any:
        """Return the number, pack or view that starts here."""
        if isinstance(item, View):
            return self.value(context, builder, item)
        cell = builder.bitcast(self.data, context.get_value_type(item).as_pointer())
        return builder.load(cell, align=4)

    def write(self, builder: Any, value: Any) -> None:
        """Store a number or pack here."""
        builder.store(value, builder.bitcast(self.data, value.type.as_pointer()), align=4)


def contiguous(data: Any, shape: tuple[int, ...]) -> Strided:
    """Describe an array in row-major order."""
    strides = [I64(math.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    return Strided(data, [I32(length) for length in shape], strides)


def position(builder: Any, index: Any, length: Any, guarded: bool) -> Any:
    """Count a negative index from the end. If guarded, an index outside the array is an error.

    A pack has no way to raise one, so its indices are kept inside instead.
    """
    is_pack = isinstance(index.type, ir.VectorType)
    length = splat(builder, length, index.type.count) if is_pack else length
    negative = builder.icmp_signed("<", index, fill(index.type, 0))
    index = builder.select(negative, builder.add(index, length), index)
    if guarded:
        inside = builder.icmp_unsigned("<", index, length)
        if is_pack:
            return builder.select(inside, index, fill(index.type, 0))
        fail_unless(builder, inside)
    return index


def fail_unless(builder: Any, condition: Any) -> None:
    """Return from the function with an error status, unless a condition holds."""
    with cgutils.if_unlikely(builder, builder.not_(condition)):
        builder.ret(RETCODE_EXC)


def intrinsic(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    """Call one of LLVM's intrinsics that is overloaded on its result's type."""
    element = getattr(result, "element", result)
    suffix = f"v{result.count}" if isinstance(result, ir.VectorType) else ""
    signature = ir.FunctionType(result, [value.type for value in values])
    full_name = f"llvm.{name}.{suffix}{element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, values, **options)
