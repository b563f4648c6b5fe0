"""Reading what users typed, and writing so that a crash leaves the old file or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from evoyard.errors import InputError

PARTIAL = ".partial"
CONFIG, POLICY, STUDY = "config.toml", "policy.npz", "study.json"
"""The files by which the folders of runs and studies are known."""


def read_text(path: Path) -> str:
    """Read a UTF-8 file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it with the UTF-8 encoding.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def draft_of(path: Path) -> Path:
    """A hidden name beside a file or a folder, under which to write what will become it."""
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}{PARTIAL}")


def write_atomically(path: Path, content: bytes, durable: bool = False) -> None:
    """Replace a file in one step. A durable file also survives a power cut."""
    with replacing(path, durable) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[IO[bytes]]:
    """Give a file to write, which takes the path's place if the block ends well."""
    draft = draft_of(path)
    try:
        with draft.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
