"""`evoyard.minimize`: a search on a plain function, without a config or a folder."""

import math
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from evoyard.api.runs import ARGUMENTS, engines_for
from evoyard.api.searches import in_arguments, read_domain, start_search
from evoyard.arrays import Array
from evoyard.config.draft import Draft
from evoyard.config.fitting import suited_search
from evoyard.config.schema import Budget
from evoyard.config.sets import heard_by
from evoyard.config.validation import validate
from evoyard.constraints import as_constraints
from evoyard.contracts.objective import Objective
from evoyard.coordinates import Coordinates
from evoyard.engine.functions import FunctionEngine
from evoyard.errors import EvoyardError, Notice
from evoyard.records.progress import Progress
from evoyard.records.solutions import Solutions
from evoyard.registry import installed
from evoyard.spaces import Box
from evoyard.training.kinds import point_selection
from evoyard.training.point_search import EXHAUSTED, PointSearch
from evoyard.training.points import PointSelection, nothing_found
from evoyard.training.remeasuring import as_points
from evoyard.training.set_teller import SetAskTell
from evoyard.wording import duration

LINE_SECONDS, LOG_SECONDS = 0.2, 5.0  # Between progress lines: rewritten in place, or not.


@dataclass(frozen=True)
class Minimum:
    """The best point found, its value, and how many evaluations were made.

    If the function is not `repeatable`, the value is a mean of fresh evaluations at that point,
    and `interval` is its 95% interval.
    """

    x: Array
    value: float
    evaluations: int
    repeatable: bool
    interval: tuple[float, float]
    stopped_by: str | None = None
    """ "evaluations", "target", "callback", "interrupt" or "exhausted". None while it goes on."""
    history: Sequence[dict[str, Any]] = field(default=(), repr=False)
    """For each generation: the `iteration`, and the `evaluations`, `seconds` and `value` so far."""
    solutions: Solutions | None = None
    """In the end, the front or the archive of a search that keeps one."""


class _Callable(Objective):
    name = "minimize"
    function: Callable[[Array], Any]
    vectorized: bool
    limits: list[Any]
    axes: Coordinates

    @property
    def label(self) -> str:
        return f"The function {getattr(self.function, '__name__', self.function)}"

    @property
    def is_vectorized(self) -> bool:
        return self.vectorized

    @property
    def domain(self) -> Box:
        return self.axes.domain

    @cached_property
    def coordinates(self) -> Coordinates:
        return self.axes

    @property
    def constraint_functions(self) -> Sequence[Callable[[Array], Any]]:
        return self.limits

    def values(self, points: Array) -> Any:
        return self.call(self.function, points, self.vectorized)


class _Watched:
    """Notes a function's answers as they come, so that Ctrl-C loses none of a generation's."""

    def __init__(self, function: Callable[[Array], Any]) -> None:
        self._function, self.__name__ = function, getattr(function, "__name__", str(function))
        self.answers: list[tuple[Array, Any]] = []

    def __call__(self, x: Array) -> Any:
        point = x.copy()  # The function may change its argument.
        value = self._function(x)
        self.answers.append((point, value.get("value") if isinstance(value, Mapping) else value))
        return value


def minimize(
    function: Callable[[Array], Any],
    x0: Any = None,
    *,
    dimensions: int | None = None,
    bounds: Any = None,
    integers: Any = (),
    log: Any = (),
    constraints: Any = (),
    optimizer: Any = None,
    evaluations: int = 10_000,
    seed: int = 0,
    target: float | None = None,
    callback: Callable[[Minimum], Any] | None = None,
    progress: bool = False,
    vectorized: bool = False,
    workers: int | None = None,
    client: Any = None,
) -> Minimum:
    """Search for a function's lowest value, within `bounds` and at most `evaluations`.

    It starts around `x0`, if there is one. `integers` and `log` list the dimensions that are whole
    numbers, and those to search on a log scale. Each of the `constraints` is a function that must
    be <= 0. The search ends early at a value of `target` or less, when the `callback`, which gets
    the `Minimum` so far, returns True, or on Ctrl-C.

    A `vectorized` function takes all the points of a generation as rows. The function runs in this
    process, unless there are `workers` or a Dask `client`. A few evaluations check whether it is
    noisy: see `Minimum`.
    """
    with in_arguments():
        coordinates = Coordinates(read_domain(dimensions, bounds, x0), integers, log)
        guess = None if x0 is None else coordinates.first_point(x0)
        limits = as_constraints(constraints)
    budget = validate(Budget, {"evaluations": evaluations, "target": target}, Draft(), (ARGUMENTS,))
    budget = budget.model_copy(update={"target": None if budget.target is None else -budget.target})
    watched, is_here = _Watched(function), workers is None and client is None
    task = _Callable(
        function=watched if is_here and not vectorized else function,
        vectorized=vectorized,
        limits=limits,
        axes=coordinates,
        isolate=workers is not None,
    )
    named = optimizer or suited_search(task, installed())
    search = PointSearch(asker := start_search(named, {}, seed, coordinates, guess), guess, {})
    task = cast(_Callable, heard_by(asker.search, task))
    descent = _Descent(task, search, budget, watched, progress)
    try:
        with engines_for(task, workers, client) as engines:
            return descent.run(engines.open(FunctionEngine, task), callback)
    except KeyboardInterrupt:
        if not (best := descent.so_far("interrupt")):
            raise
        warnings.warn("Interrupted. The result is the best point so far.", Notice, stacklevel=2)
        if not isinstance(asker, SetAskTell):
            return best
        return replace(best, solutions=as_points(asker.solutions, coordinates))
    finally:
        descent.show(is_last=True)


class _Descent:
    """One call of `minimize`, and how far it has come."""

    def __init__(
        self, task: Objective, search: PointSearch, budget: Budget, watched: _Watched, shows: bool
    ) -> None:
        self._task, self._search, self._budget, self._watched = task, search, budget, watched
        self._progress, self._history = Progress({}), list[dict[str, Any]]()
        self._least_violation, self._began = math.inf, time.perf_counter()
        self._due = 0.0 if shows else math.inf

    def run(self, engine: FunctionEngine, callback: Callable[[Minimum], Any] | None) -> Minimum:
        """Search until something ends it."""
        selection = point_selection(engine, self._budget, self._search.asker.search)
        while not (reason := self._reason_to_stop(selection)):
            self._generation(engine, selection)
            self.show()
            if callback and (best := self.so_far()) and _asks_to_stop(callback, best):
                reason = "callback"
                break
        ended = replace(self._progress, optimizer=self._search.asker.snapshot())
        self._progress, test = selection.conclude(ended)
        self._watched.answers.clear()
        if not (test and (best := self.so_far(reason))):
            raise EvoyardError(nothing_found(self._task, self._progress, self._least_violation))
        self._history[-1] |= {"evaluations": best.evaluations, "value": best.value}
        low, high = test.test_interval
        return replace(best, interval=(-high, -low), solutions=selection.solutions)

    def so_far(self, reason: str | None = None) -> Minimum | None:
        """Return the best point, with any of a generation that is not finished."""
        progress, answers = self._progress, self._watched.answers
        known = [(c.parameters.vector, -c.validation_score) for c in [progress.champion] if c]
        if progress.repeatable:
            known += [(x, float(np.ravel(value)[0])) for x, value in answers if value is not None]
        if not (known := [pair for pair in known if math.isfinite(pair[1]) or not answers]):
            return None
        x, value = min(known, key=lambda pair: pair[1])
        interval = (value, value) if progress.repeatable else (math.nan, math.nan)
        count = progress.evaluations + len(answers)
        return Minimum(x, value, count, progress.repeatable, interval, reason, self._history)

    def show(self, is_last: bool = False) -> None:
        """Print the progress line, if it was asked for and is due."""
        if self._due == math.inf or not (is_last or time.perf_counter() >= self._due):
            return
        rewrites = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._due = time.perf_counter() + (LINE_SECONDS if rewrites else LOG_SECONDS)
        best = f"best {found.value:.7g}" if (found := self.so_far()) else "no usable point yet"
        spent = f"{self._progress.evaluations:,}/{self._budget.evaluations:,} evaluations"
        line = f"{spent}  {best}  {duration(time.perf_counter() - self._began)}"
        start, end = ("\r", "\n" * is_last) if rewrites else ("", "\n")
        print(f"{start}{line:<{64 * rewrites}}", end=end, file=sys.stderr, flush=True)

    def _room(self, selection: PointSelection) -> float:
        kept = selection.kept_back(self._progress).get("evaluations", 0)
        return (self._budget.evaluations or 0) - kept - self._progress.evaluations

    def _reason_to_stop(self, selection: PointSelection) -> str | None:
        goal = self._budget.target
        if goal is not None and selection.has_reached(self._progress, goal, False):
            return "target"
        if self._search.is_exhausted(self._task, self._progress):
            return EXHAUSTED
        return "evaluations" if self._room(selection) < 1 else None

    def _generation(self, engine: FunctionEngine, selection: PointSelection) -> None:
        before = self._progress
        outcome = self._search.generation(engine, before, self._room(selection), whole=False)
        used = before.evaluations + outcome.evaluation.steps
        after = replace(outcome.progress, iteration=before.iteration + 1, evaluations=used)
        self._progress = after = selection.review(after, outcome.contenders)[0]
        self._watched.answers.clear()
        if (violations := outcome.evaluation.metrics.get("violation")) is not None:
            self._least_violation = np.fmin.reduce(violations, initial=self._least_violation)
        self._history.append(
            {
                "iteration": after.iteration,
                "evaluations": after.evaluations,
                "seconds": time.perf_counter() - self._began,
                "value": -after.champion.validation_score if after.champion else None,
            }
        )


def _asks_to_stop(callback: Callable[[Minimum], Any], best: Minimum) -> bool:
    try:
        answer = callback(best)
    except StopIteration:  # scipy's way
        return True
    return isinstance(answer, bool | np.bool_) and bool(answer)
