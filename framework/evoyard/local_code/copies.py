"""A run's copy of a module remembers where it came from.

No reading of source finds every file that a module opens. So while the original and all that was
copied with it are unchanged, the original runs, in the midst of its own files. Otherwise the copy
does.
"""

import json
import warnings
from pathlib import Path

from evoyard.errors import Notice
from evoyard.local_code.scanning import all_copied, companions


def copies_in(folder: Path) -> list[Path]:
    """List the copies of local code that using a run's or a study's config would run."""
    return sorted(folder.glob("plugins*/**/*.py"))


def announce_copies(folder: Path, whose: str = "run") -> None:
    """Say that code from a folder is about to run, if it has any."""
    if code := ", ".join(map(str, copies_in(folder))):
        warnings.warn(f"Running code from the {whose}'s folder: {code}", Notice, stacklevel=4)


def note_of_origin(file: Path) -> tuple[str, bytes]:
    """Return the name and the content of the note that goes beside a copy of a file."""
    note = _note_beside(file)
    if note.is_file():
        return note.name, note.read_bytes()
    left = [path.relative_to(file.parent).as_posix() for path in companions(file).left]
    return note.name, json.dumps({"file": str(file), "not copied": left[:10]}).encode()


def file_to_run(file: Path) -> Path:
    """Return the original of a copy, if that is still the same. Otherwise return the file."""
    try:
        origin = json.loads(_note_beside(file).read_bytes())
        original, left = Path(origin["file"]), origin["not copied"]
    except (OSError, ValueError, KeyError):
        return file
    twins = {copy: original.parent / copy.relative_to(file.parent) for copy in all_copied(file)}
    if all(twin.is_file() and twin.read_bytes() == c.read_bytes() for c, twin in twins.items()):
        return original
    if left:
        warnings.warn(
            f"{original} has changed or gone, so its copy runs. That lacks {', '.join(left)}, "
            "which was too large to copy.",
            Notice,
            stacklevel=2,
        )
    return file


def _note_beside(file: Path) -> Path:
    return file.with_name(f".{file.name}.origin")
