"""Learning within each episode, on lanes: every agent starts from the genome, and has its own
weights until the episode ends."""

from typing import Any, NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.contracts.optimizer import Learner
from evoyard.jit.lanes import at, each_lane
from evoyard.jit.layouts import Plan, carve
from evoyard.kit.linear import add_scaled
from evoyard.policy.network import Chooser, Network
from evoyard.policy.pupil import Pupil, Transition, Turn, take_turn
from evoyard.policy.spec import PolicySpec

NEW, LEARNING, RETIRED = 0.0, 1.0, 2.0  # An agent's stages.


class Lifetime(NamedTuple):
    """A learner and its columns. Those of an agent's own have the agents as their first axis."""

    learner: Learner
    network: Network
    chooser: Chooser
    weights_plan: Plan
    notes_plan: Plan
    averages_rows: bool
    limits: Array
    first_notes: Array
    rewards: Array
    done: Array
    stage: Array
    weights: Array
    notes_kept: Array
    notes_memory: Array
    notes_scratch: Array
    next_memory: Array
    before: Turn
    now: Turn

    @classmethod
    def of(
        cls,
        spec: PolicySpec,
        network: Network,
        chooser: Chooser,
        rows: Array,
        feedback: tuple[Array, Array],
    ) -> "Lifetime":
        """Lay its columns out in `rows`. The `feedback` is the rewards, and who is done."""
        assert spec.learner
        sizes, lanes = spec.lifetime_sizes, rows.shape[1]
        parts = np.split(rows, np.cumsum([spec.agents * size for size in sizes.values()])[:-1])
        own: dict[str, Any] = {
            name: part.reshape(spec.agents, size, lanes)
            for part, (name, size) in zip(parts, sizes.items(), strict=True)
        }
        for when in ("before", "now"):
            turn = Turn._make(own.pop(f"{when}.{field}") for field in Turn._fields)
            own[when] = turn._replace(rng_words=turn.rng_words.view(np.int32))
        return cls(
            spec.learner,
            network,
            chooser,
            spec.stores.weights_plan,
            spec.notes.plan,
            spec.averages_rows,
            spec.limits(),
            spec.notes.kept(1)[0],
            *feedback,
            **own,
        )

    def pupil(self, lane: int, agent: int) -> Pupil:
        """Return an agent's policy, as it has learnt it so far."""
        network, weights = self.network, at(self.weights[agent], lane)
        return Pupil(
            weights,
            self.limits[0],
            self.limits[1],
            self.averages_rows,
            network.controller,
            self.chooser.head,
            network.plan,
            self.weights_plan,
            weights,
            network.kept[agent if len(network.kept) > 1 else 0],
            at(self.next_memory[agent], lane),
        )

    def learn(self, lane: int, agent: int, done: bool) -> None:
        """Take in the reward for an agent's last step and, unless it is done, choose its next."""
        stage, reward = at(self.stage[agent], lane), at(self.rewards, lane)
        before, now = (
            Turn(*[at(part[agent], lane) for part in t]) for t in (self.before, self.now)
        )
        pupil, memory = self.pupil(lane, agent), at(self.network.memory[agent], lane)
        stores = self.notes_kept, self.notes_memory, self.notes_scratch
        notes = carve(self.notes_plan, pupil.weights, *[at(store[agent], lane) for store in stores])
        now.memory[:] = memory
        step = Transition(before, reward[agent], now, done)
        rng_words = at(self.chooser.rng_words, lane)
        action = at(self.chooser.action, lane)
        take_turn(self.learner, pupil, notes, step, stage[0] == NEW, memory, rng_words, action)
        at(self.network.outputs, lane)[:] = now.outputs
        at(self.network.scratch, lane)[:] = now.scratch
        for earlier, later in zip(before, now, strict=True):
            earlier[:] = later
        reward[agent], stage[0] = 0.0, RETIRED if done else LEARNING


def live(lifetime: Lifetime, lanes: int, agent: int) -> int:
    """Turn observations into actions, and learn."""
    return each_lane(live_on_lane, lanes, lifetime, agent)


def live_alone(lifetime: Lifetime, lane: int, agent: int) -> int:
    """Do that on one lane."""
    live_on_lane(lane, lifetime, agent)
    return 0


def live_on_lane(lane: int, lifetime: Lifetime, agent: int) -> None:
    """Give an agent its turn. At its first, it gets the genome."""
    network, stage = lifetime.network, at(lifetime.stage[agent], lane)
    if stage[0] == NEW:
        genome = network.weights[agent if len(network.weights) > 1 else 0]
        at(lifetime.weights[agent], lane)[:] = at(genome, lane)
        at(lifetime.notes_kept[agent], lane)[:] = lifetime.first_notes
    if stage[0] != RETIRED:
        seen = at(lifetime.now.observation[agent], lane)
        seen[:] = at(network.observation, lane)
        network.scaler.rescale(seen)
        lifetime.learn(lane, agent, at(lifetime.done, lane)[agent] & 1 == 1)


def bequeath(lifetime: Lifetime, status: Array, learnt: Array, lanes: int, _: int) -> int:
    """Where `status` says that the episode has ended, put the agents' mean weights in `learnt`."""
    return each_lane(_bequeath, lanes, lifetime, status, learnt)


def _bequeath(lane: int, lifetime: Lifetime, status: Array, learnt: Array) -> None:
    if at(status, lane)[0] < 0:
        mean, agents = at(learnt, lane), len(lifetime.stage)
        mean[:] = 0.0
        for agent in range(agents):
            # A step that ended an agent's life needs no next observation to be learnt from.
            if (
                at(lifetime.done, lane)[agent] & 1
                and at(lifetime.stage[agent], lane)[0] == LEARNING
            ):
                lifetime.learn(lane, agent, True)
            add_scaled(mean, 1 / agents, at(lifetime.weights[agent], lane))
