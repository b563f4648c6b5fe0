"""Loads Python files that a config names, with the files beside them that they import.

They are read afresh for each run, and leave nothing in `sys.path`, `sys.modules` or
`__pycache__`. So an edit always takes effect, and two folders can use the same module names.
"""

import ast
import builtins
import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationInfo
from pydantic_core import core_schema

from evoyard.contracts.component import folder_of
from evoyard.errors import explain

IN_MEMORY = "<memory>"
_serial = itertools.count()


class _Folder:
    """The modules of one folder."""

    def __init__(self, path: Path) -> None:
        self._path, self._prefix = path, f"_local{next(_serial)}_"
        self._modules: dict[str, ModuleType] = {}

    def find(self, name: str) -> Path | None:
        stem = self._path.joinpath(*name.split("."))
        return next((f for f in (stem / "__init__.py", Path(f"{stem}.py")) if f.is_file()), None)

    def imports(self, file: Path) -> Iterator[Path]:
        package = ".".join(file.relative_to(self._path).parts[:-1])
        for node in ast.walk(ast.parse(file.read_bytes(), file)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [alias.name for alias in node.names]
                if isinstance(node, ast.ImportFrom):
                    origin = resolve_name("." * node.level + (node.module or ""), package)
                    names = [f"{origin}.{name}" for name in names]
                for name in names:
                    parents = itertools.accumulate(name.split("."), "{}.{}".format)
                    yield from itertools.takewhile(bool, map(self.find, parents))

    def execute(self, name: str, file: Path) -> ModuleType:
        self._modules[name] = module = ModuleType(self._prefix + name)
        package = name if file.name == "__init__.py" else name.rpartition(".")[0]
        environment = {**vars(builtins), "__import__": self._import}
        vars(module).update(__file__=str(file), __package__=package, __builtins__=environment)
        sys.modules[module.__name__] = module  # Classes look their module up while they are made.
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        finally:
            del sys.modules[module.__name__]
        return module

    def _module(self, name: str) -> ModuleType:
        parent, _, child = name.rpartition(".")
        holder = self._module(parent) if parent else None
        if name not in self._modules:
            if (file := self.find(name)) is None:
                raise ModuleNotFoundError(f"No module named '{name}'")
            self.execute(name, file)
            if holder:
                setattr(holder, child, self._modules[name])
        return self._modules[name]

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        full = resolve_name("." * level + name, globals["__package__"]) if level else name
        top = full.partition(".")[0]
        if self.find(top) is None:
            return __import__(name, globals, locals, fromlist, level)
        module = self._module(full)
        for member in fromlist or ():
            if self.find(f"{full}.{member}"):
                self._module(f"{full}.{member}")
        return module if fromlist else self._module(top)


def load_file(file: Path) -> ModuleType:
    """Run a file, and return it as a module."""
    return _Folder(file.parent).execute(file.stem, file)


def with_helpers(file: Path) -> list[Path]:
    """List a file, and the files beside it that it imports, directly or not."""
    folder, found = _Folder(file.parent), [file]
    for known in found:
        found += [helper for helper in dict.fromkeys(folder.imports(known)) if helper not in found]
    return found


@dataclass(frozen=True)
class CodeReference:
    """An option that names a callable as `module:name`. From Python it may be the callable itself.

    The module is a file beside the config, or else an installed one.
    """

    home: Path | str
    name: str
    target: Callable[..., Any]

    def __str__(self) -> str:
        return f"{self.home}:{self.name}"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call it."""
        return self.target(*arguments, **keywords)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> Any:
        return core_schema.with_info_plain_validator_function(cls.read)

    @classmethod
    def read(cls, value: Any, info: ValidationInfo) -> "CodeReference":
        """Load what an option's value refers to, within a pydantic validator."""
        if isinstance(value, cls):
            return value
        if callable(value):
            return cls(IN_MEMORY, getattr(value, "__name__", type(value).__name__), value)
        home, _, name = str(value).rpartition(":")
        if not home:
            raise ValueError("a function of your own is written as module:name")
        if home == IN_MEMORY:
            if name not in (offered := (info.context or {}).get("callables", {})):
                raise ValueError(f"'{name}' was given from Python. Pass it again in `plugins`")
            return cls(home, name, offered[name])
        file = (folder_of(info) / f"{home.removesuffix('.py')}.py").absolute()
        try:
            module = load_file(file) if file.is_file() else import_module(home)
            target = reduce(getattr, name.split("."), module)
        except Exception as error:
            raise ValueError(f"loading it raised {explain(error)}") from error
        if not callable(target):
            raise ValueError(f"{name} cannot be called")
        return cls(file if file.is_file() else home, name, target)
