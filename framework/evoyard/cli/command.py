"""What all commands share: exit codes, messages without tracebacks, and --json."""

import functools
import json
import os
import shlex
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import click

from evoyard import streams
from evoyard.cli.startup import import_host
from evoyard.errors import Caution, EvoyardError, InputError, Notice
from evoyard.files import CONFIG

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
STOP = getattr(signal, "SIGBREAK", signal.SIGTERM)  # What a program sends in place of Ctrl-C.
FOLDER = click.Path(path_type=Path)

set_option = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting."
)
out_option = click.option(
    "--out", type=FOLDER, help="The folder to make. By default a new one under runs/."
)
threads_option = click.option("--threads", type=int, help="By default, one for each core.")
workers_option = click.option(
    "--workers", type=int, help="Processes. By default, one for each core."
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Work on a Dask cluster.")


class Answer(NamedTuple):
    """What a command gives: a document for --json, and a way to show it to a person."""

    document: dict[str, Any]
    show: Callable[[], None]
    code: int = 0


def command(function: Callable[..., Answer]) -> click.Command:
    """Make a command of a function that returns an Answer."""

    @click.command()
    @click.option(
        "--json",
        "as_json",
        is_flag=True,
        help="Print one JSON document, and nothing else, on stdout.",
    )
    @functools.wraps(function)
    @streams.forgiving()
    def wrapper(as_json: bool, **arguments: Any) -> None:
        previous = signal.signal(STOP, signal.default_int_handler)
        try:
            import_host()
            with warnings.catch_warnings(), _stdout_to_stderr(as_json), _announcing():
                warnings.simplefilter("default", Notice)
                warnings.simplefilter("ignore", Caution)  # The summary has them.
                warnings.showwarning = _show_warning
                answer = function(**arguments)
            if as_json:
                click.echo(json.dumps(answer.document, indent=2))
            else:
                answer.show()
        except KeyboardInterrupt as error:
            _leave("Interrupted.", error, INTERRUPTED)
        except EvoyardError as error:
            _leave(f"Error: {error}", error, BAD_INPUT if isinstance(error, InputError) else FAILED)
        finally:
            signal.signal(STOP, previous)
        sys.exit(answer.code)

    return wrapper


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """If the block is interrupted, say how to continue."""
    try:
        yield
    except KeyboardInterrupt as error:
        if (folder / CONFIG).exists():
            error.add_note(f"Continue with: evoyard resume {quoted(folder)}")
        raise


def quoted(path: Path) -> str:
    """Write a path as it would be typed."""
    return subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))


@contextmanager
def _announcing() -> Iterator[None]:
    """Say once that a pause is for compiling. During a run, its reporters do that instead."""
    from evoyard.jit import compiling

    with compiling(functools.cache(lambda: click.echo("Compiling.", err=True))):
        yield


def _leave(message: str, error: BaseException, code: int) -> NoReturn:
    click.echo(" ".join([message, *getattr(error, "__notes__", ())]), err=True)
    sys.exit(code)


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    click.echo(f"{'Note' if category is Notice else category.__name__}: {message}", err=True)


@contextmanager
def _stdout_to_stderr(wanted: bool) -> Iterator[None]:
    """Keep what plugins and their C libraries print out of a JSON document."""
    if not wanted:
        yield
        return
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
