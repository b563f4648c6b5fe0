"""What a finished run reports."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from evoyard.policy import Policy


@dataclass(frozen=True)
class Test:
    """A policy's mean score over test episodes, with a 95% interval, and its mean metrics."""

    test_score: float
    test_interval: tuple[float, float]
    test_episodes: int
    metrics: dict[str, float]

    def summary(self) -> dict[str, Any]:
        """Return the figures as JSON holds them."""
        held = [(f, getattr(self, f.name)) for f in fields(self) if f.repr]
        return as_json({f.name: value for f, value in held if value is not f.default})


@dataclass(frozen=True)
class Result(Test):
    """A finished run. `steps` are those of training alone, and `parameters` is a count."""

    format: int
    task: str
    controller: str | None
    optimizer: str
    seed: int
    train_score: float
    validation_score: float
    chosen_iteration: int
    solved: bool | None
    stopped_by: str
    iterations: int
    evaluations: int
    steps: int
    parameters: int
    seconds: float
    policy_sha256: str
    versions: dict[str, str]
    history: list[dict[str, Any]] = field(repr=False)
    policy: Policy = field(repr=False)
    folder: Path | None = field(repr=False)
    # Results that were stored before these were recorded have None.
    repeatable: bool | None = None
    """False if the task gave different results for one seed, or the function for one point."""
    platforms: list[dict[str, Any]] | None = None
    """Each CPU and set of versions that the run has used, with its first iteration on them."""
    figures: dict[str, float | str] | None = None
    """Anything more that the task has to show, such as the next value of a series."""
    cautions: list[str] | None = None
    """Reasons to doubt that the policy is any good, or as good as it could be."""


def as_json(facts: dict[str, Any]) -> dict[str, Any]:
    """Return facts as JSON holds them: None stands for a number that is not finite."""
    return json.loads(json.dumps(facts), parse_constant=lambda _: None)
