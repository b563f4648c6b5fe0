"""Checks on controllers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.config.draft import Draft
from evoyard.config.resolving import resolve
from evoyard.engine.agreement import THOROUGH, compare_controller
from evoyard.errors import blaming
from evoyard.jit.lanes import LANES
from evoyard.jit.layouts import carve
from evoyard.policy.batch import PolicyBatch, PolicyBuffers
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import KEPT, MEMORY, SCRATCH, WEIGHTS, PolicySpec
from evoyard.spaces import Box, Discrete
from evoyard.testing import runs
from evoyard.testing.findings import Check, Subject, agreement, require
from evoyard.testing.partners import Climb, Cue

INPUTS, OUTPUTS, STEPS = 3, 4, 12
NUDGE, MOST_NUDGED = 1e-5, 300


class Bench:
    """A controller in plain Python and double precision, with random weights."""

    def __init__(self, subject: Subject) -> None:
        config, self.rng = resolve(Draft.read(subject.config(Cue, Climb))), np.random.default_rng(0)
        assert config.head
        self.controller = subject.component
        self.spec = PolicySpec(
            self.controller,
            config.head,
            Box(-1, 1, INPUTS),
            Discrete(OUTPUTS),
            1,
            Scaling.none(INPUTS),
        )
        self.stores = [np.zeros(size) for size in self.spec.stores.sizes]
        self.stores[WEIGHTS][:] = self.rng.normal(0, 0.5, self.spec.capacity).astype(np.float32)
        self.stores[KEPT][:] = self.spec.stores.kept(1)[0]
        self.net = carve(self.spec.stores.plan, *self.stores)
        self.observations = (
            self.rng.uniform(-1, 1, (STEPS, INPUTS)).astype(np.float32).astype(float)
        )
        rows = [self.controller.grow(self.net, observation) for observation in self.observations]
        self.size = min(self.spec.capacity, self.spec.growth[0] + self.spec.growth[1] * rows[-1])

    def forward(self, observation: Array) -> Array:
        """Take one step."""
        outputs = np.full(OUTPUTS, np.nan)
        with blaming(self.controller.label):
            self.controller.forward(self.net, observation.copy(), outputs)
        return outputs

    def episode(self, litter: float = 0.0) -> Array:
        """Return the outputs for all observations, with something left in the scratch each time."""
        self.stores[MEMORY][:] = 0
        outputs = []
        for observation in self.observations:
            self.stores[SCRATCH][:] = litter
            outputs.append(self.forward(observation))
        return np.array(outputs)


def checks(subject: Subject) -> Iterator[Check]:
    """Yield the checks for a controller."""
    config = subject.config(Cue, Climb)
    yield "fills its outputs", lambda: _fills(Bench(subject))
    yield "carries nothing between episodes", lambda: _forgets(Bench(subject))
    yield "compiles, and agrees with plain Python", lambda: _compiles(Bench(subject))
    if subject.component.implements("gradient"):
        yield (
            "has the gradient that finite differences give",
            lambda: _differentiates(Bench(subject)),
        )
    yield (
        "learns an easy task",
        lambda: runs.learns(
            config, 30, "Let the outputs depend on the observation and on the weights"
        ),
    )
    yield "trains repeatably, and resumes exactly", lambda: runs.repeats_and_resumes(config)
    yield "speed", lambda: runs.speed(config, ("forward",))


def _fills(bench: Bench) -> None:
    require(
        np.isfinite(bench.episode()).all(),
        "an output is left unset, or is not finite. Assign to each of `outputs` in `forward`",
    )


def _forgets(bench: Bench) -> None:
    before = [bench.stores[store].copy() for store in (WEIGHTS, KEPT)]
    clean = bench.episode()
    unchanged = all(
        np.array_equal(bench.stores[store], old)
        for store, old in zip((WEIGHTS, KEPT), before, strict=True)
    )
    require(unchanged, "`forward` changes Weights or Kept arrays, which episodes share. Use Memory")
    require(
        np.array_equal(clean, bench.episode()),
        "one episode gave two results. Keep what changes in Memory",
    )
    require(
        np.array_equal(clean, bench.episode(litter=7.0)),
        "`forward` reads Scratch before writing it. Use Memory, or clear it first",
    )


def _compiles(bench: Bench) -> str:
    policies = PolicyBatch(bench.spec, PolicyBuffers(bench.spec, LANES))
    return agreement(*compare_controller(bench.spec, policies, THOROUGH))


def _differentiates(bench: Bench) -> Any:
    bench.episode()
    weights = bench.stores[WEIGHTS]
    memory = bench.stores[MEMORY]
    observation = bench.observations[0]
    remembered, signal = memory.copy(), bench.rng.normal(size=OUTPUTS)

    def value() -> float:
        outputs = bench.forward(observation)
        memory[:] = remembered
        return float(signal @ outputs)

    value()
    given = np.ones_like(weights)  # A gradient is added to what is there.
    with blaming(bench.controller.label):
        bench.controller.gradient(
            bench.net, observation, signal, carve(bench.spec.stores.weights_plan, given)
        )
    given -= 1
    order = np.argsort(
        bench.rng.random(bench.size)
        - (given[: bench.size] != 0) * (bench.rng.random(bench.size) < 0.5)
    )
    for index in order[:MOST_NUDGED]:
        weights[index] += NUDGE
        above = value()
        weights[index] -= 2 * NUDGE
        expected = (above - value()) / (2 * NUDGE)
        weights[index] += NUDGE
        name = next(
            n
            for n, _, r in bench.spec.stores.placed
            if r.store == WEIGHTS and index < r.start + r.size
        )
        require(
            abs(given[index] - expected) <= 1e-4 * (1 + abs(expected)),
            f"for a weight in `{name}`, `gradient` adds {given[index]:.4g} where it should "
            f"add {expected:.4g}",
        )
