"""How a default budget ends, and what a run says about a doubtful result."""

import warnings

import numpy as np
import pytest

import evoyard
from problems import Corridor, Guess
from support import cli, cli_json, write


class Flat(Guess):
    def step(self, state, agent, action):
        return state, 3.0, True


class Lottery(Guess):
    def step(self, state, agent, action):
        return state, state.goal, True


def cautions(**config):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        result = evoyard.run(**config)
    assert [str(warning.message) for warning in said] == result.cautions
    return " ".join(result.cautions)


def test_a_default_budget_ends_once_the_task_is_solved_and_gives_way_to_another():
    result = evoyard.run(task="acrobot", out="run")
    assert (result.stopped_by, result.solved, result.cautions) == ("solved", True, [])
    assert evoyard.resume("run").summary() == result.summary()
    longer = evoyard.resume("run", budget={"iterations": result.iterations + 5})
    assert (longer.stopped_by, longer.iterations) == ("iterations", result.iterations + 5)


def test_luck_on_few_validation_episodes_does_not_reach_a_target():
    for seed in range(5):  # The mean is 0.5, with a standard error of 0.18 at first.
        budget = {"target": 0.7, "iterations": 20}
        with pytest.warns(evoyard.Notice):
            result = evoyard.run(task=Lottery(noise=1), budget=budget, seed=seed)
        assert result.stopped_by == "iterations"


def test_nor_does_it_count_in_a_study_or_bar_a_later_target():
    plan = {"seeds": 8, "target": 0.6}
    (variant,) = evoyard.study(
        task=Lottery(noise=1), optimizer="ga", budget={"iterations": 1500}, study=plan, out="study"
    ).variants
    lucky = [run for run in variant.runs if np.nanmax(run.history["validation_score"]) >= 0.6]
    assert lucky
    assert not any(run.cost_to_reach(0.6)[1] for run in variant.runs)
    more = {"target": 0.6, "iterations": 1501}
    with pytest.warns(evoyard.Notice):
        assert evoyard.resume(lucky[0].folder, plugins=[Lottery], budget=more).iterations == 1501


def test_a_run_says_if_its_score_was_still_rising():
    assert "still rising" in cautions(task="forage", budget={"steps": 4e6, "solved": True})
    assert cautions(task=Corridor, budget={"iterations": 2000, "solved": True}) == ""


def test_a_run_says_if_all_candidates_tie():
    assert "All candidates tied" in cautions(task=Flat, budget={"iterations": 5})


@pytest.mark.parametrize("optimizer", ["cmaes", "sga"])
def test_a_run_says_if_an_untrained_policy_does_as_well(optimizer):
    config = {"optimizer": optimizer, "budget": {"iterations": 400}}
    assert "no better than an untrained" in cautions(task=Lottery(noise=1), **config)
    assert cautions(task=Guess(noise=0.1), **config) == ""


def test_the_command_says_once_if_the_tasks_baseline_does_as_well():
    noise = np.random.default_rng(0).normal(size=60)
    write("y.csv", "\n".join(map(str, np.append(noise, 5 + noise[:40] / 100))))
    shown = cli("run", "--task", "forecast", "--set", "task.file=y.csv", "--out", "run")
    assert (shown.stdout + shown.stderr).count("no better than repeating the last value") == 1
    assert "repeating the last value" in cli_json("resume", "run")["cautions"][0]
