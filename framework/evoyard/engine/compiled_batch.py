"""Lifts a task that was written for one episode to many lanes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.task import Task
from evoyard.engine.batch import ENDED, RETURN, RETURN_REST, ROUNDS, STATUS, STEPS, EnvironmentBatch
from evoyard.engine.dry_run import dry_run
from evoyard.jit import bind
from evoyard.jit.lanes import LANES, at, columns, each_lane, floats, mostly_small
from evoyard.jit.layouts import Part, load, store
from evoyard.kit.randomness import Random
from evoyard.policy.spec import PolicySpec
from evoyard.spaces import Box


class TaskBuffers(NamedTuple):
    """A task and its columns, as its kernels see them."""

    task: Task
    layout: Part
    wide: bool
    credits: bool
    read_action: Callable[[Array], Any]
    advances: bool
    limit: int
    state: Array
    counters: Array
    done: Array
    observation: Array
    action: Array
    chosen: Array
    """Where agents act at once, the action of each until the last has chosen."""
    rewards: Array
    results: Array


class CompiledBatch(EnvironmentBatch):
    """A batch whose kernels are a `Task`'s own methods."""

    task: Task
    is_compiled = True

    def __init__(
        self,
        task: Task,
        lanes: int,
        spec: PolicySpec | None = None,
        plain: bool = False,
        credits: bool = False,
        shaken: float | None = None,
    ) -> None:
        self.layout = dry_run(task)
        super().__init__(task, lanes, spec, plain, credits)
        waiting = task.agent_count if task.simultaneous else 0
        chosen = columns(waiting * len(self.action), lanes, self.action.dtype.type)
        buffers = TaskBuffers(
            task,
            self.layout,
            lanes > 1,
            self.credits,
            _whole if isinstance(task.actions, Box) else _first,
            task.implements("advance"),
            task.step_limit,
            *(self.state, self.counters, self.done, self.observation, self.action),
            chosen.reshape(waiting, len(self.action), lanes),
            *(self.rewards, self.metrics),
        )
        bound = partial(bind, plain=plain, shaken=shaken)
        self.observe = bound(_observe, buffers)
        self.step = bound(_step, buffers)
        self.measure = bound(_measure, buffers)
        at_once = LANES if self.layout.size > 1000 else 8 * LANES
        self._seeds = columns(2, at_once, np.int32)
        self._fresh = columns(self.layout.size, at_once, np.int32)
        self.reset = bound(_reset, task, self.layout, self._seeds, self._fresh)

    @staticmethod
    def state_rows(task: Task) -> int:
        """Return the size of its layout."""
        return dry_run(task).size

    def write_state(self, state: Any, lane: int = 0) -> None:
        """Replace a lane's state."""
        store(self.layout, self.state[:, lane], state)

    def read_state(self, lane: int = 0) -> Any:
        """Return a copy of a lane's state, as the task's own NamedTuple."""
        return load(self.layout, self.state[:, lane])

    def returns(self, counters: Array) -> Array:
        """Add each return to what rounding it to 32 bits left over."""
        return floats(counters[RETURN]).astype(float) + floats(counters[RETURN_REST])

    def start(self, seeds: Array, states: Array) -> None:
        """Call the task's `reset`."""
        at_once = self._seeds.shape[1]
        for first in range(0, seeds.shape[1], at_once):
            count = min(at_once, seeds.shape[1] - first)
            self._seeds[:, :count] = seeds[:, first : first + count]
            self.reset(count, 0)
            states[:, first : first + count] = self._fresh[:, :count]


def _whole(action: Array) -> Array:
    return action.astype(float)


def _first(action: Array) -> int:
    return int(action[0])


def _reset(task: Task, layout: Part, seeds: Array, states: Array, count: int, _: int) -> int:
    return each_lane(_start, count, task, layout, seeds, states)


def _start(lane: int, task: Task, layout: Part, seeds: Array, states: Array) -> None:
    store(layout, at(states, lane), task.reset(Random(at(seeds, lane))))


def _on_lanes(body: Callable[..., bool], buffers: TaskBuffers, lanes: int, agent: int) -> int:
    return each_lane(body, lanes, buffers, agent) if buffers.wide else int(body(0, buffers, agent))


def _observe(buffers: TaskBuffers, lanes: int, agent: int) -> int:
    return _on_lanes(_look, buffers, lanes, agent)


def _flat(numbers: Any) -> Any:
    return numbers.ravel() if isinstance(numbers, np.ndarray) else numbers


def _look(lane: int, buffers: TaskBuffers, agent: int) -> bool:
    words = at(buffers.state, lane)
    state = load(buffers.layout, words)
    at(buffers.observation, lane)[:] = _flat(mostly_small(buffers.task.observe, state, agent))
    store(buffers.layout, words, state)
    return False


def _step(buffers: TaskBuffers, lanes: int, agent: int) -> int:
    if (agents := buffers.task.agent_count) == 1:
        return _on_lanes(_act_alone, buffers, lanes, 0)
    _on_lanes(_put_aside if len(buffers.chosen) else _act_in_turn, buffers, lanes, agent)
    if agent < agents - 1:
        return 0
    for each in range(len(buffers.chosen)):
        _on_lanes(_act_in_turn, buffers, lanes, each)
    return _on_lanes(_end_round, buffers, lanes, 0)


def _act_alone(lane: int, buffers: TaskBuffers, agent: int) -> bool:
    return _close(lane, buffers, _act(lane, buffers, 0, buffers.action))


def _put_aside(lane: int, buffers: TaskBuffers, agent: int) -> bool:
    at(buffers.chosen[agent], lane)[:] = at(buffers.action, lane)
    return False


def _act_in_turn(lane: int, buffers: TaskBuffers, agent: int) -> bool:
    counters, done = at(buffers.counters, lane), at(buffers.done, lane)
    if not done[agent]:
        actions = buffers.chosen[agent] if len(buffers.chosen) else buffers.action
        done[agent] = _act(lane, buffers, agent, actions)
        counters[STATUS] += done[agent]
        counters[STEPS] += 1
    return False


def _end_round(lane: int, buffers: TaskBuffers, _: int) -> bool:
    return _close(lane, buffers, at(buffers.counters, lane)[STATUS])


def _act(lane: int, buffers: TaskBuffers, agent: int, actions: Array) -> int:
    words, action = at(buffers.state, lane), buffers.read_action(at(actions, lane))
    state, reward, done = mostly_small(
        buffers.task.step, load(buffers.layout, words), agent, action
    )
    store(buffers.layout, words, state)
    _credit(lane, buffers, agent, reward)
    return 1 if done else 0


def _close(lane: int, buffers: TaskBuffers, finished: int) -> bool:
    """Advance the world, hand out the round's last rewards, and say if the episode has ended."""
    agents, words = buffers.task.agent_count, at(buffers.state, lane)
    if buffers.advances:
        store(buffers.layout, words, buffers.task.advance(load(buffers.layout, words)))
    for agent in range(agents):
        if not (at(buffers.done, lane)[agent] if agents > 1 else finished):
            state = load(buffers.layout, words)
            reward = buffers.task.end_round(state, agent)
            store(buffers.layout, words, state)
            if reward != 0:
                _credit(lane, buffers, agent, reward)
    counters = at(buffers.counters, lane)
    rounds = counters[ROUNDS] + 1
    ended = bool((finished == agents) | (rounds >= buffers.limit))
    counters[ROUNDS], counters[STATUS] = rounds, finished | ENDED if ended else finished
    if agents == 1:
        counters[STEPS] = rounds
    return ended


def _credit(lane: int, buffers: TaskBuffers, agent: int, reward: float) -> None:
    totals = floats(at(buffers.counters, lane))
    # As in Kahan's sum, the next reward makes up for what rounding drops from the total.
    before, due = totals[RETURN], totals[RETURN_REST] + reward
    totals[RETURN] = before + due
    rest = due - (totals[RETURN] - before)
    totals[RETURN_REST] = rest if rest == rest else 0.0  # An infinite return has no rest.
    if buffers.credits:  # Only learners and recordings ask who got what.
        at(buffers.rewards, lane)[agent] += reward


def _measure(buffers: TaskBuffers, lanes: int, _: int) -> int:
    return _on_lanes(_read_off, buffers, lanes, 0)


def _read_off(lane: int, buffers: TaskBuffers, _: int) -> bool:
    # `measure` may change the state. So it is kept from episodes that go on, or given a copy.
    if not buffers.wide or at(buffers.counters, lane)[STATUS] < 0:
        words = at(buffers.state, lane)
        state = load(buffers.layout, words if buffers.wide else words.copy())
        at(buffers.results, lane)[:] = _flat(buffers.task.measure(state))
    return False
