"""`start_from`, and phases that end at a score."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import evoyard
from evoyard.testing.partners import Climb
from problems import Corridor, Travel
from support import ROOT, cli_json, names, quick, stored_trace

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")


@pytest.fixture(scope="module")
def swinger():
    return evoyard.run(task="pendulum", budget={"steps": 15e6})


@pytest.mark.parametrize(
    "search", [*(n for n in names("optimizer", evoyard.Search) if n != "random"), Climb]
)
def test_any_search_goes_on_from_the_policy(swinger, search):
    warm = evoyard.run(start_from=swinger, optimizer=search, task={"gravity": 11}, **quick(2))
    cold = evoyard.run(task={"name": "pendulum", "gravity": 11}, optimizer=search, **quick(2))
    assert warm.config.task.gravity == 11
    assert warm.history[0]["mean_score"] > cold.history[0]["mean_score"] + 200


def test_a_learner_goes_on_from_a_search_and_the_result_is_no_worse(swinger):
    result = evoyard.run(start_from=swinger, optimizer="sga", budget={"iterations": 30})
    assert result.policy.spec.head.name == "gaussian"
    assert np.mean([row["best_score"] for row in result.history[:3]]) > -400
    assert result.test_score > swinger.test_score - 15


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({"task": "forage", "optimizer": "pso"}, "sga"),
        ({"task": "cartpole"}, "q-learning"),
        ({"task": Corridor, "optimizer": "q-learning"}, "ga"),
        ({"task": Corridor, "optimizer": "sarsa"}, "sga"),
        ({"task": "navigation", "optimizer": "sga"}, "cmaes"),
        ({"task": "navigation", "optimizer": "cmaes"}, "sarsa"),
    ],
    ids=str,
)
def test_searches_and_learners_take_over_from_each_other(first, then):
    earlier = evoyard.run(first, **quick(6))
    idle = {"sga": {"rates": [0.0]}, "q-learning": {"rate": 1e-30}, "sarsa": {"rate": 1e-30}}
    still = idle.get(
        then, {"sigma": 1e-12} if then == "cmaes" else {"population": 1, "mutation_rate": 0}
    )
    later = evoyard.run(start_from=earlier, optimizer={"name": then, **still}, **quick(1))
    old, new = earlier.policy.values, later.policy.values
    np.testing.assert_allclose(
        new.weights[0, : new.sizes[0]], old.weights[0, : old.sizes[0]], atol=1e-6
    )
    assert (new.kept[0] == old.kept[0]).all()


def test_the_scaling_comes_along_and_stays():
    earlier = evoyard.run(task=Travel, budget={"iterations": 40})
    later = evoyard.run(
        start_from=earlier.policy.save("saved/p.npz"), task=Travel, seed=1, budget={"iterations": 5}
    )
    assert earlier.policy.spec.scaling.shift[0] > 50
    assert later.policy.spec.scaling.arrays() == earlier.policy.spec.scaling.arrays()
    assert later.test_score > earlier.test_score - 1


def test_the_new_folder_holds_all_that_it_needs():
    plugins = {"plugins": [ROOT / "examples/plugins/leaky.py"], "controller": "leaky"}
    evoyard.run(
        quick(), task={"name": "cartpole", "gravity": 5}, optimizer="de", out="first", **plugins
    )
    for name, iterations in {"whole": 6, "parts": 2}.items():
        shown = cli_json(
            "run", "--from", "first", "--set", f"budget.iterations={iterations}", "--out", name
        )
    assert [shown[kind] for kind in ("task", "controller", "optimizer")] == [
        "cartpole",
        "leaky",
        "de",
    ]
    shutil.rmtree("first")
    Path("parts").rename("moved")
    evoyard.resume("moved", budget={"iterations": 6})
    assert stored_trace("moved") == stored_trace("whole")
    assert (
        evoyard.run("whole/config.toml").policy_sha256 == stored_trace("whole")[0]["policy_sha256"]
    )
    assert evoyard.problem("whole").config.task.gravity == 5


def test_a_warm_start_needs_far_fewer_steps_in_a_study(swinger):
    variants = {"fresh": {}, "warm": {"start_from": swinger}}
    study = evoyard.study(
        task={"name": "pendulum", "gravity": 12},
        budget={"steps": 10e6},
        study={"seeds": 3, "variants": variants},
    )
    fresh, warm = (
        np.median([run.cost_to_reach(-250)[0] for run in v.runs]) for v in study.variants
    )
    assert warm < fresh / 5


def test_a_function_goes_on_from_its_point():
    earlier = evoyard.run(task="function", budget={"evaluations": 1000})
    later = evoyard.run(start_from=earlier, optimizer="pso", budget={"evaluations": 40})
    assert later.test_score >= earlier.test_score > -1e-3


def test_a_run_of_format_1_is_a_start():
    folder = ROOT / "tests/fixtures/format-1/search"
    result = evoyard.run(start_from=folder, **quick(1))
    assert result.parameters == len(evoyard.load(folder).parameters)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "cartpole"}, "observes 3 numbers, and task 'cartpole' gives 4"),
        ({"task": "function"}, "it is a policy, and task 'function' needs a point"),
        ({"controller": "recurrent"}, "its controller is 'mlp', not 'recurrent'"),
        (
            {"controller.hidden": [5]},
            "are layers 8 x 4, layers 1 x 9, and this config's are layers 5 x 4",
        ),
        (
            {"controller.head": "apdf"},
            "has 1 outputs, for the head 'bounded', and the head 'apdf' needs 3",
        ),
        ({"start_from": "nowhere"}, "there is no .*nowhere"),
        ({"start_from": 3}, "expected a run's folder"),
    ],
)
def test_a_misfit_is_explained(swinger, settings, message):
    with pytest.raises(evoyard.InputError, match=f"start_from: .*{message}"):
        evoyard.run({"start_from": swinger} | settings, out="run")
    assert not Path("run").exists()


CURRICULUM = [{"until_score": -750, "task.gravity": 7}, {"until_score": -600, "task.gravity": 9}]


def test_a_phase_ends_when_a_policy_has_its_score_on_its_task():
    class Witness(evoyard.Reporter):
        name = "witness"

        def iterated(self, run, record):
            gravities.append(run.phase.task.gravity)

    gravities, config = [], {"task": "pendulum", "schedule": CURRICULUM}
    result = evoyard.run(config, budget={"iterations": 150}, reporters=[Witness], out="whole")
    phases = [row["phase"] for row in result.history]
    assert phases == sorted(phases)
    assert list(dict.fromkeys(zip(phases, gravities, strict=True))) == [(1, 7), (2, 9), (3, 10)]
    early = evoyard.run(config, budget={"iterations": phases.count(1) - 1}, out="parts")
    assert "never left phase 1" in "".join(early.cautions)
    for iterations in (phases.count(1), 150):
        evoyard.resume("parts", budget={"iterations": iterations})
    assert stored_trace("parts") == stored_trace("whole")


@pytest.mark.parametrize("optimizer", ["pso", "q-learning"])
def test_a_phase_with_both_ends_takes_the_first(optimizer):
    schedule = [
        {"until": 4, "until_score": 99, "task.prize": 2},
        {"until": 50, "until_score": -99, "task.prize": 3},
    ]
    result = evoyard.run(quick(8), task=Corridor, optimizer=optimizer, schedule=schedule)
    assert [row["phase"] for row in result.history] == [1, 1, 1, 1, 2, 2, 3, 3]
