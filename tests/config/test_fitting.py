"""What a config gets where it is silent follows from the task."""

import tomllib
from pathlib import Path

import pytest

import evoyard
from evoyard.config.draft import Draft
from evoyard.config.resolving import resolve
from problems import Corridor
from support import cli


def parts(task, **settings):
    config = resolve(Draft.read({"task": task, **settings}))
    return " ".join(part.name for part in config.parts[1:])


@pytest.mark.parametrize(
    ("task", "settings", "expected"),
    [
        ("FrozenLake-v1", {}, "table epsilon-greedy q-learning"),
        ("Blackjack-v1", {"budget.steps": 99}, "table epsilon-greedy q-learning"),
        ("FrozenLake-v1", {"optimizer": "sarsa"}, "table epsilon-greedy sarsa"),
        ("FrozenLake-v1", {"optimizer": "sga"}, "table softmax sga"),
        ("FrozenLake-v1", {"optimizer": "ga"}, "mlp softmax ga"),
        ("CartPole-v1", {}, "mlp argmax cmaes"),
        ("Pendulum-v1", {"optimizer": "sga"}, "mlp apdf sga"),
        ("forage", {}, "recurrent exclusive cmaes"),
        ("forage", {"controller": "table"}, "table softmax cmaes"),
        ("forage", {"controller": "sofnn", "optimizer": "sga"}, "sofnn apdf sga"),
        ("forecast", {}, "sofnn apdf sga"),
    ],
    ids=str,
)
def test_the_components_follow_from_the_spaces(task, settings, expected):
    assert parts(task, **settings) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"optimizer.sigma": 0.5}, "mlp softmax cmaes"),
        ({"evaluation.episodes": 8}, "mlp softmax cmaes"),
        ({"budget.iterations": 50}, "mlp softmax cmaes"),
        ({"controller.head": "argmax"}, "mlp argmax cmaes"),
        ({"controller.hidden": [4]}, "mlp epsilon-greedy q-learning"),
        ({"optimizer": "sga", "controller.head.mu_limit": 3}, "table apdf sga"),
        ({"optimizer": {"name": "sga", "rates": [0.1]}}, "table apdf sga"),
        ({"optimizer": {"name": "sarsa", "temperature": 2}}, "table softmax sarsa"),
        (
            {"optimizer": "sarsa", "schedule": [{"until": 9, "optimizer.temperature": 2}]},
            "table softmax sarsa",
        ),
    ],
    ids=str,
)
def test_an_option_of_the_usual_component_keeps_it(settings, expected):
    assert parts("FrozenLake-v1", **settings) == expected


def test_a_series_in_a_file_gets_the_papers_method_only_if_the_config_speaks_of_it():
    Path("y.csv").write_text("\n".join(map(str, range(30))))
    task = {"name": "forecast", "file": "y.csv"}
    assert parts(task) == "mlp bounded cmaes"
    for settings in ({"controller.width": 0.2}, {"optimizer.discount": 0}, {"optimizer": "sga"}):
        assert parts(task, **settings) == "sofnn apdf sga"


def test_a_task_whose_score_is_not_its_return_gets_no_learner():
    class Judged(Corridor):
        def score(self, metrics):
            return -metrics["steps"]

    assert parts(Corridor).endswith("q-learning")
    assert parts(Judged).endswith("cmaes")


def test_a_problem_has_genomes_whatever_a_run_would_choose():
    assert evoyard.problem(task="FrozenLake-v1").dimensions == 4 * 17


def test_the_tables_of_a_config_lie_under_it():
    config = {"task": "cartpole", "for": {"mlp+ga": {"optimizer": {"population": 9, "elites": 2}}}}
    chosen = resolve(Draft.read(config | {"optimizer": {"name": "ga", "elites": 3}})).optimizer
    assert (chosen.population, chosen.elites) == (9, 3)
    assert resolve(Draft.read(config)).optimizer.population != 9
    with pytest.raises(evoyard.InputError, match="for: expected tables"):
        resolve(Draft.read(config | {"for": 3}))


def test_the_run_says_what_it_chose_and_its_config_gives_the_same_run():
    shown = cli("run", "--task", "FrozenLake-v1", "--set", "budget.steps=3000", "--out", "a")
    assert 'optimizer = "q-learning"' in shown.stderr
    assert 'controller = "table"' in shown.stderr
    stored = tomllib.loads(Path("a/config.toml").read_text())
    assert stored["controller"]["head"]["name"] == "epsilon-greedy"
    assert evoyard.run("a/config.toml").policy_sha256 == evoyard.load("a").sha256()
