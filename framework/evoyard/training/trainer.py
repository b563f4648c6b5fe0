"""What the training loop asks of either kind of optimizer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoyard.history import History, Rows
from evoyard.policy.spec import Parameters
from evoyard.records.evaluation import Generation
from evoyard.records.progress import Candidate, Progress
from evoyard.seeds import Seeds
from evoyard.training.experiment import Experiment

Limits = dict[str, float]


@dataclass(frozen=True)
class Advance:
    """Some iterations: their rows of history without times, and where they leave training."""

    rows: Rows
    progress: Progress
    contenders: tuple[Candidate, ...]
    generation: Generation | None = None


class OverBudgetError(Exception):
    """The next iteration does not fit a limit of the budget, which is the argument."""


class Trainer(ABC):
    """Takes an optimizer from one `Progress` to the next."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._config = experiment, experiment.config
        self._seeds = Seeds(experiment.config.seed)
        self.is_watched = False
        """Whether anyone would look at a copy of each generation."""

    @abstractmethod
    def first_state(self) -> dict[str, Any]:
        """Return the optimizer's state before any iteration."""

    @abstractmethod
    def untrained(self, rng: np.random.Generator) -> Parameters:
        """Draw parameters such as training starts from."""

    def inherited(self) -> Parameters | None:
        """Return the policy of `start_from`, in the form that training gives its own."""
        return None

    def upgraded(self, progress: Progress) -> dict[str, Any]:
        """Return the optimizer's state of an earlier format in today's."""
        return progress.optimizer

    def tournament(self, progress: Progress) -> dict[str, Any] | None:
        """Return how generations of teams do against each other, if it has kept any."""
        return None

    @abstractmethod
    def advance(self, progress: Progress, history: History, limits: Limits) -> Advance:
        """Carry out one iteration or more. Raise OverBudgetError if not even one fits."""
