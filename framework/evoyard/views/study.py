"""A study in a terminal: a live row for each variant, and then its tables."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from evoyard.arrays import Array
from evoyard.studies.plan import seeds_of
from evoyard.studies.results import Study
from evoyard.studies.tables import Table
from evoyard.views.charts import sparkline
from evoyard.views.screen import Screen, full_screen, is_live
from evoyard.wording import duration, figure

CURVE_POINTS = 16
LINE_SECONDS, PICTURE_SECONDS = 5.0, 0.5


def rich_table(table: Table) -> RichTable:
    """Return a table for a terminal."""
    shown = RichTable(
        title=Text(table.title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for name in table.header:
        shown.add_column(Text(name), overflow="fold")
    for row in table.rows:
        shown.add_row(*map(Text, row))
    return shown


class _Progress:
    def __init__(self, study: Study) -> None:
        self._study, self._began = study, time.monotonic()
        self._planned = {v.name: seeds_of(v.config, study.seeds) for v in study.variants}
        self._total, self._before = sum(self._planned.values()), self._ended()
        self._curves: dict[str, tuple[int, Array]] = {}

    def _ended(self) -> int:
        return sum(len(variant.runs) + len(variant.failures) for variant in self._study.variants)

    def line(self) -> str:
        ended, took = self._ended(), time.monotonic() - self._began
        left = (
            f", {duration(took * (self._total - ended) / (ended - self._before))} left"
            if self._before < ended < self._total
            else ""
        )
        return f"{ended:,}/{self._total:,} runs  {duration(took)}{left}"

    def draw(self, screen: Screen) -> Screen:
        variants = self._study.variants[: max(0, screen.height - 5)]
        screen.bar(1, 0, screen.width - 42, self._ended() / self._total, "green")
        screen.write(max(0, screen.width - 40), 0, self.line())
        width = max(
            7, min(screen.width - 48, max(len(variant.name) for variant in self._study.variants))
        )
        screen.write(
            1, 2, f"{'Variant':<{width}}  {'Runs':>9}  {'Median test':>11}  Training score", "bold"
        )
        for variant in variants:
            if self._curves.get(variant.name, (-1,))[0] < 0.9 * len(variant.runs):
                self._curves[variant.name] = len(variant.runs), variant.mean_curve(CURVE_POINTS)
        known = np.concatenate([[], *(self._curves[variant.name][1] for variant in variants)])
        for y, variant in enumerate(variants, 3):
            median = figure(float(np.median(variant.values())) if variant.runs else None)
            x = screen.write(
                1,
                y,
                f"{variant.name:<{width}.{width}}  "
                f"{f'{len(variant.runs)}/{self._planned[variant.name]}':>9}  {median:>11}  ",
            )
            if len(curve := self._curves[variant.name][1]):
                line = sparkline(curve.tolist(), known.min(), known.max(), screen.ascii_only)
                x = screen.write(x, y, line, "cyan") + 1
            screen.write(x, y, f"{len(variant.failures)} failed" if variant.failures else "", "red")
        if hidden := len(self._study.variants) - len(variants):
            screen.write(1, len(variants) + 3, f"and {hidden} more", "dim")
        return screen


@contextmanager
def watching(study: Study) -> Iterator[Callable[[], None]]:
    """Give a function that shows the study as it stands, if it is time to."""
    console, progress, due = Console(stderr=True), _Progress(study), 0.0
    live = full_screen(console) if is_live(console) else None

    def show() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (PICTURE_SECONDS if live else LINE_SECONDS)
            if live:
                live.update(progress.draw(Screen.of(console)), refresh=True)
            else:
                console.out(progress.line(), highlight=False)

    with live or nullcontext():
        yield show
    console.out(progress.line(), highlight=False)
