"""Checks on heads, reporters and papers."""

import io
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any

import numpy as np

from evoyard.api.runs import as_draft, run
from evoyard.errors import Notice
from evoyard.kit.randomness import Random
from evoyard.spaces import Box
from evoyard.studies.plan import make_plan
from evoyard.testing import runs
from evoyard.testing.findings import Check, FaultError, Subject, require
from evoyard.testing.partners import Climb, Cue, Linear
from evoyard.training.observers import DroppedNotice

DRAWS = 2000


def head_checks(subject: Subject) -> Iterator[Check]:
    """Yield the checks for a head, on each kind of action that it accepts."""
    accepted = []
    for task in (Cue(), Cue(has_idle=True), Cue(continuous=True)):
        with suppress(ValueError):
            subject.component.given(actions=task.actions).outputs()
            accepted.append(task)
    yield (
        "accepts some actions",
        lambda: require(accepted, "`outputs` refuses both Discrete and Box actions"),
    )
    config = subject.config(accepted[0], Climb, controller={"name": Linear, "head": subject.table})
    yield "keeps to the actions", lambda: _chooses(subject.component, accepted)
    yield (
        "learns an easy task",
        lambda: runs.learns(config, 30, "Let the action depend on the outputs"),
    )
    yield "trains repeatably, and resumes exactly", lambda: runs.repeats_and_resumes(config)
    yield "speed", lambda: runs.speed(config, ("choose",))


def _chooses(subject: Any, tasks: list[Cue]) -> None:
    rng = np.random.default_rng(0)
    for task in tasks:
        head, actions = subject.given(actions=task.actions).for_training(), task.actions
        low, high = (
            (actions.low, actions.high) if isinstance(actions, Box) else (0, actions.count - 1)
        )
        usual, slopes = rng.normal(0, 0.1, len(head.outputs())), []
        for draw in range(DRAWS):
            words, action = rng.integers(-(2**31), 2**31, 2, np.int32), np.full(1, np.nan)
            outputs = usual if draw % 4 else rng.normal(0, 20, len(usual))
            head.choose(outputs, Random(words.copy()), action)
            require(
                low <= action[0] <= high,
                f"it chose {action[0]} among {actions}. Fill `action` within the space",
            )
            if outputs is usual and head.implements("log_gradient"):
                slopes.append(np.zeros(len(usual)))
                head.log_gradient(outputs, Random(words), action, True, slopes[-1])
        if slopes:  # Probabilities add up to 1, so the gradient of their logarithm averages 0.
            drift = (
                np.abs(np.mean(slopes, axis=0)) - 5 * np.std(slopes, axis=0) / len(slopes) ** 0.5
            )
            require(
                isinstance(actions, Box) or (drift <= 0).all(),
                "`log_gradient` does not match how `choose` draws",
            )


def reporter_checks(subject: Subject) -> Iterator[Check]:
    """Yield the checks for a reporter."""

    def watches() -> None:
        config = subject.config(Cue, Linear, Climb)
        with (
            warnings.catch_warnings(record=True) as raised,
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            warnings.simplefilter("always", Notice)
            watched = run(config | {"reporters": [subject.table]})
        for warning in raised:
            if warning.category is DroppedNotice:
                raise FaultError(str(warning.message))
        require(
            runs.trace_of(watched) == runs.trace_of(run(config)),
            "it changes the run. Only read from `run`",
        )

    yield "watches a run without changing it", watches


def paper_checks(subject: Subject) -> Iterator[Check]:
    """Yield the checks for a paper."""

    def plans() -> str:
        draft = as_draft(subject.component.study(), {"plugins": subject.plugins})
        plan, configs, _ = make_plan(draft, readings=subject.component.readings())
        for figure in subject.component.figures():
            missing = [name for name in figure.variants if name not in configs]
            require(not missing, f"'{figure.title}' names variants that the study lacks: {missing}")
        return f"{len(configs)} variants x {plan.options.seeds} seeds"

    yield "has a study that can run", plans
