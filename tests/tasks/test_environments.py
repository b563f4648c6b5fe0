"""Users' own environments get their true returns, and repeat or are said not to."""

import collections
import itertools
import json
import random
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import evoyard
from evoyard.api.replays import recorded_episode
from evoyard.testing.runs import trace_of
from support import cli, quick, write


class Small(gymnasium.Env):
    """Five steps. The reward is `self.reward(action)`."""

    observation_space = spaces.Box(-1, 1, (2,))

    def __init__(self, actions=None, steps=5, reward=lambda env, action: 1.0, **more):
        self.action_space = actions or spaces.Box(-1, 1, (1,))
        self.steps, self.reward, self.more, self.luck = steps, reward, more, np.random.random()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seed, self.time = seed, 0
        return np.ones(2, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.time += 1
        return np.ones(2, np.float32), self.reward(self, action), False, self.time >= self.steps, {}


def train(factory, iterations=2, isolate=False, **settings):
    return evoyard.run(quick(iterations), task={"name": factory, "isolate": isolate}, **settings)


def test_seeds_fit_32_bits_and_no_two_purposes_share_one():
    seen = []
    train(lambda: Small(steps=1, reward=lambda env, _: seen.append(env.seed) or 0.0), 1)
    assert 0 <= min(seen) <= max(seen) < 2**31
    counts = np.bincount([seed >> 29 for seed in set(seen)])
    assert counts[:3].tolist() == [4, 8, 16]  # Training, validation and test.


DRAWS = {
    "numpy": lambda env, action: np.random.normal(action[0]),
    "random": lambda env, action: random.random() * action[0],
    "its actions": lambda env, action: env.action_space.sample()[0] * action[0],
    "a shared space": lambda env, action: env.observation_space.sample()[0] * action[0],
    "when it is made": lambda env, action: env.luck * action[0],
}


@pytest.mark.parametrize("draw", DRAWS)
def test_an_environment_that_draws_elsewhere_repeats_and_spares_our_generators(draw):
    def factory():
        return wrappers.OrderEnforcing(Small(reward=DRAWS[draw]))

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]

    before = states()
    first = train(factory, out="run")
    assert states() == before
    assert first.repeatable
    np.random.random(), random.random()
    assert trace_of(
        evoyard.run(quick(2), task={"name": factory, "environments": 3, "isolate": False})
    ) == trace_of(first)
    totals = [recorded_episode("run", n, [factory], {}).frames[-1].total for n in range(16)]
    assert np.mean(totals) == pytest.approx(first.test_score, abs=1e-5)
    assert draw == "when it is made" or len(set(totals)) == 16


@pytest.mark.parametrize("optimizer", ["cmaes", "sga"])
def test_workers_agree_with_this_process_on_such_an_environment(optimizer):
    def factory():
        return Small(reward=lambda env, action: np.random.normal(action[0], 0.1))

    there = train(factory, isolate=True, threads=2, optimizer=optimizer)
    assert trace_of(there) == trace_of(train(factory, optimizer=optimizer))


@pytest.mark.parametrize("cause", ["a generator of its own", "a count of its steps", "late"])
def test_an_environment_that_does_not_repeat_is_said_to_be_so(cause):
    def factory():
        rng, count = np.random.default_rng(), itertools.count()
        rewards = {
            "a generator of its own": lambda *_: rng.random(),
            "a count of its steps": lambda *_: next(count),
            "late": lambda env, _: rng.random() * (env.time > 40),
        }
        return Small(steps=50, reward=rewards[cause])

    with pytest.warns(evoyard.Notice, match="does not repeat"):
        assert train(factory, out="run").repeatable is False
    assert json.loads(Path("run/result.json").read_text())["repeatable"] is False


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeObservation, wrappers.NormalizeReward])
def test_a_wrapper_with_running_statistics_is_refused_with_what_to_do(wrapper):
    with pytest.raises(evoyard.InputError, match=f"{wrapper.__name__} keeps.*Remove it"):
        train(lambda: wrappers.TimeLimit(wrapper(Small()), 9), out="run")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-0.1, 0.3, (2,), np.float64),
        spaces.Box(0.1, 0.7, (2, 2), np.float16),
        spaces.Box(0.1, 0.3, (), np.float64),
        spaces.Box(0, 255, (3,), np.uint8),
        spaces.Box(0.1, np.inf, (2,), np.float64),
        spaces.Dict(a=spaces.Box(-0.1, 0.1, (1,), np.float64), b=spaces.Discrete(3)),
    ],
    ids=str,
)
def test_saturated_actions_lie_within_the_space(space):
    train(lambda: Small(space), optimizer={"sigma": 300.0}, out="run")
    assert space.contains(evoyard.load("run").act([1, 1]))


@pytest.mark.parametrize(
    "wrap", [np.float32, np.array, lambda r: np.full((1, 1), r), lambda r: [r]]
)
def test_a_reward_may_come_in_any_wrapping_and_adds_up_in_64_bits(wrap):
    factory = lambda: Small(reward=lambda env, _: wrap(2.0**30 if env.time == 1 else 1.0))  # noqa: E731
    assert train(factory).test_score == 2**30 + 4


@pytest.mark.parametrize(
    ("centre", "size"), [(1e9, 1), (0, 1e-9), (1, 1e-9), (0, 1e-60), (0, 1e60)]
)
def test_observations_of_any_size_reach_the_controller(centre, size):
    class Echo(gymnasium.Env):
        observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
        action_space = spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.side = np.random.RandomState(seed).randint(2)
            return np.array([centre + size * (2 * self.side - 1)], float), {}

        def step(self, action):
            return np.array([centre], float), float(action == self.side), True, False, {}

    assert train(Echo, 4, out="run").test_score == 1
    assert evoyard.resume("run", plugins=[Echo], budget={"iterations": 6}).test_score == 1
    assert [evoyard.load("run").act([centre + size * side]) for side in (-1, 1)] == [0, 1]


@pytest.mark.parametrize("scaling", ["none", "standard"])
def test_an_observation_that_does_not_fill_its_space_is_refused(scaling):
    class Short(Small):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed)[0][:1], {}

    with pytest.raises(evoyard.PluginError, match=r"gave 1 number.* declares 2"):
        train(Short, controller={"scaling": scaling})


def test_a_factorys_own_limit_holds_and_our_default_one_is_announced():
    few = {"episodes": 1, "validation_episodes": 1, "test_episodes": 2}
    settings = {"evaluation": few, "optimizer": {"name": "random", "population": 1}}
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*cut off")
        limited = train(
            lambda: wrappers.TimeLimit(Small(spaces.Discrete(2), 10**9), 10_050), 1, **settings
        )
    assert limited.test_score == 10_050
    with pytest.warns(evoyard.Notice, match="cut off after 10,000 steps"):
        train(lambda: Small(spaces.Discrete(2), 10_050), 1, **settings)


def test_arguments_arrive_as_they_were_given_after_a_resume():
    def factory(**more):
        seen.append(repr(sorted(more.items())))
        return Small()

    seen = collections.deque()
    given = {"a": None, "b": (1, 2), "c": {3: None}, "d": [None, {"e": None}], "f": np.eye(1)}
    evoyard.run(quick(1), task={"name": factory, "arguments": given, "isolate": False}, out="run")
    seen.clear()
    evoyard.resume("run", plugins=[factory], budget={"iterations": 2})
    assert set(seen) == {repr(list(given.items()))}


@pytest.mark.parametrize(
    "task",
    [
        "CartPole-v1",
        "CartPole",
        "gymnasium.envs:CartPole",
        lambda: gymnasium.make("CartPole-v1"),
        gymnasium.envs.registration.load_env_creator(gymnasium.spec("CartPole-v1").entry_point),
    ],
)
def test_an_id_a_class_or_a_factory_is_a_task(task):
    spelt_out = {"name": "gymnasium", "id": "CartPole-v1", "isolate": False, "steps": 30}
    given = evoyard.run(quick(1), task={"name": task, "isolate": False, "steps": 30})
    assert trace_of(given) == trace_of(evoyard.run(quick(1), task=spelt_out))


def test_an_id_without_a_version_is_stored_with_one():
    cli("run", "--task", "CartPole", "--set", "budget.iterations=1", "--threads", 1, "--out", "run")
    assert 'id = "CartPole-v1"' in Path("run/config.toml").read_text()


@pytest.mark.parametrize(
    ("task", "advice"),
    [
        (Small(), "its class, or a function that makes one"),
        ({"name": "gymnasium", "id": Small()}, "its class, or a function that makes one"),
        (lambda x: x @ x, "evoyard.minimize"),
    ],
)
def test_what_cannot_be_a_task_is_told_what_to_write(task, advice):
    with pytest.raises(evoyard.InputError, match=advice):
        evoyard.run(task=task)


def test_a_study_says_that_its_task_does_not_repeat():
    write(
        "mine.py",
        "import time, gymnasium\ndef make(): return gymnasium.wrappers.TransformReward(gymnasium.make('CartPole-v1'), lambda r: time.time())",
    )
    study = evoyard.study(
        quick(1), task={"name": "mine:make", "isolate": False}, study={"seeds": 1}
    )
    assert "cannot be reproduced" in str(study)
