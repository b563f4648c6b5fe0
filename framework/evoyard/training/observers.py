"""Tells plugins and reporters about a run. One that fails is dropped, and the run goes on."""

import warnings
from collections.abc import Callable
from typing import Any

from evoyard.config.schema import Config
from evoyard.errors import Notice, explain

REPORTER_METHODS = {
    "evoyard_run_started": "started",
    "evoyard_compiling": "compiling",
    "evoyard_iteration_finished": "iterated",
    "evoyard_run_ended": "ended",
}


class DroppedNotice(Notice):
    """A reporter or a hook has raised an exception."""


class Observers:
    """The implementations of the observing hooks, and the config's reporters."""

    def __init__(self, config: Config) -> None:
        self._listeners: dict[str, list[tuple[str, Callable[..., Any], Any]]] = {}
        for hook, method in REPORTER_METHODS.items():
            caller = getattr(config.registry.manager.hook, hook)
            self._listeners[hook] = [
                *(
                    (own.plugin_name.rpartition(" ")[0], own.function, own.argnames)
                    for own in reversed(caller.get_hookimpls())
                ),
                *((r.name, getattr(r, method), caller.spec.argnames) for r in config.reporters),
            ]

    @property
    def follow_iterations(self) -> bool:
        """Whether anyone hears each iteration."""
        return bool(self._listeners["evoyard_iteration_finished"])

    def tell(self, hook: str, **arguments: Any) -> None:
        """Call each listener in turn, since pluggy would skip the rest after an exception."""
        for listener in tuple(self._listeners[hook]):
            name, function, wanted = listener
            try:
                function(*[arguments[argument] for argument in wanted])
            except Exception as error:
                self._listeners[hook].remove(listener)
                message = f"The run goes on without '{name}', which raised {explain(error)}"
                warnings.warn(message, DroppedNotice, stacklevel=2)
