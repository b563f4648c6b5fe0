"""A controller and a head, fitted to a task's spaces: a policy, but for its parameters."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.controller import Controller, Head, Output
from evoyard.contracts.optimizer import Learner
from evoyard.contracts.storage import Arrays, Kept, Memory, Scratch, Storage, Weights
from evoyard.contracts.task import EpisodicTask
from evoyard.errors import EvoyardError, PluginError
from evoyard.jit.layouts import Plan, Region
from evoyard.policy.scaling import Scaling
from evoyard.spaces import Box, Space
from evoyard.units import Units

STORES = (Weights, Kept, Memory, Scratch)
WEIGHTS, KEPT, MEMORY, SCRATCH = range(len(STORES))
NOTHING_KEPT = np.zeros((1, 0), np.float32)
"""The Kept values of a function's point."""


class Stores:
    """Declared arrays, laid end to end in one flat store for each kind."""

    def __init__(self, arrays: Arrays) -> None:
        self.sizes = [0] * len(STORES)
        self.placed: list[tuple[str, Storage, Region]] = []
        regions = [
            (name, self._place(name, entry))
            if isinstance(entry, Storage)
            else (name, tuple(self._place(name, storage) for storage in entry))
            for name, entry in arrays.items()
        ]
        self.plan = Plan(tuple(regions))
        named = {name for name, storage, _ in self.placed if isinstance(storage, Weights)}
        self.weights_plan = Plan(tuple(entry for entry in regions if entry[0] in named))

    def _place(self, name: str, storage: Storage) -> Region:
        if type(storage) not in STORES or not storage.shape:
            raise PluginError(f"`{name}` must be Weights, Kept, Memory or Scratch, with a shape.")
        store = STORES.index(type(storage))
        region = Region(store, self.sizes[store], storage.shape)
        self.sizes[store] += region.size
        self.placed.append((name, storage, region))
        return region

    @property
    def passing(self) -> list[str]:
        """The names of the arrays that belong to one episode."""
        return list({name: None for name, s, _ in self.placed if isinstance(s, Memory | Scratch)})

    def kept(self, copies: int) -> Array:
        """Return the first values of the Kept store."""
        values = [
            storage.values.ravel() for _, storage, _ in self.placed if isinstance(storage, Kept)
        ]
        return np.tile(np.concatenate([np.zeros(0, np.float32), *values]), (copies, 1))


@dataclass(frozen=True)
class Parameters:
    """A policy's numbers. There is a row for each agent, or one row that all agents share.

    Where a controller grows, only the first `sizes[row]` weights of a row are in use.
    """

    weights: Array
    kept: Array
    sizes: Array

    @classmethod
    def of(cls, genome: Array, kept: Array) -> "Parameters":
        """Return the parameters in which all agents share a genome."""
        return cls(genome[np.newaxis].copy(), kept, np.array([len(genome)], np.int32))

    @property
    def vector(self) -> Array:
        """All the weights in use."""
        return np.concatenate([row[:n] for row, n in zip(self.weights, self.sizes, strict=True)])

    def sha256(self) -> str:
        """Digest the bytes of the weights in use."""
        return hashlib.sha256(self.vector.tobytes()).hexdigest()


@dataclass(frozen=True)
class Team:
    """Some agents with weights of their own, and what their policy has apart from the others'."""

    name: str
    agents: int
    observations: Space
    actions: Space
    controller: Controller
    head: Head | None = None
    """Its own, where the policy's cannot choose among its actions."""


@dataclass(frozen=True)
class PolicySpec:
    """The parts of a policy, and the arrays that they need.

    With teams, it stands for their `members`. Its weights, Kept values and scaling are theirs end
    to end, and its spaces are the first team's.
    """

    controller: Controller
    head: Head
    observations: Space
    actions: Space
    agents: int
    scaling: Scaling
    units: Units | None = None
    learner: Learner | None = None
    """If there is one, each agent learns during each episode, from the policy's own weights."""
    is_lamarckian: bool = False
    """Whether a search hears what was learnt."""
    teams: tuple[Team, ...] = ()
    agent_names: tuple[Any, ...] = ()

    @cached_property
    def members(self) -> list["PolicySpec"]:
        """Each team's policy or, without teams, this one."""
        if not self.teams:
            return [self]
        scalings = self.scaling.split([team.observations.inputs().size for team in self.teams])
        return [
            replace(
                self,
                controller=team.controller,
                head=team.head or self.head,
                observations=team.observations,
                actions=team.actions,
                agents=team.agents,
                scaling=scaling,
                teams=(),
                agent_names=self.agent_names[first : first + team.agents],
            )
            for team, scaling, first in zip(self.teams, scalings, self._first_agents, strict=False)
        ]

    @property
    def _first_agents(self) -> list[int]:
        return list(accumulate((team.agents for team in self.teams), initial=0))

    def place(self, agent: int) -> tuple[int, int]:
        """Return which of the members an agent is in, and its number there."""
        member = max(n for n, first in enumerate(self._first_agents) if first <= agent)
        return member, agent - self._first_agents[member]

    @cached_property
    def genes(self) -> dict[str, slice]:
        """Where each team's weights lie in a genome."""
        ends = pairwise(accumulate((member.capacity for member in self.members), initial=0))
        return {team.name: slice(*pair) for team, pair in zip(self.teams, ends, strict=False)}

    def split(self, values: Parameters) -> list[Parameters]:
        """Return the parameters of each of the members."""
        if not self.teams:
            return [values]
        cuts = np.cumsum([member.stores.sizes[KEPT] for member in self.members])[:-1]
        parts = zip(self.genes.values(), np.split(values.kept, cuts, axis=1), strict=True)
        return [Parameters.of(values.weights[0, own], kept) for own, kept in parts]

    def misfit(self, task: EpisodicTask) -> str | None:
        """Say how its teams or its spaces differ from a task's, if they do."""
        if (own := [team.name for team in self.teams]) != (given := list(task.team_sizes)):
            return f"its teams are {own}, and task '{task.name}' has {given}."
        for member, side in zip(self.members, task.by_team.values(), strict=True):
            whose = f"its team '{side.team}'" if self.teams else "its policy"
            before, now = member.observations.inputs().size, side.observations.inputs().size
            if before != now:
                return f"{whose} observes {before} numbers, and task '{task.name}' gives {now}."
            if repr(had := member.actions.flat()) != repr(has := side.actions.flat()):
                return f"{whose} has the actions {had}, and task '{task.name}' has {has}."
        return None

    def for_agents_of(self, task: EpisodicTask) -> "PolicySpec":
        """Return it for a task that it fits, which may have more agents or fewer."""
        teams = tuple(replace(team, agents=task.team_sizes[team.name]) for team in self.teams)
        names = tuple(task.agent_names)
        return replace(self, agents=task.agent_count, teams=teams, agent_names=names)

    def fitted_head(self, training: bool = False) -> Head:
        """Return the head, told what it chooses among."""
        return self._fitted_head.for_training() if training else self._fitted_head

    @cached_property
    def _fitted_head(self) -> Head:
        return self.head.given(actions=self.actions.flat())

    @cached_property
    def outputs(self) -> list[Output]:
        """What the head asks of the controller."""
        return self.fitted_head().outputs()

    @cached_property
    def stores(self) -> Stores:
        """The controller's arrays."""
        assert not self.teams, "each of the members has its own"
        inputs = self.scaling.apply(self.observations.inputs())
        return Stores(self.controller.arrays(inputs, len(self.outputs)))

    @property
    def capacity(self) -> int:
        """The most weights that one agent can have, or one of each team."""
        return sum(member.stores.sizes[WEIGHTS] for member in self.members)

    @property
    def carried_rows(self) -> int:
        """The words that go wherever an episode goes: its memories and its scratch.

        So whatever a controller finds left in its scratch is never another episode's.
        """
        if self.teams:
            return sum(member.carried_rows for member in self.members)
        sizes = self.stores.sizes
        return self.agents * (sizes[MEMORY] + sum(self.lifetime_sizes.values())) + sizes[SCRATCH]

    @cached_property
    def notes(self) -> Stores:
        """The arrays of its learner."""
        return Stores(self.learner.arrays(self.capacity, len(self.outputs)) if self.learner else {})

    @cached_property
    def lifetime_sizes(self) -> dict[str, int]:
        """The words that each agent needs to learn during an episode, by what they hold."""
        if not self.learner:
            return {}
        sizes, notes, actions = self.stores.sizes, self.notes.sizes, self.actions.flat()
        turn = {"observation": len(self.scaling.gain), "outputs": len(self.outputs)}
        turn |= {"memory": sizes[MEMORY], "scratch": sizes[SCRATCH], "rng_words": 2}
        turn["action"] = actions.size if isinstance(actions, Box) else 1
        return {
            "stage": 1,
            "weights": self.capacity,
            "next_memory": sizes[MEMORY],
            "notes_kept": notes[KEPT],
            "notes_memory": notes[MEMORY],
            "notes_scratch": notes[SCRATCH],
            **{f"{when}.{name}": n for when in ("before", "now") for name, n in turn.items()},
        }

    @cached_property
    def growth(self) -> tuple[int, int]:
        """How many weights there are before any growth, and how many each new row adds."""
        _, last, region = self._weights[-1]
        return (region.start, region.size // region.shape[0]) if last.grows else (self.capacity, 0)

    @property
    def averages_rows(self) -> bool:
        """Whether all weights are rows of outputs."""
        return all(storage.per_output for _, storage, _ in self._weights)

    @property
    def _weights(self) -> list[tuple[str, Weights, Region]]:
        return [(n, s, r) for n, s, r in self.stores.placed if isinstance(s, Weights)]

    def grown_rows(self, weights: Any) -> dict[str, Any]:
        """Return how many rows so many weights have grown to, under the name of their array."""
        base, row = self.growth
        return {self._weights[-1][0]: (weights - base) / row} if row else {}

    def outgrown(self, when: str) -> EvoyardError:
        """Return the error for a controller that has grown to its limit."""
        name, last, region = self._weights[-1]
        return EvoyardError(
            f"{self.controller.label} needed more than {region.shape[0]:,} {name} "
            f"{when}. Raise controller.{last.grows}, or make the controller coarser."
        )

    def first_weights(self, rng: np.random.Generator) -> Array:
        """Draw the weights from which a learner starts, with those that growth may come to use."""
        weights = np.zeros(self.capacity, np.float32)
        low, high = self.ranges("start").T
        for _, storage, region in self._weights:
            region.of(weights)[...] = (
                rng.uniform(low, high, region.shape)
                if storage.per_output
                else rng.normal(0, storage.scale, region.shape)
            )
        return weights

    def limits(self) -> Array:
        """Return the lowest and the highest value that a learner may give each weight."""
        limits = np.repeat(np.array([[-np.inf], [np.inf]], np.float32), self.capacity, axis=1)
        for _, storage, region in self._weights:
            for row, values in zip(limits, self.ranges("limits").T, strict=True):
                if storage.per_output:
                    region.of(row)[...] = values
        return limits

    def ranges(self, which: str) -> Array:
        """Return one of each output's ranges, in the controller's terms: without the offset."""
        pairs = [getattr(o, which) or (o.offset, o.offset) for o in self.outputs]
        return np.array(pairs) - [[output.offset] for output in self.outputs]
