"""A run's folder. The checkpoint is the truth; the history and the policy are written from it."""

import csv
import hashlib
import io
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.config.draft import Draft, flatten
from evoyard.config.schema import AUTO, Config
from evoyard.config.stored_policy import read_policy
from evoyard.errors import InputError
from evoyard.files import CONFIG, POLICY, read_text, write_atomically
from evoyard.history import USUAL, History
from evoyard.npz import read_json, reading, write_json
from evoyard.policy import Policy
from evoyard.policy.saving import policy_bytes
from evoyard.records.progress import Progress
from evoyard.records.result import Result
from evoyard.records.solutions import Solutions
from evoyard.registry import Registry, read_toml
from evoyard.storage import folders
from evoyard.storage.bundle import Bundle, code_digests, has_changed, to_toml
from evoyard.storage.checkpoint import read_checkpoint, read_history, write_checkpoint
from evoyard.storage.csv_text import history_lines, to_csv
from evoyard.storage.solutions import (
    SOLUTIONS,
    SOLUTIONS_TABLE,
    read_solutions,
    solutions_bytes,
    solutions_rows,
)

HISTORY, CHECKPOINT, RESULT = "history.csv", "checkpoint.npz", "result.json"
FREE_TO_CHANGE = ("budget", "reporters", "format")


class RunFolder:
    """Reads and writes one run's files."""

    def __init__(self, path: Path) -> None:
        if not (path / CONFIG).is_file():
            raise InputError(f"{path} is not a run's folder: it has no {CONFIG}.")
        self.path = path
        self.is_reopened = False
        self.platforms: list[dict[str, Any]] = []
        """Those that `reopen` found."""
        self._provenance: dict[str, Any] = {}
        self._saved: tuple[Progress | None, History] = None, History()

    @classmethod
    def create(cls, path: Path, config: Config) -> "RunFolder":
        """Make the folder of a new run."""
        bundle = Bundle.of(config)
        folders.create(path, bundle.files)
        folder = cls(path)
        originals = {name: folders.way_to(file, path) for name, file in bundle.originals.items()}
        folder._provenance = {"facts": provenance(config), "originals": originals}
        return folder

    @property
    def is_finished(self) -> bool:
        """Whether the run has reached the end of its budget."""
        return (self.path / RESULT).is_file()

    def draft(self) -> Draft:
        """Return the stored config. Reading it runs no code."""
        return Draft.read(self.path / CONFIG)

    def budget(self) -> dict[str, float]:
        """Return the stored limits."""
        return read_toml(self.path / CONFIG).get("budget", {})

    def standing_scores(self, validations: Array) -> Array:
        """Return the validation score of the policy that stood saved after each iteration."""
        if read_toml(self.path / CONFIG).get("evaluation", {}).get("validation_episodes") != AUTO:
            return np.fmax.accumulate(validations)
        rows = np.arange(len(validations))
        return validations[np.maximum.accumulate(np.where(np.isnan(validations), 0, rows))]

    def reopen(self, config: Config) -> list[str]:
        """Get ready to continue. Refuse if the run would change; return notes if it would not."""
        self._provenance = now = {"facts": provenance(config)}
        self.is_reopened = True
        if not self.has_checkpoint:
            has_ended = self.is_finished and config.budget.limits() == self.budget()
            if not has_ended and any((self.path / f).exists() for f in (RESULT, POLICY, HISTORY)):
                raise InputError(
                    f"Cannot continue {self.path}: its {CHECKPOINT} is gone, and a fresh start "
                    f"would replace its results. To start afresh, run its {CONFIG} into another "
                    "folder."
                )
            return []
        progress, columns, then = read_checkpoint(self.path / CHECKPOINT)
        with reading(self.path / CHECKPOINT):
            facts, originals = dict(then["facts"]), dict(then.get("originals", {}))
        refuse_changes(self.path, facts, now["facts"])
        self.refuse_passed(config.budget.limits(), columns)
        self._saved, now["originals"] = (progress, History(columns)), originals
        self.platforms = then.get("platforms") or self._platforms_in_result()
        files = {self.path / n: Path(os.path.normpath(self.path / o)) for n, o in originals.items()}
        return [
            f"{file} has changed. The run goes on with its own copy, {copy}."
            for copy, file in files.items()
            if file.is_file() and copy.is_file() and file.read_bytes() != copy.read_bytes()
        ]

    def refuse_passed(self, limits: Mapping[str, float], history: Mapping[str, Array]) -> None:
        """Refuse a new limit at which the run would have ended already."""
        scores, stored = self.standing_scores(history["validation_score"][:-1]), self.budget()
        passed = {
            "iterations": history["iteration"][-1] > limits.get("iterations", math.inf),
            "evaluations": history["evaluations"][-1] > limits.get("evaluations", math.inf),
            "steps": history["steps"][-1] > limits.get("steps", math.inf),
            "seconds": any(history["seconds"][-2:-1] >= limits.get("seconds", math.inf)),
            "target": any(scores[-1:] >= limits.get("target", math.inf)),
        }
        for name, limit in limits.items():
            if passed.get(name) and limit != stored.get(name):
                raise InputError(
                    f"budget.{name}: {self.path} has gone past {limit:,} already, and cannot be "
                    "wound back. For a smaller budget, start afresh."
                )

    def _platforms_in_result(self) -> list[dict[str, Any]]:
        """Return what is known of a run whose checkpoint is from before platforms were noted."""
        with suppress(InputError):
            return [{"from_iteration": 1, "versions": self.read_summary()["versions"]}]
        return []

    def rewrite_budget(self, config: Config) -> None:
        """Store the budget of a run that goes on."""
        table = read_toml(self.path / CONFIG) | {"budget": config.budget.limits()}
        with folders.writing(self.path):
            (self.path / RESULT).unlink(missing_ok=True)
            write_atomically(self.path / CONFIG, to_toml(table), durable=True)

    @property
    def has_checkpoint(self) -> bool:
        """Whether there is anything to go on from."""
        return (self.path / CHECKPOINT).exists()

    def take_checkpoint(self) -> tuple[Progress | None, History]:
        """Hand over the progress and the history that `reopen` found, which may be large."""
        saved, self._saved = self._saved, (None, History())
        return saved

    def write_checkpoint(
        self,
        progress: Progress,
        history: Mapping[str, Array],
        policy: Policy | None,
        platforms: list[dict[str, Any]],
    ) -> None:
        """Save progress."""
        with folders.writing(self.path):
            notes = self._provenance | {"platforms": platforms}
            write_checkpoint(self.path / CHECKPOINT, progress, history, notes)
            if policy:
                self._write_policy(policy)
            write_atomically(self.path / HISTORY, to_csv(history) + history_lines(history, history))

    def write_result(self, result: Result) -> None:
        """Save the chosen policy, and last of all the file that says that the run is finished."""
        with folders.writing(self.path):
            self._write_policy(result.policy)
            if (found := result.solutions) is not None:
                write_atomically(self.path / SOLUTIONS, solutions_bytes(found), durable=True)
                write_atomically(self.path / SOLUTIONS_TABLE, to_csv(*solutions_rows(found)))
            write_json(self.path / RESULT, result.summary())

    def _write_policy(self, policy: Policy) -> None:
        write_atomically(self.path / POLICY, policy_bytes(policy.spec, policy.values), durable=True)

    def read_policy(self, registry: Registry, advice: str = "") -> Policy:
        """Return the best policy so far."""
        if not (self.path / POLICY).exists():
            raise InputError(f"{self.path} has no {POLICY} yet. Try `evoyard resume {self.path}`.")
        return read_policy(self.path / POLICY, registry, advice)

    def read_solutions(self, registry: Registry | None = None) -> Solutions | None:
        """Return the set of a finished run, if it has one. See `read_solutions`."""
        is_there = self.is_finished and (self.path / SOLUTIONS).is_file()
        return read_solutions(self.path / SOLUTIONS, registry) if is_there else None

    def read_history(self) -> dict[str, Array]:
        """Return each column saved so far, with NaN for what was not measured."""
        if self.has_checkpoint:
            return read_history(self.path / CHECKPOINT)
        with reading(file := self.path / HISTORY):  # Users delete checkpoints to save space.
            names, *rows = csv.reader(io.StringIO(read_text(file)))
            table = np.array([[cell or math.nan for cell in row] for row in rows], float)
            columns = dict(zip(names, table.T, strict=True))
            return {name: columns[name] for name in (*USUAL, *names)}

    def read_summary(self) -> dict[str, Any]:
        """Return result.json, with NaN for the scores that were not finite."""
        summary = read_json(self.path / RESULT)
        with reading(self.path / RESULT):
            summary["test_interval"] = tuple(
                math.nan if x is None else x for x in summary["test_interval"]
            )
            return summary | {
                k: math.nan
                for k in ("test_score", "train_score", "validation_score")
                if summary[k] is None
            }

    def read_result(self, config: Config) -> Result:
        """Return a finished run."""
        summary, history = self.read_summary(), History(self.read_history())
        policy = self.read_policy(config.registry)
        with reading(self.path / RESULT):
            return Result(
                **summary,
                _history=history,
                policy=policy,
                solutions=self.read_solutions(config.registry),
                folder=self.path,
                config=config,
            )


def provenance(config: Config) -> dict[str, Any]:
    """Note all that a resumed run must share with its checkpoint: settings, files and code."""
    bundle = Bundle()
    settings = {k: v for k, v in bundle.table(config).items() if k not in FREE_TO_CHANGE}
    files = {
        name: _sha256(content)
        for name, content in bundle.files.items()
        if name not in bundle.extras
    }
    return dict(flatten(settings)) | files | code_digests(config)


def refuse_changes(path: Path, then: dict[str, Any], now: dict[str, Any]) -> None:
    """Compare two notes of provenance. A later release may know more settings, and that is fine."""
    if changed := [name for name, fact in then.items() if has_changed(fact, now.get(name))]:
        raise InputError(
            f"Cannot resume {path}: {', '.join(changed)} changed since it started, and results "
            "would be mixed. Undo the change, or start afresh."
        )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
