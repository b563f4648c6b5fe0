"""Automatic episodes end after their opening, where that ranks the candidates as the whole does."""

import numpy as np
import pytest

import evoyard
from evoyard import Box, PythonTask
from evoyard.seeds import SHORT_BITS, Purpose
from support import stored_trace

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")
STEPS = []


class Road:
    def __init__(self, task):
        self.task = task

    def reset(self, seed):
        self.time, self.purpose = 0, Purpose(seed >> SHORT_BITS)
        return [1.0], {}

    def step(self, action):
        self.time += 1
        STEPS.append(self.purpose)
        speed = float(action[0])
        has_crashed = self.task.crashes and speed * self.time > 150
        sign = -1 if self.task.turns and self.time > 100 else 1
        return [1.0], -sign * (speed - 0.6) ** 2, has_crashed, False, {}


class Drive(PythonTask):
    """Keep a speed of 0.6: throughout, or only in the opening, and then any other."""

    name = "drive"
    observations, actions, step_limit = Box(0, 1), Box(-1, 1), 400
    isolate: bool = False
    turns: bool = False
    crashes: bool = False

    def make(self):
        return Road(self)


def driven(iterations=11, **settings):
    STEPS.clear()
    config = {"task": Drive, "controller.scaling": "none", "optimizer.population": 8}
    return evoyard.run(config, budget={"iterations": iterations}, **settings)


def episodes(result):
    return [row["episodes"] for row in result.history]


def test_most_generations_play_the_opening_alone_and_all_else_the_whole():
    result = driven()
    assert episodes(result) == [1] + [0.25] * 8 + [1, 0.25]
    assert result.steps == STEPS.count(Purpose.TRAINING) == 8 * 400 * sum(episodes(result))
    assert result.metrics["steps"] == 400
    assert list(result.metrics) == ["return", "steps", "rounds"]
    whole = driven(evaluation={"episodes": 1})
    for column in ("best_score", "mean_score"):
        ours, theirs = ([row[column] for row in run.history] for run in (result, whole))
        np.testing.assert_allclose(ours, theirs, 1e-9)
    assert whole.steps == 8 * 400 * 11


@pytest.mark.parametrize("task", [Drive(turns=True), Drive(crashes=True)], ids=["turn", "crash"])
def test_episodes_stay_whole_where_their_opening_misleads(task):
    assert set(episodes(driven(task=task))) == {1}


def test_a_resume_in_workers_goes_on_among_the_short_generations():
    driven(out="whole", task=Drive(isolate=True), threads=1)
    driven(4, out="parts", task=Drive(isolate=True), threads=2)
    evoyard.resume("parts", budget={"iterations": 11}, plugins=[Drive], threads=2)
    assert stored_trace("parts") == stored_trace("whole")
