"""Controllers, which turn observations into outputs, and heads, which turn those into actions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from evoyard.arrays import Array
from evoyard.contracts.component import option
from evoyard.contracts.method import Method
from evoyard.contracts.storage import Arrays
from evoyard.contracts.task import EpisodicTask
from evoyard.kit.randomness import Random
from evoyard.spaces import Box, Discrete, Inputs


class Controller(Method):
    """A function from an observation and its own memory to outputs, written for one episode.

    `net` has the arrays that `arrays` names as its attributes.
    """

    kind = "controller"
    spread: ClassVar[float] = 1.0
    """A search starts with weights between minus and plus this."""
    shown: ClassVar[str | None] = None
    """The Memory or Scratch that replay shows as the controller's activity."""

    scaling: Literal["auto", "none", "bounds", "standard"] = option(
        "auto", "How observations are scaled. The choice is saved with the policy."
    )
    scaling_follows: bool = option(
        True, "Keep standardizing by what the policies meet, and not by the warm-up alone."
    )
    earlier_defaults = {"scaling_follows": False}

    @classmethod
    def is_default_for(cls, task: EpisodicTask, learns: bool) -> bool:
        """Say whether it should serve a task for which nothing names or sets up another."""
        return False

    def spread_for(self, inputs: Inputs) -> float:
        """Return `spread`, unless that depends on the inputs."""
        return self.spread

    @property
    def is_chain(self) -> bool:
        """Whether each unit waits for the one before it. This is a hint for speed alone."""
        return False

    def arrays(self, inputs: Inputs, outputs: int) -> Arrays:
        """Name the arrays needed for these inputs and this many outputs.

        Raise ValueError, with what would work, if the options cannot serve them.
        """
        raise self.missing("arrays")

    def forward(self, net: Any, observation: Array, outputs: Array) -> None:
        """Fill in the outputs, and update the memory."""
        raise self.missing("forward")

    def gradient(self, net: Any, observation: Array, signal: Array, into: Any) -> None:
        """Add the gradient of `sum(signal * outputs)` to `into`, which is named like the weights.

        The memory is as `forward` found it, and the scratch as `forward` left it.
        """
        raise self.missing("gradient")

    def grow(self, net: Any, observation: Array) -> int:
        """Make room for an observation, and return how many rows of the weights that needs."""
        return 0


@dataclass(frozen=True)
class Output:
    """One output that a head asks of a controller.

    A head reads it as `offset` plus the controller's value, so that zero is always a sound value.
    The ranges include the offset: where learners start it, where they keep it, and where it has
    a meaning at all.
    """

    name: str
    offset: float = 0.0
    start: tuple[float, float] | None = None
    limits: tuple[float, float] = (-math.inf, math.inf)
    valid: tuple[float, float] = (-math.inf, math.inf)


class Head(Method):
    """The last step of a policy, from a controller's outputs to an action."""

    kind = "head"

    @cached_property
    def actions(self) -> Any:
        """The Discrete or Box to choose in. The host sets it."""
        raise self.missing("actions")

    @classmethod
    def is_default_for(cls, actions: Box | Discrete) -> bool:
        """Say whether this head serves such actions when nothing names another."""
        return False

    @classmethod
    def helps_search(cls, task: EpisodicTask, has_memory: bool) -> dict[str, Any] | None:
        """Return its options, if it serves a search better than the default for the actions."""
        return None

    def variants(self) -> list[Self]:
        """List the heads with which a policy is validated. The best is saved, or the last of
        equals."""
        return [self]

    def for_training(self) -> Self:
        """Return the head for training episodes, if it explores more there than in a test."""
        return self

    def outputs(self) -> list[Output]:
        """List the outputs that `choose` needs. Raise ValueError if the actions do not suit."""
        raise self.missing("outputs")

    def choose(self, outputs: Array, rng: Random, action: Array) -> None:
        """Fill in the action. A discrete one goes in `action[0]`."""
        raise self.missing("choose")

    def log_gradient(
        self, outputs: Array, rng: Random, action: Array, exact: bool, signal: Array
    ) -> None:
        """Fill `signal` with the gradient of the action's log-probability by the outputs.

        `rng` is as `choose` found it. If not `exact`, use the density of the underlying draw.
        """
        raise self.missing("log_gradient")
