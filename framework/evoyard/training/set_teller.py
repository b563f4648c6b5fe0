"""Drives a search that hears metrics, and reads off its set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoyard.arrays import Array
from evoyard.axes import Axes
from evoyard.config.sets import check_axes
from evoyard.constraints import INFEASIBLE
from evoyard.contracts.optimizer import Search, SearchSpace, State
from evoyard.contracts.sets import SetSearch
from evoyard.errors import InputError, PluginError, blaming, suggest
from evoyard.records.solutions import Solutions
from evoyard.seeds import Seeds
from evoyard.training.ask_tell import AskTell, finite_or_worst

NAMES = "_names"  # In a snapshot, those of the table's columns.


def ask_tell(search: Search, space: SearchSpace, seeds: Seeds) -> AskTell:
    """Return what drives a search of either kind."""
    return (SetAskTell if isinstance(search, SetSearch) else AskTell)(search, space, seeds)


class SetAskTell(AskTell):
    """A search for a loop of your own: `ask` for genomes, then `tell` their metrics by name."""

    search: SetSearch

    def __init__(self, search: Search, space: SearchSpace, seeds: Seeds) -> None:
        super().__init__(search, space, seeds)
        check_axes(self.search)
        self._names: list[str] = []

    @property
    def solutions(self) -> Solutions:
        """The front or the archive so far."""
        return solutions_of(self.search, self.snapshot())

    def tell(self, scores: Any = None, metrics: Mapping[str, ArrayLike] | None = None) -> None:
        """Give each genome's metrics by name, alone or after the scores. One may be "score"."""
        if isinstance(scores, Mapping):
            scores, metrics = None, scores
        if (genomes := self._asked) is None:
            raise InputError("Call ask() before each tell().")
        table, axes = self._table(genomes, scores, metrics or {}), self.search.axes
        if (usable := axes.is_usable(table)).any():
            best = np.flatnonzero(usable)[table[usable, 0].argmax()]
            if table[best, 0] > self.best_score:
                self.best_genome, self.best_score = genomes[best].copy(), table[best, 0]
            if not hasattr(self._state, "reference"):
                given = axes.reference or axes.reference_below(axes.merits(table[usable]))
                self._state.reference = np.array(given, float)
        with blaming(self.search.label), np.errstate(over="ignore", invalid="ignore"):
            self.search.hear(self._state, genomes, table, self._rng)
        self.iteration, self._asked = self.iteration + 1, None

    def rescore(self, scores: ArrayLike, metrics: Mapping[str, Array]) -> None:
        """Replace the rows of the remembered genomes."""
        self._state.remembered_table = self._table(self.remembered(), scores, metrics)

    def history_columns(self) -> Mapping[str, float]:
        """Return the quality of the set, and what the search adds."""
        axes, (_, table) = _axes(self.search, self._state), _offered(self.search, self._state)
        return {**axes.quality(table), **super().history_columns()}

    def snapshot(self) -> dict[str, Any]:
        """Add the names of the table's columns."""
        return super().snapshot() | {NAMES: np.array(self._names, str)}

    def restore(self, snapshot: dict[str, Any], iteration: int) -> None:
        """Go on from a copy of a snapshot."""
        self._names = snapshot[NAMES].tolist()
        super().restore({k: v for k, v in snapshot.items() if k != NAMES}, iteration)

    def _table(self, genomes: Array, scores: Any, metrics: Mapping[str, ArrayLike]) -> Array:
        needed, known = self.search.axes.names, {"score": 0.0, **metrics}
        known |= {} if scores is None else {"score": scores}
        has_failed = not np.any(np.greater(known["score"], INFEASIBLE))  # It may then lack names.
        names = self._names or ["score", *needed, *sorted(known.keys() - {"score", *needed})]
        if (missing := [name for name in needed if name not in known]) and not has_failed:
            raise InputError(
                f"{self.search.label} needs the metric '{missing[0]}'. {suggest(missing[0], known)}"
            )
        if missing and not self._names:
            names = names[: 1 + len(needed)]
        else:
            self._names = names
        table = np.empty((len(genomes), len(names)))
        for column, name in enumerate(names):
            values = np.asarray(known.get(name, np.nan), float)
            if values.shape not in ((), (len(genomes),)):
                raise InputError(
                    f"tell() needs a '{name}' of shape ({len(genomes)},), not {values.shape}."
                )
            table[:, column] = values
        table[:, 0] = self._penalize(genomes, finite_or_worst(table[:, 0]))
        table[table[:, 0] <= INFEASIBLE, 1:] = np.nan
        return table


def solutions_of(search: SetSearch, snapshot: Mapping[str, Any]) -> Solutions:
    """Return the set in a snapshot, as training has measured it."""
    state, names = State(**snapshot), snapshot[NAMES].tolist() or ["score", *search.axes.names]
    axes, (genomes, table) = _axes(search, state), _offered(search, state)
    members = axes.members(table)
    return Solutions(axes, genomes[members], names, table[members])


def _axes(search: SetSearch, state: State) -> Axes:
    reference = getattr(state, "reference", None)
    return (
        search.axes
        if reference is None
        else replace(search.axes, reference=tuple(reference.tolist()))
    )


def _offered(search: SetSearch, state: State) -> tuple[Array, Array]:
    if not hasattr(state, "reference"):  # It has heard nothing that could be a member.
        return np.zeros((0, 0)), np.zeros((0, 1 + len(search.axes.names)))
    with blaming(search.label):
        genomes, table = search.solutions(state)
    if np.ndim(genomes) != 2 or np.ndim(table) != 2 or len(genomes) != len(table):
        raise PluginError(f"{search.label}: `solutions` must return genomes, and a row for each.")
    return genomes, table
