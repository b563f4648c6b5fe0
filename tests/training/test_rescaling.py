"""The scaling of observations follows what the policies meet."""

import numpy as np
import pytest

import evoyard
from evoyard import Box
from evoyard.policy.scaling import Scaling
from problems import Travel

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")


def test_a_sample_weighs_as_much_as_all_before_it():
    rng = np.random.default_rng(0)
    first, second = rng.normal(3, 2, (500, 3)), rng.normal(-40, 9, (500, 3))
    first[:, 1] = 7  # An input that the warm-up never moved.
    box = Box([-np.inf, -np.inf, -100], [np.inf, np.inf, 100])
    scaling = Scaling.choose("auto", box, lambda: first, follows=True).moved_toward(second)
    both = np.concatenate([first, second])[:, :2]
    assert scaling.shift == pytest.approx([*both.mean(axis=0), 0], rel=1e-5)
    assert scaling.gain == pytest.approx([*0.5 / both.std(axis=0), 0.01], rel=1e-5)


def test_inputs_that_only_trained_policies_reach_are_in_range():
    def scaled_goal(**options):
        result = evoyard.run(task=Travel, controller=options, budget={"iterations": 70})
        return abs(result.policy.spec.scaling(np.array([300.0]))[0])

    assert scaled_goal() < 1
    assert scaled_goal(scaling_follows=False) > 10


def test_the_saved_scaling_is_the_one_that_the_policy_was_chosen_with():
    class Spoiler(evoyard.Search):
        """It offers a policy that goes forward in its third generation, and else one that flees."""

        name = "spoiler"

        def start(self, rng):
            return evoyard.State(age=0)

        def ask(self, state, rng):
            return np.array([[-0.1, 3.0 if state.age == 2 else -3.0]])

        def tell(self, state, genomes, scores, rng):
            state.age += 1

    config = {"task": Travel, "optimizer": Spoiler, "controller.hidden": []}
    early = evoyard.run(config, budget={"iterations": 3})
    late = evoyard.run(config, budget={"iterations": 20}, out="run")
    assert late.chosen_iteration == 3
    assert evoyard.load("run").spec.scaling.shift == early.policy.spec.scaling.shift
    assert evoyard.evaluate("run", plugins=[Travel, Spoiler]).test_score == early.test_score
