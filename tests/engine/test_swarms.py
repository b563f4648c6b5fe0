"""Many agents, which may act at once in a world that moves by itself."""

from typing import NamedTuple

import numpy as np
import pytest

import evoyard
from evoyard import Array, Box, Controller, Memory, Size, Task, Weights
from evoyard.testing import assert_conforms
from support import quick, stored_trace

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")


class Pot(NamedTuple):
    turns: Array
    paid: float
    price: float


class Market(Task):
    """Agent n sees what has been paid, pays, and leaves after 1 + n % 4 turns."""

    name = "market"
    observations, actions, step_limit = Box(0, 1e4), Box(-99, 99), 9
    metrics = ("paid", "price")
    agents: Size = 50

    @property
    def agent_count(self):
        return self.agents

    def reset(self, rng):
        return Pot(np.zeros(self.agents, int), 0.0, 1.0)

    def observe(self, state, agent):
        return (state.paid,)

    def step(self, state, agent, action):
        state.turns[agent] += 1
        return state._replace(paid=state.paid + 1), action[0], state.turns[agent] > agent % 4

    def advance(self, state):
        return state._replace(price=2 * state.price)

    def end_round(self, state, agent):
        return state.price

    def measure(self, state):
        return state.paid, state.price


class Auction(Market):
    name = "auction"
    simultaneous = True


class Counting(Controller):
    """Answers a thousandth of what it sees, plus a hundredth for each turn that it has had."""

    name = "counting"

    def arrays(self, inputs, outputs):
        return {"unused": Weights(1), "turns": Memory(1)}

    def forward(self, net, observation, outputs):
        net.turns[0] += 1
        outputs[0] = (observation[0] / 1000 + net.turns[0] / 100) / 99


def naive(agents, at_once):
    paid, total = 0, 0.0
    for turn in range(1, 5):
        acting = [n for n in range(agents) if turn <= 1 + n % 4]
        seen = paid + np.arange(len(acting)) * (not at_once)
        total += (99 * np.tanh((seen / 1000 + turn / 100) / 99)).sum()
        total += 2**turn * sum(turn <= n % 4 for n in acting)
        paid += len(acting)
    return {"return": total, "steps": paid, "rounds": 4, "paid": paid, "price": 16}


@pytest.mark.parametrize("agents", [5, 1000])
@pytest.mark.parametrize("kind", [Market, Auction])
def test_turns_memories_and_the_worlds_move_are_as_in_a_naive_loop(kind, agents):
    problem = evoyard.problem(task=kind(agents=agents), controller=Counting(scaling="none"))
    _, metrics = problem.evaluate(np.zeros((3, 1)), metrics=True)
    expected = naive(agents, kind is Auction)
    assert {name: values[2] for name, values in metrics.items()} == pytest.approx(
        expected, rel=3e-3
    )


def test_the_checks_cover_agents_that_act_at_once():
    assert_conforms(Auction)


def test_forty_learners_each_hear_their_own_rewards():
    result = evoyard.run(quick(3), task=Auction(agents=40), optimizer="sga")
    (episode,) = evoyard.rollout(result)
    assert np.bincount(episode.agents).tolist() == [1 + n % 4 for n in range(40)]
    own = episode.agents == 39
    assert episode.rewards[own] - episode.actions[own, 0] == pytest.approx([2, 4, 8, 0], abs=1e-4)
    assert len({row.tobytes() for row in result.policy.values.weights}) == 40


def test_a_swarm_is_the_same_on_other_threads_and_after_a_resume():
    config = {
        "task": {"name": "team-forage", "agents": 40, "steps": 20},
        "evaluation.test_episodes": 50,
    }
    evoyard.run(config, budget={"iterations": 6}, threads=2, out="whole")
    evoyard.run(config, budget={"iterations": 2}, threads=1, out="parts")
    evoyard.resume("parts", budget={"iterations": 6}, threads=1)
    assert stored_trace("parts") == stored_trace("whole")
