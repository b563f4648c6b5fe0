"""What a finished run reports."""

import json
from dataclasses import InitVar, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from evoyard.cards import html_table, svg_chart
from evoyard.history import History
from evoyard.policy import Policy
from evoyard.records.solutions import Solutions
from evoyard.wording import amount, duration, figure, figures

CURVES = {"mean_score": "Training, mean", "validation_score": "Validation"}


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

    def _rows(self) -> list[tuple[str, str]]:
        low, high = map(figure, self.test_interval)
        spread = f" (95% interval {low} to {high}, from {self.test_episodes:,})"
        score = figure(self.test_score) + spread * (self.test_episodes > 1)
        return [("Test score", score), ("Metrics", figures(self.metrics))]

    def _repr_html_(self) -> str:
        return html_table("Test", (), self._rows())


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
    _history: History = field(repr=False, compare=False)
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
    tournament: dict[str, Any] | None = None
    """After co-evolution, some `iterations`, and each team's `scores`: a row for each of its own
    generations, and a column for each of its opponents'."""
    quality: dict[str, float] | None = None
    """The hypervolume of its `solutions`, or their QD score and coverage."""
    solutions: Solutions | None = field(default=None, repr=False)
    """The front or the archive of a search that keeps one."""
    config: InitVar[Any] = None
    """The complete config. It is no field, and is not pickled or copied: it may hold any code."""

    def __post_init__(self, config: Any) -> None:
        vars(self)["config"] = config

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """A row for each iteration."""
        return self._history.as_dicts()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"config": None}

    def _repr_html_(self) -> str:
        names = " + ".join(filter(None, (self.task, self.controller, self.optimizer)))
        spent = f"{self.iterations:,} iterations, {amount(self.steps)} steps"
        rows = [
            *self._rows(),
            *[("Solved", "yes" if self.solved else "no")] * (self.solved is not None),
            *((name, str(value)) for name, value in (self.figures or {}).items()),
            *[("Solutions", repr(self.solutions)[1:-1])] * (self.solutions is not None),
            ("Training", f"{spent}, {duration(self.seconds)}; stopped by {self.stopped_by}"),
            ("Parameters", f"{self.parameters:,}"),
            *(("Caution", caution) for caution in self.cautions or ()),
        ]
        columns = self._history.columns()
        curves = {label: (columns["steps"], columns[name]) for name, label in CURVES.items()}
        chart = svg_chart(curves, "Training steps", "Score")
        return html_table(f"{names}, seed {self.seed}", (), rows) + chart


def as_json(facts: dict[str, Any]) -> dict[str, Any]:
    """Return facts as JSON holds them: None stands for a number that is not finite."""
    return json.loads(json.dumps(facts), parse_constant=lambda _: None)
