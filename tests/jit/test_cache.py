"""The kernel cache never serves stale code, and no state of it stops a run."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import evoyard
from evoyard.jit import bind
from support import python, quick, write

PLUGIN = """
    from evoyard import Box, Discrete, Task
    from helpers import extra
    import settings

    OWN = {own}

    class Paid(Task):
        name = "paid"
        observations, actions, step_limit = Box(0, 1), Discrete(2), 1
        tip = {attribute}

        def reset(self, rng):
            return (0.0,)

        def observe(self, state, agent):
            return state

        def step(self, state, agent, action):
            return state, {literal} + OWN + self.tip + extra() + settings.BONUS[1], True
"""
PROGRAM = """
    import sys, numpy as np
    from evoyard.jit import bind
    def double(numbers, count, _):
        for i in range(count):
            numbers[i] *= 2
        return int(numbers[0])
    print(bind(double, np.ones(4, np.float32))(4, 0), "numba" in sys.modules)
"""


def test_every_edit_takes_effect_on_the_next_run():
    parts = dict.fromkeys(["own", "attribute", "literal", "helper", "default", "table"], 1)
    for edited in [None, *parts]:
        parts |= {edited: 2} if edited else {}
        write("paid.py", PLUGIN.format(**parts))
        write(
            "helpers.py", "def extra(more={default}):\n    return {helper} + more".format(**parts)
        )
        write("settings.py", "import numpy as np\nBONUS = np.array([0, {table}])".format(**parts))
        result = evoyard.run(quick(1), plugins=["paid.py"], task="paid")
        assert result.test_score == sum(parts.values()), edited
    assert not Path("__pycache__").exists()


def test_two_closures_from_one_factory_keep_their_own_code():
    def adder(amount):
        return lambda a, b: a + b + amount

    assert [bind(adder(amount))(1, 2) for amount in (10, 20, 10)] == [13, 23, 13]


def test_changing_a_number_compiles_nothing():
    compiled = []
    evoyard.run(quick(1), task="forage")
    with evoyard.jit.compiling(lambda: compiled.append(1)):
        problem = evoyard.problem(
            quick(), task={"name": "forage", "poison": 3, "steps": 20, "exploration": 0.5}
        )
        problem.evaluate([[0] * 40] * 15)
        assert not compiled
        offset = random.randrange(10**9)
        assert bind(lambda a, b: offset)(0, 0) == offset
    assert compiled


def test_a_warm_cache_needs_no_numba_and_a_damaged_one_is_rebuilt(tmp_path):
    env = {"EVOYARD_CACHE": str(tmp_path / "cache")}
    assert [python(PROGRAM, env) for _ in range(2)] == ["2 True", "2 False"]
    (kernel,) = (tmp_path / "cache").iterdir()
    content = kernel.read_bytes()
    for damaged in (content[:100], content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]):
        kernel.write_bytes(damaged)
        assert python(PROGRAM, env) == "2 True"
    assert python(PROGRAM, env) == "2 False"


def test_a_cache_that_cannot_be_written_only_costs_time():
    assert python(PROGRAM, {"EVOYARD_CACHE": str(write("a-file", "") / "cache")}) == "2 True"


def test_several_processes_can_compile_at_once(tmp_path):
    command = [sys.executable, write("program.py", PROGRAM)]
    env = os.environ | {"EVOYARD_CACHE": str(tmp_path / "cache")}
    children = [subprocess.Popen(command, stdout=subprocess.PIPE, env=env) for _ in range(3)]
    assert [child.communicate()[0][:1] for child in children] == [b"2"] * 3
    assert len(list((tmp_path / "cache").iterdir())) == 1


@pytest.mark.parametrize("optimizer", ["pso", "q-learning"])
def test_with_compilation_off_the_same_functions_run_in_python(optimizer, monkeypatch):
    config = quick(
        2,
        task={"name": "navigation", "size": 6, "steps": 30},
        controller="table",
        optimizer=optimizer,
    )
    compiled = evoyard.run(config)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    plain = evoyard.run(config)
    assert [row["steps"] for row in plain.history] == [row["steps"] for row in compiled.history]
    assert plain.policy.parameters == pytest.approx(compiled.policy.parameters, abs=1e-4)
