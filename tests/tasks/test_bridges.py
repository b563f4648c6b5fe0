import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import evoyard
from evoyard.seeds import Purpose, Seeds
from evoyard.testing.runs import trace_of
from support import component, quick, write

SPACES = [
    spaces.Box(-np.inf, 2, (2, 2)),
    spaces.Box(-3, 3, (2,), np.int32),
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 3], start=[1, 0], dtype=np.int32),
    spaces.MultiBinary(8),
    spaces.Dict(
        a=spaces.Discrete(2), b=spaces.Tuple([spaces.Box(0, 1, (1,)), spaces.MultiBinary(2)])
    ),
    spaces.Tuple([spaces.Discrete(2), spaces.Discrete(4, start=5)]),
]


def echo(space):
    class Echo(gymnasium.Env):
        observation_space = action_space = space

        def reset(self, *, seed=None, options=None):
            space.seed(seed)
            return space.sample(), {}

        def step(self, action):
            assert space.contains(action), action
            return action, float(np.sum(spaces.flatten(space, action)[:1])), False, False, {}

    return {"name": "gymnasium", "id": Echo, "steps": 3, "isolate": False}


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("optimizer", ["pso", "sga"])
def test_every_kind_of_space_trains_and_loads(space, optimizer):
    evoyard.run(
        quick(2), task=echo(space), optimizer=optimizer, controller={"hidden": []}, out="run"
    )
    assert space.contains(evoyard.load("run").act(space.sample()))


def test_a_space_without_a_size_is_refused():
    with pytest.raises(evoyard.InputError, match="no fixed size"):
        evoyard.run(task=echo(spaces.Sequence(spaces.Discrete(2))))


def test_scores_are_those_of_a_plain_gymnasium_loop():
    result = evoyard.run(quick(3), task={"name": "gymnasium", "id": "CartPole-v1"})
    env = gymnasium.make("CartPole-v1")
    steps = 0
    for seed in component("task", "gymnasium").fit_seeds(
        Seeds(0).episodes(Purpose.TEST, 16), "test"
    ):
        (seen, _), over = env.reset(seed=int(seed)), False
        while not over:
            seen, _, done, truncated, _ = env.step(result.policy.act(seen))
            steps, over = steps + 1, done or truncated
    assert result.test_score == steps / 16


@pytest.mark.parametrize("optimizer", ["ga", "sarsa"])
def test_the_number_of_workers_changes_nothing(optimizer):
    config = quick(
        task={"name": "gymnasium", "id": "FrozenLake-v1"}, controller="table", optimizer=optimizer
    )
    here = trace_of(evoyard.run(config, task={"isolate": False}))
    assert (
        here == trace_of(evoyard.run(config, threads=1)) == trace_of(evoyard.run(config, threads=3))
    )


def test_an_id_registered_in_this_process_reaches_the_workers():
    gymnasium.register("Local-v0", echo(spaces.Discrete(2))["id"], max_episode_steps=5)
    assert evoyard.run(quick(), task={"name": "gymnasium", "id": "Local-v0"}).test_score == 5


def test_an_unknown_id_is_bad_input():
    with pytest.raises(evoyard.InputError, match="CartPole"):
        evoyard.run(task={"name": "gymnasium", "id": "CartPol-v1"})


@pytest.mark.parametrize(
    "name", ["sphere", "ellipsoid", "rosenbrock", "rastrigin", "ackley", "griewank"]
)
def test_the_test_functions_match_deaps(name):
    from deap import benchmarks

    points = np.random.default_rng(0).uniform(-2, 2, (5, 3))
    reference = getattr(benchmarks, name, lambda x: [x[0] ** 2 + 1e3 * x[1] ** 2 + 1e6 * x[2] ** 2])
    scores = evoyard.problem(task={"name": "function", "function": name, "dimensions": 3}).evaluate(
        points
    )
    assert -scores == pytest.approx([reference(point)[0] for point in points])


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_function_beside_the_config_is_found_and_kept(vectorized):
    write("here/hill.py", "def height(x):\n    return 3 - ((x - 1) ** 2).sum(axis=-1)")
    write(
        "here/hill.toml",
        'task = { name = "function", function = "hill:height", dimensions = 2, maximize = true }',
    )
    result = evoyard.run(
        "here/hill.toml", task={"vectorized": vectorized}, budget={"evaluations": 600}, out="run"
    )
    assert result.test_score == result.metrics["value"] == pytest.approx(3)
    assert evoyard.load("run").parameters == pytest.approx([1, 1], abs=1e-3)
    assert evoyard.run("run/config.toml").policy_sha256 == result.policy_sha256
