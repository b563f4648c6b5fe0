"""Settings as TOML and JSON hold them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from evoyard.bounds import Bounds
from evoyard.errors import InputError
from evoyard.local_code import CodeReference


def plain(value: Any, place: Callable[[Path, bool], str] = lambda path, _: str(path)) -> Any:
    """Return settings as TOML and JSON hold them. `place(path, is_code)` gives a file's text."""
    if isinstance(value, Bounds):
        return plain(value.setting())
    if isinstance(value, Mapping):
        return {str(k): plain(v, place) for k, v in value.items() if v is not None}
    if isinstance(value, list | tuple):
        return [plain(item, place) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return place(value, value.suffix == ".py")
    if isinstance(value, CodeReference):
        home = place(value.home, True) if isinstance(value.home, Path) else value.home
        return f"{home}:{value.name}"
    if not isinstance(value, str | int | float):
        raise InputError(f"An option that is a {type(value).__name__} cannot be saved in a config.")
    return value
