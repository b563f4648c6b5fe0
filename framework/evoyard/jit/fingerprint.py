"""Names code by everything that it can reach, so that a cache cannot serve a stale kernel.

The compiler refuses whatever a fingerprint does not cover.
"""

import hashlib
import random
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import Enum, EnumType
from functools import cache, cached_property, lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
    UnionType,
)
from typing import Any

import numpy as np

from evoyard.jit.layouts import Part, Plan

# Code from these packages changes only with `toolchain()` or with Python itself.
LIBRARIES = {"numpy", "numba", "pydantic", *sys.stdlib_module_names} - {"__main__"}
HOST = ("evoyard.engine.", "evoyard.policy.", "evoyard.kit.", "evoyard.jit.")
PLAIN = (type(None), bool, int, float, str, bytes, range, slice, type(...), type(NotImplemented))
FACTS = (np.generic, np.dtype, np.finfo, np.iinfo)
CACHED = type(cache(print))
OPERATORS = "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor"
SPECIAL = "lt le gt ge eq ne neg pos invert abs len bool int float round contains getitem iter call"
UNMENTIONED = {
    *(f"__{side}{name}__" for name in OPERATORS.split() for side in ("", "r", "i")),
    *(f"__{name}__" for name in (*SPECIAL.split(), "setitem")),
}
"""Methods that code can reach without naming them."""


@cache
def toolchain() -> bytes:
    """Digest what turns a function into machine code: our compiler and its libraries."""
    versions = [version(name) for name in ("numba", "llvmlite")] + [np.__version__]
    digest, host = hashlib.sha256(repr(versions).encode()), Path(__file__).parents[1]
    for path in sorted(path for name in HOST for path in (host / name.split(".")[1]).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def _module_of(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return name if isinstance(name, str) else ""


def from_library(value: Any) -> bool:
    """Say whether a module, class or function belongs to one of `LIBRARIES`."""
    if isinstance(value, np.ufunc):
        return getattr(np, value.__name__, None) is value
    if isinstance(value, MethodDescriptorType | type):
        return _is_library_class(value if isinstance(value, type) else value.__objclass__)
    module = _module_of(value)
    # A decorator's wrapper borrows the module of what it wraps.
    home = value.__globals__.get("__name__") or "" if isinstance(value, FunctionType) else module
    return {module.partition(".")[0], home.partition(".")[0]} <= LIBRARIES


@lru_cache(maxsize=4096)
def _is_library_class(kind: type) -> bool:
    # A class that a call makes, such as `type(...)` or `Enum(...)`, may claim a library's module.
    module = _module_of(kind)
    if module.partition(".")[0] not in LIBRARIES or not all(map(from_library, kind.__bases__)):
        return False
    is_made = isinstance(kind, EnumType) or hasattr(kind, "_fields")
    return not is_made or getattr(sys.modules.get(module), kind.__name__, None) is kind


def unwrapped(value: Any) -> Any:
    """Return the function under `numba.njit` or `functools.cache`. Others stay as they are."""
    if isinstance(value, CACHED):
        return value.__wrapped__
    return (
        getattr(value, "py_func", value) if _module_of(type(value)).startswith("numba.") else value
    )


def is_generator(value: Any) -> bool:
    """Say whether a value is one of the `random` modules, a generator, or a method of one."""
    owner = value.__self__ if isinstance(value, MethodType | BuiltinFunctionType) else value
    generators = random.Random, np.random.RandomState, np.random.Generator
    is_numpys = callable(value) and _module_of(value).startswith("numpy.random")
    return value is random or value is np.random or isinstance(owner, generators) or is_numpys


def in_order(items: Iterable[Any]) -> list[Any]:
    """List some items. A set whose order changes with each process gets a fixed one."""

    def is_steady(item: Any) -> bool:
        return all(map(is_steady, item)) if isinstance(item, tuple) else type(item) in (int, float)

    is_fickle = isinstance(items, set | frozenset) and not all(map(is_steady, items))
    return sorted(items, key=repr) if is_fickle else list(items)


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _within(constant) if isinstance(constant, CodeType) else ()


@lru_cache(maxsize=4096)
def _read(code: CodeType) -> tuple[bytes, tuple[str, ...]]:
    """Digest a code object, and list the globals and attributes that it mentions."""
    digest = hashlib.sha256()
    names: dict[str, None] = {}
    for part in _within(code):
        constants = [
            in_order(c) if type(c) is frozenset else None if isinstance(c, CodeType) else c
            for c in part.co_consts
        ]
        lines = [(at, line and line - part.co_firstlineno) for at, _, line in part.co_lines()]
        shape = part.co_argcount, part.co_posonlyargcount, part.co_kwonlyargcount, part.co_flags
        variables = part.co_names, part.co_varnames, part.co_freevars, part.co_cellvars
        digest.update(repr((part.co_code, constants, lines, shape, variables)).encode())
        names |= dict.fromkeys(part.co_names)
    return digest.digest(), tuple(names)


class Fingerprint:
    """A digest of values, and of the code, globals, closures and attributes that they reach.

    Dicts, sets and instances count by their contents only `with_objects`. The properties of the
    `evaluated` classes are not followed, since their values are added instead.
    """

    def __init__(
        self,
        *values: Any,
        with_objects: bool = False,
        evaluated: Collection[type] = (),
        trusts_host: bool = True,
    ) -> None:
        self._with_objects = with_objects
        self._evaluated = evaluated
        self._trusts_host = trusts_host
        self.names = set(UNMENTIONED)
        self.functions: list[CodeType] = []
        """The code outside the host that was reached, in an order that the digest fixes."""
        self._digest = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._holders: list[tuple[Any, set[str]]] = []
        for value in values:
            self.add(value)

    def add(self, value: Any) -> None:
        """Take in one more value."""
        self._visit(value)
        # A module, class or instance counts for the attributes that any reached code mentions.
        while unread := [pair for pair in self._holders if len(pair[1]) < len(self.names)]:
            for holder, read in unread:
                fresh = self.names - read
                # With `super`, the members that a class overrides are within reach too.
                wanted = set(self.names) if "super" in fresh else fresh
                read |= fresh
                for name, member in self._members(holder, wanted):
                    self._note(self._seen[id(holder)][0], name)
                    self._visit(member)
        for holder, _ in self._holders:  # Which of the classes descend from which.
            bases = holder.__mro__ if isinstance(holder, type) else ()
            self._note(*(self._seen[id(base)][0] for base in bases if id(base) in self._seen))

    def hexdigest(self) -> str:
        """Return the digest of all that was added."""
        return self._digest.hexdigest()[:40]

    def covers(self, value: Any) -> bool:
        """Say whether the digest would differ if a value that was reached were another."""
        if isinstance(value, frozenset | tuple):
            return all(map(self.covers, value))
        if isinstance(value, UnionType):
            return self.covers(value.__args__)
        is_plain = type(value) in PLAIN or isinstance(value, (*FACTS, Part, Plan))
        return is_plain or id(value) in self._seen or self._is_fixed(value)

    def locate(self, code: CodeType | None, line: int) -> tuple[int | None, int]:
        """Return which of `functions` a line is in, and how far into it."""
        index = next((n for n, known in enumerate(self.functions) if known is code), None)
        return index, line - code.co_firstlineno if code else 0

    def _members(self, holder: Any, names: set[str]) -> Iterator[tuple[str, Any]]:
        owners: list[Mapping[str, Any]]
        if isinstance(holder, type):
            owners = [vars(owner) for owner in holder.__mro__ if not from_library(owner)]
        elif isinstance(holder, ModuleType):
            owners = [{} if holder.__name__ == "evoyard" else vars(holder)]
        else:
            slots = (
                n for n in names if isinstance(getattr(type(holder), n, 0), MemberDescriptorType)
            )
            owners = [getattr(holder, "__dict__", {}), {n: getattr(holder, n, None) for n in slots}]
        has_super, is_evaluated = "super" in self.names, any(holder is k for k in self._evaluated)
        for name in sorted(names.intersection(name for owner in owners for name in owner)):
            members = [owner[name] for owner in owners if name in owner]
            for member in members if has_super else members[:1]:
                if (
                    has_super
                    or not is_evaluated
                    or not isinstance(member, property | cached_property)
                ):
                    yield name, member

    def _note(self, *facts: Any) -> None:
        self._digest.update(repr(facts).encode())

    def _is_fixed(self, value: Any) -> bool:
        """Say whether a value is code that its name identifies."""
        if isinstance(value, BuiltinFunctionType):
            return isinstance(value.__self__, ModuleType) and from_library(value.__self__)
        kinds = FunctionType, ModuleType, type, np.ufunc, type(np.sum), MethodDescriptorType
        is_hosts = self._trusts_host and f"{_module_of(value)}.".startswith(HOST)
        if (
            isinstance(value, FunctionType)
            and value.__globals__.get("__name__") != value.__module__
        ):
            return from_library(value) and _module_of(value).startswith("numpy")
        return isinstance(value, kinds) and (from_library(value) or is_hosts)

    def _visit(self, value: Any) -> None:
        if type(value) in PLAIN:
            self._note(value)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self._note(
                type(value), value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
            )
        elif isinstance(value, (*FACTS, Part, Plan)):
            self._note(value)
            self._visit(value.kinds() if isinstance(value, Part) else None)
        elif isinstance(value, tuple | frozenset) and not isinstance(value, Enum):
            self._visit_all(type(value), *in_order(value))
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        elif self._is_fixed(value):
            self._note(_module_of(value), getattr(value, "__qualname__", value.__name__))
            is_hosts = not from_library(value) and not isinstance(value, BuiltinFunctionType)
            self.names |= _host_names(value) if is_hosts else set()
        elif (parts := self._parts(value)) is None:
            self._note(type(value).__name__)  # It is not covered.
        else:
            self._seen[id(value)] = len(self._seen), value
            self._visit_all(*parts)

    def _visit_all(self, *values: Any) -> None:
        self._note(len(values))
        for value in values:
            self._visit(value)

    def _parts(self, value: Any) -> list[Any] | None:
        """List what an object is made of, or return None for one that is not understood."""
        match value:
            case FunctionType():
                return self._of_function(value)
            case type():
                return self._of_class(value)
            case staticmethod() | classmethod():
                return [type(value), value.__func__]
            case property() | cached_property():
                return [property, value.fget if isinstance(value, property) else value.func]
            case MethodType() if not is_generator(value):
                return [value.__func__, value.__self__]
            case partial():
                return [value.func, value.args, tuple(value.keywords.items())]
            case UnionType():
                return [UnionType, *value.__args__]
            case list():
                return [type(value), *value]
            case set() | Mapping() if self._with_objects:
                return [
                    type(value),
                    *(value.items() if isinstance(value, Mapping) else in_order(value)),
                ]
        if unwrapped(value) is not value:
            return [unwrapped(value)]
        is_users = isinstance(value, SimpleNamespace) or not from_library(type(value))
        is_object = self._with_objects and is_users and not isinstance(value, (*PLAIN, np.ufunc))
        if not (is_object or isinstance(value, ModuleType | Enum)):
            return None
        self._holders.append((value, set()))
        return [type(value), *((value.name, value.value) if isinstance(value, Enum) else ())]

    def _of_function(self, function: FunctionType) -> list[Any]:
        digest, names = _read(function.__code__)
        self.names.update(names)
        self.functions += _within(function.__code__)
        cells = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
        used = [
            (name, function.__globals__[name]) for name in names if name in function.__globals__
        ]
        keywords = tuple(sorted((function.__kwdefaults__ or {}).items()))
        return [digest, function.__defaults__, keywords, tuple(cells), tuple(used)]

    def _of_class(self, kind: type) -> list[Any]:
        self._holders.append((kind, set()))
        if not self._trusts_host:  # A plugin may call any method of a class of the host's.
            self.names.update(name for name in vars(kind) if not name.startswith("__"))
        defaults = kind.__new__.__defaults__ if hasattr(kind, "_fields") else None
        members: Any = tuple(kind.__members__.items()) if isinstance(kind, EnumType) else ()
        bases = tuple(base if from_library(base) else base.__name__ for base in kind.__mro__[1:])
        return [kind.__name__, bases, getattr(kind, "_fields", ()), defaults, members]


@cache
def _host_names(value: Any) -> set[str]:
    """List the attributes that the host's own code reaches. `toolchain()` covers its text."""
    return Fingerprint(value, trusts_host=False).names


def members_of(kind: type) -> dict[str, Any]:
    """Return the attributes of a class, without those that a library gave it."""
    owners = [owner for owner in reversed(kind.__mro__) if not from_library(owner)]
    return {name: member for owner in owners for name, member in vars(owner).items()}
