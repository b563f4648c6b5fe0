"""Arrays: where they lie, and how one element is read or written."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from llvmlite import ir

from evoyard import arrays
from evoyard.jit import machine
from evoyard.jit.compiler.machinery.branches import for_any, require
from evoyard.jit.compiler.machinery.emitter import I8, I32, I64, POINTER, RefusalError, emitter
from evoyard.jit.compiler.machinery.numbers import (
    BOOL,
    INT,
    Number,
    form_for,
    is_known,
    is_same,
    lane_numbers,
    lift,
    opposite,
    select,
    span_of,
    truth,
    type_of,
    varies,
)
from evoyard.jit.compiler.machinery.values import Composite, OneOf, now, options_of, transform
from evoyard.jit.words import narrowed

LARGEST_ON_STACK, STACK_WORDS = 2**13, 2**16  # Other arrays go to the kernel's workspace.
MOST_ELEMENTS = 2**22
MOST_SCANNED = 16  # Up to here, visiting every element beats giving each lane its own address.


@dataclass(eq=False)
class Buffer:
    """Some 32-bit words. Buffers of different groups never overlap."""

    pointer: Any
    size: int | None
    group: Hashable = field(default_factory=object)
    region: tuple[Hashable, int] | None = None
    """A layout, and which of its parts this is. The parts of one layout do not overlap."""
    lane: Any = None
    """If each lane has words of its own, side by side: how far in those of the first lie."""
    step: Any = 1
    """How far apart the elements lie that follow each other in Python."""
    name: str = "an array"
    read_only: str | None = None
    """Why it must not be written, and what to do instead."""
    also_held: Any = 0
    """Not zero on the lanes on which Python would have the same array somewhere else too."""
    contents: arrays.Array | None = None
    """If they are known. The words are then emitted only if they are needed."""
    is_on_stack: bool = False
    serial: int = field(default_factory=now, init=False)

    def meets(self, other: "Buffer") -> bool:
        """Say whether two buffers may have a word in common."""
        if self.region and other.region and self.region[0] == other.region[0]:
            return self.group == other.group and self.region == other.region
        return self.group == other.group


@dataclass(eq=False)
class Place(Composite):
    """Where in a buffer an array starts, and how far apart its elements are along each axis."""

    fixed = ("buffer",)
    buffer: Buffer
    offset: Any
    strides: tuple[Any, ...]

    def tag(self) -> Hashable:
        """Keep known places apart: choosing among them is faster than computing an address."""
        return self.buffer, *(n if is_known(n) else None for n in (self.offset, *self.strides))


@dataclass(eq=False)
class Array(Composite):
    """A numpy array. It may be one of several, so `where` is a Place or a OneOf of them."""

    fixed = ("dtype",)
    noun = "an array"
    dtype: np.dtype[Any]
    shape: tuple[Any, ...]
    where: Any

    def tag(self) -> Hashable:
        """Return its dtype and its number of axes."""
        return self.dtype, len(self.shape)

    @property
    def places(self) -> list[Place]:
        """Each place at which it may lie."""
        return [place for _, place in options_of(self.where)]

    def viewed(self, shape: Sequence[Any], move: Callable[[Place], Any]) -> "Array":
        """Return a view of the same memory."""
        return Array(self.dtype, tuple(shape), transform(self.where, move, Place))

    def restrided(self, shape: Sequence[Any], change: Callable[..., Sequence[Any]]) -> "Array":
        """Return a view with the same start, and strides that are computed from the old ones."""
        return self.viewed(shape, lambda p: Place(p.buffer, p.offset, tuple(change(p.strides))))

    def along(self, axis: int, index: Any) -> "Array":
        """Return the view at an index of one axis. The index has to be inside."""
        low, high = span_of(index)
        low, high = max(low, 0), min(high, span_of(self.shape[axis])[1] - 1)
        is_scanned = varies(index) and 0 < (high - low + 1) * len(self.places) <= MOST_SCANNED

        def moved(place: Place, steps: Any) -> Place:
            strides = place.strides[:axis] + place.strides[axis + 1 :]
            return Place(place.buffer, place.offset + steps * place.strides[axis], strides)

        shape = self.shape[:axis] + self.shape[axis + 1 :]
        if not (is_scanned and all(is_known(p.offset, p.strides[axis]) for p in self.places)):
            return self.viewed(shape, lambda place: moved(place, index))
        options: dict[Hashable, tuple[Any, Place]] = {}
        for steps in range(low, high + 1):
            for when, place in options_of(self.where):
                there = moved(place, steps)
                earlier = options.get(there.tag(), (False,))[0]
                options[there.tag()] = earlier | (when & opposite(truth(index ^ steps))), there
        return Array(self.dtype, shape, OneOf(tuple(options.values())))

    def at(self, index: Sequence[Any]) -> "Array":
        """Return the view at some indices of the first axes. They have to be inside."""
        view = self
        for position in index:
            view = view.along(0, position)
        return view

    def read(self, index: Sequence[Any] = ()) -> Any:
        """Return one element."""
        return for_any(self.at(index).where, lambda place: _read(place, self.dtype))

    def write(self, index: Sequence[Any], number: Any, is_new: bool = False) -> None:
        """Store a number that suits the dtype. A new array has nothing to keep on other lanes."""
        mask = "looping" if is_new else "mask"
        emitter().stores += not is_new
        for_any(self.at(index).where, lambda p: _write(p, self.dtype, number, mask))

    def require_writable(self) -> None:
        """Refuse to change what belongs to others too."""
        for when, place in options_of(self.where):
            buffer = place.buffer
            if buffer.read_only:
                raise RefusalError(f"it writes to {buffer.name}, {buffer.read_only}")
            require(
                opposite(when & truth(buffer.also_held)),
                f"It writes to {buffer.name}, which is also another field of the state, or a "
                "table. Put a `.copy()` in the state instead",
            )

    def known(self) -> arrays.Array | None:
        """Return its contents, if it is a view of a constant."""
        place = self.where
        if isinstance(place, OneOf) or place.buffer.contents is None or not _is_fixed(self, place):
            return None
        return _strided(place.buffer.contents, self, place)


def _is_fixed(array: Array, place: Place) -> bool:
    return is_known(place.offset, *place.strides, *array.shape)


def _strided(memory: arrays.Array, array: Array, place: Place) -> arrays.Array:
    strides = [stride * memory.itemsize for stride in place.strides]
    return np.lib.stride_tricks.as_strided(
        memory[place.offset :], array.shape, strides, writeable=False
    )


def overlap(first: Array, second: Array) -> Any:
    """Return the condition under which two arrays may have an element in common."""
    condition: Any = False
    for when, one in options_of(first.where):
        for also, other in options_of(second.where):
            meet = one.buffer.meets(other.buffer)
            if one.buffer is other.buffer and _is_fixed(first, one) and _is_fixed(second, other):
                memory = np.empty(max(one.offset, other.offset) + 1, np.int8)
                meet = np.shares_memory(
                    _strided(memory, first, one), _strided(memory, second, other)
                )
            condition |= when & also if meet else False
    return condition


def is_identical(first: Array, second: Array) -> bool:
    """Say whether two arrays are sure to be the same elements in the same order."""
    one, other = first.where, second.where
    if not all(map(is_same, (len(first.shape), *first.shape), (len(second.shape), *second.shape))):
        return False
    return one is other or (
        isinstance(one, Place)
        and isinstance(other, Place)
        and one.buffer is other.buffer
        and all(map(is_same, (one.offset, *one.strides), (other.offset, *other.strides)))
    )


def row_major(shape: Sequence[Any], step: Any = 1) -> tuple[Any, ...]:
    """Return the strides of an array whose elements follow each other a step apart."""
    return tuple(math.prod(shape[axis + 1 :], start=step) for axis in range(len(shape)))


def allocate(dtype: Any, shape: Sequence[Any]) -> Array:
    """Return an unfilled array. It lasts until this code runs again."""
    out, room = emitter(), [max(0, span_of(length)[1]) for length in shape]
    if math.prod(room) > MOST_ELEMENTS:
        raise RefusalError(
            f"an array can have {MOST_ELEMENTS:,} elements at most"
            if is_known(*shape)
            else "the size of an array must be a constant, or an option of type `Size`"
        )
    words = -(-max(1, math.prod(room)) * out.width // 16) * 16
    if is_on_stack := words <= LARGEST_ON_STACK and out.stack_words + words <= STACK_WORDS:
        pointer = out.prologue.alloca(ir.ArrayType(I32, words))
        pointer.align, pointer.type = 64, POINTER
        out.stack_words += words
    else:
        workspace = out.read_word(machine.WORKSPACE, POINTER)
        pointer = out.prologue.gep(workspace, [I64(out.heap_words)], source_etype=I32)
        out.heap_words += words
    buffer = Buffer(
        pointer, words, lane=0 if out.width > 1 else None, step=out.width, is_on_stack=is_on_stack
    )
    return Array(as_dtype(dtype), tuple(shape), Place(buffer, 0, row_major(room, out.width)))


def as_dtype(dtype: Any) -> np.dtype[Any]:
    """Return the dtype that stands for another. All floats are alike."""
    if np.dtype(dtype).kind not in "biuf":
        raise RefusalError(f"an array holds numbers or truth values, not {np.dtype(dtype)}")
    return np.dtype(float) if np.dtype(dtype).kind == "f" else np.dtype(dtype)


TABLE = "which all episodes share. Keep what changes in the state, or work on a `.copy()`"


def table(contents: arrays.Array) -> Array:
    """Return a constant array."""
    flat = contents.astype(as_dtype(contents.dtype), order="C").ravel()
    buffer = Buffer(None, len(flat), name="a table", read_only=TABLE, contents=flat)
    return Array(flat.dtype, contents.shape, Place(buffer, 0, row_major(contents.shape)))


def rebuffered(array: Array, **changes: Any) -> Array:
    """Return the same elements, under other facts about their buffer."""
    return array.viewed(array.shape, lambda p: replace(p, buffer=replace(p.buffer, **changes)))


def _address(place: Place) -> Any:
    out, buffer, offset = emitter(), place.buffer, place.offset
    if buffer.pointer is None:
        buffer.pointer = _emit_table(buffer.contents)
    if varies(offset) and buffer.lane is not None:
        offset += lane_numbers()
    low, high = span_of(offset)
    out.hazards += not varies(offset) and not (low >= 0 and high < (buffer.size or 0))
    address = buffer.pointer
    for steps in (buffer.lane, offset) if buffer.lane is not None else (offset,):
        address = out.builder.gep(address, [lift(steps, INT)], not varies(steps), source_etype=I32)
    address.type = ir.VectorType(POINTER, out.width) if varies(offset) else POINTER
    return address


def _emit_table(contents: Any) -> Any:
    try:
        data = bytearray(narrowed(contents).tobytes())
    except OverflowError as error:
        raise RefusalError(f"in a table, {error}") from None
    module, kind = emitter().module, ir.ArrayType(I8, len(data))
    variable = ir.GlobalVariable(module, kind, module.get_unique_name("table"))
    variable.initializer, variable.global_constant, variable.linkage = kind(data), True, "private"
    variable.align, variable.type = 64, POINTER
    return variable


def _tell_apart(instruction: Any, buffer: Buffer) -> None:
    """Let LLVM know that buffers of different groups do not overlap."""
    out = emitter()
    if ("group", buffer.group) not in out.memo:
        root = out.module.add_metadata(["buffers"])
        kind = out.module.add_metadata([f"group {len(out.memo)}", root, I64(0)])
        out.memo["group", buffer.group] = out.module.add_metadata([kind, kind, I64(0)])
    instruction.set_metadata("tbaa", out.memo["group", buffer.group])


def _read(place: Place, dtype: np.dtype[Any]) -> Any:
    out, buffer, form = emitter(), place.buffer, max(INT, form_for(dtype.type))
    if buffer.contents is not None and is_known(place.offset):
        return buffer.contents[place.offset]
    kind = type_of(form, varies(place.offset) or buffer.lane is not None)
    if varies(place.offset):
        mask = lift(out.mask & out.live, BOOL, True)
        value = out.intrinsic("masked.gather", kind, _address(place), I32(4), mask, kind(None))
        out.work += out.width
    else:
        value = out.builder.load(_address(place), align=4, typ=kind)
    _tell_apart(value, buffer)
    if dtype.kind == "b":
        return Number(truth(Number(value, INT)).value, BOOL, frozenset([np.bool_]))
    number = Number(value, form, frozenset([dtype.type]))
    if form == INT and dtype.itemsize < 4:
        number.span = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return number


def _write(place: Place, dtype: np.dtype[Any], number: Any, lanes: str) -> None:
    out, form = emitter(), max(INT, form_for(dtype.type))
    mask, by_lane = getattr(out, lanes), place.buffer.lane is not None
    assert by_lane or out.width == 1, "lanes write only to their own words"
    out.work += 1
    if varies(place.offset):
        values, mask = lift(number, form, True), lift(out.mask & out.live, BOOL, True)
        stored = out.intrinsic(
            "masked.scatter", ir.VoidType(), values, _address(place), I32(4), mask
        )
        out.work += out.width
    else:
        if not is_known(mask):
            number = select(mask, number, _read(place, dtype))
        stored = out.builder.store(lift(number, form, by_lane), _address(place), align=4)
    _tell_apart(stored, place.buffer)
