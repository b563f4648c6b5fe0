"""The searches on their own, for loops of your own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from evoyard.api.runs import ARGUMENTS
from evoyard.arrays import Array
from evoyard.bounds import Bounds
from evoyard.config.defaults import DEFAULTS
from evoyard.config.draft import Draft, Origin
from evoyard.config.pairing import search_space
from evoyard.config.schema import Document
from evoyard.config.validation import component, validate
from evoyard.contracts.optimizer import Search
from evoyard.coordinates import Coordinates
from evoyard.errors import InputError
from evoyard.registry import Registry
from evoyard.seeds import Seeds
from evoyard.spaces import Box
from evoyard.training.ask_tell import AskTell
from evoyard.training.set_teller import ask_tell

MOST_DIMENSIONS = 5_000_000


def optimizer(
    search: Any = None,
    *,
    dimensions: int | None = None,
    bounds: Any = None,
    x0: Any = None,
    seed: int = 0,
    **options: Any,
) -> AskTell:
    """Return a search to drive yourself, with `ask` and `tell`. Higher scores are better.

    `search` is a name, a table, a class or an instance. `bounds` is (low, high), each a number or
    an array with one for each dimension, or else a list with a pair for each dimension. The search
    starts around `x0`, if there is one. One that keeps a set is told metrics by name, and has
    `solutions`.
    """
    coordinates = Coordinates(read_domain(dimensions, bounds, x0))
    with in_arguments():
        guess = None if x0 is None else coordinates.first_point(x0)
    return start_search(search, options, seed, coordinates, guess)


@contextmanager
def in_arguments() -> Iterator[None]:
    """Within the block, a ValueError is one in the caller's arguments."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{ARGUMENTS}: {error}.") from None


def start_search(
    search: Any, options: dict[str, Any], seed: int, coordinates: Coordinates, guess: Array | None
) -> AskTell:
    """Return a search that is named or given, before its first generation."""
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
    return ask_tell(found, search_space(found, coordinates, guess=guess), seeds)


def read_domain(dimensions: int | None, bounds: Any, x0: Any) -> Box:
    """Return the box to search in. Any of the three may tell its size."""
    if dimensions is not None and not (
        isinstance(dimensions, int | np.integer) and 1 <= dimensions <= MOST_DIMENSIONS
    ):
        raise InputError(
            f"`dimensions` is a whole number from 1 to {MOST_DIMENSIONS:,}, not {dimensions!r}."
        )
    try:
        given = Bounds(-np.inf, np.inf) if bounds is None else Bounds.read(bounds)
        if size := dimensions or given.dimensions or _length(x0):
            return given.box(size)
    except ValueError as error:
        raise InputError(f"`bounds` = {bounds!r:.60} is not valid: {error}.") from None
    raise InputError("Give `dimensions`, `x0`, or `bounds` with a pair for each dimension.")


def _length(x0: Any) -> int:
    return 0 if x0 is None else len(x0) if isinstance(x0, list | tuple) else np.size(x0)
