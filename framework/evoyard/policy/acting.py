"""A trained policy, to use in a program of your own."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.errors import InputError, suggest
from evoyard.files import CONFIG, POLICY, write_atomically
from evoyard.jit import Kernel
from evoyard.policy.batch import PolicyBuffers, on_one_lane
from evoyard.policy.saving import policy_bytes
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import Parameters, PolicySpec
from evoyard.seeds import Purpose, Seeds, as_words
from evoyard.spaces import Space
from evoyard.units import Units


class Genome(np.ndarray[Any, Any]):
    """A policy's parameters, which remember that policy: without its scaling they mean nothing."""

    policy: "Policy | None"

    def __array_finalize__(self, source: Any) -> None:
        self.policy = getattr(source, "policy", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else super().__array_wrap__(array, context, False)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Interface(NamedTuple):
    """Translates between a user's observations and actions, and a policy's own numbers."""

    observations: Space
    actions: Space
    width: int
    agents: int
    units: Units | None
    early: Scaling | None
    learns: bool

    @classmethod
    def of(cls, spec: PolicySpec) -> "Interface":
        """Return that of a policy."""
        width, early = spec.observations.inputs().size, spec.scaling.early
        return cls(
            spec.observations,
            spec.actions,
            width,
            spec.agents,
            spec.units,
            early,
            bool(spec.learner),
        )

    def values(self, observation: Any, agent: int) -> Array:
        """Return an observation as a vector, if it fits."""
        values = self.observations.flatten(observation)
        if len(values) != self.width:
            raise InputError(f"This policy observes {self.width} numbers, not {len(values)}.")
        if not 0 <= agent < self.agents:
            raise InputError(f"This policy has agents 0 to {self.agents - 1}, not {agent}.")
        return values

    def prepared(self, values: Array) -> Array:
        """Return that vector in the task's own units, with any scaling that needs 64 bits."""
        own = self.units.inward(values) if self.units else values
        return self.early(own) if self.early else own

    def action(self, choice: Array, values: Array) -> Any:
        """Return the action that a head's choice stands for."""
        action = self.actions.decode(choice)
        return self.units.outward(action, values) if self.units else action


class Policy:
    """A controller, a head and their parameters. From a function's run, only the parameters."""

    def __init__(self, spec: PolicySpec | None, values: Parameters, obstacle: str = "") -> None:
        self.spec, self.values, self._obstacle = spec, values, obstacle
        self._started, self._first_seed = set[int](), 0

    def __repr__(self) -> str:
        parts = f"{self.spec.controller.name} + {self.spec.head.name}, " if self.spec else ""
        return f"<Policy: {parts}{len(self.parameters)} parameters>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self.spec, self.values, self._obstacle)

    @property
    def parameters(self) -> Array:
        """The trained numbers, as one vector."""
        if self.spec is None:
            return self.values.vector
        genome = self.values.vector.view(Genome)
        genome.policy = self
        return genome

    def team(self, name: str) -> "Policy":
        """Return one team's policy, whose agents are numbered from 0."""
        names = [team.name for team in self.acting_spec().teams]
        if name not in names:
            advice = suggest(str(name), names) if names else "It has no teams."
            raise InputError(f"This policy has no team {name!r}. {advice}")
        return self._members()[names.index(name)]

    def sha256(self) -> str:
        """Digest the bytes of the parameters."""
        return self.values.sha256()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a file that `evoyard.load` reads, and return its path. A folder gets policy.npz."""
        if self._obstacle:
            raise InputError(self._obstacle)
        file = Path(path) / POLICY if Path(path).is_dir() else Path(path)
        if file.name == POLICY and file.exists() and file.with_name(CONFIG).exists():
            raise InputError(f"{file} belongs to a run, and is never replaced. Name another file.")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, policy_bytes(self.spec, self.values), durable=True)
        return file

    def reset(self, seed: int | None = None) -> None:
        """Start an episode: clear the memory. A seed restarts a head's random choices."""
        if self.acting_spec().teams:
            for number, member in enumerate(self._teams):
                member.reset(seed if seed is None else len(self._teams) * seed + number)
            return
        buffers = self._running[0]
        buffers.memory[...], self._started = 0, set()
        if seed is not None:
            buffers.rng_words[...] = first_words(seed)

    def act(self, observation: Any, agent: Any = 0, reward: float | None = None) -> Any:
        """Return an agent's action, in the form that the task's action space has.

        The agent is its number, or its name if it has one. A policy that learns during its episodes
        needs the `reward` for the agent's last action.
        """
        if (spec := self.spec) and (spec.teams or spec.agent_names):
            member, agent = spec.place(_number_of(agent, spec))
            if spec.teams:
                return self._teams[member]._act(observation, agent, reward)
        return self._act(observation, agent, reward)

    def _act(self, observation: Any, agent: int, reward: float | None) -> Any:
        buffers, inputs, decide, choice, interface = self._running
        values = interface.values(observation, agent)
        inputs[...] = interface.prepared(values)
        if interface.learns:
            if reward is None and agent in self._started:
                raise InputError("This policy learns as it goes. Give `act` the last `reward` too.")
            self._started.add(agent)
            buffers.rewards[agent] = reward or 0.0
        decide(0, agent)
        return interface.action(choice, values)

    @cached_property
    def _running(self) -> tuple[PolicyBuffers, Array, Kernel, Array, Interface]:
        policies, buffers = on_one_lane(spec := self.acting_spec(), self.values)
        buffers.rng_words[...] = first_words(self._first_seed)
        inputs, choice = buffers.observation[:, 0], buffers.action[:, 0]
        return buffers, inputs, policies.decide, choice, Interface.of(spec)

    @cached_property
    def _teams(self) -> list["Policy"]:
        members = self._members()
        for number, member in enumerate(members):
            member._first_seed = number  # Or teams that draw would all draw alike.
        return members

    def _members(self) -> list["Policy"]:
        spec = self.acting_spec()
        return list(map(Policy, spec.members, spec.split(self.values)))

    def acting_spec(self) -> PolicySpec:
        """Return its specification, or raise the error that says why it cannot act."""
        if self.spec is None:
            raise InputError("A function's solution does not act. Read it from `parameters`.")
        if self._obstacle:
            raise InputError(self._obstacle)
        return self.spec


def _number_of(agent: Any, spec: PolicySpec) -> int:
    if agent in spec.agent_names:
        return spec.agent_names.index(agent)
    if agent not in range(spec.agents):
        known = [*map(str, spec.agent_names)] or [f"0 to {spec.agents - 1}"]
        raise InputError(f"This policy has no agent {agent!r}. {suggest(str(agent), known)}")
    return int(agent)


def first_words(seed: int) -> Array:
    """Return the state from which a head's random choices start."""
    return as_words(Seeds(seed).episodes(Purpose.DISPLAY, 1))
