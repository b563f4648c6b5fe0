"""The searches on their own, for plain functions and for loops of your own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoyard.api.runs import ARGUMENTS, engines_for
from evoyard.arrays import Array
from evoyard.config.draft import Draft, Origin
from evoyard.config.resolving import DEFAULTS
from evoyard.config.schema import Budget, Document
from evoyard.config.validation import component, validate
from evoyard.contracts.optimizer import Search
from evoyard.contracts.task import Objective
from evoyard.engine.scoring import evaluate
from evoyard.engine.seeds import Seeds
from evoyard.errors import EvoyardError, InputError
from evoyard.registry import Registry
from evoyard.spaces import Box
from evoyard.training.searching import AskTell, search_space

MOST_DIMENSIONS = 5_000_000


def optimizer(
    search: Any = None,
    *,
    dimensions: int | None = None,
    bounds: ArrayLike | None = None,
    seed: int = 0,
    **options: Any,
) -> AskTell:
    """Return a search to drive yourself, with `ask` and `tell`. Higher scores are better.

    `search` is a name, a table, a class or an instance. `bounds` is (low, high), each a number or
    an array with one for each dimension.
    """
    draft = Draft()
    draft.merge({"optimizer": search or {}, "seed": seed}, Origin(ARGUMENTS))
    draft.merge({"optimizer": options}, Origin(ARGUMENTS))
    registry = Registry(draft.data.get("plugins", ()))
    table = draft.data["optimizer"]
    if isinstance(table, dict) and "name" not in table:
        table = registry.preset(DEFAULTS)[0]["optimizer"] | table
    found = component("optimizer", table, draft, ("optimizer",), registry)
    if not isinstance(found, Search):
        raise InputError(f"{found.label} learns from the steps of episodes. Name a search.")
    seeds = Seeds(validate(Document, {"seed": seed}, draft, ()).seed)
    return AskTell(found, search_space(found, _domain(dimensions, bounds)), seeds)


_make_search = optimizer  # `minimize` has a parameter of that name.


@dataclass(frozen=True)
class Minimum:
    """The best point that was evaluated, its value, and how many evaluations were made."""

    x: Array
    value: float
    evaluations: int


class _Callable(Objective):
    name = "minimize"
    function: Callable[[Array], Any]
    vectorized: bool

    @property
    def label(self) -> str:
        return f"The function {getattr(self.function, '__name__', self.function)}"

    def values(self, points: Array) -> Array:
        return self.call(self.function, points, self.vectorized)


def minimize(
    function: Callable[[Array], Any],
    *,
    dimensions: int | None = None,
    bounds: ArrayLike | None = None,
    optimizer: Any = None,
    evaluations: int = 10_000,
    seed: int = 0,
    target: float | None = None,
    vectorized: bool = False,
    workers: int | None = None,
    client: Any = None,
) -> Minimum:
    """Search for a function's lowest value, within `bounds` and at most `evaluations`.

    The search stops early at a value of `target` or less. A `vectorized` function takes all the
    points of a generation as rows. The function runs in this process, unless there are `workers`
    or a Dask `client`.
    """
    search = _make_search(optimizer, dimensions=dimensions, bounds=bounds, seed=seed)
    limits = {"evaluations": evaluations, "target": target}
    budget = validate(Budget, limits, Draft(), (ARGUMENTS,)).evaluations or 0
    task = _Callable(function=function, vectorized=vectorized, isolate=workers is not None)
    used, nothing = 0, np.zeros((1, 0))
    with engines_for(task, workers, client) as engines:
        engine = engines.open(task)
        while used < budget and not (target is not None and -search.best_score <= target):
            genomes = search.ask()
            scores, count = np.full(len(genomes), np.nan), min(len(genomes), budget - used)
            scores[:count] = evaluate(
                engine, "training", genomes[:count], nothing, np.zeros(1)
            ).scores
            search.tell(scores)
            used += count
    if search.best_genome is None:
        raise EvoyardError(f"{task.label} gave no finite value in {used:,} evaluations.")
    return Minimum(search.best_genome, -float(search.best_score), used)


def _domain(dimensions: int | None, bounds: Any) -> Box:
    if dimensions is not None and not (
        isinstance(dimensions, int | np.integer) and 1 <= dimensions <= MOST_DIMENSIONS
    ):
        raise InputError(
            f"`dimensions` is a whole number from 1 to {MOST_DIMENSIONS:,}, not {dimensions!r}."
        )
    if isinstance(bounds, list) and all(isinstance(pair, tuple) for pair in bounds):
        raise InputError(
            "`bounds` is a tuple (low, high), not a list with a pair for each dimension. "
            "For such pairs, pass tuple(zip(*pairs))."
        )
    try:
        low, high = (-np.inf, np.inf) if bounds is None else bounds
        box = Box(low, high, dimensions)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"`bounds` is (low, high), each a number or an array of length `dimensions`: {error}."
        ) from error
    if dimensions is None and not np.ndim(low) and not np.ndim(high):
        raise InputError("Give `dimensions`, or `bounds` with a number for each dimension.")
    return box
