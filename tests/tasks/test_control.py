import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import evoyard
from evoyard import Stepper
from evoyard.gym import TaskEnvironment
from support import component, names

SWARMS = "navigation", "pursuit", "team-forage"
# The reach of injected states goes past every wall and limit.
TWINS = {
    "cartpole": ("CartPole-v1", [(-2.5, 2.5), (-3, 3), (-0.23, 0.23), (-3, 3)]),
    "acrobot": ("Acrobot-v1", [(-3.2, 3.2), (-3.2, 3.2), (-12.5, 12.5), (-28, 28)]),
    "mountain-car": ("MountainCar-v0", [(-1.2, 0.6), (-0.07, 0.07)]),
    "mountain-car-continuous": ("MountainCarContinuous-v0", [(-1.2, 0.6), (-0.07, 0.07)]),
    "pendulum": ("Pendulum-v1", [(-9, 9), (-8, 8)]),
}


@pytest.mark.parametrize("name", TWINS)
def test_each_step_agrees_with_gymnasium(name):
    (twin, reach), rng = TWINS[name], np.random.default_rng(0)
    env, stepper, endings = gymnasium.make(twin).unwrapped, Stepper(component("task", name)), 0
    env.action_space.seed(0)
    for trial in range(3000):
        env.reset(seed=trial)
        stepper.reset(trial)
        low, high = np.array(reach).T
        state = rng.uniform(low, high).astype(np.float32)
        # Runge-Kutta steps magnify rounding at the acrobot's top speeds.
        is_wild = name == "acrobot" and trial % 2
        state[2:] /= 1 if is_wild or name != "acrobot" else 4
        env.state, stepper.state = state.astype(float), type(stepper.state)(*state)
        action = env.action_space.sample()
        action = 1.3 * action if isinstance(action, np.ndarray) else action
        seen, reward, done, _, _ = env.step(action)
        assert stepper.step(action) == pytest.approx(reward, abs=1e-5, rel=1e-5)
        assert stepper.is_done() == done
        np.testing.assert_allclose(
            stepper.observe(), seen, atol=2e-2 if is_wild else 1e-5, rtol=1e-5
        )
        endings += done
    assert endings or name == "pendulum"


@pytest.mark.parametrize("name", TWINS)
def test_spaces_limits_and_starts_are_those_of_gymnasium(name):
    theirs, ours = gymnasium.make(TWINS[name][0]), gymnasium.make(f"evoyard/{name}-v0")
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert component("task", name).step_limit == theirs.spec.max_episode_steps
    first, second = (
        np.array([env.reset(seed=seed)[0] for seed in range(2000)]) for env in (ours, theirs)
    )
    quantiles = [np.quantile(starts, [0, 0.25, 0.75, 1], axis=0) for starts in (first, second)]
    assert (np.abs(np.subtract(*quantiles)) <= 0.06 * np.ptp(second, axis=0) + 1e-6).all()


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize(
    "name", [name for name in names("task", evoyard.Task) if name not in SWARMS]
)
def test_each_task_of_one_agent_is_a_sound_gymnasium_environment(name):
    env = gymnasium.make(f"evoyard/{name}-v0", render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    assert env.render().std() > 0


def test_an_environment_truncates_at_its_limit_and_needs_one_agent():
    env = TaskEnvironment("navigation", agents=1, steps=3)
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (False, True)]
    with pytest.raises(evoyard.InputError, match="one agent"):
        TaskEnvironment("navigation")


def score_in_gymnasium(name, seed):
    evoyard.run(task=name, seed=seed, out=f"{name}-{seed}")
    policy, env, returns = evoyard.load(f"{name}-{seed}"), gymnasium.make(TWINS[name][0]), []
    for episode in range(1000 if name == "pendulum" else 100):
        (seen, _), over = env.reset(seed=episode), False
        policy.reset()
        returns.append(0.0)
        while not over:
            seen, reward, done, truncated, _ = env.step(policy.act(seen))
            returns[-1], over = returns[-1] + reward, done or truncated
    return np.mean(returns)


def test_a_loaded_policy_carries_its_scaling_into_gymnasium():
    assert score_in_gymnasium("mountain-car", 0) >= -110


@pytest.mark.slow
@pytest.mark.parametrize("name", TWINS)
def test_the_name_alone_solves_it_on_nine_seeds_of_ten(name):
    scores = [score_in_gymnasium(name, seed) for seed in range(10)]
    print(name, np.round(scores, 1))
    assert sum(score >= component("task", name).solved for score in scores) >= 9
