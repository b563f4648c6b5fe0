"""Lifts a controller and a head that were written for one episode to many lanes."""

from functools import cached_property, partial
from typing import Protocol

import numpy as np

from evoyard.arrays import Array
from evoyard.errors import blaming
from evoyard.jit import Kernel, bind, machine
from evoyard.jit.lanes import at, columns, each_lane, each_pack
from evoyard.kit.randomness import Random
from evoyard.policy import lifetime
from evoyard.policy.network import Chooser, Network, Scaler
from evoyard.policy.spec import KEPT, MEMORY, SCRATCH, Parameters, PolicySpec
from evoyard.spaces import Box, Discrete

MOST_CHAIN_WEIGHTS = 2048  # Wider packs of a larger network overflow the first-level cache.


class Buffers(Protocol):
    """The columns that policies share with whatever they act in."""

    observation: Array
    memory: Array
    rng_words: Array
    action: Array
    rewards: Array
    done: Array


class PolicyBatch:
    """Reads columns of observations and writes columns of actions.

    Either each lane has its own weights, for up to `across` lanes, or all lanes share them.
    """

    def __init__(
        self,
        spec: PolicySpec,
        buffers: Buffers,
        rows: int = 1,
        across: int = 0,
        training: bool = False,
        plain: bool = False,
        shaken: float | None = None,
        store: Array | None = None,
    ) -> None:
        lanes, sizes = buffers.observation.shape[1], spec.stores.sizes
        self.lanes, self._bind = across or lanes, partial(bind, plain=plain, shaken=shaken)
        store = weight_store(rows * spec.capacity, across) if store is None else store
        ends = np.cumsum([spec.agents * sizes[MEMORY], sizes[SCRATCH]])
        memory, scratch, rest = np.split(buffers.memory, ends)
        self.network = Network(
            spec.controller,
            range(_pack_registers(spec)),
            spec.stores.plan,
            Scaler.of(spec),
            store.reshape(rows, spec.capacity, *store.shape[1:]),
            columns(rows, sizes[KEPT]),
            memory.reshape(spec.agents, sizes[MEMORY], lanes),
            scratch,
            buffers.observation,
            columns(len(spec.outputs), lanes),
        )
        self.chooser = Chooser(
            spec.fitted_head(training), self.network.outputs, buffers.rng_words, buffers.action
        )
        self._lifetime = spec.learner and lifetime.Lifetime.of(
            spec, self.network, self.chooser, rest, (buffers.rewards, buffers.done)
        )

    def take(self, parameters: Parameters) -> None:
        """Give all lanes these parameters."""
        weights = np.moveaxis(self.network.weights, (0, 1), (-2, -1))
        weights[..., : parameters.weights.shape[1]] = parameters.weights
        self.network.kept[...] = parameters.kept

    @cached_property
    def forward(self) -> Kernel:
        """`forward(lanes, agent)` turns observations into outputs. One that learns also chooses."""
        if self._lifetime:
            return self._bind(lifetime.live, self._lifetime)
        return self._bind(_forward_on_lanes, self.network)

    @cached_property
    def choose(self) -> Kernel:
        """`choose(lanes, 0)` turns outputs into actions."""
        if self._lifetime:
            return self._bind(_nothing)
        return self._bind(_choose_on_lanes, self.chooser)

    @cached_property
    def decide(self) -> Kernel:
        """`decide(0, agent)` does both, on the first lane alone."""
        if self._lifetime:
            return self._bind(lifetime.live_alone, self._lifetime)
        return self._bind(decide, self.network, self.chooser)

    def bequeathing(self, status: Array, learnt: Array) -> Kernel:
        """Return the kernel of `lifetime.bequeath`."""
        return self._bind(lifetime.bequeath, self._lifetime, status, learnt)

    @cached_property
    def grow(self) -> Kernel:
        """`grow(0, 0)` shows the first lane's observation to a controller that grows."""
        return self._bind(_grow, self.network)


def weight_store(size: int, across: int) -> Array:
    """Allocate weights: columns for so many lanes, or with none one vector that all share."""
    return columns(size, across) if across else np.zeros(size, np.float32)


def _pack_registers(spec: PolicySpec) -> int:
    """Return how many SIMD registers each of a controller's numbers should fill."""
    if spec.controller.is_chain:  # Each result waits for the last, so the CPU needs many lanes.
        return 8 if spec.capacity <= MOST_CHAIN_WEIGHTS else 4
    return machine.vector_registers() // 8  # The four sums of `dense` then take half of them.


def _forward(lane: int, network: Network, agent: int) -> None:
    observation, outputs = at(network.observation, lane), at(network.outputs, lane)
    network.scaler.rescale(observation)
    outputs[:] = 0.0  # So that an output that is left alone is not another episode's.
    network.controller.forward(network.named(lane, agent), observation, outputs)


def _choose(lane: int, chooser: Chooser) -> None:
    outputs, action = at(chooser.outputs, lane), at(chooser.action, lane)
    action[:] = 0  # So that a head that leaves it alone does not get another episode's.
    chooser.head.choose(outputs, Random(at(chooser.rng_words, lane)), action)


def _forward_on_lanes(network: Network, lanes: int, agent: int) -> int:
    return each_pack(_forward, lanes, len(network.pack), network, agent)


def _choose_on_lanes(chooser: Chooser, lanes: int, _: int) -> int:
    return each_lane(_choose, lanes, chooser)


def decide(network: Network, chooser: Chooser, lane: int, agent: int) -> int:
    """Turn one lane's observation into its action."""
    _forward(lane, network, agent)
    _choose(lane, chooser)
    return 0


def _nothing(lanes: int, _: int) -> int:
    return 0


def _grow(network: Network, lane: int, agent: int) -> int:
    observation = at(network.observation, lane)
    network.scaler.rescale(observation)
    return network.controller.grow(network.named(lane, agent, grows=True), observation)


def draws(spec: PolicySpec, training: bool) -> bool:
    """Say whether a policy's head takes random numbers."""
    words, head = np.zeros(2, np.int32), spec.fitted_head(training)
    with blaming(head.label), np.errstate(all="ignore"):
        for outputs in np.random.default_rng(0).normal(size=(4, len(spec.outputs))):
            head.choose(outputs, Random(words), action_columns(spec.actions.flat(), 1)[:, 0])
    return bool(words.any())


def action_columns(actions: Box | Discrete, lanes: int) -> Array:
    """Allocate floats for a Box of actions, and one integer for a discrete choice."""
    return columns(actions.size, lanes) if isinstance(actions, Box) else columns(1, lanes, np.int32)


def on_one_lane(spec: PolicySpec, values: Parameters) -> tuple[PolicyBatch, "PolicyBuffers"]:
    """Return a policy without an environment, and its columns."""
    batch = PolicyBatch(spec, buffers := PolicyBuffers(spec), rows=len(values.weights))
    batch.take(values)
    return batch, buffers


class PolicyBuffers:
    """Columns without environments. They are filled and read from Python."""

    def __init__(self, spec: PolicySpec, lanes: int = 1) -> None:
        self.observation = columns(spec.observations.inputs().size, lanes)
        self.memory = columns(spec.carried_rows, lanes)
        self.rng_words = columns(2, lanes, np.int32)
        self.action = action_columns(spec.actions.flat(), lanes)
        self.rewards, self.done = columns(spec.agents, lanes), columns(spec.agents, lanes, np.int32)
