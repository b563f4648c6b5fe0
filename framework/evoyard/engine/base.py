"""The one call between training and any engine: `Engine.evaluate`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from evoyard import heartbeat
from evoyard.arrays import Array
from evoyard.contracts.task import BaseTask
from evoyard.errors import PluginError, blaming
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import PolicySpec
from evoyard.records.evaluation import (
    LEARNT,
    OPENING_RETURN,
    Episodes,
    Evaluation,
    Lineup,
    Population,
)

SCORE = " "  # Its name among a task's metrics, which none of those can have.


class Tile(NamedTuple):
    """Some matches on some episodes. Each match has a row of `genomes`.

    If `kept` has several rows, each agent has one, and a genome is theirs end to end.
    """

    genomes: Array
    kept: Array
    episodes: Episodes
    whole: tuple[int, int]
    """How many matches and episodes it is a part of. That decides how lanes are arranged, so that
    no result depends on how the work was divided."""
    scaling: Scaling | None = None


class Engine(ABC):
    """Evaluates one task. An answer depends on the arguments alone, so any process can give it."""

    def __init__(self, task: BaseTask, spec: PolicySpec | None = None, threads: int = 1) -> None:
        self.task, self.spec, self.threads = task, spec, threads

    def evaluate(
        self, population: Population, lineup: Lineup, episodes: Episodes, detail: bool = False
    ) -> Evaluation:
        """Play every match on every episode, in tiles so that memory does not grow with them."""
        task, count = self.task.purposed[episodes.purpose], len(episodes.seeds)
        matches = len(population.genomes if lineup is None else lineup)
        if not matches:
            return Evaluation(np.zeros(0), {}, 0, np.zeros((0, count)))
        height, width = self.tile_shape(population, episodes)
        height = height if len(population.kept) == 1 else 1
        tops = range(0, matches, height)
        parts = [dict[str, Array]() for _ in tops]
        episode_scores = np.zeros((matches, count if detail else 0))
        for left in range(0, count, width):
            some = episodes._replace(seeds=episodes.seeds[left : left + width])
            for top, part in zip(tops, parts, strict=True):
                rows = slice(top, top + height)
                players = self._players(population, lineup, rows)
                metrics = self.play(Tile(*players, some, (matches, count), population.scaling))
                scores = metrics[episodes.team] if episodes.team else score_episodes(task, metrics)
                _add_up(part, {SCORE: scores, **metrics})
                if detail:
                    episode_scores[rows, left : left + width] = scores
        totals = joined(parts)
        steps = totals["steps"].sum() if self.spec else matches * count
        named = {name: values / count for name, values in totals.items()}
        openings = named.pop(OPENING_RETURN, np.zeros(0))
        genes = [named.pop(name) for name in totals if name.startswith(LEARNT)]
        learnt = np.transpose(genes) if genes else None
        return Evaluation(named.pop(SCORE), named, int(steps), episode_scores, openings, learnt)

    @abstractmethod
    def tile_shape(self, population: Population, episodes: Episodes) -> tuple[int, int]:
        """Return the most matches, and the most episodes, of one tile."""

    @abstractmethod
    def play(self, tile: Tile) -> dict[str, Array]:
        """Return each metric, with a row for each match and a column for each episode."""

    def close(self) -> None:  # noqa: B027
        """Release any threads and environments."""

    def _players(self, population: Population, lineup: Lineup, rows: slice) -> tuple[Array, Array]:
        genomes, kept = population.genomes, population.kept
        if lineup is None:
            return genomes[rows], kept[rows] if len(kept) > 1 else kept
        assert self.spec
        room = (0, 0), (0, 0), (0, self.spec.capacity - genomes.shape[1])
        teams = np.pad(genomes[lineup[rows]], room)
        return teams.reshape(len(teams), -1), kept[lineup[rows.start] % len(kept)]

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with blaming(self.task.label), heartbeat.expecting(self.task.hang_seconds):
            yield


def _add_up(totals: dict[str, Array], metrics: dict[str, Array]) -> None:
    """Add each match's episodes to its totals."""
    with np.errstate(all="ignore"):
        for name, sums in zip(metrics, np.array([*metrics.values()]).sum(axis=2), strict=True):
            totals[name] = sums + totals[name] if name in totals else sums


def joined(parts: Sequence[dict[str, Array]], axis: int = 0) -> dict[str, Array]:
    """Put each metric's parts end to end. A function has none where it was not called."""
    if len(parts) == 1:
        return parts[0]
    gaps = [np.full_like(next(iter(part.values())), np.nan) for part in parts]
    return {
        name: np.concatenate([p.get(name, gap) for p, gap in zip(parts, gaps, strict=True)], axis)
        for name in {name: None for part in parts for name in part}
    }


def score_episodes(task: BaseTask, metrics: dict[str, Array]) -> Array:
    """Apply a task's `score`."""
    shape = next(iter(metrics.values())).shape
    with blaming(task.label), np.errstate(all="ignore"):
        scores = np.asarray(task.score(metrics), float)
    if scores.shape != shape:
        raise PluginError(
            f"{task.label}: `score` returned the shape {scores.shape} for metrics of shape "
            f"{shape}. It must give each episode its own score, without averaging."
        )
    return scores
