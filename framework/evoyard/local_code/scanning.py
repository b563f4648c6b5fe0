"""Reads a module's source, to find the files beside it that it imports or opens."""

import ast
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path, PurePath
from typing import NamedTuple

MOST_BYTES, MOST_FILES = 50_000_000, 2000  # Of data, since each run of a study has a copy.
PLACEHOLDER = re.compile(r"\{[^}]*\}|%\d*[dsi]")


class Companions(NamedTuple):
    """Files that a module may use: those to copy with it, and those that are too much."""

    copied: list[Path]
    left: list[Path]


def find_module(folder: Path, name: str) -> Path | None:
    """Return the file of a dotted name."""
    stem = folder.joinpath(*name.split("."))
    return next((f for f in (stem / "__init__.py", Path(f"{stem}.py")) if f.is_file()), None)


def with_helpers(file: Path, loosely: bool = False) -> list[Path]:
    """List a file, and the files beside it that it imports, directly or not.

    `loosely` adds those in folders without an `__init__.py`, and those imported by a string.
    """
    folder, found = file.parent, [file]
    for known in found:
        for name in _imported_names(folder, known, loosely):
            parents = itertools.accumulate(name.split("."), "{}.{}".format)
            files = (find_module(folder, parent) for parent in parents)
            helpers = filter(None, files if loosely else itertools.takewhile(bool, files))
            found += [helper for helper in helpers if helper not in found]
    return found


def companions(file: Path) -> Companions:
    """Return what a module may use beyond its plain imports.

    That is any file or folder beside it whose name, or a pattern for it, is a string in code that
    knows its own `__file__`. Hidden files are left alone, as they may hold secrets.
    """
    code, plain = with_helpers(file, loosely=True), with_helpers(file)
    data: set[Path] = set()
    if any(b"__file__" in source.read_bytes() for source in code):
        patterns = {pattern for source in code for pattern in _patterns(_parse(source))}
        for home, pattern in itertools.product({source.parent for source in code}, patterns):
            data.update(itertools.islice(_matches(home, pattern), MOST_FILES + 1))
    by_size = sorted(data - set(code), key=lambda path: (path.stat().st_size, path))
    totals = itertools.accumulate(path.stat().st_size for path in by_size)
    count = min(MOST_FILES, sum(total <= MOST_BYTES for total in totals))
    return Companions([*(f for f in code if f not in plain), *by_size[:count]], by_size[count:])


def all_copied(file: Path) -> list[Path]:
    """List a file, and all that goes wherever a copy of it goes."""
    return [*with_helpers(file), *companions(file).copied]


def _parse(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes(), file)


def _imported_names(folder: Path, file: Path, loosely: bool) -> Iterator[str]:
    package, tree = ".".join(file.relative_to(folder).parts[:-1]), _parse(file)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)
    if loosely and re.search(rb"import_module|__import__", file.read_bytes()):
        yield from (text for text in _strings(tree) if re.fullmatch(r"\w[\w.]{,200}", text))


def _strings(tree: ast.AST) -> Iterator[str]:
    """Yield each string, with a star for what an f-string fills in."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            yield "".join(str(v.value) if isinstance(v, ast.Constant) else "*" for v in node.values)


def _patterns(tree: ast.AST) -> Iterator[str]:
    for text in _strings(tree):
        pattern = re.sub(r"^(?=\.\w+$)", "*", PLACEHOLDER.sub("*", text)).lstrip("/")
        is_specific = re.search(r"\.\w+$|\w/" if "*" in pattern else r"\w", pattern)
        if is_specific and len(pattern) < 200 and ".." not in PurePath(pattern).parts:
            yield pattern


def _matches(home: Path, pattern: str) -> Iterator[Path]:
    with suppress(OSError, ValueError, NotImplementedError):  # Most strings are not paths.
        for match in home.glob(pattern):
            files: Iterable[Path] = match.rglob("*") if match.is_dir() else [match]
            for file in files:
                parts = file.relative_to(home).parts
                if file.is_file() and not any(p.startswith((".", "__pycache__")) for p in parts):
                    yield file
