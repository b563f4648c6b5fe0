"""checkpoint.npz: a run's progress and history, replaced as one."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.history import USUAL
from evoyard.npz import read_npz, reading, under, write_npz
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import Parameters
from evoyard.records.progress import Candidate, Progress

COUNTERS = ("iteration", "evaluations", "steps", "seconds")
LATER_FACTS = (
    "repeatable",
    "varies",
    "episodes",
    "validation_steps",
    "wanted_episodes",
    "common_rounds",
    "short_generations",
    "phases_passed",
    "passed_at",
)
"""Those that checkpoints of format 1 lack."""


def write_checkpoint(
    path: Path, progress: Progress, history: Mapping[str, Array], provenance: dict[str, Any]
) -> None:
    """Store progress, with a note of the settings and code that made it."""
    candidates = {f"contender{n}": c for n, c in enumerate(progress.contenders)}
    if progress.champion:
        candidates["champion"] = progress.champion
    groups = {"optimizer": progress.optimizer, "setup": progress.setup}
    groups |= {name: vars(candidate.parameters) for name, candidate in candidates.items()}
    groups |= {f"{n}_scaling": c.scaling.arrays() for n, c in candidates.items() if c.scaling}
    arrays = {
        f"{group}.{name}": value for group, held in groups.items() for name, value in held.items()
    }
    facts = {
        **{name: getattr(progress, name) for name in COUNTERS + LATER_FACTS},
        "candidates": {
            n: [c.iteration, c.train_score, c.validation_score, c.validation_episodes, c.variant]
            for n, c in candidates.items()
        },
        "provenance": provenance,
        "columns": list(history),
    }
    write_npz(
        path, "checkpoint", facts, {**arrays, "history": np.column_stack([*history.values()])}
    )


def read_checkpoint(path: Path) -> tuple[Progress, dict[str, Array], dict[str, Any]]:
    """Return the progress, the history's columns and the provenance."""
    facts, arrays = read_npz(path, "checkpoint")

    def group(name: str) -> dict[str, Any]:
        return under(f"{name}.", arrays)

    def candidate(name: str, figures: list[Any]) -> Candidate:
        found, scaling = Candidate(Parameters(**group(name)), *figures), group(f"{name}_scaling")
        return replace(found, scaling=Scaling.restore(scaling)) if scaling else found

    with reading(path):
        candidates = {name: candidate(name, rest) for name, rest in facts["candidates"].items()}
        champion = candidates.pop("champion", None)
        progress = Progress(
            group("optimizer"),
            group("setup"),
            **{name: facts[name] for name in COUNTERS},
            contenders=tuple(candidates.values()),
            champion=champion,
            **{name: facts[name] for name in LATER_FACTS if name in facts},
            format=facts["format"],
        )
        return progress, _columns(facts, arrays), facts["provenance"]


def read_history(path: Path) -> dict[str, Array]:
    """Return each column of the history alone, with NaN for what was not measured."""
    facts, arrays = read_npz(path, "checkpoint")
    with reading(path):
        return _columns(facts, arrays)


def _columns(facts: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Array]:
    names = facts["columns"] if facts["format"] > 1 else USUAL
    return dict(zip(names, arrays["history"].reshape(-1, len(names)).T, strict=True))
