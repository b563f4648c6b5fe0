"""The failures that Evoyard reports as a message, without a traceback."""

import contextlib
import dis
import os
import traceback
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path


class EvoyardError(Exception):
    """A run could not go on. The command line exits with 1."""


class InputError(EvoyardError, ValueError):
    """A config, argument or file is wrong. The command line exits with 2."""


class PluginError(EvoyardError):
    """A plugin's own code is at fault."""


class Notice(UserWarning):
    """Something that the user should know, although the work goes on."""


class Caution(Notice):
    """A reason to doubt a result, which also holds it in its `cautions`."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence with the choice nearest to a misspelt word, or with all the choices."""
    known = sorted(choices)
    if nearest := get_close_matches(word.lower(), known, n=1, cutoff=0.65):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(known)}." if known else "There is nothing to choose from."


@contextlib.contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turn an exception from someone's code into a message that names it, and their line."""
    try:
        yield
    except EvoyardError:
        raise
    except Exception as error:
        raise PluginError(f"{culprit} raised {explain(error)}") from error


def explain(error: BaseException) -> str:
    """Describe an exception, with the last line outside Evoyard that it passed through."""
    summary = f"{type(error).__name__}: {error}"
    if isinstance(error, AttributeError) and _sets_a_field(error):
        summary += ". A NamedTuple does not change: return `state._replace(name=value)`"
    host = str(Path(__file__).parent) + os.sep
    frames = traceback.extract_tb(error.__traceback__)
    foreign = [
        f for f in frames if not f.filename.startswith((host, "<frozen", contextlib.__file__))
    ]
    own = [frame for frame in foreign if "site-packages" not in frame.filename] or foreign
    place = [f"  at {f.filename}:{f.lineno}: {f.line}".rstrip(": ") for f in own[-1:]]
    return "\n".join([summary, *place, *getattr(error, "__notes__", ())])


def _sets_a_field(error: AttributeError) -> bool:
    """Say whether an error arose in an assignment to a field of a NamedTuple."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if not last:
        return False
    done = [i for i in dis.get_instructions(last.tb_frame.f_code) if i.offset <= last.tb_lasti]
    tuples = (value for value in last.tb_frame.f_locals.values() if isinstance(value, tuple))
    fields = {name for value in tuples for name in getattr(value, "_fields", ())}
    return done[-1].opname == "STORE_ATTR" and done[-1].argval in fields
