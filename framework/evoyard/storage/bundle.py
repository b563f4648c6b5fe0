"""Makes a config self-contained: plain TOML, beside copies of the code and data that it names."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import tomli_w

from evoyard.config.schema import Config
from evoyard.contracts.component import Component
from evoyard.errors import InputError
from evoyard.jit.fingerprint import Fingerprint
from evoyard.local_code import IN_MEMORY, CodeReference, with_helpers
from evoyard.registry import BUILT_IN, FROM_PYTHON


def plain(value: Any, place: Callable[[Path, bool], str] = lambda path, _: str(path)) -> Any:
    """Return settings as TOML and JSON hold them. `place(path, is_code)` gives a file's text."""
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


class Bundle:
    """Files by their path within a folder, and where the copied ones came from."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.originals: dict[str, Path] = {}

    @classmethod
    def of(cls, config: Config) -> "Bundle":
        """Return the files with which a run's folder starts."""
        bundle = cls()
        table = bundle.table(config)
        bundle.files["config.toml"] = to_toml(table)
        return bundle

    def table(self, config: Config) -> dict[str, Any]:
        """Return a config's plain table, and take in the files that it names."""
        table = config.table()
        table["plugins"] = [plugin for plugin in config.plugins if isinstance(plugin, Path)]
        offers = config.registry.offers("reporter")
        kept = zip(table["reporters"], config.reporters, strict=True)
        table["reporters"] = [entry for entry, r in kept if offers[r.name].source != FROM_PYTHON]
        result: dict[str, Any] = plain(table, self._place)
        return result

    def _place(self, file: Path, is_code: bool) -> str:
        group = with_helpers(file) if is_code else [file]
        folder, number = PurePath("plugins" if is_code else "data"), 1
        # Files from different folders may have the same name.
        while any(
            self.originals.get((folder / f.relative_to(file.parent)).as_posix(), f) != f
            for f in group
        ):
            number += 1
            folder = folder.with_name(f"{'plugins' if is_code else 'data'}{number}")
        for member in group:
            name = (folder / member.relative_to(file.parent)).as_posix()
            self.files[name], self.originals[name] = member.read_bytes(), member
        return (folder / file.name).as_posix()


def to_toml(table: dict[str, Any]) -> bytes:
    """Return a plain table as the content of a file."""
    return tomli_w.dumps(table).encode()


def code_digests(config: Config) -> dict[str, str]:
    """Digest the code of a run that is neither built in nor a local file."""
    digests = {}
    for part in config.parts:
        offer = config.registry.offers(part.kind)[part.name]
        if offer.source != BUILT_IN and (offer.installed or offer.source == FROM_PYTHON):
            digests[f"the code of {part.kind} '{part.name}'"] = _digest(type(part), offer.installed)
        for reference in part.options().values():
            if isinstance(reference, CodeReference) and isinstance(reference.home, str):
                digests[f"the code of {reference}"] = _digest(
                    reference.target, reference.home != IN_MEMORY
                )
    return digests


def _digest(code: Any, installed: bool) -> str:
    file = getattr(inspect.getmodule(code), "__file__", None) if installed else None
    if file and file.endswith(".py") and Path(file).is_file():
        path = Path(file)
        sources = (
            sorted(path.parent.rglob("*.py"))
            if (path.parent / "__init__.py").exists()
            else with_helpers(path)
        )
        return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    reached = Fingerprint()
    if isinstance(code, type) and issubclass(code, Component):
        reached.names.update(name for name in dir(code) if not name.startswith(("_", "model_")))
    reached.add(code)
    return reached.hexdigest()
