"""Creating and locking the folders of runs and studies."""

import errno
import itertools
import os
import re
import secrets
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from evoyard.errors import EvoyardError, InputError, Notice
from evoyard.files import PARTIAL, draft_of, write_atomically

LOCK = ".lock"
NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL)


class HeldError(EvoyardError):
    """A file cannot be replaced. Windows refuses that while a program has it open."""


def way_to(file: Path, folder: Path) -> str:
    """Return a file's path from a folder, or its whole path if it is on another drive."""
    is_near = file.absolute().drive == folder.absolute().drive
    return Path(os.path.relpath(file, folder) if is_near else file.absolute()).as_posix()


def slug(label: str) -> str:
    """Return a label as a harmless file name."""
    return re.sub(r"[^\w.=+]+", "-", label).strip("-.")[:60] or "unnamed"


def fresh_path(title: str) -> Path:
    """Return a path under runs/ that nothing has yet."""
    stem = f"{slug(title)}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    names = (f"{stem}-{secrets.token_hex(2)}" for _ in itertools.count())
    return next(path for name in names if not (path := Path("runs", name)).exists())


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files in order, by their paths within a folder."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content, durable=True)


def create(path: Path, files: Mapping[str, bytes]) -> None:
    """Make a folder that appears with all its first files, or not at all. An empty one is used."""
    taken = InputError(
        f"{path} already holds something, and is never overwritten. Choose another folder, or "
        f"continue it with `evoyard resume {path}`."
    )

    def is_empty() -> bool:
        return path.is_dir() and all(entry.name == LOCK for entry in path.iterdir())

    if path.exists():
        if not is_empty():
            raise taken
        with writing(path), locked(path):
            if not is_empty():
                raise taken
            write_files(path, files)
        return
    draft = draft_of(path)
    try:
        with writing(path):
            write_files(draft, files)
            try:
                draft.rename(path)
            except OSError:
                if path.exists():
                    raise taken from None
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only writer of a folder. The lock ends with the process, however that ends."""
    # A killed process's workers take a moment to end. A "soft" lock would outlive the process.
    lock = FileLock(path / LOCK, timeout=1, fallback_to_soft=False)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{path} is in use by another process.") from None
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            warnings.warn(
                "This file system has no locks. Take care that no two processes write one folder.",
                Notice,
                stacklevel=1,
            )
    try:
        for leftover in path.glob(f".*{PARTIAL}"):
            leftover.unlink()
        yield
    finally:
        lock.release()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Within the block, a full disk or a missing permission becomes a message."""
    try:
        yield
    except OSError as error:
        if isinstance(error, PermissionError) and error.filename2:
            raise HeldError(
                f"Cannot replace {error.filename2}. If a program has it open, close it and try "
                "again. Nothing is lost: a run or a study can be resumed."
            ) from error
        raise EvoyardError(
            f"Cannot write {path}: {error.strerror}. What it held is intact."
        ) from error
