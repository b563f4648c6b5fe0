"""Runs one step of a task as plain Python, so that its mistakes show before it is compiled."""

from typing import Any

import numpy as np

from evoyard.contracts.task import MOST_AGENTS, Task
from evoyard.errors import PluginError, blaming
from evoyard.jit.layouts import Part, lay_out
from evoyard.kit.randomness import Random
from evoyard.spaces import Box, Discrete

MOST_STATE_WORDS = 250_000


def try_out(task: Task) -> Part:
    """Check the shapes of what a task returns, and return the layout of its state."""
    if "_layout" not in vars(task):
        with blaming(task.label):
            vars(task)["_layout"] = _try_out(task)
    layout: Part = vars(task)["_layout"]
    return layout


def _try_out(task: Task) -> Part:
    def require(condition: bool, fix: str) -> None:
        if not condition:
            raise PluginError(f"{task.label}: {fix}.")

    observations, actions = task.observations, task.actions
    require(isinstance(observations, Box), "`observations` must be a Box")
    require(isinstance(actions, Box | Discrete), "`actions` must be a Box or a Discrete")
    require(1 <= task.agent_count <= MOST_AGENTS, f"there can be 1 to {MOST_AGENTS} agents")
    require(1 <= task.step_limit * task.agent_count < 2**31, "`step_limit` is out of range")

    state = task.reset(Random(np.array([1, 2], np.int32)))
    layout = lay_out(state)
    require(layout.size <= MOST_STATE_WORDS, f"a state can have {MOST_STATE_WORDS:,} words at most")
    seen, size = np.size(task.observe(state, 0)), observations.inputs().size
    require(seen == size, f"`observe` returns {seen} numbers, but `observations` declares {size}")
    action: Any = np.clip(0.0, actions.low, actions.high) if isinstance(actions, Box) else 0
    outcome: Any = task.step(state, 0, action)
    is_triple = type(outcome) is tuple and len(outcome) == 3
    require(is_triple, "`step` must return (state, reward, done)")
    measured, named = np.size(task.measure(outcome[0])), len(task.metrics)
    require(measured == named, f"`measure` returns {measured} numbers, but `metrics` has {named}")
    return layout
