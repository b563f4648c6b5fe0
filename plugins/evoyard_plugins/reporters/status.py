"""How far a run has come, in words."""

import json
import time
from collections import deque

from evoyard import Record, RunInfo
from evoyard.views import amount, duration, figure

RATE_SECONDS = 5.0


class Status:
    """The latest figures of a run, and its pace."""

    def __init__(self, run: RunInfo) -> None:
        self.run, self.compiling = run, False
        self.last = run.history[-1] if run.history else None
        self._marks: deque[Record] = deque()
        self._began = time.monotonic() - (self.last.seconds if self.last else 0)

    def note(self, record: Record) -> None:
        """Take in a row of the history."""
        self.last, self.compiling = record, False
        if not self._marks or record.seconds > self._marks[-1].seconds + RATE_SECONDS / 10:
            self._marks.append(record)
            if len(self._marks) > 10:
                self._marks.popleft()

    def share(self, record: Record | None = None) -> float | None:
        """Return how much of the budget is spent, if that can be known."""
        if not (record := record or self.last):
            return 0.0
        return self.run.config.share_done(
            iterations=record.iteration,
            evaluations=record.evaluations,
            steps=record.steps,
            seconds=record.seconds,
        )

    @property
    def last_iteration(self) -> int | None:
        """The iteration with which the run ends, unless its steps may run out long before."""
        budget = self.run.config.budget
        return None if budget.steps else budget.iterations

    @property
    def position(self) -> str:
        """The iteration."""
        limit = self.last_iteration
        return f"iteration {self.last.iteration if self.last else 0:,}" + (
            f"/{limit:,}" if limit else ""
        )

    @property
    def timing(self) -> str:
        """The time so far, and the time left."""
        text = duration(time.monotonic() - self._began)
        if self.last and self._marks and (now := self.share()) and now < 1:
            then = self._marks[0]
            if (gained := now - (self.share(then) or 0)) > 0:
                text += (
                    f", {duration((1 - now) / gained * (self.last.seconds - then.seconds))} left"
                )
        return text

    @property
    def speed(self) -> str:
        """The recent steps a second, which leaves out compiling at the start."""
        if not (self.last and self._marks and self.last.seconds > self._marks[0].seconds):
            return "-"
        return amount(
            (self.last.steps - self._marks[0].steps) / (self.last.seconds - self._marks[0].seconds)
        )

    @property
    def phase(self) -> str:
        """What the schedule has changed for now."""
        phase = self.run.phase
        changes = [
            f"{kind}.{key} = {value}"
            for kind, table in phase.changes.items()
            for key, value in table.items()
        ]
        ends = {"iteration": phase.until, "a score of": phase.until_score}
        until = " or ".join(f"{words} {end}" for words, end in ends.items() if end is not None)
        return f"until {until}: {', '.join(changes)}" if changes else ""

    @property
    def choices(self) -> str:
        """What was fitted to the task, where the config did not say."""
        chosen = self.run.config.chosen.items()
        settings = [f"{key.removesuffix('.name')} = {json.dumps(value)}" for key, value in chosen]
        return f"Chosen for this task: {', '.join(settings)}" if settings else ""

    def line(self) -> str:
        """Return all that matters, on one line."""
        best = figure(self.last.best_score if self.last else None)
        scores = f"best {best}  validation {figure(self.run.validation_score)}"
        return f"{self.position}  {scores}  steps/s {self.speed}  {self.timing}"
