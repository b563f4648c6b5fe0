"""The built-in tasks, their presets, and the papers that they come from."""

from collections.abc import Mapping
from pathlib import Path

from evoyard import hookimpl
from evoyard_tasks.forage.task import Forage


@hookimpl
def evoyard_components() -> list[type]:
    """Offer the tasks and the papers."""
    return [Forage]


@hookimpl
def evoyard_presets() -> Mapping[str, Path]:
    """Offer each task's presets."""
    return {file.stem: file for file in sorted(Path(__file__).parent.glob("*/*.toml"))}
