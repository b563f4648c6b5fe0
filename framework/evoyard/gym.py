"""Compiled tasks as Gymnasium environments. Importing this registers the ids `evoyard/NAME-v0`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import WrapperSpec

from evoyard.api.runs import as_draft
from evoyard.arrays import Array
from evoyard.config.validation import component
from evoyard.contracts.task import Task
from evoyard.engine.stepper import Stepper
from evoyard.errors import EvoyardError, InputError
from evoyard.registry import Registry, installed
from evoyard.spaces import Box, Discrete, Space


class TaskEnvironment(gymnasium.Env[Array, Any]):
    """A compiled task with one agent. `task` is a name, a table, a class or an instance.

    Unless it `truncates`, it leaves the task's step limit to a `TimeLimit` around it.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(
        self, task: Any, render_mode: str | None = None, truncates: bool = True, **options: Any
    ) -> None:
        found = _task(task, options)
        self.stepper, self.render_mode, self._truncates = Stepper(found), render_mode, truncates
        self.observation_space = _convert(found.observations)
        self.action_space = _convert(found.actions)
        self._has_begun = False

    def __getstate__(self) -> dict[str, Any]:
        # Kernels hold the addresses of their arrays, so a copy needs kernels of its own.
        task, batch = self.stepper.task, self.stepper.batch
        return vars(self) | {"stepper": (task.given(), np.array(batch.carried))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        task, carried = state["stepper"]
        vars(self).update(state, stepper=Stepper(task))
        self.stepper.batch.carried[...] = carried

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode."""
        super().reset(seed=seed)
        self.stepper.reset(int(self.np_random.integers(2**63)))
        self._has_begun = True
        return self.stepper.observe(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take one step. At the end of an episode, `info` has the task's metrics."""
        if not self._has_begun:
            raise gymnasium.error.ResetNeeded("Call `reset` before `step`.")
        if not self._is_valid(action):
            raise InputError(f"The action {action!r} is not in {self.action_space}.")
        stepper = self.stepper
        reward, done = stepper.step(action), stepper.is_done()
        truncated = self._truncates and stepper.ended and not done
        return (
            stepper.observe(),
            reward,
            done,
            truncated,
            stepper.measure() if done or truncated else {},
        )

    def _is_valid(self, action: Any) -> bool:
        space, values = self.stepper.task.actions, np.asarray(action)
        if isinstance(space, Discrete):
            return not values.ndim and values.dtype.kind in "iub" and 0 <= action < space.count
        # Unlike `Box.contains`, this takes 64-bit floats, as Gymnasium's own environments do.
        box = self.action_space
        assert isinstance(box, gymnasium.spaces.Box)
        if values.shape != box.shape or values.dtype.kind not in "fiu":
            return False
        values = values.astype(np.float32)
        return bool((np.isfinite(values) & (box.low <= values) & (values <= box.high)).all())

    def render(self) -> Any:
        """Return the task's drawing as an image."""
        from evoyard.views.pictures import paint

        drawing = self.stepper.draw() if self.render_mode else None
        return None if drawing is None else np.asarray(paint(drawing))


class FinalMetrics(
    gymnasium.Wrapper[Array, Any, Array, Any], gymnasium.utils.RecordConstructorArgs
):
    """Puts the task's metrics in `info` when a time limit ends the episode."""

    def __init__(self, env: gymnasium.Env[Array, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        """Take one step."""
        observation, reward, done, truncated, info = self.env.step(action)
        if truncated:
            info = info | self.get_wrapper_attr("stepper").measure()
        return observation, reward, done, truncated, info


def with_own_limit(env: gymnasium.Env[Array, Any], registered: int) -> gymnasium.Env[Array, Any]:
    """Finish what `gymnasium.make` made. Options may have changed the task's step limit from the
    `registered` one, which then gives way."""
    limit = env.get_wrapper_attr("stepper").task.step_limit
    applied = env.spec and env.spec.max_episode_steps
    if isinstance(env, gymnasium.wrappers.TimeLimit) and applied == registered:
        env = gymnasium.wrappers.TimeLimit(env.env, int(limit))
    return FinalMetrics(env)


def _task(task: Any, options: dict[str, Any]) -> Task:
    draft = as_draft({"task": task}, {"task": options})
    registry = Registry(plugins) if (plugins := draft.data.get("plugins")) else installed()
    found = component("task", draft.data["task"], draft, ("task",), registry)
    if not isinstance(found, Task) or found.agent_count != 1:
        raise InputError(f"{found.label} is not a compiled task with one agent.")
    return found


def _convert(space: Space) -> gymnasium.Space[Any]:
    if isinstance(space, Discrete):
        return gymnasium.spaces.Discrete(space.count)
    assert isinstance(space, Box)
    return gymnasium.spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))


def _alone(kind: type[Task]) -> Iterator[tuple[Task, dict[str, int]]]:
    """Yield a task with one agent, and its options: none, or one that is set to 1."""
    for options in ({}, *({name: 1} for name in kind.model_fields)):
        with suppress(EvoyardError):
            yield _task(kind.name, options), options


def _register(kind: type[Task]) -> None:
    task, options = next(_alone(kind), (None, {}))
    if task is None:
        return
    limit = int(task.step_limit)
    gymnasium.register(
        f"evoyard/{task.name}-v0",
        f"{__name__}:TaskEnvironment",
        # `solved` is a score, which need not be the return.
        reward_threshold=None if task.implements("score") else task.solved,
        max_episode_steps=limit,
        additional_wrappers=(
            WrapperSpec("with_own_limit", f"{__name__}:with_own_limit", {"registered": limit}),
        ),
        kwargs={"task": task.name, "truncates": False, **options},
    )


for _offer in installed().offers("task").values():
    if issubclass(_offer.value, Task):
        _register(_offer.value)
