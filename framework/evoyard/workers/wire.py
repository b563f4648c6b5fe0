"""Messages between a process and the workers that it started."""

import io
import marshal
import pickle
from types import CodeType
from typing import IO, Any

import cloudpickle

MARK = b"\0"  # Anything else on the pipe is a dying worker's stack trace.


class ClosedError(Exception):
    """The other end is gone. The argument is whatever text it left."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which messages need.
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def encode(message: Any) -> bytes:
    """Return a message as bytes. Lambdas, local plugins and a notebook's classes go by value."""
    _Pickler(content := io.BytesIO()).dump(message)
    return content.getvalue()


def send(pipe: IO[bytes], message: Any) -> None:
    """Write one message."""
    body = encode(message)
    pipe.write(MARK + len(body).to_bytes(8, "little") + body)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    """Read one message, still encoded."""
    if (mark := pipe.read(1)) != MARK:
        raise ClosedError((mark + pipe.read()).decode(errors="replace"))
    length = int.from_bytes(pipe.read(8), "little")
    if not length or len(body := pipe.read(length)) < length:
        raise ClosedError("")
    return body


def decode(body: bytes) -> Any:
    """Return the content of a message."""
    return pickle.loads(body)
