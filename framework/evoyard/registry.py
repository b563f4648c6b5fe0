"""Finds plugins, and looks up what they offer. One broken plugin does not affect the others."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from inspect import getmembers
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from evoyard import hookspecs
from evoyard.contracts.component import Component
from evoyard.errors import InputError, explain, suggest
from evoyard.files import read_text
from evoyard.local_code import free_name, load_file

KINDS = ("task", "controller", "head", "optimizer", "reporter", "paper")
BUILT_IN = "evoyard"
FROM_PYTHON = "Python"
NAME_THE_FILE = "Load a plugin file with `--set plugins=FILE`, and name the component in it."
HOOKS = [name for name in vars(hookspecs) if name.startswith("evoyard_")]


@dataclass(frozen=True)
class Offer:
    """A component class or a preset, and the distribution or file that it comes from."""

    value: Any
    source: str
    installed: bool


@cache
def _entry_points() -> list[tuple[str, Any]]:
    """Load each entry point on its own. A plugin that fails is represented by its exception."""
    found: list[tuple[str, Any]] = []
    for point in entry_points(group="evoyard"):
        source = point.dist.name if point.dist else point.name
        try:
            found.append((source, point.load()))
        except (Exception, SystemExit) as error:
            found.append((source, error))
    return sorted(found, key=lambda pair: (pair[0] != BUILT_IN, pair[0]))


class Registry:
    """The installed plugins, and those that one config names: files, classes or modules."""

    def __init__(self, named: Iterable[Any] = ()) -> None:
        self.problems: list[str] = []
        self.callables: dict[str, Callable[..., Any]] = {}
        self.manager = pluggy.PluginManager("evoyard")
        self.manager.add_hookspecs(hookspecs)
        self._offers: dict[str, dict[str, Offer]] = {kind: {} for kind in (*KINDS, "preset")}
        for source, plugin in _entry_points():
            try:
                if isinstance(plugin, BaseException):
                    raise plugin
                self._add(plugin, source, installed=True)
            except (Exception, SystemExit) as error:
                self.problems.append(f"Plugin '{source}' was skipped: {_reason(error)}")
        for plugin in named:
            source = str(plugin) if isinstance(plugin, Path) else FROM_PYTHON
            try:
                self._add(load_file(plugin) if isinstance(plugin, Path) else plugin, source, False)
            except Exception as error:
                raise InputError(f"Plugin {source}: {_reason(error)}") from error

    def offers(self, kind: str) -> Mapping[str, Offer]:
        """Return all that there is of one kind, or the presets, by name."""
        return self._offers[kind]

    def find(self, kind: str, name: Any) -> Any:
        """Return a component class, or raise ValueError with the nearest name."""
        if isinstance(name, str) and name in self._offers[kind]:
            return self._offers[kind][name].value
        hint = (
            NAME_THE_FILE if str(name).endswith(".py") else suggest(str(name), self._offers[kind])
        )
        raise ValueError("\n".join([f"there is no {kind} '{name}'. {hint}", *self.problems]))

    def preset(self, name: str) -> tuple[dict[str, Any], Path]:
        """Return a preset's table, and the folder that its paths are relative to."""
        preset = self.find("preset", name)
        if isinstance(preset, Path):
            return read_toml(preset), preset.parent
        return dict(preset), Path()

    def _add(self, plugin: Any, source: str, installed: bool) -> None:
        if _is_component(plugin):
            self._offer_component(plugin, source, installed)
        elif callable(plugin) and not (isinstance(plugin, type) and _has_hooks(plugin)):
            self.callables[free_name(plugin, self.callables)] = plugin
        elif not self.manager.is_registered(plugin):
            _check_hooks(self.manager, plugin)
            self.manager.register(plugin, f"{source} {id(plugin)}")
            for component in self._ask(plugin, "evoyard_components") or _defined_in(plugin):
                self._offer_component(component, source, installed)
            for name, preset in (self._ask(plugin, "evoyard_presets") or {}).items():
                self._offer("preset", name, Offer(preset, source, installed))

    def _ask(self, plugin: Any, hook: str) -> Any:
        implementations = getattr(self.manager.hook, hook).get_hookimpls()
        return next((own.function() for own in implementations if own.plugin is plugin), None)

    def _offer_component(self, component: Any, source: str, installed: bool) -> None:
        if not _is_component(component):
            raise InputError(f"{component!r} is not a subclass of Task, Controller or the like.")
        if not re.fullmatch(r"\w[\w.-]*", str(getattr(component, "name", ""))):
            raise InputError(
                f'{component.__name__} needs a name, such as name = "my-{component.kind}".'
            )
        self._offer(component.kind, component.name, Offer(component, source, installed))

    def _offer(self, kind: str, name: str, offer: Offer) -> None:
        """Keep the first of two installed offers, but let what the user named replace either."""
        rival = self._offers[kind].setdefault(name, offer)
        if rival.value is not offer.value:
            kept, lost = (rival, offer) if offer.installed else (offer, rival)
            self._offers[kind][name] = kept
            self.problems.append(
                f"'{lost.source}' and '{kept.source}' both offer a {kind} '{name}'. "
                f"The one from '{kept.source}' is used."
            )


@cache
def installed() -> Registry:
    """Return the registry of installed plugins alone."""
    return Registry()


def read_toml(path: Path) -> dict[str, Any]:
    """Read a config file."""
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else explain(error)


def _is_component(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Component) and hasattr(value, "kind")


def _has_hooks(plugin: Any) -> bool:
    return any(
        name.startswith("evoyard_") or hasattr(member, "evoyard_impl")
        for name, member in getmembers(plugin)
    )


def _defined_in(plugin: Any) -> list[type[Component]]:
    members = vars(plugin).values() if isinstance(plugin, ModuleType) else ()
    own = [m for m in members if _is_component(m) and m.__module__ == plugin.__name__]
    bases = {base for component in own for base in component.__mro__[1:]}
    return [component for component in own if "name" in vars(component) or component not in bases]


def _check_hooks(manager: pluggy.PluginManager, plugin: Any) -> None:
    for name in dir(plugin):
        marked = manager.parse_hookimpl_opts(plugin, name)
        if marked is not None and (marked.get("specname") or name) not in HOOKS:
            raise InputError(f"there is no hook '{name}'. {suggest(name, HOOKS)}")
        if marked is None and name in HOOKS:
            raise InputError(f"the hook '{name}' needs the decorator @evoyard.hookimpl.")
