"""Any Gymnasium environment as a task."""

import inspect
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationInfo, field_validator, model_validator

from evoyard import (
    Array,
    Box,
    CodeReference,
    Discrete,
    Notice,
    Product,
    PythonTask,
    Space,
    layers,
    option,
)
from evoyard_tasks.bridges.keywords import pack, unpack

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

    id: Any = option(
        "CartPole-v1", "A registered id, or module:factory. From Python, a factory or class."
    )
    arguments: dict[str, Any] = option({}, "Keywords for making the environment.")
    steps: int | None = option(
        None,
        f"The most in an episode. By default its own limit, or {STEPS_IF_UNLIMITED:,}.",
        ge=1,
        le=10**9,
    )

    @classmethod
    def table_for(cls, value: Any) -> dict[str, Any] | None:
        _refuse_instance(value)
        if callable(value):
            return {"id": value} if _is_environment(value) or _needs_no_arguments(value) else None
        is_id = isinstance(value, str) and (re.search(r"-v\d+$|\w:\w", value) or _latest(value))
        return {"id": value} if is_id else None

    @field_validator("id")
    @classmethod
    def _load_factory(cls, value: Any, info: ValidationInfo) -> Any:
        _refuse_instance(value)
        if isinstance(value, str) and not re.fullmatch(r".+:[\w.<>]+", value):
            return _latest(value) or value  # So a resume gets the version that the run began with.
        try:
            return CodeReference.read(value, info)
        except ValueError:
            if isinstance(value, str) and (versioned := _latest(value)):
                return versioned
            raise

    @field_validator("arguments")
    @classmethod
    def _unpack(cls, arguments: dict[str, Any]) -> Any:
        return unpack(arguments)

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

    def options(self) -> dict[str, Any]:
        return super().options() | {"arguments": pack(self.arguments)}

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
        environment = self.new_environment()
        try:
            spec = getattr(environment, "spec", None)
            # A TimeLimit around an environment that has no spec keeps its limit to itself.
            limits = [getattr(layer, "_max_episode_steps", None) for layer in layers(environment)]
            return Facts(
                convert(environment.observation_space, is_action=False),
                convert(environment.action_space, is_action=True),
                max(
                    filter(None, [*limits, getattr(spec, "max_episode_steps", None)]), default=None
                ),
                getattr(spec, "reward_threshold", None),
            )
        finally:
            if hasattr(environment, "close"):
                environment.close()

    @property
    def label(self) -> str:
        return f"Environment {self.id}"

    @property
    def foreign_code(self) -> list[Any]:
        if isinstance(self.recipe, CodeReference):
            return [self.recipe.target]
        from gymnasium.envs.registration import load_env_creator

        maker = self.recipe.entry_point
        return [load_env_creator(maker) if isinstance(maker, str) else maker]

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

    @property
    def scores_return(self) -> bool:
        return True

    def make(self) -> Any:
        if isinstance(self.recipe, CodeReference):
            return self.recipe(**self.arguments)
        import gymnasium

        limit: dict[str, Any] = {"max_episode_steps": self.steps} if self.steps else {}
        keywords = limit | self.arguments
        if self.render_mode:
            keywords["render_mode"] = self.render_mode
        return gymnasium.make(self.recipe, disable_env_checker=True, **keywords)

    def score(self, metrics: Mapping[str, Array]) -> Array:
        if not (self.steps or self.facts.limit) and metrics["rounds"].max() >= STEPS_IF_UNLIMITED:
            warnings.warn(
                f"{self.label} declares no time limit, and an episode was cut off after "
                f"{STEPS_IF_UNLIMITED:,} steps. Set task.steps to choose the limit.",
                Notice,
                stacklevel=1,
            )
        return metrics["return"]


def _is_environment(value: Any) -> bool:
    return hasattr(value, "reset") and hasattr(value, "step")


def _refuse_instance(value: Any) -> None:
    if _is_environment(value) and not isinstance(value, type):
        raise ValueError(
            "a run needs many copies of an environment. Give its id, its class, or a function "
            "that makes one, such as lambda: gymnasium.make('CartPole-v1')"
        )


def _needs_no_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


def _latest(name: str) -> str | None:
    """Return an id that has no version with the highest one, as `gymnasium.make` would."""
    if not find_spec("gymnasium"):
        return None
    from gymnasium.envs.registration import find_highest_version, parse_env_id
    from gymnasium.error import Error

    module, _, own = name.rpartition(":")
    with suppress(Error, ImportError, TypeError):
        namespace, stem, version = parse_env_id(own)
        if version is None:
            if module:
                import_module(module)
            if (highest := find_highest_version(namespace, stem)) is not None:
                return f"{name}-v{highest}"
    return None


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
