"""Plays a task in Python with random actions, and compares its kernels with that."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.task import Task
from evoyard.engine.agreement.calls import (
    BRIEF,
    Call,
    Compiled,
    Effort,
    Method,
    in_batches,
    once,
)
from evoyard.engine.batch import ENDED, STATUS, EnvironmentBatch, random_actions
from evoyard.engine.compiled_batch import CompiledBatch
from evoyard.errors import blaming
from evoyard.jit.lanes import GRAIN
from evoyard.jit.layouts import Part, contents, store
from evoyard.kit.randomness import Random
from evoyard.spaces import Box

STARTS = 16  # So many episodes are only started, in case one episode takes all the turns.
STICKINESS = 0.9  # In every other episode actions mostly repeat, which reaches walls and goals.
MOST_WATCHED = 8  # Agents whose observations are compared.
RUNAWAY = 1e6  # An episode is left when its state has grown by so much.


def verify_task(batch: EnvironmentBatch) -> None:
    """Compare briefly, if a batch's kernels are new."""
    if isinstance(batch, CompiledBatch):
        kernels = batch.reset, batch.observe, batch.step, batch.measure
        once(kernels, partial(compare_task, batch, BRIEF))


def compare_task(batch: CompiledBatch, effort: Effort) -> tuple[int, int]:
    """Raise PluginError at a real difference. Count all calls, and those that rounding changed."""
    play, words = _Play(batch), batch.layout.size + 1
    with blaming(batch.task.label), np.errstate(all="ignore"):
        for _ in Effort(STARTS, effort.seconds / 4).spend(words):
            with suppress(_RaisedError):
                play.start()
        for _ in zip(effort.spend(words), play.turns(), strict=False):
            pass
        methods = play.methods.values()
        return sum(len(m.calls) for m in methods), sum(m.judge() for m in methods)


class _Play:
    """Episodes in Python. A call's words are the state, who is done, and then the actions."""

    def __init__(self, batch: CompiledBatch) -> None:
        self._batch, self._task, self._layout = batch, batch.task, batch.layout
        self._rng, self._place = np.random.default_rng(0), ""
        self.methods: dict[tuple[str, int], Method] = {}

    def start(self) -> Any:
        """Return the first state of a new episode."""
        self._place = "at the start of an episode"
        seed = self._rng.integers(-(2**31), 2**31, 2, np.int32)
        return self._note("reset", 0, seed, partial(self._reset, seed.copy()))

    def turns(self) -> Iterator[None]:
        """Yield after each turn. Whatever raises an exception ends its episode."""
        for stickiness in cycle([0, STICKINESS]):
            try:
                yield from self._episode(self.start(), stickiness)
            except _RaisedError:
                yield

    def _episode(self, state: Any, stickiness: float) -> Iterator[None]:
        task, done = self._task, [False] * self._task.agent_count
        actions = list(map(self._random_action, range(task.agent_count)))
        watched = np.linspace(0, task.agent_count - 1, MOST_WATCHED).round()
        most = RUNAWAY * (1 + self._largest(state))
        for number in range(1, task.step_limit + 1):
            self._place = f"in step {number} of an episode of random actions"
            for agent in range(task.agent_count):
                if self._rng.random() >= stickiness:
                    actions[agent] = self._random_action(agent)
                if not done[agent] and agent in watched:
                    words = self._words(state, done)
                    self._note("observe", agent, words, partial(self._observe, state, agent))
                if agents := _acting(task, agent):
                    chosen = [actions[each] for each in agents]
                    turn = partial(self._step, state, agents, chosen, done)
                    state = self._note("step", agent, self._words(state, done, chosen), turn)
                    yield
            if all(done):
                break
            if not self._largest(state) <= most:
                return
        self._place = "at the end of an episode of random actions"
        self._note("measure", 0, self._words(state, done), partial(self._measure, state))

    def _random_action(self, agent: int) -> Array:
        drawn = random_actions(self._task.of_agent(agent).actions.flat(), self._rng, 1)[0]
        return drawn.astype(self._batch.team(agent).action.dtype)

    def _reset(self, seed: Array) -> tuple[Any, Array]:
        return (state := self._task.reset(Random(seed))), self._numbers(state)

    def _observe(self, state: Any, agent: int) -> tuple[Any, Array]:
        seen = np.array(self._task.of_agent(agent).observe(state, agent), np.float64).ravel()
        return state, np.concatenate([seen, self._numbers(state)])

    def _step(
        self, state: Any, agents: list[int], actions: list[Array], done: list[bool]
    ) -> tuple[Any, Array]:
        task, total = self._task, 0.0
        for agent, action in zip(agents, actions, strict=True):
            if not done[agent]:
                own = task.of_agent(agent)
                given = action.astype(float) if isinstance(own.actions, Box) else int(action[0])
                state, reward, is_done = own.step(state, agent, given)
                total, done[agent] = total + float(reward), bool(is_done)
        if agents[-1] == task.agent_count - 1:
            state = task.advance(state)
            left = (agent for agent, is_done in enumerate(done) if not is_done)
            total += sum(task.of_agent(agent).end_round(state, agent) for agent in left)
        return state, np.concatenate([[total, sum(done)], self._numbers(state)])

    def _measure(self, state: Any) -> tuple[Any, Array]:
        return state, np.array(self._task.measure(state), np.float64).ravel()

    def _numbers(self, state: Any) -> Array:
        return _joined([part.ravel() for part in contents(self._layout, state)])

    def _largest(self, state: Any) -> float:
        leaves = zip(self._layout.leaves, contents(self._layout, state), strict=True)
        sizes = np.abs(_joined([v.ravel() for part, v in leaves if part.dtype.kind == "f"]))
        return float(sizes[np.isfinite(sizes)].max(initial=0))

    def _words(self, state: Any, done: list[bool], actions: Sequence[Array] = ()) -> Array:
        size = self._layout.size
        words = np.zeros(_word_count(self._batch), np.int32)
        try:
            store(self._layout, words[:size], state)
        except OverflowError:
            raise _RaisedError from None  # The call that made this state has been noted.
        words[size : size + len(done)] = done
        chosen = [word for action in actions for word in action.view(np.int32)]
        words[size + len(done) :][: len(chosen)] = chosen
        return words

    def _note(self, name: str, agent: int, words: Array, call: Callable[[], Any]) -> Any:
        if (name, agent) not in self.methods:
            self.methods[name, agent] = _method(self._batch, name, agent)
        calls = self.methods[name, agent].calls
        try:
            state, results = call()
        except Exception as error:
            calls.append(Call(words, error, self._place))
            raise _RaisedError from None
        calls.append(Call(words, results, self._place))
        return state


class _RaisedError(Exception):
    """Python cannot go on with an episode."""


def _joined(rows: list[Array]) -> Array:
    return np.concatenate([np.zeros(0), *rows])


def _acting(task: Task, agent: int) -> list[int]:
    """List the agents whose actions are carried out when one has chosen."""
    if not task.simultaneous:
        return [agent]
    return list(range(task.agent_count)) if agent == task.agent_count - 1 else []


def _word_count(batch: CompiledBatch) -> int:
    widths = [len(team.action) for team in batch.teams for _ in team.agents]
    actions = sum(widths) if batch.task.simultaneous else max(widths)
    return batch.layout.size + batch.agents + actions


def _method(batch: CompiledBatch, name: str, agent: int) -> Method:
    task, layout = batch.task, batch.layout
    seen = task.of_agent(agent).observations.inputs().box
    results = {
        "observe": [(f"observation {n}", True) for n in seen.names or range(seen.size)],
        "step": [("the reward", True), ("`done`", False)],
        "measure": [(f"the metric '{metric}'", True) for metric in task.metrics],
    }.get(name, [])
    for part in layout.leaves if name != "measure" else ():
        indices = (str(list(index)) if index else "" for index in np.ndindex(part.shape))
        results += [(f"`{part.name}{index}`", part.dtype.kind == "f") for index in indices]
    is_real = np.zeros(_word_count(batch), bool)
    for part in layout.leaves:
        is_real[part.start : part.start + part.size] = part.dtype.kind == "f"

    def on(batch: CompiledBatch) -> Compiled:
        return in_batches(batch.lanes, partial(_run, batch, name, agent))

    return Method(
        f"{task.label}: `{name}`",
        [title for title, _ in results],
        is_real if name != "reset" else np.zeros(2, bool),
        np.array([is_float for _, is_float in results], bool),
        on(batch),
        lambda jitter: on(CompiledBatch(task, GRAIN, shaken=jitter)),
    )


def _run(batch: CompiledBatch, name: str, agent: int, words: Array) -> Array:
    size, lanes = batch.layout.size, words.shape[1]
    state, counters = batch.state[:, :lanes], batch.counters[:, :lanes]
    if name == "reset":
        batch.start(words, state)
        return _states(batch.layout, state)
    state[...], counters[...] = words[:size], 0
    batch.done[:, :lanes] = done = words[size : size + batch.agents]
    counters[STATUS] = ENDED if name == "measure" else done.sum(axis=0)
    actions = words[size + batch.agents :]
    for each in _acting(batch.task, agent) if name == "step" else [agent]:
        action = batch.team(each).action
        action[:, :lanes], actions = (
            actions[: len(action)].view(action.dtype),
            actions[len(action) :],
        )
        getattr(batch, name)(lanes, each)
    if name == "measure":
        return batch.metrics[:, :lanes].astype(float)
    given = [batch.returns(counters), counters[STATUS] & ~ENDED]
    given = given if name == "step" else list(batch.team(agent).observation[:, :lanes])
    return np.vstack([*given, _states(batch.layout, state)])


def _states(layout: Part, words: Array) -> Array:
    cells = [part.cells(words).reshape(-1, words.shape[1]) for part in layout.leaves]
    return np.vstack([np.zeros((0, words.shape[1])), *cells])
