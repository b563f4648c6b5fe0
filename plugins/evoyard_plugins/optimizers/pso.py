"""Particle swarm optimization, on pyswarms' backend."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

import numpy as np

from evoyard import Array, EpisodicTask, Size, State, option, population_option
from evoyard_plugins.optimizers.libraries import NumpyWith, private, rebuilt
from evoyard_plugins.optimizers.remembering import Remembering

POLICY_SPEED = 0.35
DAMPING = 0.5


class Pso(Remembering):
    """Each particle is pulled to its own best place and to its informants' best (Moutarde, Eq. 1).

    Positions and velocities start uniform in the starting range.
    """

    name = "pso"

    population: Size = population_option(30, "Particles.")
    inertia: float = option(0.729, "I: how much of its velocity a particle keeps.", ge=0)
    nostalgia: float = option(1.429, "N: the pull to its own best.", ge=0)
    following: float = option(1.429, "F: the pull to its informants' best.", ge=0)
    random_inertia: bool = option(False, "Multiply the inertia too by a random factor.")
    neighbourhood: Literal["full", "ring"] = option("full", "Who informs a particle.")
    neighbours: Size = option(1, "In a ring, the informants on each side.", ge=1, le=1000)
    velocity_limit: float | None = option(None, "The most that a gene moves in one step.", gt=0)
    speed_limit: float = option(
        0.0, "The same, as a share of half the starting range. 0 is none.", ge=0
    )

    confinement: Literal["damped", "mirrored", "clipped"] = option(
        "damped",
        "At a bound, stop and turn back at half the speed, bounce off, or stop and keep the speed.",
    )
    earlier_defaults = {"confinement": "clipped"}

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        # Among a policy's many weights, a free swarm flies apart faster than it learns, and one
        # that hears all its particles runs after a lucky one.
        limit = {} if "velocity_limit" in given else {"speed_limit": POLICY_SPEED}
        return {"neighbourhood": "ring", **limit}

    @property
    def fastest(self) -> Array | None:
        """The most that each gene moves in one step, if there is a limit."""
        own = self.speed_limit * self.space.spread if self.speed_limit else np.inf
        most = np.minimum(own, self.velocity_limit or np.inf)
        return most if self.speed_limit or self.velocity_limit else None

    def start(self, rng: np.random.Generator) -> State:
        position = self.space.sample(rng, self.population)
        return State(
            position=position,
            velocity=self.space.sample(rng, self.population) - self.space.centre,
            remembered=position.copy(),
            remembered_scores=np.full(self.population, -np.inf),
        )

    def ask(self, state: State, rng: np.random.Generator) -> Array:
        return state.position

    def tell(self, state: State, genomes: Array, scores: Array, rng: np.random.Generator) -> None:
        moves = rebuilt("pyswarms.backend.operators", np=NumpyWith(random=rng))
        state.position = genomes  # The host has clipped them to the bounds.
        blocks = [(rows, _swarm(state, scores, rows)) for rows in self.space.blocks(len(scores))]
        for rows, swarm in blocks:
            state.remembered[rows], costs = moves.compute_pbest(swarm)
            state.remembered_scores[rows] = -costs
        if self.has_no_lead(state, scores):
            state.position[...] = self.space.scatter(rng, self.population)
            state.velocity[...] = self.space.sample(rng, self.population)
            state.velocity -= self.space.centre
            return

        heard = self.informants_best(_swarm(state, scores, slice(None)))
        limit = None if (most := self.fastest) is None else (-most, most)
        for rows, swarm in blocks:
            chance = rng.random(swarm.position.shape) if self.random_inertia else 1.0
            swarm.options = {"w": self.inertia * chance, "c1": self.nostalgia, "c2": self.following}
            swarm.best_pos = heard if heard.ndim == 1 else heard[rows]
            swarm.velocity[...] = moves.compute_velocity(swarm, limit, _clamping())
            swarm.position[...] = moves.compute_position(swarm, None, None)
            self.confine(swarm.position, swarm.velocity)

    def confine(self, position: Array, velocity: Array) -> None:
        """Turn back the genes that have passed a bound. The host clips what is still outside."""
        if self.confinement == "clipped":
            return
        inside = np.minimum(np.maximum(position, self.space.low), self.space.high)
        has_passed = inside != position
        if self.confinement == "mirrored":
            np.copyto(position, 2 * inside - position, where=has_passed)
        velocity[has_passed] *= -1 if self.confinement == "mirrored" else -DAMPING

    def informants_best(self, swarm: Any) -> Array:
        """Return the best place that each particle hears of."""
        if self.neighbourhood == "full":
            topology, offsets = private("pyswarms.backend.topology.star").Star(), np.zeros(1, int)
        else:
            topology = private("pyswarms.backend.topology.ring").Ring(static=True)
            offsets = np.arange(-self.neighbours, self.neighbours + 1)
        # pyswarms' own ring goes by distance, which splits the swarm.
        places = np.arange(self.population)[:, np.newaxis]
        topology.neighbor_idx = (places + offsets) % self.population
        return topology.compute_gbest(swarm, p=2, k=len(offsets))[0]


def _swarm(state: State, scores: Array, rows: slice) -> Any:
    """Return some particles as pyswarms' swarm, which shares their arrays with the state."""
    return private("pyswarms.backend.swarms").Swarm(
        position=state.position[rows],
        velocity=state.velocity[rows],
        pbest_pos=state.remembered[rows],
        best_pos=state.remembered[0],  # It stands only while no score is finite.
        pbest_cost=-state.remembered_scores[rows],  # pyswarms minimizes.
        current_cost=-scores[rows],
    )


@cache
def _clamping() -> Any:
    return private("pyswarms.backend.handlers").VelocityHandler("unmodified")
