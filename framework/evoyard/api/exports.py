"""Writes a trained policy as a program of its own."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evoyard import __version__
from evoyard.api.runs import Location, load
from evoyard.errors import EvoyardError, InputError, PluginError, blaming
from evoyard.export.python import python_file
from evoyard.files import CONFIG, write_atomically
from evoyard.local_code.copies import announce_copies, copies_in
from evoyard.policy import Policy
from evoyard.policy.spec import PolicySpec
from evoyard.policy.trimming import trimmed
from evoyard.records.result import Result
from evoyard.records.solutions import picked
from evoyard.storage.folders import writing

MARK = "A policy that Evoyard"


def export(
    source: Location | Result | Policy,
    to: Location,
    *,
    solution: int | None = None,
    team: str | None = None,
    plugins: Iterable[Any] = (),
) -> list[Path]:
    """Write a policy as NAME.py, which needs only numpy, or as NAME.c and NAME.h. Return the paths.

    `source` is a run's folder, a policy's file, a result or a policy. A file that an earlier export
    did not write is never replaced. `solution` picks a member of a run's front or archive. Of a
    policy with teams, name the `team`.
    """
    target = Path(to)
    if target.suffix not in (".py", ".c"):
        raise InputError(f"Export to a file that ends in .py or .c, not to {target}.")
    policy = _policy_of(source, plugins, solution)
    if team is not None:
        policy = policy.team(team)
    elif names := [own.name for own in policy.acting_spec().teams]:
        raise InputError(
            f"Each team is a policy of its own. Name one as the team: {', '.join(names)}."
        )
    spec, values = trimmed(policy.acting_spec(), policy.values)
    if spec.learner:
        raise InputError("This policy learns during its episodes, and an export cannot do that.")
    title = f"{MARK} {__version__} exported: {spec.controller.name} + {spec.head.name}."
    try:
        with blaming(spec.controller.label):
            if target.suffix == ".py":
                texts = {".py": python_file(spec, values, title)}
                _try_out(texts[".py"], spec)
            else:
                from evoyard.export.c import c_files

                # Each robot keeps a state of its own, so agents that share weights need no number.
                spec = replace(spec, agents=len(values.weights))
                texts = c_files(spec, values, target.stem, _identifier(target), title)
    except PluginError as error:
        raise EvoyardError(f"Cannot export to {target}. {error}") from error
    files = {target.with_suffix(suffix): text for suffix, text in texts.items()}
    for file in files:
        if file.is_file() and MARK.encode() not in file.read_bytes()[:200]:
            raise InputError(f"{file} is there already, and is no earlier export. Name another.")
    with writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        for file, text in files.items():
            write_atomically(file, text.encode())
    return list(files)


def _policy_of(
    source: Location | Result | Policy, plugins: Iterable[Any], solution: int | None
) -> Policy:
    if isinstance(source, Result | Policy):
        if solution is not None:
            return picked(getattr(source, "solutions", None), solution)
        return source.policy if isinstance(source, Result) else source
    try:
        return load(source, solution=solution, plugins=plugins)
    except InputError:
        if not Path(source, CONFIG).is_file() or not copies_in(Path(source)):
            raise
    announce_copies(Path(source))
    return load(source, solution=solution, plugins=plugins, run_local_code=True)


def _try_out(text: str, spec: PolicySpec) -> None:
    """Run the module's controller and head once, so that one with a gap is never written."""
    module: dict[str, Any] = {"__name__": "exported"}
    exec(compile(text, "the exported module", "exec"), module)
    box = spec.observations.inputs().box
    module["_policy"].decide(np.clip(0, box.low, box.high), 0)


def _identifier(target: Path) -> str:
    name = re.sub(r"\W", "_", target.stem, flags=re.ASCII)
    if not re.match("[A-Za-z]", name) or re.search(r'["\\]', target.stem):
        raise InputError(f"C's names start with a letter, and {target.name} would give {name}_act.")
    return name
