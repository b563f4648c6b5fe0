"""Keeps the scaling of observations true to what the policies meet.

Whenever the iterations have doubled, the policy in training plays a few episodes more. Their steps
count as training's.
"""

from dataclasses import replace
from typing import cast

from evoyard.contracts.task import EpisodicTask
from evoyard.policy.spec import Parameters
from evoyard.records.progress import Progress
from evoyard.seeds import Purpose, Seeds
from evoyard.training.experiment import Experiment

SHARE = 1 / 32  # Of the steps so far, for one sample.
MOST_LANES, MOST_ROUNDS = 32, 2000


def is_due(experiment: Experiment, progress: Progress) -> bool:
    """Say whether the scaling changes before the next iteration."""
    spec = experiment.spec
    return bool(spec and spec.scaling.follows) and progress.iteration.bit_count() == 1


def rescaled(experiment: Experiment, progress: Progress, parameters: Parameters) -> Progress:
    """Return the progress after a sample of what some parameters meet."""
    phase, scaling = experiment.config.next_phase(progress), experiment.scaling(progress)
    task = cast(EpisodicTask, phase.task)
    assert scaling
    length = progress.steps / progress.episodes / task.agent_count
    total = max(length, SHARE * progress.steps / task.agent_count)
    # Episodes may have grown longer than their mean, and their later parts must be seen too.
    most_lanes = min(MOST_LANES, getattr(task, "environments", MOST_LANES))
    lanes = int(min(most_lanes, max(1, total / min(task.step_limit, 4 * length))))
    rounds = int(min(MOST_ROUNDS, max(1, total / lanes)))
    seeds = Seeds(experiment.config.seed).episodes(
        Purpose.SCALING, rounds * lanes, progress.iteration
    )
    seen = experiment.engine(phase).watch(parameters, scaling, seeds.reshape(rounds, lanes))
    setup = progress.setup | scaling.moved_toward(seen).arrays()
    return replace(progress, setup=setup, steps=progress.steps + rounds * lanes * task.agent_count)
