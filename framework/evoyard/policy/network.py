"""A controller and a head with their columns, as kernels see them."""

from typing import Any, NamedTuple

from evoyard.arrays import Array
from evoyard.contracts.controller import Controller, Head
from evoyard.jit.lanes import at, read_only
from evoyard.jit.layouts import Plan, carve
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import PolicySpec

SHARED = "which other episodes share. Keep what changes during an episode in Memory"


class Scaler(NamedTuple):
    """Observation scaling, as kernels see it."""

    needed: bool
    shift: Array
    gain: Array

    @classmethod
    def of(cls, spec: PolicySpec) -> "Scaler":
        """Return a policy's scaler."""
        return cls(spec.scaling.is_needed, spec.scaling.shift.copy(), spec.scaling.gain.copy())

    def take(self, scaling: Scaling) -> None:
        """Go on with another scaling."""
        self.shift[:], self.gain[:] = scaling.shift, scaling.gain

    def rescale(self, observation: Array) -> None:
        """Scale in place."""
        if self.needed:
            for i in range(len(observation)):
                observation[i] = (observation[i] - self.shift[i]) * self.gain[i]


def fixed_net(plan: Plan, weights: Array, kept: Array, memory: Array, scratch: Array) -> Any:
    """Return a `net` of which only the Memory and the Scratch can change."""
    return carve(plan, read_only(weights, SHARED), read_only(kept, SHARED), memory, scratch)


class Network(NamedTuple):
    """A controller and its columns, as its kernels see them."""

    controller: Controller
    pack: range
    plan: Plan
    scaler: Scaler
    weights: Array
    kept: Array
    memory: Array
    scratch: Array
    observation: Array
    outputs: Array

    def named(self, lane: int, agent: int, grows: bool = False) -> Any:
        """Return the `net` of one agent on one lane."""
        row = agent if len(self.weights) > 1 else 0
        weights, memory = at(self.weights[row], lane), at(self.memory[agent], lane)
        stores = weights, self.kept[row], memory, at(self.scratch, lane)
        return carve(self.plan, *stores) if grows else fixed_net(self.plan, *stores)


class Chooser(NamedTuple):
    """A head and its columns, as its kernels see them."""

    head: Head
    outputs: Array
    rng_words: Array
    action: Array
