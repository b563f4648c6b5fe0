"""Runs a controller in Python on random weights and observations, and compares its kernel."""

from functools import partial

import numpy as np

from evoyard.arrays import Array
from evoyard.engine.agreement.calls import (
    BRIEF,
    Call,
    Compiled,
    Effort,
    Method,
    in_batches,
    once,
)
from evoyard.errors import blaming
from evoyard.jit.lanes import GRAIN
from evoyard.jit.layouts import carve
from evoyard.policy.batch import PolicyBatch, PolicyBuffers
from evoyard.policy.network import fixed_net
from evoyard.policy.spec import MEMORY, SCRATCH, Parameters, PolicySpec
from evoyard.spaces import Inputs

EPISODE, SHARE_OF_TURNS = 25, 10
MOST_WEIGHTS = 200_000  # Past this, one step in plain Python would hold up the start.
RUNAWAY = 1e6  # An episode is left when the memory has grown so large.


def verify_controller(spec: PolicySpec, policies: PolicyBatch) -> None:
    """Compare briefly, if `forward` is a new kernel. That overwrites the batch's parameters."""
    if not spec.learner and (spec.growth[0] <= MOST_WEIGHTS or spec.averages_rows):
        once([policies.forward], partial(compare_controller, spec, policies, BRIEF))


def compare_controller(spec: PolicySpec, policies: PolicyBatch, effort: Effort) -> tuple[int, int]:
    """Raise PluginError at a real difference. Count all calls, and those that rounding changed."""
    with blaming(spec.controller.label), np.errstate(all="ignore"):
        rng = np.random.default_rng(0)
        observations = _observations(spec, rng, effort.turns // SHARE_OF_TURNS)
        parameters = _parameters(spec, rng, observations[:EPISODE])
        method = _method(spec, policies, parameters)
        method.calls = _play(spec, parameters, observations, effort)
        return len(method.calls), method.judge()


def _observations(spec: PolicySpec, rng: np.random.Generator, count: int) -> Array:
    """Draw observations as a kernel gets them, one in each row."""
    inputs: Inputs = spec.scaling.apply(spec.observations.inputs())
    box, groups = inputs.box, np.array(inputs.groups)
    shares, gaps = rng.random((count, box.size)), np.maximum(box.levels - 1, 1)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        flags = shares[:, groups == group]
        shares[:, groups == group] = flags == flags.max(axis=1, keepdims=True)
    shares = np.where(box.levels > 0, np.rint(shares * gaps) / gaps, shares)
    scaled = box.low + shares * (box.high - box.low)
    return (scaled / spec.scaling.gain + spec.scaling.shift).astype(np.float32)


def _parameters(spec: PolicySpec, rng: np.random.Generator, observations: Array) -> Parameters:
    """Draw weights, and let a controller that grows do so."""
    weights = (spec.first_weights(rng) + rng.normal(0, 0.1, spec.capacity)).astype(np.float32)
    kept, sizes = spec.stores.kept(1), spec.stores.sizes
    net = carve(spec.stores.plan, weights, kept[0], *map(np.zeros, sizes[MEMORY:]))
    for observation in observations if spec.growth[1] else ():
        spec.controller.grow(net, spec.scaling(observation))
    return Parameters.of(weights, kept)


def _play(
    spec: PolicySpec, parameters: Parameters, observations: Array, effort: Effort
) -> list[Call]:
    """A call's words are the observation, the memory and the scratch."""
    calls, (memory, scratch) = [], map(np.zeros, spec.stores.sizes[MEMORY:])
    fixed = parameters.weights[0].astype(float), parameters.kept[0].astype(float)
    net = fixed_net(spec.stores.plan, *fixed, memory, scratch)
    words = observations.shape[1] + len(memory) + len(scratch)
    for turn, observation in zip(effort.spend(words), observations, strict=False):
        if turn % EPISODE == 0 or not np.abs(memory).max(initial=0) < RUNAWAY:
            memory[:] = 0
        inputs = np.concatenate([observation, memory, scratch]).astype(np.float32)
        outputs = np.zeros(len(spec.outputs))
        try:
            spec.controller.forward(net, spec.scaling(observation.astype(float)), outputs)
        except (ArithmeticError, LookupError, ValueError):
            continue  # The task may never show it such an observation.
        results = np.concatenate([outputs, memory])
        calls.append(Call(inputs.view(np.int32), results, "on random weights and observations"))
    return calls


def _method(spec: PolicySpec, policies: PolicyBatch, parameters: Parameters) -> Method:
    names = [f"output {n}" for n in range(len(spec.outputs))]
    for name, _, region in spec.stores.placed:
        indices = np.ndindex(region.shape) if region.store == MEMORY else ()
        names += [f"`{name}{list(index)}`" for index in indices]
    words = len(spec.scaling.gain) + spec.stores.sizes[MEMORY] + spec.stores.sizes[SCRATCH]

    def on(policies: PolicyBatch) -> Compiled:
        policies.take(parameters)
        return in_batches(policies.lanes, partial(_run, policies))

    return Method(
        f"{spec.controller.label}: `forward`",
        names,
        np.ones(words, bool),
        np.ones(len(names), bool),
        on(policies),
        lambda jitter: on(PolicyBatch(spec, PolicyBuffers(spec, GRAIN), shaken=jitter)),
    )


def _run(policies: PolicyBatch, words: Array) -> Array:
    network, lanes = policies.network, words.shape[1]
    given = network.observation, network.memory[0], network.scratch
    ends = np.cumsum([len(columns) for columns in given])
    for columns, values in zip(given, np.split(words.view(np.float32), ends[:-1]), strict=True):
        columns[:, :lanes] = values
    policies.forward(lanes, 0)
    return np.vstack([network.outputs[:, :lanes], network.memory[0][:, :lanes]]).astype(float)
