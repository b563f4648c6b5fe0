"""What a run trains: the shape of its genomes, and the engine of each phase."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.config.schema import Config, Phase
from evoyard.contracts.objective import Objective
from evoyard.contracts.task import EpisodicTask
from evoyard.coordinates import Coordinates
from evoyard.engine.base import Engine
from evoyard.engine.episodes import EpisodeEngine
from evoyard.engine.functions import FunctionEngine
from evoyard.policy import Policy
from evoyard.policy.batch import draws
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import NOTHING_KEPT, Parameters, PolicySpec
from evoyard.policy.trimming import trimmed
from evoyard.records.evaluation import Episodes
from evoyard.records.progress import Candidate, Progress
from evoyard.seeds import Purpose, Seeds
from evoyard.spaces import Box
from evoyard.training import preparing
from evoyard.training.engine_pool import EnginePool

WARM_UP_SHARE = 0.2  # Of budget.seconds, at most.


def warm_up_seconds(config: Config) -> float:
    """Return how long a run may act at random before it trains."""
    return WARM_UP_SHARE * (config.budget.seconds or math.inf)


class Experiment(ABC):
    """A config, made ready to evaluate genomes. `setup` is what its warm-up decided."""

    engine_type: ClassVar[type[Engine]]
    spec: PolicySpec | None = None
    coordinates: Coordinates
    guess: Array | None = None
    """The point, or the first agent's weights, that a search starts around."""
    kept: Array

    def __init__(self, config: Config, engines: EnginePool, setup: dict[str, Any]) -> None:
        self.config, self.setup, self._engines = config, setup, engines
        self._open: dict[str, Engine] = {}
        self._found: dict[tuple[int, int], Engine] = {}

    def engine(self, phase: Phase | None = None, variant: int = 0) -> Any:
        """Return the engine of a phase, or by default that of the final objective."""
        phase = phase or self.config.phases[-1]
        if (key := (id(phase), variant)) not in self._found:
            head = phase.head.variants()[variant] if phase.head else None
            if (alike := repr((phase.changes.get("task"), head))) not in self._open:
                spec = replace(self.spec, head=head) if self.spec and head else None
                self._open[alike] = self._engines.open(self.engine_type, phase.task, spec)
            self._found[key] = self._open[alike]
        return self._found[key]

    def parameters(self, genome: Array) -> Parameters:
        """Return the parameters of the policy that a genome stands for."""
        with np.errstate(over="ignore"):
            return Parameters.of(genome.astype(np.float32), self.kept)

    def policy(self, candidate: Candidate) -> Policy:
        """Return the policy that a candidate stands for."""
        spec, head = self.spec, self.config.head
        if spec and head:
            scaling = replace(candidate.scaling or spec.scaling, deviation=None)
            spec = replace(spec, head=head.variants()[candidate.variant], scaling=scaling)
        return Policy(spec, candidate.parameters)

    def is_random(
        self, purpose: str, progress: Progress, phase: Phase | None = None, variant: int = 0
    ) -> bool:
        """Say whether one policy's episodes may differ from each other."""
        return False

    def scaling(self, progress: Progress) -> Scaling | None:
        """Return the scaling that training has arrived at, if it changes."""
        return Scaling.restore(progress.setup) if self.spec and self.spec.scaling.follows else None

    @staticmethod
    @abstractmethod
    def episodes(seeds: Seeds, count: int, iteration: int = 0) -> Episodes:
        """Return what a generation is evaluated on, if a config asks for so many episodes."""


class FunctionExperiment(Experiment):
    """A genome is a point."""

    engine_type = FunctionEngine

    def __init__(self, config: Config, engines: EnginePool, setup: dict[str, Any]) -> None:
        super().__init__(config, engines, setup)
        task, start = cast(Objective, config.task), config.start
        self.coordinates, self.kept = task.coordinates, NOTHING_KEPT
        self.guess = task.first_point
        if start:
            self.guess = self.coordinates.first_point(start.policy.parameters)

    @staticmethod
    def episodes(seeds: Seeds, count: int, iteration: int = 0) -> Episodes:
        """Evaluate each point once."""
        return Episodes.unseeded()


class PolicyExperiment(Experiment):
    """A genome is a policy's weights."""

    engine_type = EpisodeEngine
    has_wide_observations: ClassVar[bool] = False

    def __init__(self, config: Config, engines: EnginePool, setup: dict[str, Any]) -> None:
        super().__init__(config, engines, setup)
        task, start = cast(EpisodicTask, config.task), config.start and config.start.policy
        self._varies: dict[int, bool] = {}
        self._draws: dict[tuple[int, bool], bool] = {}

        @cache
        def samples() -> list[Array]:
            return engines.open(EpisodeEngine, task).sample(config.seed, warm_up_seconds(config))

        if task.team_sizes:
            spec, self.kept, self.setup = preparing.for_teams(config, setup, samples)
            genes = spec.capacity
        else:
            spec, self.setup = preparing.for_all(config, setup, samples, self.has_wide_observations)
            self.kept, genes = self.setup["kept"], int(self.setup["genes"])
        self.coordinates = Coordinates(Box(-np.inf, np.inf, genes))
        if start:
            self.guess = start.values.weights[0, : start.values.sizes[0]].astype(float)
        if lifetime := config.lifetime:
            if not spec.teams:  # Each episode has its own weights, so none may be idle.
                spec, values = trimmed(spec, self.parameters(np.zeros(genes)))
                self.kept = values.kept
            is_lamarckian = lifetime.inheritance == "lamarckian"
            spec = replace(spec, learner=lifetime.learner, is_lamarckian=is_lamarckian)
        self.spec = spec

    def is_random(
        self, purpose: str, progress: Progress, phase: Phase | None = None, variant: int = 0
    ) -> bool:
        """Ask the head and the task, each once."""
        engine, training = self.engine(phase, variant), purpose == "training"
        if (key := (id(engine), training)) not in self._draws:
            self._draws[key] = any(draws(member, training) for member in engine.spec.members)
        if progress.varies or self._draws[key]:
            return True
        if (task := id(engine.task.purposed[purpose])) not in self._varies:
            seconds = warm_up_seconds(self.config) / 4
            self._varies[task] = engine.varies(purpose, self.config.seed, seconds)
        return self._varies[task]

    @staticmethod
    def episodes(seeds: Seeds, count: int, iteration: int = 0) -> Episodes:
        """Draw training episodes that no other iteration has."""
        return Episodes("training", seeds.episodes(Purpose.TRAINING, count, iteration))


class EnvironmentExperiment(PolicyExperiment):
    """A Python environment's observations can be scaled before they are narrowed to 32 bits."""

    has_wide_observations = True
