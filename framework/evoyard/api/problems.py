"""A task and a controller as a function of genomes, for an optimizer of your own."""

import os
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np

from evoyard.api.runs import ARGUMENTS, as_draft, fitted_to, open_run
from evoyard.arrays import Array
from evoyard.config.draft import Origin, Source
from evoyard.config.resolving import resolve
from evoyard.config.schema import AUTO, Config
from evoyard.engine.base import Engine
from evoyard.errors import InputError
from evoyard.files import CONFIG
from evoyard.policy import Policy
from evoyard.policy.spec import Parameters
from evoyard.records.evaluation import Population
from evoyard.records.result import Test
from evoyard.seeds import Seeds
from evoyard.training import effort
from evoyard.training.engine_pool import EnginePool
from evoyard.training.kinds import task_kind


class Problem:
    """Scores genomes of `dimensions` numbers. `steps` counts the steps taken by `evaluate`.

    A genome means nothing without the scaling of its inputs. A policy, and `policy.parameters` or
    anything computed from it, brings its own. Plain numbers get the problem's.
    """

    def __init__(self, config: Config, threads: int | None, saved: Policy | None = None) -> None:
        if config.learns and not saved:
            raise InputError(
                f"A problem scores genomes, which '{config.optimizer.name}' has none of."
            )
        self._engines = engines = EnginePool(threads)
        self.close = weakref.finalize(self, engines.__exit__, None)
        self.config, self.steps, self._kind = config, 0, task_kind(config.task)
        if not saved:
            experiment = self._kind.experiment(config, engines, {})
            saved = Policy(
                experiment.spec,
                Parameters.of(np.zeros(experiment.coordinates.domain.size), experiment.kept),
            )
        self._own, self.dimensions = saved, len(saved.parameters)
        episodes = config.evaluation.episodes
        self._episodes = _usual_episodes(config) if episodes == AUTO else episodes
        self._open: dict[int, tuple[Any, Engine]] = {}

    @overload
    def evaluate(self, genomes: Any, seed: int = 0) -> Array: ...

    @overload
    def evaluate(
        self, genomes: Any, seed: int = 0, *, metrics: Literal[True]
    ) -> tuple[Array, dict[str, Array]]: ...

    def evaluate(self, genomes: Any, seed: int = 0, *, metrics: bool = False) -> Any:
        """Return each row's mean score, all on the same episodes. Another seed gives others.

        With `metrics`, also return each row's mean metrics, by name.
        """
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"`seed` is a whole number of 0 or more, not {seed!r}.")
        episodes = self._kind.experiment.episodes(Seeds(int(seed)), self._episodes)
        rows, like = self._rows(genomes)
        if len(like.values.weights) > 1:
            raise InputError("Each of this policy's agents has weights of its own. Use `test`.")
        evaluation = self._engine(like).evaluate(Population(rows, like.values.kept), None, episodes)
        self.steps += evaluation.steps
        return (evaluation.scores, evaluation.metrics) if metrics else evaluation.scores

    def policy(self, genome: Any) -> Policy:
        """Return the policy that a genome stands for."""
        rows, like = self._rows(genome)
        if len(rows) != 1:
            raise InputError(f"A policy has one genome, not {len(rows)}.")
        values = like.values
        weights = np.zeros(values.weights.shape, np.float32 if like.spec else float)
        weights[np.arange(values.weights.shape[1]) < values.sizes[:, np.newaxis]] = rows[0]
        return Policy(like.spec, replace(values, weights=weights))

    def test(self, genome: Any) -> Test:
        """Score a genome or a policy on test episodes, which `evaluate` never plays."""
        policy, config = self.policy(genome), self.config
        episodes = effort.episodes_to_test(config)
        return self._kind.test(self._engine(policy), policy.values, config.seed, episodes)

    def _rows(self, genomes: Any) -> tuple[Array, Policy]:
        """Return genomes as rows, and a policy with the scaling and the shape that they are for."""
        items = genomes if isinstance(genomes, list | tuple) else [genomes]
        items = [item.parameters if isinstance(item, Policy) else item for item in items]
        sources = [getattr(item, "policy", None) or self._own for item in items] or [self._own]
        like, numbers = sources[0], items if isinstance(genomes, list | tuple) else items[0]
        if any(source.spec is not like.spec for source in sources):
            raise InputError("These genomes have different scalings. Evaluate them one by one.")
        rows, size = np.atleast_2d(np.asarray(numbers, float)), int(like.values.sizes.sum())
        if rows.ndim != 2 or rows.shape[1] != size:
            raise InputError(f"`genomes` needs the shape (count, {size}), not {np.shape(numbers)}.")
        return rows, like

    def _engine(self, policy: Policy) -> Engine:
        if (key := id(policy.spec)) not in self._open:
            task, fitted = fitted_to(self.config.task, policy)
            self._open[key] = (
                policy.spec,
                self._engines.open(self._kind.experiment.engine_type, task, fitted.spec),
            )
        return self._open[key][1]


def problem(config: Source = None, *, threads: int | None = None, **settings: Any) -> Problem:
    """Return the problem of a config, with the arguments of `run`.

    For a run's folder, it has that run's scaling, and the arguments are those of `evaluate`.
    """
    if isinstance(config, str | os.PathLike) and Path(config, CONFIG).is_file():
        complete, saved = open_run(config, settings.pop("plugins", ()), settings)
    else:
        complete, saved = search_config(config, settings), None
    if (task := complete.task).competes:
        raise InputError(
            f"A problem scores each genome alone, and '{task.name}' has teams that compete."
        )
    return Problem(complete, threads, saved)


def search_config(config: Source, settings: dict[str, Any]) -> Config:
    """Complete a config whose genomes are to be scored."""
    draft = as_draft(config, settings)
    draft.merge({"budget.iterations": 1}, Origin(ARGUMENTS))  # No learner is chosen for such.
    return resolve(draft)


def _usual_episodes(config: Config) -> int:
    """Stand in for automatic episodes, which would make scores depend on earlier calls."""
    return 4 if config.task.is_costly else 32
