"""Any Gymnasium environment as a task."""

import re
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationInfo, field_validator, model_validator

from evoyard import Box, CodeReference, Discrete, Product, PythonTask, Space, option

STEPS_IF_UNLIMITED = 10_000


class Facts(NamedTuple):
    """What one environment, made at the start, tells about all of them."""

    observations: Space
    actions: Space
    limit: int | None
    threshold: float | None


class Gymnasium(PythonTask):
    """A Gymnasium environment, stepped in Python in worker processes. The score is the return."""

    name = "gymnasium"
    requires = ("gymnasium",)

    id: Any = option("CartPole-v1", "A registered id, or module:factory.")
    arguments: dict[str, Any] = option({}, "Keywords for making the environment.")
    steps: int | None = option(
        None,
        f"The most in an episode. By default its own limit, or {STEPS_IF_UNLIMITED:,}.",
        ge=1,
        le=10**9,
    )

    @field_validator("id")
    @classmethod
    def _load_factory(cls, value: Any, info: ValidationInfo) -> Any:
        is_id = isinstance(value, str) and not re.fullmatch(r".+:[\w.<>]+", value)
        return value if is_id else CodeReference.read(value, info)

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        try:
            self.facts  # noqa: B018
        except ModuleNotFoundError as error:
            extra = ". Install Evoyard with its extra 'gym'" if error.name == "gymnasium" else ""
            raise ValueError(f"{self.id} cannot be made: {error}{extra}") from error
        except Exception as error:
            raise ValueError(
                f"{self.id} cannot be used: {error or type(error).__name__}"
            ) from error
        return self

    @cached_property
    def recipe(self) -> Any:
        """The factory, or the id's spec: workers do not know ids that were registered here."""
        if isinstance(self.id, CodeReference):
            return self.id
        import gymnasium

        module, _, name = self.id.rpartition(":")
        if module:
            import_module(module)
        return gymnasium.spec(name)

    @cached_property
    def facts(self) -> Facts:
        environment = self.make()
        try:
            spec = getattr(environment, "spec", None)
            return Facts(
                convert(environment.observation_space, is_action=False),
                convert(environment.action_space, is_action=True),
                getattr(spec, "max_episode_steps", None),
                getattr(spec, "reward_threshold", None),
            )
        finally:
            if hasattr(environment, "close"):
                environment.close()

    @property
    def label(self) -> str:
        return f"Environment {self.id}"

    @property
    def observations(self) -> Space:
        return self.facts.observations

    @property
    def actions(self) -> Space:
        return self.facts.actions

    @property
    def step_limit(self) -> int:
        return self.steps or self.facts.limit or STEPS_IF_UNLIMITED

    @property
    def solved(self) -> float | None:
        return self.facts.threshold

    def make(self) -> Any:
        if isinstance(self.recipe, CodeReference):
            return self.recipe(**self.arguments)
        import gymnasium

        limit = {"max_episode_steps": self.steps} if self.steps else {}
        return gymnasium.make(self.recipe, disable_env_checker=True, **limit | self.arguments)


def convert(space: Any, is_action: bool) -> Space:
    """Return Evoyard's form of a Gymnasium space."""
    from gymnasium import spaces

    match space:
        case spaces.Box():
            levels = np.where(
                space.high - 1.0 * space.low < 100, space.high - 1.0 * space.low + 1, 0
            )
            return Box(
                space.low,
                space.high,
                space.shape,
                levels * (space.dtype.kind != "f"),
                dtype=space.dtype.name,
            )
        case spaces.Discrete():
            return Discrete(int(space.n), start=int(space.start))
        case spaces.MultiBinary() if not is_action:
            return Box(0, 1, space.shape, levels=2)
        case spaces.MultiBinary():
            return Product(
                [Discrete(2)] * int(np.prod(space.shape)), shape=space.shape, dtype="int8"
            )
        case spaces.MultiDiscrete():
            pairs = zip(space.nvec.ravel().tolist(), space.start.ravel().tolist(), strict=True)
            return Product(
                [Discrete(n, start=s) for n, s in pairs], shape=space.shape, dtype=space.dtype.name
            )
        case spaces.Dict():
            return Product(
                [convert(part, is_action) for part in space.values()], keys=list(space.keys())
            )
        case spaces.Tuple():
            return Product([convert(part, is_action) for part in space])
    raise ValueError(f"its space {space} has no fixed size. Wrap the environment to give it one")
