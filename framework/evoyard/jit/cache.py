"""Keeps compiled kernels on disk. A cache that is damaged or read-only only costs time."""

import contextlib
import hashlib
import os
from pathlib import Path

import platformdirs

from evoyard.files import write_atomically
from evoyard.jit.machine import Build

DIGEST_BYTES = 32


def folder() -> Path:
    """Return `EVOYARD_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("EVOYARD_CACHE") or platformdirs.user_cache_dir("evoyard"))


def read(key: str) -> Build | None:
    """Return the kernel stored under a key, if it is there and whole."""
    try:
        content = (folder() / f"{key}.kernel").read_bytes()
    except OSError:
        return None
    body = content[DIGEST_BYTES:]
    if content[:DIGEST_BYTES] != _seal(key, body):
        return None
    reason, _, code = body.partition(b"\0")
    return Build(code, reason.decode() or None)


def write(key: str, build: Build) -> None:
    """Store a kernel, where that is possible."""
    body = (build.scalar_reason or "").encode() + b"\0" + build.code
    with contextlib.suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        write_atomically(folder() / f"{key}.kernel", _seal(key, body) + body)


def _seal(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()
