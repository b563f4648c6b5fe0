"""A complete, validated config."""

from dataclasses import dataclass
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from evoyard.contracts.component import Component, Options, option
from evoyard.contracts.controller import Controller, Head
from evoyard.contracts.optimizer import Learner, Optimizer
from evoyard.contracts.reporter import Reporter
from evoyard.contracts.task import BaseTask
from evoyard.policy import Policy
from evoyard.records.progress import Progress
from evoyard.registry import Registry
from evoyard.versions import FORMAT

COMPONENTS = ("task", "controller", "optimizer", "learner")
MOST_EPISODES = 10_000_000
AUTO: Final = "auto"
Count = Annotated[int, Field(ge=1, le=MOST_EPISODES)]


class EvaluationOptions(Options):
    """How policies are scored. With "auto", what has no randomness plays one episode."""

    episodes: Count | Literal["auto"] = option(
        AUTO, "Per candidate and iteration of a search. Auto is as few as still rank them."
    )
    validation_episodes: Count | Literal["auto"] = option(
        AUTO, "To choose the policy on. Auto grows with the episodes of training."
    )
    validate_every: Annotated[int, Field(ge=1)] | Literal["auto"] = option(
        AUTO, "Iterations between validations. Auto spends a tenth of training's steps."
    )
    test_episodes: Annotated[int, Field(ge=2, le=MOST_EPISODES)] | Literal["auto"] = option(
        AUTO, "For the reported score. Auto is 10,000, or from 100 for a Python task."
    )


class LearnerOptions(Options):
    """Beside a search, a learner that starts from each genome in each episode. The table also has
    its `name`, and its own options."""

    inheritance: Literal["darwinian", "lamarckian"] = option(
        "darwinian", "Whether a search goes on from the genome, or from what was learnt."
    )


@dataclass(frozen=True)
class Lifetime:
    """A config's `[learner]`."""

    learner: Learner
    inheritance: str


class Budget(Options):
    """When a run ends: at the first of these limits that it reaches."""

    iterations: int | None = option(None, "Generations, or a learner's episodes.", ge=1, le=10**10)
    evaluations: int | None = option(None, "Candidates scored. Never exceeded.", ge=1)
    steps: int | None = option(None, "Agents' actions in training. Never exceeded.", ge=1)
    seconds: float | None = option(None, "Without compiling. Checked between iterations.", gt=0)
    target: float | None = option(None, "A validation score to stop at.")
    solved: bool = option(
        False, "Stop once the task is solved, and otherwise say if the score was still rising."
    )

    def limits(self) -> dict[str, float]:
        """Return the limits that are set."""
        return self.model_dump(exclude_defaults=True)


class Document(Options):
    """The top level of a config."""

    format: int = Field(FORMAT, ge=1)
    seed: int = Field(0, ge=0)
    start_from: Any = None
    plugins: list[Any] = []
    reporters: list[Any] = []
    task: dict[str, Any] = {}
    controller: dict[str, Any] = {}
    optimizer: dict[str, Any] = {}
    learner: dict[str, Any] = {}
    evaluation: dict[str, Any] = {}
    budget: dict[str, Any] = {}
    schedule: list[dict[str, Any]] = []
    study: dict[str, Any] = {}


@dataclass(frozen=True)
class Phase:
    """What is in force for a stretch of iterations. The last phase has no end, and no changes."""

    until: int | None
    changes: dict[str, Any]
    task: BaseTask
    optimizer: Optimizer
    head: Head | None
    episodes: int | Literal["auto"]
    until_score: float | None = None
    """A validation score, on its own task, at which it ends before `until`."""


@dataclass(frozen=True)
class Start:
    """The policy that a run goes on from, and the file's content that its folder gets."""

    policy: Policy
    content: bytes


@dataclass(frozen=True)
class Config:
    """All that decides a run. An objective has neither a controller nor a head."""

    seed: int
    controller: Controller | None
    phases: tuple[Phase, ...]
    evaluation: EvaluationOptions
    budget: Budget
    reporters: tuple[Reporter, ...]
    plugins: tuple[Any, ...]
    registry: Registry
    chosen: dict[str, Any]
    """The settings that were fitted to the task, by their dotted keys."""
    start: Start | None = None
    lifetime: Lifetime | None = None

    @property
    def task(self) -> BaseTask:
        """The task with its final objective, which validation and test always use."""
        return self.phases[-1].task

    @property
    def optimizer(self) -> Optimizer:
        """The optimizer, as it is once the schedule has ended."""
        return self.phases[-1].optimizer

    @property
    def head(self) -> Head | None:
        """The head of the saved policy."""
        return self.phases[-1].head

    @property
    def learns(self) -> bool:
        """Whether the optimizer is a learner, and not a search."""
        return isinstance(self.optimizer, Learner)

    @property
    def title(self) -> str:
        """The names of the components."""
        parts = (
            self.task,
            self.controller,
            self.optimizer,
            self.lifetime and self.lifetime.learner,
        )
        return " + ".join(part.name for part in parts if part)

    @property
    def parts(self) -> list[Component]:
        """The task, the controller, the head, the optimizer and any learner beside it."""
        learner = self.lifetime and self.lifetime.learner
        return [p for p in (self.task, self.controller, self.head, self.optimizer, learner) if p]

    def phase(self, iteration: int, passed: int = 0) -> Phase:
        """Return the phase of an iteration, once so many phases have ended by a score."""
        return next(p for p in self.phases[passed:] if p.until is None or iteration <= p.until)

    def next_phase(self, progress: Progress) -> Phase:
        """Return the phase of the iteration that comes next."""
        return self.phase(progress.iteration + 1, progress.phases_passed)

    def latest_phase(self, progress: Progress) -> Phase:
        """Return the phase of the iteration that was done last."""
        has_just_passed = 0 < progress.passed_at == progress.iteration
        return self.phase(progress.iteration, progress.phases_passed - has_just_passed)

    def number_of(self, phase: Phase) -> int:
        """Return a phase's place in the schedule, from 1."""
        return next(n for n, other in enumerate(self.phases, 1) if other is phase)

    def share_done(self, **used: float) -> float | None:
        """Return how much of the budget these amounts are, if it has a limit on any of them."""
        shares = [
            used[name] / limit for name, limit in self.budget.limits().items() if name in used
        ]
        return min(1.0, max(shares)) if shares else None

    def table(self) -> dict[str, Any]:
        """Return a config that gives this one again, whatever the defaults may become."""
        table = {
            "format": FORMAT,
            "seed": self.seed,
            "plugins": list(self.plugins),
            "reporters": [r.options() if len(r.options()) > 1 else r.name for r in self.reporters],
            "task": self.task.options(),
            "controller": None,
            "optimizer": self.optimizer.options(),
            "evaluation": self.evaluation.model_dump(),
            "budget": self.budget.limits(),
            "schedule": [
                {"until": phase.until, "until_score": phase.until_score, **phase.changes}
                for phase in self.phases[:-1]
            ],
        }
        if lifetime := self.lifetime:
            table["learner"] = lifetime.learner.options() | {"inheritance": lifetime.inheritance}
        if self.controller and self.head:
            head = head_table(self.head, lifetime.learner if lifetime else self.optimizer)
            table["controller"] = {**self.controller.options(), "head": head}
        return table


def head_table(head: Head, optimizer: Optimizer) -> dict[str, Any]:
    """Return a head's table, without the options that a learner sets."""
    learners = optimizer.head if isinstance(optimizer, Learner) else {}
    return {k: v for k, v in head.options().items() if k == "name" or k not in learners}
