"""A config as it is put together from layers, each value remembering where it came from."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evoyard.config.schema import COMPONENTS
from evoyard.contracts.component import Component
from evoyard.errors import InputError, suggest
from evoyard.registry import installed, read_toml

PHASE_ENDS = {"until", "until_score"}
Key = tuple[str, ...]
Source = str | os.PathLike[str] | Mapping[str, Any] | None
"""A config: the path of a file, the name of a preset, or a table."""


@dataclass(frozen=True)
class Origin:
    """What a message calls the place of a value, and the folder that its paths start from."""

    label: str
    folder: Path = field(default_factory=Path)


class Draft:
    """Layers of unchecked settings. Later ones win, and None takes a setting away."""

    def __init__(self) -> None:
        self.data: dict[str, Any] = {}
        self.origins: dict[Key, Origin] = {}
        self.title: str | None = None

    @classmethod
    def read(cls, source: Source) -> "Draft":
        """Start from a file, a preset or a table."""
        draft = cls()
        if isinstance(source, Mapping):
            draft.merge(source, Origin("config"))
        elif source is not None:
            path = Path(source)
            if path.is_file() or path.suffix or len(path.parts) != 1:
                draft.merge(read_toml(path), Origin(str(path), path.absolute().parent))
            else:
                draft._read_preset(str(source))
            draft.title = path.stem
        return draft

    def _read_preset(self, name: str) -> None:
        registry = installed()
        if name not in registry.offers("preset"):
            hint = suggest(name, registry.offers("preset"))
            if any(offer.value.table_for(name) for offer in registry.offers("task").values()):
                hint = f"It is a task: write --task {name}, or from Python task='{name}'."
            raise InputError(
                "\n".join([f"There is no file or preset '{name}'. {hint}", *registry.problems])
            )
        table, folder = registry.preset(name)
        if name in registry.offers("task"):  # It lies under every config of its task anyway.
            table = {"task": name}
        self.merge(table, Origin(f"preset {name}", folder))

    def copy(self) -> "Draft":
        """Return a draft that can be changed without changing this one."""
        twin = Draft()
        twin.data = nest(self.data, dotted=False)
        twin.origins = dict(self.origins)
        twin.title = self.title
        return twin

    def merge(self, layer: Mapping[str, Any], origin: Origin) -> None:
        """Lay settings over those so far."""
        for key, value in nest(layer).items():
            if key in COMPONENTS:
                value = self._as_table(value)
                self._rename(key, value.get("name") if isinstance(value, dict) else None)
            if key == "plugins":
                self._add_plugins(value, origin)
            else:
                self._put(self.data, (key,), value, origin)

    def assign(self, assignment: str, label: str = "--set") -> None:
        """Lay one KEY=VALUE over the settings so far."""
        key, equals, text = assignment.partition("=")
        if not equals or not all(key.strip().split(".")):
            raise InputError(
                f"{label} {assignment}: write KEY=VALUE, such as optimizer.population=50."
            )
        self.merge({key.strip(): parse_value(text.strip())}, Origin(label))

    def over(self, defaults: "Draft") -> "Draft":
        """Return these settings on top of others. A budget comes whole from one of the two."""
        result = defaults.copy()
        if self.data.get("budget"):
            result.data.pop("budget", None)
        result.merge(self.data, Origin("config"))
        result.origins = defaults.origins | self.origins
        result.title = self.title
        return result

    def name_of(self, kind: str) -> Any:
        """Return the name of the component of some kind, if one is named yet."""
        table = self.data.get(kind)
        return table.get("name") if isinstance(table, dict) else None

    def origin(self, *key: str) -> Origin:
        """Return where a setting, or failing that its table, came from."""
        known = (key[:length] for length in range(len(key), 0, -1))
        return next((self.origins[k] for k in known if k in self.origins), Origin("config"))

    def refusal(self, key: Key, problem: str) -> InputError:
        """Return the error for a setting, with its place."""
        return InputError(f"{self.origin(*key).label}: {'.'.join(key)}: {problem}")

    def _as_table(self, value: Any) -> Any:
        if isinstance(value, dict) and _is_class(value.get("name")):
            return value | self._as_table(value["name"])
        if isinstance(value, Component):
            chosen = {key: getattr(value, key) for key in value.model_fields_set}
            return self._as_table(type(value)) | chosen
        if _is_class(value):
            self._add_plugins([value], Origin("config"))
            return {"name": getattr(value, "name", None)}
        return {"name": value} if isinstance(value, str) else value

    def _rename(self, kind: str, name: Any) -> None:
        """Drop what belonged to a component, if another is named in its place."""
        if name is None or self.name_of(kind) in (None, name):
            return
        old = self.data.pop(kind)
        if kind == "controller" and "head" in old:
            self.data[kind] = {"head": old["head"]}
        elif kind != "controller" and isinstance(self.data.get("controller"), dict):
            self.data["controller"].pop("head", None)
        if isinstance(phases := self.data.get("schedule"), list):
            left = [
                {k: v for k, v in nest(p).items() if k != kind}
                for p in phases
                if isinstance(p, dict)
            ]
            self.data["schedule"] = left if any(p.keys() - PHASE_ENDS for p in left) else []

    def _add_plugins(self, plugins: Any, origin: Origin) -> None:
        known = self.data.setdefault("plugins", [])
        for plugin in plugins if isinstance(plugins, list | tuple) else [plugins]:
            if isinstance(plugin, str | os.PathLike):
                plugin = (origin.folder / Path(plugin).expanduser()).absolute()
                if not plugin.is_file():
                    raise InputError(f"{origin.label}: plugins: there is no file {plugin}.")
            elif isinstance(plugin, int | float | dict | list):
                raise InputError(f"{origin.label}: plugins: {plugin!r} is not the name of a file.")
            if plugin is not None and plugin not in known:
                known.append(plugin)

    def _put(self, table: dict[str, Any], key: Key, value: Any, origin: Origin) -> None:
        old = table.get(key[-1])
        if key == ("controller", "head"):
            value = self._as_table(value)
            if isinstance(old, dict) and isinstance(value, dict) and "name" in value:
                old = old if old.get("name") in (None, value["name"]) else None
        if isinstance(value, dict):
            table[key[-1]] = inner = old if isinstance(old, dict) else {}
            self.origins.setdefault(key, origin)
            for name, item in value.items():
                self._put(inner, (*key, name), item, origin)
        else:
            table[key[-1]], self.origins[key] = value, origin


def _is_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Component)


def parse_value(text: str) -> Any:
    """Read a value as TOML does. Other text is a string, and no text is None."""
    try:
        parsed = tomllib.loads(f"value = {text}")
    except tomllib.TOMLDecodeError:
        return text or None
    return parsed["value"] if len(parsed) == 1 else text


def nest(table: Mapping[str, Any], dotted: bool = True) -> dict[str, Any]:
    """Copy a table, turning its keys like "a.b" into tables within it."""
    result: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            value = nest(value, dotted and key != "study")
        elif isinstance(value, list):
            value = list(value)
        is_path = dotted and isinstance(key, str)
        *path, last = key.split(".", 2 if key.startswith("study.") else -1) if is_path else [key]
        inner = result
        for part in path:
            if not isinstance(inner.get(part), dict):
                inner[part] = {} if inner.get(part) is None else {"name": inner[part]}
            inner = inner[part]
        if isinstance(inner.get(last), dict) and (value is not None):
            value = inner[last] | (value if isinstance(value, dict) else {"name": value})
        inner[last] = value
    return result


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield a table's values with dotted keys."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
