"""Whole runs give what the task's own Python says, or stop with the author's line."""

import functools
import math
import os
from typing import NamedTuple

import numpy as np
import pytest

import evoyard
from evoyard import (
    Box,
    CellSet,
    Controller,
    Discrete,
    Kept,
    Memory,
    PluginError,
    Random,
    Scratch,
    Size,
    Stepper,
    Task,
    Weights,
)
from support import quick, write

HERE = rf"{os.path.basename(__file__)}:\d+: "  # noqa: PTH119


class Bag(NamedTuple):
    t: int
    a: np.ndarray
    b: np.ndarray
    rng: Random


class Blank(Task):
    """What the cases share. Nothing that they pay depends on the actions."""

    name = "blank"
    observations, actions, step_limit = Box(0, 1), Discrete(2), 12

    def reset(self, rng):
        return Bag(0, np.arange(4.0), np.ones(4), rng)

    def observe(self, state, agent):
        return (0.5,)


def in_python(task):
    state, total = task.reset(Random(np.array([1, 2], np.int32))), 0.0
    for _ in range(task.step_limit):
        task.observe(state, 0)
        state, reward, _ = task.step(state, 0, 0)
        total += reward
    return total


def stepped(task, plain):
    stepper, total = Stepper(task, plain=plain), 0.0
    stepper.reset(1)
    while not stepper.ended:
        stepper.observe()
        total += stepper.step(0)
    return total


class Swaps(Blank):
    def step(self, state, agent, action):
        state.a[0] += state.b[1]
        return state._replace(a=state.b, b=state.a), state.a[0], False


class SwapsSometimes(Blank):
    def step(self, state, agent, action):
        a, b = (state.b, state.a) if state.t % 3 else (state.a, state.b)
        a += b[::-1]
        return Bag(state.t + 1, a, b, state.rng), a[1] - b[2], False


class Shifts(Blank):
    def step(self, state, agent, action):
        state.a[1:] = state.a[:-1]
        state.a[0] = state.a.sum()
        state.b[:-1] += state.b[1:]
        return state, state.a[3] + state.b[0], False


class KeepsThePrevious(Blank):
    def step(self, state, agent, action):
        return state._replace(a=state.a + state.b, b=state.a), state.b[2], False


class Reverses(Blank):
    def step(self, state, agent, action):
        return state._replace(a=state.a[::-1]), state.a[0], False


class CountsItsLooks(Blank):
    def observe(self, state, agent):
        state.b[0] += 1
        return (0.5,)

    def step(self, state, agent, action):
        return state, state.b[0], False


@pytest.mark.parametrize(
    "task", [Swaps, SwapsSometimes, Shifts, KeepsThePrevious, Reverses, CountsItsLooks]
)
def test_arrays_of_the_state_are_references_in_every_engine(task):
    scores = evoyard.run(quick(1), task=task).test_score, *(stepped(task(), p) for p in (0, 1))
    assert scores == (in_python(task()),) * 3


def test_one_array_in_two_fields_cannot_be_written_through_one():
    class Twice(Blank):
        def reset(self, rng):
            return Bag(0, shared := np.zeros(4), shared, rng)

        def step(self, state, agent, action):
            state.a[0] += 1
            return state, state.b[0], False

    with pytest.raises(PluginError, match=HERE + r".*`state\.a`.*\.copy\(\)"):
        evoyard.run(quick(1), task=Twice)


def test_one_rng_in_two_fields_is_one_stream():
    class Pair(NamedTuple):
        left: Random
        right: Random

    class Draws(Blank):
        def reset(self, rng):
            return Pair(rng, rng)

        def step(self, state, agent, action):
            return state, float(state.left.bits() != state.right.bits()), False

    assert evoyard.run(quick(1), task=Draws).test_score == stepped(Draws(), True) == 12


def test_tasks_whose_states_have_the_same_fields_keep_their_own_methods():
    source = """
        from typing import NamedTuple
        from evoyard import Box, Discrete, Task
        class State(NamedTuple):
            x: float
            def pay(self): return {}
        class Pays(Task):
            name, observations, actions, step_limit = "pays", Box(0, 1), Discrete(2), 1
            def reset(self, rng): return State(0.5)
            def observe(self, state, agent): return state
            def step(self, state, agent, action): return state, state.pay(), False
        """
    for pay in (1.0, 2.0, 1.0):
        plugins = [write("pays.py", source.format(pay))]
        assert evoyard.run(quick(1), task="pays", plugins=plugins).test_score == pay


def test_each_purpose_has_its_own_layout_tables_and_score():
    class Covered(NamedTuple):
        cells: CellSet

    class Grows(Blank):
        size: Size = 3
        bonus: float = 0.0

        def for_purpose(self, purpose):
            return self.given(size=200, bonus=0.5) if purpose == "test" else self

        @functools.cached_property
        def ramp(self):
            return np.arange(self.size)

        def reset(self, rng):
            return Covered(CellSet(self.size))

        def step(self, state, agent, action):
            state.cells.add(self.size - 1)
            return state, self.ramp[-1] * len(state.cells), False

        def score(self, metrics):
            return metrics["return"] + self.bonus

    result = evoyard.run(quick(1), task=Grows)
    assert (result.history[-1]["best_score"], result.test_score) == (12 * 2, 12 * 199 + 0.5)


def test_a_copy_works_out_anew_what_was_memoized():
    class Memoizes(Blank):
        size: int = 1

        @functools.cached_property
        def double(self):
            return 2 * self.size

        @functools.cache  # noqa: B019
        def triple(self):
            return 3 * self.size

    first = Memoizes()
    assert (first.double, first.triple()) == (2, 3)
    assert (first.given(size=5).double, first.given(size=5).triple()) == (10, 15)


@pytest.mark.parametrize("optimizer", ["pso", "q-learning"])
def test_small_rewards_add_up_over_a_long_episode(optimizer):
    class Trickle(Blank):
        step_limit = 300_000

        def step(self, state, agent, action):
            return state._replace(t=1), 0.01 if state.t else 1e6, False

    few = {"episodes": 1, "validation_episodes": 1, "test_episodes": 2}
    config = quick(1, evaluation=few, controller="table")
    result = evoyard.run(config, task=Trickle, optimizer=optimizer)
    assert result.test_score == pytest.approx(1e6 + 2999.99, abs=0.01)


def test_an_integer_keeps_its_meaning_when_it_grows_large():
    class Doubles(Blank):
        step_limit = 28

        def step(self, state, agent, action):
            t = 2 * state.t + 1
            return state._replace(t=t), float((t + t + 1) % 7), False

    class Overflows(Doubles):
        step_limit = 40

    assert evoyard.run(quick(1), task=Doubles).test_score == in_python(Doubles())
    with pytest.raises(PluginError, match=HERE + "OverflowError"):
        evoyard.run(quick(1), task=Overflows)


def test_measure_sees_only_episodes_that_have_ended():
    class Measured(Blank):
        metrics, step_limit = ("times",), 60

        def reset(self, rng):
            return Bag(1 + rng.integer(50), np.zeros(4), np.zeros(4), rng)

        def step(self, state, agent, action):
            return state._replace(t=state.t - 1), state.a[0], state.t == 1

        def measure(self, state):
            state.a[state.t] += 1  # The index is outside for most episodes that go on.
            return (state.a[0],)

    metrics = evoyard.run(quick(1), task=Measured).metrics
    assert (metrics["return"], metrics["times"]) == (0, 1)


class Net(Controller):
    name = "net"

    def arrays(self, inputs, outputs):
        return {
            "rows": Weights(outputs, inputs.size),
            "fixed": Kept([1.0]),
            "steps": Memory(8),
            "note": Scratch(1),
        }

    def forward(self, net, observation, outputs):
        outputs[:] = net.rows @ observation
        self.then(net, observation, outputs)


def test_what_a_controller_finds_in_its_scratch_is_its_own_episodes():
    class Stale(Net):
        def then(self, net, observation, outputs):
            if net.steps[0] > 3:
                outputs[0] += net.note[0]
            net.note[0] = observation[3]
            net.steps[0] += 1

    problem = evoyard.problem(task="cartpole", controller=Stale, evaluation={"episodes": 20})
    population = np.random.default_rng(0).normal(size=(30, problem.dimensions))
    together = problem.evaluate(population, seed=1)
    assert together.tolist() == problem.evaluate(population[::-1], seed=1)[::-1].tolist()


class WritesWeights(Net):
    def then(self, net, observation, outputs):
        net.rows[0] *= 1.1


class WritesKept(Net):
    def then(self, net, observation, outputs):
        net.fixed[0] = observation[0]


class RunsOut(Net):
    def then(self, net, observation, outputs):
        net.steps[int(net.steps[0])] += 1
        net.steps[0] += 1


class DividesByZero(Net):
    def then(self, net, observation, outputs):
        net.steps[0] += 1
        outputs[0] += 6 // (5 - int(net.steps[0]))


@pytest.mark.parametrize(
    ("controller", "words"),
    [
        (WritesWeights, "it writes to `rows`.*Memory"),
        (WritesKept, "it writes to `fixed`"),
        (RunsOut, "IndexError"),
        (DividesByZero, "ZeroDivisionError"),
    ],
)
@pytest.mark.parametrize("episodes", [1, 64])
def test_a_controllers_fault_is_given_with_its_line(controller, words, episodes):
    config = quick(1, task="pendulum", evaluation={"episodes": episodes})
    with pytest.raises(PluginError, match=HERE + words):
        evoyard.run(config, controller=controller)


def test_a_tasks_fault_deep_in_a_run_is_given_with_its_line():
    class Late(Blank):
        step_limit = 10**5

        def step(self, state, agent, action):
            return state._replace(t=state.t + 1), state.a[state.t // 20_000], False

    with pytest.raises(PluginError, match=HERE + r"IndexError.*\n.*state\.t // 20_000"):
        evoyard.run(quick(1), task=Late)


def test_the_largest_forage_grid_runs():
    few = {"episodes": 2, "validation_episodes": 2, "test_episodes": 2}
    result = evoyard.run(quick(1, evaluation=few), task={"name": "forage", "size": 1000})
    assert result.metrics["steps"] == 150
    assert 0 < result.metrics["explored"] <= 151 / 1000**2


@pytest.mark.parametrize("bound", [1e300, float(np.finfo(np.float32).max), math.inf])
@pytest.mark.parametrize("optimizer", ["pso", "sga"])
def test_a_huge_bound_of_the_actions_is_no_bound(bound, optimizer):
    class Free(Blank):
        actions = Box(-bound, bound)

        def step(self, state, agent, action):
            return state, -min(abs(action[0]), 100.0), False

    result = evoyard.run(quick(2), task=Free, controller="mlp", optimizer=optimizer)
    assert -100 < result.test_score <= 0
