"""An engine that divides its work among engines in other processes."""

import hashlib
import shutil
import tempfile
import threading
import weakref
from collections import OrderedDict
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evoyard import stopwatch
from evoyard.arrays import Array
from evoyard.contracts.task import BaseTask
from evoyard.engine.base import Engine, Tile, joined
from evoyard.errors import EvoyardError, InputError, PluginError
from evoyard.policy.spec import PolicySpec
from evoyard.records.evaluation import Episodes, Population
from evoyard.workers import wire
from evoyard.workers.pool import WorkerLostError, WorkerPool

KEPT_ENGINES = 4
_here = threading.local()


class RemoteEngine(Engine):
    """Passes each call on to copies of an engine. How the work is divided changes no result."""

    def __init__(self, original: Engine, executor: Executor, workers: int) -> None:
        super().__init__(task := original.task, original.spec)
        self._original, self._executor, self._workers = original, executor, workers
        shares_files = isinstance(executor, WorkerPool)
        paths = {} if shares_files else task.options()
        files = {key: path.read_bytes() for key, path in paths.items() if isinstance(path, Path)}
        try:
            self._recipe = wire.encode((type(original), task, self.spec, files), shares_files)
        except Exception as error:
            raise InputError(
                f"{task.label} cannot be sent to a worker process ({error}). Move it to a module "
                "of its own, or run it in this process: task.isolate = false, or no `workers`."
            ) from error

    def tile_shape(self, population: Population, episodes: Episodes) -> tuple[int, int]:
        """Ask the original."""
        return self._original.tile_shape(population, episodes)

    def play(self, tile: Tile) -> dict[str, Array]:
        """Divide the matches among the workers, or the episodes if there are too few of those."""
        genomes, seeds = tile.genomes, tile.episodes.seeds
        axis = int(len(genomes) < min(self._workers, len(seeds)))
        whole = seeds if axis else genomes
        tiles = [
            tile._replace(episodes=tile.episodes._replace(seeds=share))
            if axis
            else tile._replace(genomes=share)
            for share in np.array_split(whole, min(self._workers, len(whole)))
        ]
        return joined(self._call("play", [(part,) for part in tiles]), axis)

    def learn(self, *arguments: Any) -> Any:
        """See `EpisodeEngine.learn`."""
        return self._call("learn", [arguments])[0]

    def sample(self, seed: int, seconds: float) -> list[Array]:
        """See `EpisodeEngine.sample`."""
        return self._call("sample", [(seed, seconds)])[0]

    def watch(self, *arguments: Any) -> Array:
        """See `EpisodeEngine.watch`."""
        return self._call("watch", [arguments])[0]

    def varies(self, *arguments: Any) -> bool:
        """See `EpisodeEngine.varies`."""
        return self._call("varies", [arguments])[0]

    def repeats(self, seed: int, seconds: float) -> bool:
        """See `EpisodeEngine.repeats`."""
        return self._call("repeats", [(seed, seconds)])[0]

    def close(self) -> None:
        """Let the workers close their environments."""
        with suppress(EvoyardError):
            self._call("close", [()] * self._workers)

    def _call(self, method: str, calls: list[tuple[Any, ...]]) -> list[Any]:
        futures = [self._executor.submit(_serve, self._recipe, method, call) for call in calls]
        done, _ = wait(futures, return_when=FIRST_EXCEPTION)
        for error in filter(None, (future.exception() for future in done)):
            if isinstance(error, WorkerLostError):
                raise PluginError(f"{self.task.label} {error}") from None
            if isinstance(error, EvoyardError):
                raise error
            raise PluginError(f"{self.task.label} failed on a worker: {error!r}") from error
        results, pauses = zip(*(future.result() for future in futures), strict=True)
        stopwatch.leave_out(max(pauses))
        return list(results)


def _engine(
    kind: type[Engine], task: BaseTask, spec: PolicySpec | None, files: dict[str, bytes]
) -> Engine:
    """Return an engine whose task reads local copies of its data files."""
    if not files:
        return kind(task, spec)
    scratch = tempfile.mkdtemp(prefix="evoyard-")
    copies = {key: Path(scratch, key + getattr(task, key).suffix) for key in files}
    for key, copy in copies.items():
        copy.write_bytes(files[key])
    engine = kind(task.given(**copies), spec)
    weakref.finalize(engine, shutil.rmtree, scratch, ignore_errors=True)
    return engine


def _serve(recipe: bytes, method: str, arguments: tuple[Any, ...]) -> tuple[Any, float]:
    """Answer a call, with the engine that this worker's thread has kept for the recipe.

    Also return the seconds that went on compiling.
    """
    paused = stopwatch.paused_seconds()
    engines: OrderedDict[bytes, Engine] = vars(_here).setdefault("engines", OrderedDict())
    key = hashlib.sha256(recipe).digest()
    engine = engines.pop(key, None)
    if method == "close":
        if engine:
            engine.close()
        return None, 0.0
    engine = engine or _engine(*wire.decode(recipe))
    result = getattr(engine, method)(*arguments)  # One that fails is not used again.
    engines[key] = engine
    if len(engines) > KEPT_ENGINES:
        engines.popitem(last=False)[1].close()
    return result, stopwatch.paused_seconds() - paused
