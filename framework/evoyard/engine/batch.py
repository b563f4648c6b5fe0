"""The columns that hold episodes in flight, whichever kind of task moves them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.task import EpisodicTask
from evoyard.errors import InputError
from evoyard.jit import Kernel
from evoyard.jit.lanes import columns
from evoyard.policy.batch import action_columns
from evoyard.policy.joint import TeamColumns
from evoyard.policy.spec import PolicySpec
from evoyard.records.evaluation import LEARNT
from evoyard.seeds import as_words, scramble
from evoyard.spaces import Box, Discrete

# The rows of the counters. The return takes two, which each kind of batch fills in its own way.
# STATUS counts the agents that are done, and has the bit ENDED.
RETURN, RETURN_REST, STEPS, ROUNDS, STATUS, JOB = range(6)
COUNTER_ROWS = 6
REPORTED_ROWS = ROUNDS + 1
"""An episode's result has so many rows of the counters, and then what was measured."""
ENDED = -(2**31)
Value = TypeVar("Value")


class EnvironmentBatch(ABC):
    """Episodes on lanes, and the kernels that advance the first so many of them."""

    is_compiled: ClassVar[bool]
    """If not, its kernels call Python, which neither threads nor shared weights speed up."""
    own_rows: ClassVar[int] = 0
    """How many more numbers than the task's metrics it measures in an episode."""
    observe: Kernel
    """`observe(lanes, agent)` fills its team's `observation`."""
    step: Kernel
    """`step(lanes, agent)` carries out its team's `action`, and counts the episodes that end."""
    measure: Kernel
    """`measure(lanes, 0)` fills `metrics`."""

    def __init__(
        self,
        task: EpisodicTask,
        lanes: int,
        spec: PolicySpec | None = None,
        plain: bool = False,
        credits: bool = False,
    ) -> None:
        """It has room for the memories of policies of some `spec`. A `plain` one is not compiled.

        `rewards` says who got what if there is one lane or a learner, or with `credits`.
        """
        self.task, self.lanes, self.usable_lanes = task, lanes, lanes
        self.agents = agents = task.agent_count
        self.credits = credits or lanes == 1 or bool(spec and spec.learner)
        self.start_rows = self.state_rows(task) + 2
        # All that an episode carries from step to step is in one array, to move between lanes.
        sizes = self.start_rows - 2, 2, COUNTER_ROWS, agents * (agents > 1), agents
        self.carried = columns(sum(sizes) + (spec.carried_rows if spec else 0), lanes, np.int32)
        self.state, self.rng_words, self.counters, done, rewards, memory = np.split(
            self.carried, np.cumsum(sizes)
        )
        self.done = done if agents > 1 else self.counters[STATUS : STATUS + 1]
        """For each agent, a word whose lowest bit says whether it is done."""
        self.rewards, self.memory = rewards.view(np.float32), memory.view(np.float32)
        self.teams = [
            TeamColumns(
                members,
                columns(own.observations.inputs().size, lanes),
                action_columns(own.actions.flat(), lanes),
            )
            for members, own in task.by_team.items()
        ]
        """Without teams, all agents are one."""
        _, self.observation, self.action = self.teams[0]
        own = len(task.metrics) + self.own_rows
        self.measured = columns(own + (spec.capacity if spec and spec.is_lamarckian else 0), lanes)
        self.metrics, self.learnt = self.measured[: len(task.metrics)], self.measured[own:]

    @staticmethod
    @abstractmethod
    def state_rows(task: Any) -> int:
        """Return how many words one episode's state has."""

    def team(self, agent: int) -> TeamColumns:
        """Return the columns in which an agent observes and acts."""
        return next(team for team in self.teams if agent in team.agents)

    def repeatably(self, play: Callable[[bool], Value]) -> Value:
        """Return `play(one_at_a_time)`, with episodes that depend on their seeds alone."""
        return play(False)

    def mark_opening(self, rounds: int, is_cut: bool) -> None:  # noqa: B027
        """Note the return after so many rounds, and perhaps end there. Python tasks alone do."""

    def observations(self, lanes: int, agent: int) -> Array:
        """Return what an agent sees on the first lanes, one in each row, with all its digits."""
        self.observe(lanes, agent)
        return self.team(agent).observation[:, :lanes].T.copy()

    def environment(self) -> Any:
        """Return the Python environment on the first lane, if there is one."""
        return None

    def read_state(self, lane: int = 0) -> Any:
        """Return a copy of a lane's state, as the task's own NamedTuple, if it has one."""
        return None

    def write_state(self, state: Any, lane: int = 0) -> None:
        """Replace a lane's state."""
        raise InputError(f"{self.task.label} keeps its state to itself.")

    def prepare(self, seeds: Array, starts: Array) -> None:
        """Fill the first columns of `starts` with the beginnings of these episodes."""
        starts[-2:, : len(seeds)] = as_words(scramble(~seeds))
        self.start(as_words(seeds), starts[:-2, : len(seeds)])

    def begin(self, lanes: Array | slice, seeds: Array) -> None:
        """Start episodes on some lanes."""
        starts = columns(len(self.carried), len(seeds), np.int32)
        self.prepare(seeds, starts[: self.start_rows])
        self.carried[:, lanes] = starts

    @property
    def result_rows(self) -> int:
        """How many words an episode's result has."""
        return REPORTED_ROWS + len(self.measured)

    def read_results(self, rows: Array) -> dict[str, Array]:
        """Name the rows of words that a driver wrote."""
        measured = rows[REPORTED_ROWS:].view(np.float32).astype(float)
        learnt = measured[len(measured) - len(self.learnt) :]
        return {
            "return": self.returns(rows),
            "steps": rows[STEPS].astype(float),
            "rounds": rows[ROUNDS].astype(float),
            **dict(zip(self.task.metrics, measured, strict=False)),
            **{f"{LEARNT}{gene}": values for gene, values in enumerate(learnt)},
        }

    @abstractmethod
    def returns(self, counters: Array) -> Array:
        """Read the returns, as 64-bit floats, from rows of the counters or of results."""

    def close(self) -> None:  # noqa: B027
        """Release whatever the episodes hold."""

    @abstractmethod
    def start(self, seeds: Array, states: Array) -> None:
        """Fill columns with the first states of the episodes whose seeds are columns of words."""


def random_actions(actions: Box | Discrete, rng: np.random.Generator, count: int) -> Array:
    """Draw a head's choices uniformly, one in each row."""
    if not isinstance(actions, Box):
        return rng.integers(actions.count, size=(count, 1))
    low = np.where(actions.bounded, actions.low, -1)
    high = np.where(actions.bounded, actions.high, 1)
    return np.clip(rng.uniform(low, high, (count, actions.size)), actions.low, actions.high)
