"""The live terminal dashboard."""

import threading
import time

from evoyard import Record, Reporter, Result, RunInfo, option
from evoyard.views import Console, Screen, full_screen, is_live
from evoyard_plugins.reporters.board import Board
from evoyard_plugins.reporters.lines import Bar, Lines
from evoyard_plugins.reporters.status import Status

LEAST_PAUSE = 0.1
TIME_SHARE = 0.02  # Slower drawing means fewer pictures, not a slower run.
LAST_ROWS = 13  # With the summary below them, the curves that stay fit 24 rows.


class Dashboard(Reporter):
    """Curves, speed and the best policy at work. Off a terminal it prints plain progress."""

    name = "dashboard"

    world: bool = option(True, "Show the best policy acting in its world.")

    def started(self, run: RunInfo) -> None:
        self.console = console = Console(stderr=True)
        self.plain: Reporter | None = None
        if not is_live(console):
            self.plain = Bar() if console.is_jupyter else Lines()
            self.plain.started(run)
            return
        self.status = Status(run)
        if self.status.choices:
            console.print(self.status.choices, style="dim", markup=False, highlight=False)
        self.board, self.over = Board(run, self.status, self.world), threading.Event()
        self.failure: Exception | None = None
        self.painter = threading.Thread(target=self.paint, args=(console,), daemon=True)
        self.painter.start()

    def compiling(self, run: RunInfo) -> None:
        if self.plain:
            self.plain.compiling(run)
        else:
            self.status.compiling = True

    def iterated(self, run: RunInfo, record: Record) -> None:
        if self.plain:
            self.plain.iterated(run, record)
        else:
            self.status.note(record)

    def ended(self, run: RunInfo, result: Result | None) -> None:
        if self.plain:
            self.plain.ended(run, result)
            return
        self.over.set()
        self.painter.join()
        if self.failure:
            raise self.failure
        if self.status.last:
            self.console.print(self.board.draw_curves(Screen.of(self.console, LAST_ROWS)))

    def paint(self, console: Console) -> None:
        """Redraw until the run is over."""
        try:
            with full_screen(console) as live:
                pause = 0.0
                while not self.over.wait(pause):
                    began = time.thread_time()
                    live.update(self.board.draw(Screen.of(console)), refresh=True)
                    pause = min(5.0, max(LEAST_PAUSE, (time.thread_time() - began) / TIME_SHARE))
        except Exception as error:
            self.failure = error
