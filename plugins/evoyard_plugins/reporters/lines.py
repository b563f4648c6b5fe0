"""Progress as plain text, for logs and notebooks."""

import sys
import time

from evoyard import Record, Reporter, Result, RunInfo, option
from evoyard.views import figure
from evoyard_plugins.reporters.status import Status

COMPILING = "Compiling. This happens once: later runs start from the cache."
BAR_WIDTH = 20


class Lines(Reporter):
    """Prints a line of progress now and then, on stderr."""

    name = "lines"

    every: float = option(5.0, "Seconds between lines.", ge=0)

    def started(self, run: RunInfo) -> None:
        self.status, self.due, self.announced = Status(run), 0.0, False
        self.shown = self.status.last
        self.say(f"{run.config.title}, seed {run.config.seed}")
        if self.status.choices:
            self.say(self.status.choices)

    def compiling(self, run: RunInfo) -> None:
        if not self.announced:
            self.announced = True
            self.say(COMPILING)

    def iterated(self, run: RunInfo, record: Record) -> None:
        self.status.note(record)
        if time.monotonic() >= self.due:
            self.due, self.shown = time.monotonic() + self.every, record
            self.show()

    def ended(self, run: RunInfo, result: Result | None) -> None:
        if self.status.last is not self.shown:
            self.show()

    def say(self, text: str) -> None:
        """Print a line."""
        print(text, file=sys.stderr, flush=True)

    def show(self) -> None:
        """Print where the run stands."""
        added = self.status.last.columns.items() if self.status.last else ()
        self.say("  ".join([self.status.line(), *(f"{name} {figure(x)}" for name, x in added)]))


class Bar(Lines):
    """One line that is rewritten in place, on stdout, which a notebook shows without alarm."""

    name = "bar"

    every: float = option(0.25, "Seconds between updates.", ge=0)

    def say(self, text: str) -> None:
        print(text, flush=True)

    def show(self) -> None:
        filled = "#" * round(BAR_WIDTH * (self.status.share() or 0))
        print(f"\r[{filled:.<{BAR_WIDTH}}] {self.status.line():<90}", end="", flush=True)

    def ended(self, run: RunInfo, result: Result | None) -> None:
        super().ended(run, result)
        self.say("")
