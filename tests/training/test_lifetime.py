"""A `[learner]` beside a search."""

import numpy as np
import pytest

import evoyard
from evoyard.engine.episodes import EpisodeEngine
from evoyard.records.evaluation import Episodes, Population
from evoyard.seeds import Purpose, Seeds
from problems import Corridor, Guess
from support import names, quick, stored_trace

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")
VALUES = {"name": "q-learning", "rate": 0.5, "discount": 0.9, "epsilon": 0.5}


def naive_q_learning(table, episode, last):
    places, table = episode.observations.astype(int).ravel(), table.copy()
    for step, (place, action, reward) in enumerate(
        zip(places, episode.actions, episode.rewards, strict=True)
    ):
        if step + 1 < len(places):
            reward += 0.9 * table[places[step + 1]].max()
        elif not last(reward):
            break
        table[place, action] += 0.5 * (reward - table[place, action])
    return table


@pytest.mark.parametrize(
    ("task", "states", "is_final"),
    [
        (Corridor, 8, lambda reward: reward > 0),
        ({"name": "FrozenLake-v1", "isolate": False}, 16, lambda _: True),
    ],
    ids=["compiled", "Python"],
)
@pytest.mark.parametrize("rows", [1, 3], ids=["shared", "own"])
def test_what_each_episode_learns_is_what_a_naive_learner_would(task, states, is_final, rows):
    controller = {"name": "table", "head": {"greedy": False}}
    result = evoyard.run(
        quick(1), task=task, controller=controller, learner=VALUES | {"inheritance": "lamarckian"}
    )
    genome, episodes = result.policy.parameters, evoyard.rollout(result, 40)
    tables = [
        naive_q_learning(genome.reshape(states, -1), episode, is_final) for episode in episodes
    ]
    engine = EpisodeEngine(result.config.task, result.policy.spec)
    population = Population(np.tile(genome, (rows, 1)), result.policy.values.kept)
    played = engine.evaluate(
        population, None, Episodes("test", Seeds(0).episodes(Purpose.TEST, 40))
    )
    np.testing.assert_allclose(played.learnt[-1], np.mean(tables, axis=0).ravel(), atol=1e-5)
    assert np.abs(played.learnt - genome).max() > 0.01


def test_a_saved_policy_goes_on_learning_from_the_rewards_that_it_is_given():
    settings = {"controller": {"name": "table", "head": {"greedy": True}}, "learner": VALUES}
    evoyard.run(quick(1), task="forage", out="run", **settings)
    policy = evoyard.load("run")
    for episode in evoyard.rollout("run", 3):
        policy.reset()
        given = zip(episode.observations, [None, *episode.rewards], strict=False)
        assert [
            policy.act(seen, reward=reward) for seen, reward in given
        ] == episode.actions.tolist()
    with pytest.raises(evoyard.InputError, match="the last `reward` too"):
        policy.act(episode.observations[0])
    with pytest.raises(evoyard.InputError, match="learns during its episodes"):
        evoyard.export("run", "brain.c")


@pytest.mark.parametrize("name", [n for n in names("optimizer", evoyard.Search) if n != "random"])
def test_every_search_goes_on_from_what_was_learnt(name):
    search, rng = evoyard.optimizer(name, dimensions=20), np.random.default_rng(0)
    learnt = search.ask() + 5
    learnt[0] = np.nan
    search.inherit(learnt)
    search.tell(rng.random(len(learnt)))
    assert np.median(search.ask()) == pytest.approx(5, abs=1)


def test_only_a_lamarckian_run_moves_its_genomes_without_selection():
    class Unselected(Guess):
        def score(self, metrics):
            return 0 * metrics["return"] + np.arange(len(metrics["return"]))[:, np.newaxis] % 2

    def answer(inheritance):
        result = evoyard.run(
            quick(40),
            task=Unselected,
            controller={"hidden": [], "head": "gaussian"},
            optimizer={"name": "cmaes", "sigma": 1e-3, "initial_range": [-0.3, -0.1]},
            learner={"name": "sga", "rates": [0.03], "inheritance": inheritance},
        )
        return result.policy.act([1])[0]

    assert answer("darwinian") < -0.5
    assert answer("lamarckian") == pytest.approx(0.5, abs=0.3)


@pytest.mark.parametrize(
    ("task", "controller", "learner"),
    [
        ("forage", "recurrent", "sga"),
        ("forage", "sofnn", "sarsa"),
        ("navigation", "mlp", "q-learning"),
        ("pendulum", "mlp", "sga"),
    ],
)
def test_a_run_is_the_same_on_other_threads_and_after_a_resume(task, controller, learner):
    config = {
        "task": task,
        "controller": controller,
        "learner": {"name": learner, "inheritance": "lamarckian"},
    }
    evoyard.run(config, **quick(4), threads=2, out="whole")
    evoyard.run(config, **quick(2), threads=1, out="parts")
    result = evoyard.resume("parts", budget={"iterations": 4}, threads=1)
    assert stored_trace("parts") == stored_trace("whole")
    assert evoyard.evaluate("parts").test_score == result.test_score


def test_together_they_learn_what_neither_does_alone():
    settings = {"budget": {"steps": 1e7}, "evaluation": {"test_episodes": 1000}}
    both = evoyard.run("forage-fickle", **settings)
    alone = [
        evoyard.run("forage-fickle", learner=None, optimizer=name, **settings)
        for name in ("cmaes", "sga")
    ]
    assert both.test_score > 0.1 + max(result.test_score for result in alone)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": "pso"}, "'pso' is a search"),
        ({"optimizer": "sarsa"}, "it goes beside a search"),
        ({"task": "function"}, "no episodes to learn in"),
        ({"learner.inheritance": "lamarkian"}, "Did you mean 'lamarckian'"),
        ({"learner.strid": 1}, "learner.strid: .*Did you mean 'stride'"),
        ({"task": "pendulum", "learner": "q-learning"}, "needs discrete actions"),
    ],
)
def test_what_makes_no_sense_is_refused(settings, message):
    with pytest.raises(evoyard.InputError, match=message):
        evoyard.run({"task": "forage", "learner": "sga"}, **settings)
