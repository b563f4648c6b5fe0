"""What the dashboard shows."""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import cast

import numpy as np

from evoyard import Drawing, Record, RunInfo, Task
from evoyard.views import (
    Frame,
    Screen,
    Series,
    amount,
    draw_chart,
    draw_solutions,
    draw_world,
    figure,
    play_episode,
)
from evoyard_plugins.reporters.lines import COMPILING
from evoyard_plugins.reporters.status import Status

EPISODE_ROUNDS = 400  # The live episode starts again after these, with the best policy by then.
ROUNDS_PER_SECOND = 15
ROUND_SECONDS = 0.002  # The most to spend on stepping it for one picture.
COLUMN_WIDTH, PAGE_SECONDS = 24, 5.0
SAMPLED = 20  # The most rows of history averaged for one point of a curve.


class Board:
    """Draws a run on a screen of any size."""

    def __init__(self, run: RunInfo, status: Status, world: bool) -> None:
        self._run, self._status, task = run, status, run.config.task
        self._is_learner = run.config.learns
        self._task = cast(Task, task.purposed["test"]) if world and task.can_draw else None
        self._frames: Iterator[Frame] = iter(())
        self._frame: Frame | None = None
        self._episodes, self._stepped = 0, time.monotonic()
        self._validations: list[tuple[float, float | None]] = []
        self._first: dict[str, float] = {}
        self._varying: dict[str, None] = {}
        self._read, self._began = 0, time.monotonic()

    def draw(self, screen: Screen) -> Screen:
        """Draw the run as it stands."""
        status, config = self._status, self._run.config
        x = screen.write(1, 0, config.title, "bold")
        screen.write(x + 2, 0, f"seed {config.seed}", "dim")
        progress = f" {status.position}  {status.timing} "
        screen.bar(
            1,
            1,
            screen.width - 1 - max(len(progress), min(46, screen.width // 2)),
            status.share() or 0,
            "green",
        )
        screen.write(max(0, screen.width - len(progress)), 1, progress)
        self._draw_figures(screen.part(1, screen.height - 2, screen.width - 2, 2))

        rows = screen.height - 4
        found = self._run.solutions
        has_side = (self._task or found is not None) and screen.width >= 60
        side = min(2 * screen.width // 5, 3 * rows) if has_side else 0
        history = self._run.history
        self._take_in(history)
        names = ["diversity"] * (bool(history) and not self._is_learner) + [*self._varying]
        lower = rows // 3 if rows >= 18 and names else 0
        left = screen.part(0, 2, screen.width - side, rows)
        self._draw_scores(left.part(0, 0, left.width, rows - lower).box("Score"), history)
        if lower:
            self._draw_columns(left.part(0, rows - lower, left.width, lower), history, names)
        right = screen.part(screen.width - side, 2, side, rows)
        upper = 0 if found is None else rows // 2 if self._task and rows >= 30 else rows
        if side and found is not None:
            draw_solutions(right.part(0, 0, side, upper).box(f"{len(found):,} solutions"), found)
        if side and upper < rows:
            self._draw_world(right.part(0, upper, side, rows - upper).box("Best policy, live"))
        return screen

    def draw_curves(self, screen: Screen) -> Screen:
        """Draw the scores alone, to leave behind when the run is over."""
        self._take_in(self._run.history)
        self._draw_scores(screen.box(self._run.config.title), self._run.history)
        return screen

    def _draw_figures(self, screen: Screen) -> None:
        status, last, x = self._status, self._status.last, 0
        if last:
            scores = (
                {"score": last.best_score}
                if self._is_learner
                else {"best": last.best_score, "mean": last.mean_score}
            )
            figures = {
                name: figure(value)
                for name, value in (scores | {"validation": self._run.validation_score}).items()
            }
            for name, text in (
                figures | {"steps": amount(last.steps), "steps/s": status.speed}
            ).items():
                x = screen.write(screen.write(x, 0, f"{name} ", "dim"), 0, text, "bold") + 3
        note = COMPILING if status.compiling else f"Schedule {status.phase}" if status.phase else ""
        screen.write(
            0,
            1,
            note
            or "Ctrl-C stops the run" + (", and keeps it to resume." if self._run.folder else "."),
            "yellow" if note else "dim",
        )

    def _take_in(self, history: Sequence[Record]) -> None:
        """Note the validations in new rows, and which added columns are worth a curve."""
        for record in (fresh := history[self._read :]):
            if record.validation_score is not None:
                self._validations.append((record.iteration, record.validation_score))
            for name, value in record.columns.items():
                if self._first.setdefault(name, value) != value:
                    self._varying[name] = None
        self._read += len(fresh)

    def _draw_scores(self, screen: Screen, history: Sequence[Record]) -> None:
        stride = len(self._validations) // max(1, screen.width) + 1
        series = [
            Series(
                "training" if self._is_learner else "mean",
                "blue",
                _thinned(history, "mean_score", screen.width),
            ),
            *[Series("best", "cyan", _thinned(history, "best_score", screen.width))]
            * (not self._is_learner),
            Series("validation", "yellow", self._validations[::-stride][::-1]),
        ]
        draw_chart(screen, series, self._status.last_iteration)

    def _draw_columns(self, screen: Screen, history: Sequence[Record], names: list[str]) -> None:
        """Draw as many columns as fit side by side. The others take their turn."""
        across = min(len(names), max(1, screen.width // COLUMN_WIDTH))
        first = across * int((time.monotonic() - self._began) / PAGE_SECONDS)
        edges = [screen.width * n // across for n in range(across + 1)]
        for place, (left, right) in enumerate(pairwise(edges), first):
            name = names[place % len(names)]
            title = (
                f"{name[:1].upper()}{name[1:].replace('_', ' ')} {figure(history[-1].get(name))}"
            )
            draw_chart(
                screen.part(left, 0, right - left, screen.height).box(title),
                [Series("", "magenta", _thinned(history, name, right - left))],
                self._status.last_iteration,
            )

    def _draw_world(self, screen: Screen) -> None:
        try:
            with np.errstate(all="ignore"):
                drawing = self._advance()
        except Exception as error:  # Plain Python raises where compiled code gives NaN.
            self._frames, drawing = iter(()), None
            screen.write(0, 0, f"{type(error).__name__}: {error}", "red")
        if drawing:
            assert self._frame
            draw_world(screen.part(0, 0, screen.width, screen.height - 1), drawing)
            screen.write(
                0,
                screen.height - 1,
                f"step {self._frame.number}  return {figure(self._frame.total)}",
                "dim",
            )

    def _advance(self) -> Drawing | None:
        """Step the live episode. It is plain Python on its own seeds, so it changes no result."""
        assert self._task
        now = time.monotonic()
        rounds, self._stepped = max(1, round((now - self._stepped) * ROUNDS_PER_SECOND)), now
        while rounds and time.monotonic() < now + ROUND_SECONDS:
            frame, rounds = next(self._frames, None), rounds - 1
            if frame is None or frame.number > EPISODE_ROUNDS:
                policy = self._run.best_policy()
                if not (policy and policy.spec):
                    return None
                self._episodes += 1
                self._frames = play_episode(
                    self._task, policy.spec, policy.values, self._episodes, plain=True
                )
                frame = next(self._frames)
            self._frame = frame
        return self._task.draw(self._frame.state) if self._frame else None


def _thinned(
    history: Sequence[Record], column: str, count: int
) -> list[tuple[float, float | None]]:
    """Return about so many points of a column, each the mean of some neighbouring rows."""
    length = len(history)
    stride, points = length // max(1, count) + 1, []
    for end in range(length, 0, -stride):
        rows = history[max(0, end - min(stride, SAMPLED)) : end]
        values = [value for row in rows if (value := row.get(column)) is not None]
        points.append((float(end), fmean(values) if values else None))
    first = [(1.0, history[0].get(column))] if stride > 1 else []  # It sets the scale.
    return first + points[::-1]
