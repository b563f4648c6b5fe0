"""Compiled tasks as Gymnasium environments. Importing this registers the ids `evoyard/NAME-v0`."""

from typing import Any

import gymnasium
import numpy as np

from evoyard.api.runs import as_draft
from evoyard.arrays import Array
from evoyard.config.validation import component
from evoyard.contracts.task import Task
from evoyard.engine.stepper import Stepper
from evoyard.errors import InputError
from evoyard.registry import Registry, installed
from evoyard.spaces import Box, Discrete, Space


class TaskEnvironment(gymnasium.Env[Array, Any]):
    """A compiled task with one agent. `task` is a name, a table, a class or an instance."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(self, task: Any, render_mode: str | None = None, **options: Any) -> None:
        draft = as_draft({"task": task}, {"task": options})
        registry = Registry(draft.data.get("plugins", ()))
        found = component("task", draft.data["task"], draft, ("task",), registry)
        if not isinstance(found, Task) or found.agent_count != 1:
            raise InputError(f"{found.label} is not a compiled task with one agent.")
        self.stepper, self.render_mode = Stepper(found), render_mode
        self.observation_space, self.action_space = (
            _convert(found.observations),
            _convert(found.actions),
        )

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode."""
        super().reset(seed=seed)
        self.stepper.reset(int(self.np_random.integers(2**63)))
        return self.stepper.observe(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take one step. At the end of an episode, `info` has the task's metrics."""
        stepper = self.stepper
        reward = stepper.step(action)
        truncated = stepper.ended and not stepper.is_done()
        return (
            stepper.observe(),
            reward,
            stepper.is_done(),
            truncated,
            stepper.measure() if stepper.ended else {},
        )

    def render(self) -> Any:
        """Return the task's drawing as an image."""
        from evoyard.views.pictures import paint

        drawing = self.stepper.draw() if self.render_mode else None
        return None if drawing is None else np.asarray(paint(drawing))


def _convert(space: Space) -> gymnasium.Space[Any]:
    if isinstance(space, Discrete):
        return gymnasium.spaces.Discrete(space.count)
    assert isinstance(space, Box)
    return gymnasium.spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))


for _name, _offer in installed().offers("task").items():
    if issubclass(_offer.value, Task):
        gymnasium.register(
            f"evoyard/{_name}-v0", f"{__name__}:TaskEnvironment", kwargs={"task": _name}
        )
