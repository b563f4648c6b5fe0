"""A policy as one Python file that needs only numpy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.controller import Controller, Head
from evoyard.export.bundling import bundle
from evoyard.kit.randomness import Random
from evoyard.policy.acting import Interface, first_words
from evoyard.policy.batch import draws, on_one_lane
from evoyard.policy.network import Scaler
from evoyard.policy.spec import Parameters, PolicySpec

USE = "Call `reset()` at the start of each episode, and `act(observation)` for each action."
ENTRIES = '''
def reset(seed=None):
    """Start an episode: clear the memory. A seed restarts any random choices."""
    _policy.reset(seed)


def act(observation, agent=0):
    """Return the action for an observation."""
    return _policy.act(observation, agent)
'''


class Exported(NamedTuple):
    """Runs a controller and a head as plain Python."""

    interface: Interface
    scaler: Scaler
    controller: Controller
    head: Head
    nets: list[Any]
    """For each agent, the controller's arrays."""
    forgotten: list[str]
    sums: Array
    choice: Array
    words: Array
    seeded: Callable[[int], Array] | None

    def reset(self, seed: int | None) -> None:
        """Clear the memories."""
        for net in self.nets:
            for name in self.forgotten:
                arrays = vars(net)[name]
                for array in arrays if isinstance(arrays, tuple) else [arrays]:
                    array[...] = 0
        if seed is not None and self.seeded:
            self.words[:] = self.seeded(seed).ravel()

    def act(self, observation: Any, agent: int) -> Any:
        """Return an agent's action."""
        values = self.interface.values(observation, agent)
        self.decide(self.interface.prepared(values), agent)
        return self.interface.action(self.choice, values)

    def decide(self, prepared: Array, agent: int) -> None:
        """Fill in the head's choice."""
        self.scaler.rescale(inputs := prepared.astype(np.float32))
        self.sums[:], self.choice[:] = 0, 0
        with np.errstate(all="ignore"):
            self.controller.forward(self.nets[agent], inputs, self.sums)
            self.head.choose(self.sums, Random(self.words), self.choice)


def python_file(spec: PolicySpec, values: Parameters, title: str) -> str:
    """Return the text of the module."""
    batch, buffers = on_one_lane(spec, values)
    policy = Exported(
        interface=Interface.of(spec),
        scaler=batch.network.scaler,
        controller=spec.controller,
        head=spec.fitted_head(),
        nets=[batch.network.named(0, agent) for agent in range(spec.agents)],
        forgotten=spec.stores.passing,
        sums=batch.network.outputs[:, 0],
        choice=buffers.action[:, 0],
        words=first_words(0).ravel(),
        seeded=first_words if draws(spec, training=False) else None,
    )
    body = bundle({"_policy": policy}, entries={"reset", "act"})
    return f'"""{title}\n\n{USE}\n"""\n\n{body}\n\n{ENTRIES}'
