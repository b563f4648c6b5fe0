"""Predicting the next value of a series, the other use of SGA that Kuremoto et al. mention."""

import math
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import model_validator

from evoyard import (
    Array,
    Box,
    Circle,
    DataFile,
    Drawing,
    Fixed,
    Line,
    Notice,
    Policy,
    Random,
    Size,
    Task,
    Units,
    option,
)
from evoyard_tasks.forecast import autoregression, series
from evoyard_tasks.forecast.csv_series import Series, read_series
from evoyard_tasks.forecast.drift import drifts, has_unit_root
from evoyard_tasks.forecast.timeline import Flaw

PARTS = ("training", "validation", "test")
DRAWN = 40  # Values in a picture.


class Reading(NamedTuple):
    """The time to predict, where the episode started and stops, and the squared errors so far."""

    time: int
    start: int
    stop: int
    guess: float
    errors: float
    persistence_errors: float


class Forecast(Task):
    """Predict a series one step ahead from its last values. The score is minus the RMSE.

    The series is split by time. The controller sees its values, or the differences between them,
    scaled so that the training part spans 0 to 1. A training episode is a random stretch of that
    part. Validation and test play their whole part. A saved policy's `act` takes the last `lags`
    values, oldest first, and answers with the next value, all in the data's units.
    """

    name = "forecast"
    actions = Box(-math.inf, math.inf, names=("forecast",))
    metrics = ("rmse", "persistence_rmse")
    purpose = "training"
    earlier_defaults = {"time": "none", "differences": False, "autoregression": False}

    series: Literal["logistic", "lorenz"] = option(
        "logistic", "What to predict if there is no file."
    )
    length: Size = option(3000, "Values in a built-in series.", ge=20, le=1_000_000)
    file: DataFile | None = option(None, "A CSV file with one row for each time.")
    column: str | None = option(None, "The heading of its column to predict.")
    decimal: Literal[".", ","] | None = option(None, "Its decimal mark, if that is ambiguous.")
    time: str = option("auto", 'The heading of its column of times, or "none" to ignore them.')
    time_format: str | None = option(None, "Their form for strptime, if that is ambiguous.")
    accept: tuple[Flaw, ...] = option((), "Flaws in those times that are meant.")
    lags: Size | None = option(None, "Values seen. By default 3, or 1 for logistic.", ge=1, le=1000)
    differences: bool | Literal["auto"] = option(
        "auto", "Predict the change from the last value. Auto does if a file's level drifts."
    )
    autoregression: bool | Literal["auto"] = option(
        "auto", "Predict what least squares on the same values misses. Auto does for a file."
    )
    training_share: Fixed[float] = option(0.6, "The first part of the series.", gt=0, lt=1)
    validation_share: Fixed[float] = option(0.2, "The next part. The rest is the test.", gt=0, lt=1)
    window: int = option(200, "Steps in a training episode.", ge=1)

    @model_validator(mode="after")
    def _parts_are_usable(self) -> Self:
        if self.column and not self.file:
            raise ValueError("task.column needs task.file")
        if self.source.note:
            warnings.warn(self.source.note, Notice, stacklevel=1)
        if min(np.diff(self.cuts)) < 2:
            raise ValueError(
                f"{len(self.values)} values are too few for {self.memory} lags and these shares: "
                "training, validation and test each need two or more to predict"
            )
        return self

    def for_purpose(self, purpose: str) -> Self:
        return self.given(purpose=purpose)

    @cached_property
    def source(self) -> Series:
        if self.file:
            times = self.time, self.time_format, self.accept
            return read_series(self.file, self.column, self.decimal, *times)
        return Series(
            (series.logistic if self.series == "logistic" else series.lorenz)(self.length)
        )

    @property
    def values(self) -> Array:
        return self.source.values

    @property
    def memory(self) -> int:
        return self.lags or (1 if self.series == "logistic" and not self.file else 3)

    @property
    def cuts(self) -> list[int]:
        """The first time to predict in each part, and the end."""
        shares = self.training_share, self.training_share + self.validation_share, 1
        return [self.memory, *(round(share * len(self.values)) for share in shares)]

    @cached_property
    def policy_units(self) -> Units:
        trained_on, newest_first = self.values[: self.cuts[1]], list(range(self.memory))[::-1]
        is_linear = bool(self.file) if self.autoregression == "auto" else self.autoregression
        if (differences := self.differences) == "auto":
            differences = bool(self.file) and drifts(trained_on)
            differences &= not is_linear or has_unit_root(trained_on, self.memory)
        seen = np.diff(trained_on) if differences else trained_on
        units = Units(float(seen.min()), float(np.ptp(seen)) or 1.0, newest_first, differences)
        if not is_linear:
            return units
        scaled, inputs = self.in_units(units)
        return autoregression.fitted(
            units, *(a[self.memory : self.cuts[1]] for a in (inputs, scaled))
        )

    def in_units(self, units: Units) -> tuple[Array, Array]:
        """Return what there is to predict at each time, and a row of what is seen before it."""
        values = self.values
        seen = np.diff(values, prepend=values[0]) if units.differences else values
        scaled = (seen - units.origin) / units.unit
        before = sliding_window_view(np.append(np.zeros(self.memory), scaled[:-1]), self.memory)
        return scaled, before[:, ::-1]

    @property
    def preferred_preset(self) -> str | None:
        return "forecast-mlp" if self.file else None

    @property
    def unit(self) -> float:
        return self.policy_units.unit

    @cached_property
    def scaled(self) -> Array:
        """What the controller sees and predicts at each time."""
        return self.in_units(self.policy_units)[0]

    @cached_property
    def missed(self) -> Array:
        """What the guess that an action of 0 stands for is off by, at each time."""
        return self.scaled - self.policy_units.expected(self.in_units(self.policy_units)[1])

    @property
    def correction(self) -> float:
        return self.policy_units.correction

    @cached_property
    def persisting(self) -> Array:
        """The guess at each time that the value stays as it was."""
        units, before = self.policy_units, np.roll(self.scaled, 1)
        return np.full_like(before, -units.origin / units.unit) if units.differences else before

    @property
    def depth(self) -> int:
        """The numbers that the last values give: their differences are one fewer."""
        return self.memory - self.policy_units.differences

    @property
    def stretch(self) -> Array:
        """The first time of the part in use, its end, and the steps in an episode."""
        part = PARTS.index(self.purpose)
        first, end = self.cuts[part : part + 2]
        return np.array([first, end, min(self.window, end - first) if part == 0 else end - first])

    @property
    def observations(self) -> Box:
        return Box(-math.inf, math.inf, names=[f"t-{lag + 1}" for lag in range(self.memory)])

    @property
    def step_limit(self) -> int:
        return len(self.values)

    def reset(self, rng: Random) -> Reading:
        first, end, steps = self.stretch
        start = first + rng.integer(end - first - steps + 1)
        return Reading(start, start, start + steps, self.scaled[start - 1], 0.0, 0.0)

    def observe(self, state: Reading, agent: int) -> Array:
        seen = np.zeros(self.memory)
        for lag in range(self.depth):
            seen[lag] = self.scaled[state.time - 1 - lag]
        return seen

    def step(self, state: Reading, agent: int, action: Array) -> tuple[Reading, float, bool]:
        truth, last = self.scaled[state.time], self.persisting[state.time]
        error = self.correction * action[0] - self.missed[state.time]
        state = state._replace(
            time=state.time + 1,
            guess=truth + error,
            errors=state.errors + error**2,
            persistence_errors=state.persistence_errors + (last - truth) ** 2,
        )
        return state, -abs(error) / self.correction, state.time == state.stop

    def measure(self, state: Reading) -> tuple[float, ...]:
        steps = max(1, state.time - state.start)
        own, persisting = state.errors / steps, state.persistence_errors / steps
        return self.unit * math.sqrt(own), self.unit * math.sqrt(persisting)

    def score(self, metrics: Mapping[str, Array]) -> Array:
        return -metrics["rmse"]

    def baselines(self, metrics: Mapping[str, float]) -> Mapping[str, float]:
        return {"repeating the last value": -metrics["persistence_rmse"]}

    def closing_figures(self, policy: Policy) -> dict[str, float | str]:
        # A controller with memory needs the values that lead up to the end, as in the test.
        for time in range(self.cuts[2], len(self.values) + 1):
            (guess,) = policy.act(self.values[time - self.memory : time])
        last = {"last_time": self.source.last_time} if self.source.last_time else {}
        return {**last, "last_value": float(self.values[-1]), "next_value": float(guess)}

    def draw(self, state: Reading) -> Drawing:
        times = range(max(0, state.time - DRAWN), state.time)
        past = Line([((t - state.time + 1) / DRAWN * 2, self.scaled[t]) for t in times])
        low, high = min(0.0, self.scaled.min()), max(1.0, self.scaled.max())
        return Drawing(
            (-2, 0.1), (low - 0.1, high + 0.1), [past, Circle((0, state.guess), 0.04, "agent")]
        )
