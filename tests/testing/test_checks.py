"""Deliberately broken plugins fail, with a message that says what to fix."""

import math
import random

import numpy as np
import pytest

import evoyard
from evoyard import Box, Discrete, PythonTask, Reporter, Scratch
from evoyard.testing import assert_conforms, check
from evoyard.testing.partners import Climb, Cue, Linear, Signs
from support import ROOT, cli, component, write

LEDGER = np.zeros(1)


class OutOfBounds(Cue):
    def observe(self, state, agent):
        return 3 * state.cue, 0.0


class TooFewInputs(Cue):
    def observe(self, state, agent):
        return (state.cue,)


class GlobalDice(Cue):
    def reset(self, rng):
        return Signs(random.random(), 0.0, rng)


class WritesAGlobal(Cue):
    def step(self, state, agent, action):
        LEDGER[0] += 1
        return state, LEDGER[0], False


class Overflows(Cue):
    def step(self, state, agent, action):
        return state, (action + 70_000) * 70_000 / 1e9, False


class Prints(Cue):
    def observe(self, state, agent):
        print(end="")
        return state.cue, state.noise


class Forgetful(PythonTask):
    name = "forgetful"
    observations, actions, step_limit = Box(0, 1), Discrete(2), 3

    def make(self):
        class Env:
            steps = 0

            def reset(self, seed):
                return [0], {}

            def step(self, action):
                self.steps += 1
                return [0], self.steps, False, False, {}

        return Env()


class WrongGradient(Linear):
    def gradient(self, net, observation, signal, into):
        for n in range(len(signal)):
            into.rows[n, -1] += signal[n]


class LeavesAnOutput(Linear):
    def forward(self, net, observation, outputs):
        outputs[0] = net.rows[0, 0]


class ReadsScratch(Linear):
    def arrays(self, inputs, outputs):
        return super().arrays(inputs, outputs) | {"sum": Scratch(1)}

    def forward(self, net, observation, outputs):
        net.sum[0] += observation[0]
        outputs[:] = net.sum[0]


class Blind(Linear):
    gradient = Linear.__mro__[1].gradient

    def forward(self, net, observation, outputs):
        outputs[:] = net.rows[0, 0]


class Minimizes(Climb):
    def tell(self, state, genomes, scores, rng):
        super().tell(state, genomes, -scores, rng)


class OwnDice(Climb):
    def ask(self, state, rng):
        return super().ask(state, np.random.default_rng())


class TrustsScores(Climb):
    def tell(self, state, genomes, scores, rng):
        weights = (scores - scores.min()) ** 4
        state.mean = weights @ genomes / weights.sum()


class HidesState(Climb):
    def tell(self, state, genomes, scores, rng):
        vars(self)["age"] = age = vars(self).get("age", 0) + 1
        super().tell(state, genomes, scores, rng)
        state.mean = state.mean + 0.01 / age


class Unlearns(type(component("optimizer", "q-learning"))):
    name = "unlearns"

    def update(self, agent, notes, step):
        agent.weights[0] = 0.0


class Clumsy(Reporter):
    name = "clumsy"

    def iterated(self, run, record):
        return record.scor


@pytest.mark.parametrize(
    ("broken", "advice"),
    [
        (OutOfBounds, "Widen `observations`"),
        (TooFewInputs, "`observe` returns 1 numbers"),
        (GlobalDice, "Draw only from the `rng`"),
        (WritesAGlobal, "change nothing outside the state"),
        (Overflows, "32 bits"),
        (Prints, r"test_checks\.py:\d+: .*cannot print"),
        (Forgetful, "depends on those before it"),
        (WrongGradient, "in `rows`, `gradient` adds 0 where"),
        (LeavesAnOutput, "left unset"),
        (ReadsScratch, "Scratch before writing"),
        (Blind, "depend on the observation"),
        (Minimizes, "Higher scores are better"),
        (OwnDice, "Draw only from the `rng`"),
        (TrustsScores, "ranks"),
        (HidesState, "in the state, not on `self`"),
        (Unlearns, "sign of the update"),
        (Clumsy, "AttributeError"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_broken_plugin_fails_with_advice(broken, advice):
    with pytest.raises(AssertionError, match=advice):
        assert_conforms(broken)


def test_a_kernel_that_stays_scalar_passes_with_the_likely_reason():
    class Slow(Cue):
        def observe(self, state, agent):
            return math.erf(state.cue), state.noise

    (report,) = check(Slow)
    assert report.passed
    assert "`observe` did not vectorize: it calls the C library's erf" in report.findings[-1].detail


def test_the_command_exits_with_1_on_a_failure():
    write(
        "bad.py",
        "from evoyard.testing.partners import Cue\nclass Bad(Cue):\n    name = 'bad'\n    step_limit = 0",
    )
    assert "FAIL" in cli("check", "bad.py", code=1).stdout


@pytest.mark.parametrize(
    "file", sorted((ROOT / "examples/plugins").glob("*.py")), ids=lambda file: file.name
)
def test_each_example_conforms_and_vectorizes(file, checks):
    (report,) = check(file)
    assert [finding for finding in report.findings if finding.status != "passed"] == []


def test_a_run_refuses_a_controller_that_reads_its_scratch_first():
    with pytest.raises(evoyard.PluginError, match="do not start at zero"):
        evoyard.run(task="cartpole", controller=ReadsScratch)


def test_options_can_be_given_as_in_a_config():
    assert_conforms("navigation", task={"swarm": True})
