"""Refers to the members of local files: from an option, and from another process."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from importlib import import_module
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationInfo
from pydantic_core import core_schema

from evoyard.contracts.component import Component, folder_of
from evoyard.errors import explain
from evoyard.local_code.loading import Folder, load_file, module_of
from evoyard.local_code.scanning import all_copied

IN_MEMORY = "<memory>"


@dataclass(frozen=True)
class CodeReference:
    """An option that names a callable as `module:name`. From Python it may be the callable itself.

    The module is a file beside the config, or else an installed one.
    """

    home: Path | str
    name: str
    target: Callable[..., Any]
    folder: Folder | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.home}:{self.name}"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call it."""
        if self.folder is None:
            return self.target(*arguments, **keywords)
        with self.folder.on_path():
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
            return cls(IN_MEMORY, free_name(value, {}), value)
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
            target = follow(module, name)
        except Exception as error:
            raise ValueError(f"loading it raised {explain(error)}") from error
        if not callable(target):
            raise ValueError(f"{name} cannot be called")
        return cls(file if file.is_file() else home, name, target, vars(module).get("__folder__"))

    @classmethod
    def read_all(cls, values: Iterable[Any], info: ValidationInfo) -> tuple["CodeReference", ...]:
        """Load a list of them. Those from Python get names that no earlier option's has."""
        found = [value for value in info.data.values() if isinstance(value, cls)]
        earlier = len(found)
        for value in values:
            if callable(value) and not isinstance(value, cls):
                taken = {other.name: other.target for other in found if other.home == IN_MEMORY}
                value = cls(IN_MEMORY, free_name(value, taken), value)
            found.append(cls.read(value, info))
        return tuple(found[earlier:])


def free_name(function: Callable[..., Any], taken: Mapping[str, Any]) -> str:
    """Name a callable. Where others have its name, as lambdas do, it gets the next number."""
    own = getattr(function, "__name__", type(function).__name__)
    names = (f"{own}#{n}" if n > 1 else own for n in count(1))
    return next(name for name in names if taken.get(name, function) == function)


def references_of(component: Component) -> list[CodeReference]:
    """List the code that a component's options name."""
    lists = (v if isinstance(v, list | tuple) else [v] for v in component.options().values())
    return [item for items in lists for item in items if isinstance(item, CodeReference)]


class Parcel:
    """A file with all that belongs to it, for a machine that does not have it.

    It arrives as the path of a copy there.
    """

    def __init__(self, file: Path) -> None:
        self._file = file

    def __reduce__(self) -> tuple[Any, ...]:
        file = self._file
        members = all_copied(file)
        contents = tuple((m.relative_to(file.parent).as_posix(), m.read_bytes()) for m in members)
        return _unpack, (contents,)


def by_name(value: Any, locate: Callable[[Path], Any]) -> tuple[Any, ...] | None:
    """Return how another process gets a local file's member by running the file, if it is one.

    `locate(file)` stands for the file's path there.
    """
    if isinstance(value, CodeReference) and (folder := value.folder):
        return _reference, (value.home, locate(folder.file), value.name)
    if isinstance(value, ModuleType):
        module, path = value, ""
    elif callable(value) and hasattr(value, "__qualname__"):
        module, path = sys.modules.get(getattr(value, "__module__", ""), sys), value.__qualname__
    else:
        return None
    if not isinstance(folder := vars(module).get("__folder__"), Folder):
        return None
    if not is_member(module, path, value):
        return None
    return _member, (locate(folder.file), folder.name_of(module), path)


def is_member(module: ModuleType, path: str, value: Any) -> bool:
    """Say whether a dotted path within a module leads to a value."""
    try:
        return follow(module, path) is value
    except AttributeError:
        return False


def follow(module: ModuleType, path: str) -> Any:
    """Return what a dotted path within a module leads to."""
    return reduce(getattr, filter(None, path.split(".")), module)


def _member(file: Path, module: str, path: str) -> Any:
    return follow(module_of(file, module), path)


def _reference(home: Path, file: Path, name: str) -> CodeReference:
    module = module_of(file, file.stem)
    return CodeReference(home, name, follow(module, name), vars(module).get("__folder__"))


def _unpack(contents: tuple[tuple[str, bytes], ...]) -> Path:
    return Path(_scratch(contents).name, contents[0][0])


@lru_cache(maxsize=8)
def _scratch(contents: tuple[tuple[str, bytes], ...]) -> "tempfile.TemporaryDirectory[str]":
    scratch = tempfile.TemporaryDirectory(prefix="evoyard-")
    for name, content in contents:
        Path(scratch.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(scratch.name, name).write_bytes(content)
    return scratch
