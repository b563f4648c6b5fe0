"""Names code by everything that it can reach, so that a cache cannot serve a stale kernel."""

import hashlib
from collections.abc import Collection
from enum import Enum
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from evoyard.jit.layouts import Part, Plan

# Code from these packages changes only with `toolchain()`.
LIBRARIES = {"builtins", "math", "numpy", "numba", "operator", "_operator", "pydantic", "typing"}
HOST = ("evoyard.engine.", "evoyard.kit.", "evoyard.jit.")
PLAIN = (type(None), bool, int, float, str, bytes, np.generic, np.dtype, range, type(...))


@cache
def toolchain() -> bytes:
    """Digest what turns a function into machine code: our compiler and its libraries."""
    digest = hashlib.sha256(repr([version(name) for name in ("numba", "llvmlite")]).encode())
    host = Path(__file__).parents[1]
    for path in sorted(
        [*host.glob("jit/**/*.py"), *host.glob("kit/*.py"), *host.glob("engine/*.py")]
    ):
        digest.update(path.read_bytes())
    return digest.digest()


def from_library(value: Any) -> bool:
    """Say whether a module, class or function belongs to one of `LIBRARIES`."""
    module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return (module or "").partition(".")[0] in LIBRARIES


@lru_cache(maxsize=4096)
def _read(code: CodeType) -> tuple[bytes, tuple[str, ...]]:
    """Digest a code object, and list the globals and attributes that it mentions."""
    names, constants = list(code.co_names), []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constant, inner = _read(constant)
            names += inner
        constants.append(sorted(map(repr, constant)) if type(constant) is frozenset else constant)
    facts = (code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants)
    return hashlib.sha256(repr(facts).encode()).digest(), tuple(names)


class Fingerprint:
    """A digest of values, and of the code, globals, closures and attributes that they reach.

    Components' methods with `skipped` names are left out.
    """

    def __init__(
        self, *values: Any, skipped: Collection[str] = (), trusts_host: bool = True
    ) -> None:
        self._skipped = skipped
        self._trusts_host = trusts_host
        self.names = {"__contains__", "__len__"}
        self._digest = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._holders: list[tuple[Any, set[str]]] = []
        for value in values:
            self.add(value)

    def add(self, value: Any) -> None:
        """Take in one more value."""
        self._visit(value)
        # A module or class counts for those of its attributes that any reached code mentions.
        while unread := [(h, read) for h, read in self._holders if len(read) < len(self.names)]:
            for holder, read in unread:
                members, fresh = members_of(holder), self.names - read
                read |= fresh
                for name in sorted(fresh.intersection(members)):
                    is_method = isinstance(members[name], FunctionType)
                    if name in self._skipped and is_method and hasattr(holder, "model_fields"):
                        continue
                    self._note(holder.__qualname__ if isinstance(holder, type) else "", name)
                    self._visit(members[name])

    def hexdigest(self) -> str:
        """Return the digest of all that was added."""
        return self._digest.hexdigest()[:40]

    def _note(self, *facts: Any) -> None:
        self._digest.update(repr(facts).encode())

    def _visit(self, value: Any) -> None:
        value = getattr(value, "py_func", value) if callable(value) else value
        if isinstance(value, Enum):
            self._visit(value.value)
        elif isinstance(value, PLAIN):
            self._note(value)
        elif isinstance(value, np.ndarray):
            self._note(value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, tuple | list):
            self._note(len(value))
            for item in (*value, type(value)) if hasattr(value, "_fields") else value:
                self._visit(item)
        elif isinstance(value, staticmethod):
            self._visit(value.__func__)
        elif isinstance(value, FunctionType | ModuleType | type):
            self._visit_code(value)
        elif isinstance(value, Part | Plan):
            self._note(value)
            self._visit(value.kinds() if isinstance(value, Part) else None)
        else:
            # The compiler reads nothing from any other object, apart from a built-in's identity.
            self._note(type(value).__name__, getattr(value, "__name__", None))

    def _visit_code(self, value: Any) -> None:
        if id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
            return
        self._seen[id(value)] = len(self._seen), value
        if from_library(value):
            self._note(getattr(value, "__module__", None), value.__name__)
        elif self._trusts_host and (getattr(value, "__module__", None) or "").startswith(HOST):
            self._note(value.__module__, value.__qualname__)
            self.names |= _host_names(value)
        elif isinstance(value, FunctionType):
            digest, names = _read(value.__code__)
            self.names.update(names)
            self._note(digest)
            self._visit(value.__defaults__)
            self._visit(sorted((value.__kwdefaults__ or {}).items()))
            self._visit([cell.cell_contents for cell in value.__closure__ or ()])
            self._visit([(n, value.__globals__[n]) for n in names if n in value.__globals__])
        else:
            self._visit(getattr(value, "_fields", ()))
            self._visit(list(getattr(value, "_field_defaults", {}).items()))
            self._holders.append((value, set()))
            if not self._trusts_host and isinstance(value, type):  # A plugin may call any method.
                self.names.update(name for name in vars(value) if not name.startswith("__"))


@cache
def _host_names(value: Any) -> set[str]:
    """List the attributes that the host's own code reaches. `toolchain()` covers its text."""
    return Fingerprint(value, trusts_host=False).names


def members_of(holder: Any) -> dict[str, Any]:
    """Return the attributes of a module or class, without those that a library gave it."""
    if isinstance(holder, ModuleType):
        return {} if holder.__name__ == "evoyard" else vars(holder)
    owners = [owner for owner in reversed(holder.__mro__) if not from_library(owner)]
    return {name: member for owner in owners for name, member in vars(owner).items()}
