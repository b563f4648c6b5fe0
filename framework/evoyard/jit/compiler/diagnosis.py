"""Turns numba's typing errors into one sentence at the author's own line."""

import linecache
import re
from pathlib import Path

from evoyard.jit.compiler.rules import DialectError

HOST = str(Path(__file__).parents[2])
PLACED = re.compile("\x01(.*?)\x01(\\d+)\x01")
CAUSE = re.compile("\x02(.*?)\x03", re.DOTALL)
NOISE = re.compile(r"\x1b\[\d*m|Literal\[\w+\]|Failed in \w+ mode pipeline.*\n")


def placed(error: Exception, file: str, line: int) -> DialectError:
    """Return the error with its cause cut short, and the innermost line outside the host."""
    text = str(error)
    if found := CAUSE.search(text):
        cause = found[1]
    else:
        cause = NOISE.sub("", text).strip().partition("\n")[0].partition(", defined at")[0]
        cause = cause or "numba has no way to compile something here"
        cause = re.sub(
            r"Cannot unify (.*) and (.*) for '(\w*).*'", r"`\3` is both \1 and \2", cause
        )
    if not PLACED.match(cause) and not file.startswith(HOST + "/"):
        location = getattr(error, "loc", None)
        exact = location.line if location and location.filename == file else line
        cause = f"\x01{file}\x01{exact}\x01{cause}"
    return DialectError(cause)


def describe(error: Exception) -> str:
    """Return a refusal as its author should read it."""
    found = CAUSE.search(str(error))
    cause = (found[1] if found else str(error)).rstrip(".")
    cause += "" if cause.endswith("?") else "."
    if not (place := PLACED.match(cause)):
        return cause
    file, line = place[1], int(place[2])
    source = linecache.getline(file, line).strip()
    return f"{file}:{line}: {cause[place.end() :]}" + (f"\n    {source}" if source else "")
