"""Splits a kernel's arguments into what is compiled in and what is passed at run time."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.component import Component
from evoyard.jit.fingerprint import Fingerprint, members_of
from evoyard.jit.layouts import Part

# Kernels mention these names for other things. The methods run only in Python, and following them
# would compile in options that they alone read.
UNCOMPILED = ("outputs", "arrays")


@dataclass(frozen=True)
class Constant:
    """A value that is compiled in."""

    value: Any = field(repr=False)


@dataclass(frozen=True)
class NumberSlot:
    """A number in one word of the frame."""

    real: bool


@dataclass(frozen=True)
class ArraySlot:
    """An array's address, followed by those of its lengths and strides that `geometry` omits."""

    real: bool
    axes: int
    geometry: tuple[int | None, ...]
    shared: bool


@dataclass(frozen=True)
class KernelSlot:
    """Another kernel: the addresses of its code and of its frame."""


@dataclass(frozen=True)
class RecordSlot:
    """An object: its class, for the methods, and a slot for each attribute."""

    owner: type = field(repr=False)
    fields: tuple[tuple[str, "Slot"], ...]
    hidden: tuple[str, ...] = ()
    """Methods that the fingerprint does not cover, which must therefore not compile."""


Slot = Constant | NumberSlot | ArraySlot | KernelSlot | RecordSlot


class Frame:
    """The run-time words of one bound kernel, and the slots that say how to read them."""

    def __init__(self, function: Any, arguments: tuple[Any, ...], flexible: bool) -> None:
        self._flexible = flexible
        self._words: list[int] = []
        self._kept: list[Any] = [arguments]
        code = [function, *(type(record) for record in _records(arguments))]
        self._code, self._reached = code, Fingerprint(code, skipped=UNCOMPILED)
        # An attribute may be a function, which mentions further attributes.
        known = -1
        while known < len(self._reached.names):
            known, self._words = len(self._reached.names), []
            self._constants: list[Any] = []
            self.slots = tuple(self._describe(argument) for argument in arguments)
            self._reached.add([repr(self.slots), self._constants])
        self.fingerprint = self._reached.hexdigest()
        self.words = np.array(self._words, np.int64)

    @property
    def code_fingerprint(self) -> str:
        """A digest of all the code that the kernel reaches, whatever its sizes and options."""
        items = [
            item for c in self._constants for item in (c if isinstance(c, tuple | list) else [c])
        ]
        classes = [type(value) for value in (*self._constants, *items) if _is_record(value)]
        states = [value.kinds() for value in self._constants if isinstance(value, Part)]
        return Fingerprint(self._code, list(filter(callable, items)), classes, states).hexdigest()

    def _constant(self, value: Any) -> Constant:
        self._constants.append(value)
        return Constant(value)

    def _describe(self, value: Any) -> Slot:
        if isinstance(value, np.ndarray):
            return self._array(value, fixed=not self._flexible, shared=False)
        if isinstance(value, Component):
            methods = (
                name for name, m in members_of(type(value)).items() if isinstance(m, FunctionType)
            )
            hidden = tuple(
                name for name in methods if name not in self._reached.names or name in UNCOMPILED
            )
            return RecordSlot(type(value), tuple(self._attributes(value)), hidden)
        if _is_record(value):
            fields = zip(value._fields, map(self._describe, value), strict=True)
            return RecordSlot(type(value), tuple(fields))
        if hasattr(value, "addresses"):
            self._words += value.addresses
            return KernelSlot()
        return self._number(value) if type(value) in (int, float) else self._constant(value)

    def _attributes(self, component: Component) -> Iterator[tuple[str, Slot]]:
        members = members_of(type(component))
        for name in sorted(self._reached.names.intersection([*members, *vars(component)])):
            if isinstance(members.get(name), FunctionType | classmethod) and name not in vars(
                component
            ):
                continue
            value = getattr(component, name)
            if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biuf":
                table = np.ascontiguousarray(value, "f4" if value.dtype.kind == "f" else "i4")
                self._kept.append(table)
                yield name, self._array(table, fixed=True, shared=True)
            elif isinstance(value, float | np.floating) or component.is_adjustable(name):
                yield name, self._number(value)
            else:
                yield name, self._constant(value)

    def _number(self, value: Any) -> NumberSlot:
        real = not isinstance(value, int)
        self._words.append(struct.unpack("q", struct.pack("d", value))[0] if real else value)
        return NumberSlot(real)

    def _array(self, array: Array, fixed: bool, shared: bool) -> ArraySlot:
        if array.dtype not in (np.float32, np.int32):
            raise TypeError(f"kernels take float32 and int32 arrays, not {array.dtype}")
        geometry = (*array.shape, *(stride // 4 for stride in array.strides))
        passed = () if fixed else geometry[:-1]
        self._words += [array.ctypes.data, *passed]
        known = (*[None] * len(passed), *geometry[len(passed) :])
        return ArraySlot(array.dtype.kind == "f", array.ndim, known, shared)


def _is_record(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def _records(values: tuple[Any, ...]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Component):
            yield value
        elif _is_record(value):
            yield value
            yield from _records(value)
