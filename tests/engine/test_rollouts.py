"""However episodes are laid on lanes, each gives what it would give alone."""

from typing import NamedTuple

import numpy as np
import pytest

import evoyard
from evoyard import Box, Discrete, Kept, Learner, Scratch, Stepper, Task
from evoyard.engine import episodes as episode_engine
from evoyard.seeds import Purpose, Seeds
from evoyard.testing.runs import scalar_reasons
from support import names, quick


def alone(problem, genome, seed):
    stepper, policy, total = Stepper(problem.config.task), problem.policy(genome), 0.0
    stepper.reset(int(seed))
    while not stepper.ended:
        total += stepper.step(policy.act(stepper.observe()))
    return total


@pytest.mark.parametrize(("genomes", "episodes"), [(150, 1), (9, 17), (3, 49), (2, 131)])
def test_means_are_exact_for_any_count_of_unequal_episodes(genomes, episodes):
    problem = evoyard.problem(task="cartpole", evaluation={"episodes": episodes})
    population = np.random.default_rng(0).normal(size=(genomes, problem.dimensions))
    seeds = Seeds(5).episodes(Purpose.TRAINING, episodes)
    expected = np.array([[alone(problem, genome, seed) for seed in seeds] for genome in population])
    assert expected.std() > 1
    assert (
        problem.evaluate(population, seed=5).tolist() == (expected.sum(axis=1) / episodes).tolist()
    )
    assert problem.steps == expected.sum()


def test_tiles_and_threads_change_nothing(monkeypatch):
    population = np.random.default_rng(0).uniform(-10, 10, (21, 40))
    whole = evoyard.problem(task="forage", threads=1).evaluate(population)
    assert whole.tolist() == evoyard.problem(task="forage", threads=3).evaluate(population).tolist()
    monkeypatch.setattr(episode_engine, "TILE_JOBS", 130)
    assert evoyard.problem(task="forage").evaluate(population) == pytest.approx(whole, abs=1e-12)


@pytest.mark.parametrize("task", [*names("task", Task), {"name": "forage", "size": 20}])
def test_the_kernels_vectorize(task):
    assert scalar_reasons({"task": task, "optimizer": "pso"}) == {}


def test_no_two_episodes_of_a_run_share_a_seed():
    seeds = Seeds(3)
    drawn = [
        seeds.episodes(purpose, 3000, iteration) for purpose in Purpose for iteration in range(20)
    ]
    assert len(np.unique(drawn)) == np.size(drawn)
    assert seeds.one_each(Purpose.TRAINING, 4, 3).tolist() == [drawn[i][0] for i in (4, 5, 6)]


class Turns(NamedTuple):
    log: int
    taken: np.ndarray


class Relay(Task):
    """Agent 0 leaves after two turns and agent 1 after four. Each turn is logged as a digit."""

    name = "relay"
    observations, actions, step_limit, agent_count = Box(0, 1), Discrete(2), 9, 2
    metrics = ("log",)

    def reset(self, rng):
        return Turns(0, np.zeros(2, int))

    def observe(self, state, agent):
        return (agent,)

    def step(self, state, agent, action):
        state.taken[agent] += 1
        return (
            Turns(10 * state.log + agent + 1, state.taken),
            1 + agent,
            state.taken[agent] == 2 + 2 * agent,
        )

    def end_round(self, state, agent):
        return 10.0

    def measure(self, state):
        return (state.log,)


class Tally(Learner):
    """Counts its updates, its rewards and its endings in its first three weights."""

    name = "tally"
    head = {"name": "argmax"}

    def arrays(self, parameters, outputs):
        return {"updates": Kept(0), "unused": Scratch(1)}

    def update(self, agent, notes, step):
        if notes.updates[0] == 0:
            agent.weights[:] = 0.0
        notes.updates[0] += 1
        agent.weights[0] = notes.updates[0]
        agent.weights[1] += step.reward
        agent.weights[2] += step.done


def test_agents_act_in_order_and_leave_one_by_one():
    result = evoyard.run(quick(1), task=Relay)
    assert result.metrics == {
        "return": 2 * 1 + 4 * 2 + 4 * 10,
        "steps": 6,
        "rounds": 4,
        "log": 121222,
    }


def test_each_agent_learns_from_its_own_steps_with_the_rounds_reward():
    result = evoyard.run(
        quick(3), task=Relay, optimizer=Tally, controller={"name": "mlp", "hidden": []}
    )
    assert result.policy.values.weights[:, :3].tolist() == [[6, 3 * 12, 3], [12, 3 * 38, 3]]
    assert result.steps == 18


def test_a_state_that_changes_type_is_refused_not_truncated():
    class Drifting(Relay):
        name = "drifting"

        def step(self, state, agent, action):
            return Turns(state.log + 0.5, state.taken), 0.0, False

    with pytest.raises(evoyard.PluginError, match=r"state\.log starts as an integer"):
        evoyard.run(quick(1), task=Drifting)
