"""`budget.seconds`, on a clock that only the environment and the compiler move."""

import time
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import evoyard
from support import python, quick


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def read():
        clock.now += 1e-6
        return clock.now

    monkeypatch.setattr(time, "perf_counter", read)
    return clock


def slow_task(clock, pace, slow_from=0):
    """Episodes of ten steps, which take so many seconds each from some step on."""
    steps = []

    class Slow(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.time = 0
            return np.array([seed % 100 / 100]), {}

        def step(self, action):
            steps.append(action)
            clock.now += pace * (len(steps) > slow_from)
            self.time += 1
            return np.array([self.time]), float(action), self.time == 10, False, {}

    return {"name": Slow, "isolate": False}


@pytest.mark.parametrize("optimizer", ["sga", "q-learning", {"name": "cmaes", "population": 4}])
@pytest.mark.parametrize("slow_from", [0, 2000])
def test_training_on_a_slow_environment_ends_in_time(clock, optimizer, slow_from):
    result = evoyard.run(
        task=slow_task(clock, 0.01, slow_from),
        optimizer=optimizer,
        evaluation={"episodes": 1, "validation_episodes": 2, "test_episodes": 2},
        budget={"seconds": 25},
    )
    assert result.stopped_by == "seconds"
    assert 24 < clock.now < 26


@pytest.mark.parametrize("pace", [0.02, 0.05, 0.1])
def test_a_slow_test_is_cut_to_fit_and_says_so(clock, pace):
    with pytest.warns(evoyard.Notice, match="of the 100 test episodes fit"):
        result = evoyard.run(task=slow_task(clock, pace), optimizer="sga", budget={"seconds": 25})
    assert 23 < clock.now < 27
    assert 3 <= result.test_episodes < 100


def test_a_test_that_fits_is_whole(clock):
    result = evoyard.run(task=slow_task(clock, 0.005), optimizer="sga", budget={"seconds": 25})
    assert result.test_episodes == 100
    assert 23 < clock.now < 26


@pytest.mark.parametrize("optimizer", ["cmaes", "sga"])
def test_compiling_is_left_out(tmp_path, optimizer):
    program = f"""
        import time, evoyard

        class Delay(evoyard.Reporter):
            name = "delay"

            def compiling(self, run):
                hours.append(1)

        hours, real = [], time.perf_counter
        time.perf_counter = lambda: real() + 3600 * len(hours)
        result = evoyard.run(
            {quick()}, task="cartpole", optimizer="{optimizer}", reporters=[Delay],
            budget={{"iterations": 4, "seconds": 3000}},
        )
        print(bool(hours), result.stopped_by, result.seconds < 3000)
    """
    assert python(program, env={"EVOYARD_CACHE": str(tmp_path)}) == "True iterations True"
