"""Checks that any component can be put through, as part of a run."""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from evoyard.api.problems import Problem, search_config
from evoyard.api.runs import resume, run
from evoyard.arrays import Array
from evoyard.config.draft import Draft
from evoyard.config.resolving import resolve
from evoyard.engine.rollouts import RolloutWorker
from evoyard.errors import Notice
from evoyard.records.result import Result
from evoyard.studies.plan import in_memory
from evoyard.testing.findings import Note, require
from evoyard.testing.partners import LEARNT
from evoyard.training.ask_tell import AskTell
from evoyard.training.engine_pool import EnginePool
from evoyard.training.experiment import PolicyExperiment
from evoyard.wording import amount

TIMED_SECONDS = 0.1


def trace_of(result: Result) -> Any:
    """Return all of a run that must not depend on timing."""
    rows = [[value for key, value in row.items() if key != "seconds"] for row in result.history]
    return result.policy_sha256, rows


def repeats_and_resumes(config: dict[str, Any]) -> None:
    """Require the same run again at another thread count, and after a stop."""
    with tempfile.TemporaryDirectory(prefix="evoyard-") as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", Notice)
        whole = trace_of(run(config, threads=1))
        require(
            trace_of(run(config, threads=2)) == whole,
            "two runs with one seed differ. Draw only from the `rng` that is passed in, "
            "and keep nothing on `self` or in globals",
        )
        run(config, out=Path(scratch, "run"), budget={"iterations": 3})
        given = in_memory(resolve(Draft.read(config)))
        require(
            trace_of(resume(Path(scratch, "run"), plugins=given, budget=config["budget"])) == whole,
            "a resumed run differs from an unbroken one. Keep all that changes in the "
            "state, not on `self`",
        )


def follows_seed(start: Callable[[], AskTell], measure: Callable[[Array], Any]) -> None:
    """Require the same genomes of two searches that start alike, and are told alike."""
    first, second = start(), start()
    for search in first, second:
        for _ in range(4):
            search.tell(measure(search.ask()))
    require(
        np.array_equal(first.ask(), second.ask()),
        "one seed gave two searches. Draw only from the `rng` that is passed in",
    )


def learns(config: dict[str, Any], iterations: int, advice: str) -> str:
    """Require a good score on the easy task."""
    evaluation = config["evaluation"] | {
        "validate_every": iterations // 10,
        "validation_episodes": 32,
    }
    score = run(
        config | {"budget": {"iterations": iterations}, "evaluation": evaluation}
    ).test_score
    require(
        score >= LEARNT,
        f"it scored {score:.2f} on a task where chance gives 0 and the best is 1. {advice}",
    )
    return f"{score:.2f} of 1"


def speed(config: dict[str, Any], kernels: tuple[str, ...]) -> str:
    """Time one thread, and say whether some of its kernels use SIMD lanes."""
    config = config | {"evaluation": {"episodes": 128 if kernels else 2}}
    timed = Problem(search_config(config, {}), threads=1)
    genomes = np.random.default_rng(0).normal(size=(8, timed.dimensions))
    timed.evaluate(genomes)
    steps, began = timed.steps, time.perf_counter()
    while (took := time.perf_counter() - began) < TIMED_SECONDS:
        timed.evaluate(genomes)
    rate = f"{amount((timed.steps - steps) / took)} steps/s on one core"
    timed.close()
    if not kernels:
        return rate
    reasons = [
        f"`{name}` did not vectorize: {reason}"
        for name, reason in scalar_reasons(config).items()
        if name in kernels
    ]
    return Note("\n".join([rate, *reasons])) if reasons else f"{rate}, vectorized"


def scalar_reasons(config: dict[str, Any]) -> dict[str, str]:
    """Say why each kernel of a config that does not use SIMD lanes does not."""
    resolved = resolve(Draft.read(config))
    with EnginePool(1) as engines:
        spec = PolicyExperiment(resolved, engines, {}).spec
    assert spec
    block = RolloutWorker(resolved.task, spec, 1, 0, True).block  # type: ignore[arg-type]
    kernels = {
        "observe": block.observe,
        "step": block.step,
        "forward": block.forward,
        "choose": block.choose,
    }
    return {name: kernel.scalar_reason for name, kernel in kernels.items() if kernel.scalar_reason}
