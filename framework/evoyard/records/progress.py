"""How far a run has come. A `Progress` never changes, so an interrupt cannot leave half of one."""

from dataclasses import dataclass, field
from typing import Any

from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import Parameters
from evoyard.versions import FORMAT


@dataclass(frozen=True)
class Candidate:
    """Parameters that may become the saved policy, and how they scored."""

    parameters: Parameters
    iteration: int
    train_score: float
    validation_score: float = float("nan")
    validation_episodes: int = 0
    """How many episodes that score is from."""
    variant: int = 0
    """Which of the head's variants got it."""
    scaling: Scaling | None = None
    """The scaling that the parameters were trained with, if that changes during the run."""


@dataclass(frozen=True)
class Progress:
    """All that is needed to carry on, apart from the history."""

    optimizer: dict[str, Any]
    setup: dict[str, Any] = field(default_factory=dict)
    """The scaling, and the shape that the warm-up gave to a controller that grows."""
    iteration: int = 0
    evaluations: int = 0
    steps: int = 0
    seconds: float = 0.0
    episodes: int = 0
    """Those of training, so far."""
    validation_steps: int = 0
    wanted_episodes: float = 0.0
    """What automatic episodes have arrived at, or 0 before they are first used."""
    phases_passed: int = 0
    """How many of the schedule's phases are over because a later or the same one met its score."""
    passed_at: int = 0
    """The iteration after which the last of those ended."""
    common_rounds: int = 0
    """The length of the last generation's whole episodes, if they all had the same."""
    short_generations: int = 0
    """How many of the next generations play only the opening of their episodes."""
    contenders: tuple[Candidate, ...] = ()
    """The last iteration's best, while they are not validated yet. With noise, the finalists."""
    champion: Candidate | None = None
    repeatable: bool = True
    """False once the task has been seen to give different results for the same input."""
    varies: bool = False
    """True once a task that seemed to have no randomness has shown some."""
    format: int = FORMAT
    """The format that `optimizer` is in: an earlier one if it was just read from an old run."""
