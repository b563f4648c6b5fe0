"""Curves and histograms for TensorBoard."""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import model_validator

from evoyard import Record, Reporter, Result, RunInfo, option

DENSE_SCALARS, DENSE_HISTOGRAMS = 1024, 32  # Iterations of which each is written.
SCORES = {"best_score": "best", "mean_score": "mean", "validation_score": "validation"}
COUNTS = ("evaluations", "steps", "seconds", "diversity", "parameters")
MOST_HISTOGRAM_VALUES = 100_000


class Tensorboard(Reporter):
    """Writes the history for TensorBoard, by iteration, and histograms of a search's population."""

    name = "tensorboard"

    folder: str | None = option(
        None, "Where to write. By default `tensorboard` in the run's folder, or else under `runs`."
    )

    @model_validator(mode="after")
    def _has_a_writer(self) -> Self:
        if not find_spec("tensorboardX"):
            raise ValueError(
                "it needs Evoyard's extra 'tensorboard': pip install \".[tensorboard]\""
            )
        return self

    def started(self, run: RunInfo) -> None:
        from tensorboardX import SummaryWriter

        name = f"{run.config.task.name}-seed-{run.config.seed}-{time.strftime('%Y%m%d-%H%M%S')}"
        folder = self.folder or (run.folder / self.name if run.folder else Path("runs", name))
        # What was written after the last checkpoint is done again, and TensorBoard drops the old.
        again = len(run.history) + 1 if run.history else None
        self.writer = SummaryWriter(
            str(Path(folder).absolute()), purge_step=again, flush_secs=5, max_queue=1000
        )

    def iterated(self, run: RunInfo, record: Record) -> None:
        if not _is_due(record, DENSE_SCALARS) and record.validation_score is None:
            return
        scalars = {f"score/{label}": record.get(name) for name, label in SCORES.items()}
        scalars |= {f"run/{name}": record.get(name) for name in COUNTS}
        scalars |= {f"columns/{name}": value for name, value in record.columns.items()}
        for tag, value in scalars.items():
            if value is not None:
                self.writer.add_scalar(tag, value, record.iteration)
        if (generation := run.generation) and _is_due(record, DENSE_HISTOGRAMS):
            spreads = {
                "scores": generation.scores,
                "genes": generation.genomes,
                **generation.metrics,
            }
            for name, values in spreads.items():
                some = values.ravel()[:: 1 + values.size // MOST_HISTOGRAM_VALUES]
                if (finite := some[np.isfinite(some)]).size:
                    self.writer.add_histogram(f"population/{name}", finite, record.iteration, 30)

    def ended(self, run: RunInfo, result: Result | None) -> None:
        if result:
            self.writer.add_scalar("score/test", result.test_score, result.iterations)
        self.writer.close()


def _is_due(record: Record, dense: int) -> bool:
    """After the dense ones, each doubling of the iterations gets half as many points."""
    return record.iteration % (1 << (record.iteration // dense).bit_length()) == 0
