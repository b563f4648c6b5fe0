"""Makes a config self-contained: plain TOML, beside copies of the code and data that it names."""

import hashlib
import inspect
import sys
from functools import cache
from pathlib import Path, PurePath
from typing import Any

import tomli_w

from evoyard.config.schema import Config
from evoyard.contracts.component import Component
from evoyard.files import CONFIG
from evoyard.jit.fingerprint import Fingerprint, toolchain
from evoyard.local_code import IN_MEMORY, references_of, with_helpers
from evoyard.local_code.copies import note_of_origin
from evoyard.local_code.scanning import all_copied
from evoyard.registry import BUILT_IN, FROM_PYTHON
from evoyard.settings import plain

METHOD = "taken by"


class Bundle:
    """Files by their path within a folder, and where the copied ones came from."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.originals: dict[str, Path] = {}
        self.extras: set[str] = set()
        """The files that code may or may not use, and may even write to."""

    @classmethod
    def of(cls, config: Config) -> "Bundle":
        """Return the files with which a run's folder starts."""
        bundle = cls()
        table = bundle.table(config)
        bundle.files[CONFIG] = to_toml(table)
        return bundle

    def table(self, config: Config) -> dict[str, Any]:
        """Return a config's plain table, and take in the files that it names."""
        table = config.table()
        table["plugins"] = [plugin for plugin in config.plugins if isinstance(plugin, Path)]
        offers = config.registry.offers("reporter")
        kept = zip(table["reporters"], config.reporters, strict=True)
        table["reporters"] = [entry for entry, r in kept if offers[r.name].source != FROM_PYTHON]
        if start := config.start:
            name = f"data/start-{hashlib.sha256(start.content).hexdigest()[:8]}.npz"
            self.files[name], table["start_from"] = start.content, name
        result: dict[str, Any] = plain(table, self._place)
        return result

    def _place(self, file: Path, is_code: bool) -> str:
        core = with_helpers(file) if is_code else [file]
        group = all_copied(file) if is_code else core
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
            if member not in core:
                self.extras.add(name)
        if is_code:
            note, content = note_of_origin(file)
            self.files[name := (folder / note).as_posix()] = content
            self.extras.add(name)
        return (folder / file.name).as_posix()


def to_toml(table: dict[str, Any]) -> bytes:
    """Return a plain table as the content of a file."""
    return tomli_w.dumps(table).encode()


def code_digests(config: Config) -> dict[str, Any]:
    """Digest the code of a run that is neither built in nor a local file."""
    digests = {}
    for part in config.parts:
        offer = config.registry.offers(part.kind)[part.name]
        if offer.source != BUILT_IN and (offer.installed or offer.source == FROM_PYTHON):
            digests[f"the code of {part.kind} '{part.name}'"] = _digest(type(part), offer.installed)
        for reference in references_of(part):
            if isinstance(reference.home, str):
                digests[f"the code of {reference}"] = _digest(
                    reference.target, reference.home != IN_MEMORY
                )
    return digests


def has_changed(then: Any, now: Any) -> bool:
    """Compare two facts of a run. Digests of code in memory tell only if they were taken alike."""
    if isinstance(now, dict) and METHOD in now:
        return isinstance(then, dict) and then[METHOD] == now[METHOD] and then != now
    return bool(then != now)


@cache
def _method() -> str:
    """Digest what a fingerprint depends on beside the code itself: Python and our base classes."""
    contracts = sorted(Path(inspect.getfile(Component)).parent.glob("*.py"))
    parts = [sys.version.encode(), toolchain(), *(file.read_bytes() for file in contracts)]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _digest(code: Any, installed: bool) -> Any:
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
    return {METHOD: _method(), "digest": reached.hexdigest()}
