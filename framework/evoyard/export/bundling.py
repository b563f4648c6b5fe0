"""Writes objects out as one Python module, with the source of all the code that they reach.

Only libraries are imported. A class keeps the methods that some reached code mentions, and a
component's properties are worked out beforehand, as they are for the compiler.
"""

import ast
import builtins
import inspect
import keyword
import math
import sys
import textwrap
from collections.abc import Iterator, Mapping
from enum import Enum, EnumType
from functools import cached_property, partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from evoyard.contracts.component import Component
from evoyard.errors import PluginError
from evoyard.jit.fingerprint import UNMENTIONED, from_library, unwrapped

SPECIAL = {*UNMENTIONED, "__init__", "__post_init__"}
LINE = 96
MAKER = """def _made(kind, **attributes):
    made = object.__new__(kind)
    for name, value in attributes.items():
        object.__setattr__(made, name, value)
    return made"""


def bundle(values: Mapping[str, Any], entries: set[str]) -> str:
    """Return statements that give some names these values, which keep the methods in `entries`.

    Those names stay free in the module.
    """
    mentioned = SPECIAL | entries
    while True:  # More code mentions more attributes, which may be more code.
        module, before = _Module(mentioned, {*entries, *values}), len(mentioned)
        lines = [f"{name} = {module.expression(value)}" for name, value in values.items()]
        module.write_waiting()
        if len(mentioned) == before:
            return "\n\n\n".join(["\n".join(sorted(module.imports)), *module.definitions, *lines])


class _Module:
    def __init__(self, mentioned: set[str], reserved: set[str]) -> None:
        self.imports, self.definitions = {"import numpy as np"}, [MAKER]
        self._mentioned, self._names = mentioned, dict[int, tuple[str, Any]]()
        self._taken = {*reserved, "np", "_made", *vars(builtins), *keyword.kwlist}
        self._globals: dict[tuple[str, int], str] = {}
        self._waiting: list[tuple[str, Any]] = []

    def write_waiting(self) -> None:
        """Define the globals that functions read. They come last, as they may need any class."""
        while self._waiting:
            name, value = self._waiting.pop(0)
            text = self.expression(value)
            self.definitions.append(f"{name} = {text}")

    def expression(self, value: Any) -> str:
        """Return code for a value, and first define whatever that names."""
        value = unwrapped(value)
        if isinstance(value, Enum):
            return f"{self.expression(type(value))}.{value.name}"
        if type(value) is float and not math.isfinite(value):
            return f"float('{value}')"
        if type(value) in (type(None), type(...), bool, int, float, str, bytes, range, slice):
            return repr(value)
        if isinstance(value, np.ndarray | np.generic | np.dtype):
            return _numpys(value)
        if isinstance(value, list | tuple | set | frozenset | dict):
            return self._collection(value)
        if isinstance(value, partial):
            keywords = [f"{k}={self.expression(v)}" for k, v in value.keywords.items()]
            given = [*map(self.expression, (value.func, *value.args)), *keywords]
            return _joined(f"{self.expression(partial)}(", given, ")")
        if isinstance(value, MethodType):
            self._mentioned.add(value.__name__)
            return f"{self.expression(value.__self__)}.{value.__name__}"
        if (callable(value) or isinstance(value, ModuleType)) and from_library(value):
            return self._imported(value)
        if isinstance(value, FunctionType | type):
            return self._defined(value)
        if isinstance(value, ModuleType):
            wanted = [n for n in sorted(self._mentioned - SPECIAL) if n in _offered(value)]
            return self._instance(SimpleNamespace, {name: getattr(value, name) for name in wanted})
        if from_library(type(value)) and not isinstance(value, SimpleNamespace):
            raise PluginError(f"A {type(value).__name__} cannot be written as source.")
        return self._instance(type(value), dict(self._attributes(value)))

    def _collection(self, value: Any) -> str:
        if isinstance(value, dict):
            pairs = [f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items()]
            return _joined("{", pairs, "}")
        items = [*map(self.expression, value)]
        if hasattr(value, "_fields"):
            named = map("{}={}".format, value._fields, items)
            return _joined(f"{self.expression(type(value))}(", [*named], ")")
        if isinstance(value, tuple):
            return _joined("(", items, ",)" if len(items) == 1 else ")")
        text = _joined("[", items, "]")
        return text if isinstance(value, list) else f"{type(value).__name__}({text})"

    def _instance(self, kind: type, attributes: dict[str, Any]) -> str:
        given = [f"{name}={self.expression(value)}" for name, value in attributes.items()]
        if kind is SimpleNamespace:
            return _joined(f"{self.expression(kind)}(", given, ")")
        return _joined("_made(", [self.expression(kind), *given], ")")

    def _attributes(self, value: Any) -> Iterator[tuple[str, Any]]:
        kind = type(value)
        if kind is SimpleNamespace:
            yield from vars(value).items()
            return
        for name in sorted(self._mentioned - SPECIAL):
            member = inspect.getattr_static(kind, name, None)
            is_own = name in getattr(value, "__dict__", ()) or inspect.ismemberdescriptor(member)
            if is_own or _is_evaluated(kind, member) or _is_private(value, name):
                try:
                    yield name, getattr(value, name)
                except Exception:  # Then the code that mentions it does not read it from here.
                    continue

    def _imported(self, value: Any) -> str:
        if isinstance(value, ModuleType):
            top = value.__name__.partition(".")[0]
            if top not in ("numpy", *sys.stdlib_module_names):
                raise PluginError(f"It uses {top}, and an exported file has only numpy.")
            if top == "numpy":
                return value.__name__.replace("numpy", "np", 1)
            self.imports.add(f"import {value.__name__}")
            self._taken.add(top)
            return value.__name__
        short = value.__name__
        name = getattr(value, "__qualname__", short)
        if getattr(np, short, None) is value:
            return f"np.{short}"
        home = (getattr(value, "__module__", None) or "builtins").lstrip("_")
        return name if home == "builtins" else f"{self._imported(sys.modules[home])}.{name}"

    def _free(self, wanted: str) -> str:
        name = wanted if wanted.isidentifier() else "function"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _defined(self, value: Any) -> str:
        if id(value) not in self._names:
            self._names[id(value)] = (name := self._free(value.__name__)), value
            text = (
                self._class(value, name) if isinstance(value, type) else self._function(value, name)
            )
            self.definitions.append(text)
        return self._names[id(value)][0]

    def _class(self, kind: type, name: str) -> str:
        fields = getattr(kind, "_fields", None)
        bases = [self.expression(base) for base in kind.__bases__ if _is_kept(base)]
        if fields and kind.__bases__ == (tuple,):
            self.imports.add("import collections")
            defaults = self.expression(kind.__new__.__defaults__)
            bases = [f"collections.namedtuple({name!r}, {fields!r}, defaults={defaults})"]
        members = []
        if issubclass(kind, Enum):
            members = [f"{n} = {self.expression(m.value)}" for n, m in kind.__members__.items()]
        for key, member in vars(kind).items():
            is_made = key in (fields or ()) or (
                isinstance(member, Enum) and isinstance(kind, EnumType)
            )
            if key in self._mentioned and not is_made and not _is_evaluated(kind, member):
                members += self._member(kind, key, member)
        body = textwrap.indent("\n\n".join(members) or "pass", "    ")
        parents = f"({', '.join(bases)})" if bases else ""
        return f"class {name}{parents}:\n{body}"

    def _member(self, kind: type, name: str, member: Any) -> list[str]:
        if inspect.ismemberdescriptor(member):
            return []
        if isinstance(member, staticmethod | classmethod | property):
            inner = member.fget if isinstance(member, property) else member.__func__
            return [f"@{type(member).__name__}\n{self._function(unwrapped(inner), name)}"]
        if not isinstance(member := unwrapped(member), FunctionType):
            return [f"{name} = {self.expression(member)}"]
        if name == "__init__" and hasattr(kind, "__dataclass_fields__"):  # It has no source.
            return [self._initializer(kind)]
        is_generated = member.__code__.co_filename == "<string>" and name in SPECIAL
        return [] if is_generated else [self._function(member, name)]

    def _initializer(self, kind: type) -> str:
        given = inspect.signature(kind).parameters.values()
        listed = [
            p.name + ("" if p.default is p.empty else f"={self.expression(p.default)}")
            for p in given
        ]
        lines = [f"self.{p.name} = {p.name}" for p in given]
        lines += ["self.__post_init__()"] * hasattr(kind, "__post_init__")
        return f"def __init__({', '.join(['self', *listed])}):\n    " + "\n    ".join(
            lines or ["pass"]
        )

    def _function(self, function: FunctionType, name: str) -> str:
        tree = _syntax_of(function)
        tree.name, tree.decorator_list = name, []
        outer = inspect.getclosurevars(function).nonlocals
        own = set(_local_names(function.__code__)) - set(outer)
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute):
                self._mentioned.add(node.attr)
            for field in ("annotation", "returns"):
                if hasattr(node, field) and not isinstance(node, ast.AnnAssign):
                    setattr(node, field, None)
            if isinstance(node, ast.AnnAssign):
                node.annotation = ast.Constant(...)
        # Defaults were worked out where the function was made.
        tree.args.defaults = [self._parsed(value) for value in function.__defaults__ or ()]
        keywords = function.__kwdefaults__ or {}
        tree.args.kw_defaults = [
            self._parsed(keywords[a.arg]) if a.arg in keywords else None
            for a in tree.args.kwonlyargs
        ]
        scope = {**function.__globals__, **outer}
        for node in (node for statement in tree.body for node in ast.walk(statement)):
            if isinstance(node, ast.Name) and node.id in scope and node.id not in own:
                node.id = self._global(scope[node.id], node.id, own)
        return ast.unparse(ast.fix_missing_locations(tree))

    def _parsed(self, value: Any) -> ast.expr:
        return ast.parse(self.expression(value), mode="eval").body

    def _global(self, value: Any, name: str, shadowed: set[str]) -> str:
        """Return what to call a value that a function reads from outside."""
        value = unwrapped(value)
        is_named = isinstance(
            value, FunctionType | type | ModuleType | BuiltinFunctionType | np.ufunc
        )
        is_text = is_named and (from_library(value) or not isinstance(value, ModuleType))
        if is_text and (text := self.expression(value)).partition(".")[0] not in shadowed:
            return text
        if (key := (name, id(value))) not in self._globals:
            self._globals[key] = self._free(name)
            self._waiting.append((self._globals[key], value))
        return self._globals[key]


def _offered(module: ModuleType) -> Any:
    return getattr(module, "__all__", None) or vars(module)


def _is_evaluated(kind: type, member: Any) -> bool:
    """Say whether an attribute is written as the value that it has, and not as its code."""
    is_property = isinstance(member, property) and issubclass(kind, Component)
    return is_property or isinstance(member, cached_property)


def _is_private(value: Any, name: str) -> bool:
    return name in (getattr(value, "__pydantic_private__", None) or ())


def _is_kept(base: type) -> bool:
    """Leave out the host's classes of components, which only declare and configure."""
    return base not in (object, tuple) and not base.__module__.startswith(
        ("evoyard.contracts", "typing")
    )


def _local_names(code: Any) -> Iterator[str]:
    yield from (*code.co_varnames, *code.co_cellvars, "__class__")
    for inner in filter(inspect.iscode, code.co_consts):
        yield from (name for name in _local_names(inner) if name not in code.co_names)


def _syntax_of(function: FunctionType) -> Any:
    """Return a function's definition. That of a lambda is made into one."""
    code = function.__code__
    try:
        tree = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        raise PluginError(f"The source of {function.__qualname__} is in no file.") from None
    for node in reversed(list(ast.walk(tree))):  # Inner ones come first.
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min([node.lineno, *(d.lineno for d in node.decorator_list)]) == code.co_firstlineno:
                return node
        elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and _is_of(code, node):
            made: Any = ast.parse("def function(): return").body[0]
            made.args, made.body[0].value = node.args, node.body
            return made
    raise PluginError(f"The source of {function.__qualname__} has changed since it was loaded.")


def _is_of(code: Any, node: Any) -> bool:
    """Say whether some code is a lambda's, since a line may have several."""
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if d]
    return node.lineno == code.co_firstlineno and all(start <= a and b <= end for a, b in spans)


def _numpys(value: Any) -> str:
    if isinstance(value, np.dtype):
        return f"np.dtype({value.name!r})"
    if isinstance(value, np.generic):
        return f"np.{value.dtype.name}({_numbers(np.asarray(value))})"
    if not value.any():
        return f"np.zeros({value.shape}, np.{value.dtype.name})"
    rows = textwrap.indent(_numbers(value), "    ")
    text = f"np.array(\n{rows},\n    np.{value.dtype.name},\n)"
    return text if "\n" in rows else f"np.array({rows.strip()}, np.{value.dtype.name})"


def _numbers(array: Any) -> str:
    """Write all of an array's numbers, with the digits that give the same bits again."""

    def number(x: Any) -> str:
        return str(x) if math.isfinite(x) else f"float('{x}')"

    formats: Any = {"float_kind": number}
    return np.array2string(
        array, LINE - 8, separator=", ", formatter=formats, threshold=sys.maxsize
    )


def _joined(opening: str, items: list[str], closing: str) -> str:
    if len(line := f"{opening}{', '.join(items)}{closing}") <= LINE and "\n" not in line:
        return line
    body = textwrap.indent("".join(f"{item},\n" for item in items), "    ")
    return f"{opening}\n{body}{closing.lstrip(',')}"
