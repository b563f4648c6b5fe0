"""However a run is stopped, it resumes to the unbroken run's exact result."""

import os
import random
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support import (
    EVOYARD,
    STOPPABLE,
    STOPS,
    WINDOWS,
    cli,
    needs_signals,
    stored_trace,
    wait_until,
    write,
)

KILLED = 1 if WINDOWS else -signal.SIGKILL  # The exit code after `Popen.kill`.
# Saving at every iteration puts many of the kills in the middle of a write.
EAGER = """
    from evoyard.training import loop
    loop.CHECKPOINT_SECONDS, loop.CHECKPOINT_SHARE = 0, 1e9
"""
COMMON = 'plugins = ["eager.py"]\nevaluation = { episodes = 8, validation_episodes = 8, test_episodes = 16, validate_every = 3 }\n'
CONFIGS = {
    "search": 'task = "forage"\nbudget.iterations = 90\nschedule = [{ until = 20, task.exploration = 1 }]\noptimizer = "{}"',
    "learner": 'task = "navigation"\nbudget.iterations = 200\noptimizer = "{}"',
    "teams": 'task = "pursuit"\nbudget.iterations = 25\noptimizer = "{}"',
    "set": 'task = "maze"\nbudget.iterations = 15\noptimizer = "{}"',
    "study": 'task = "forage"\nbudget.iterations = 25\nstudy = { seeds = 2, vary.optimizer = ["{}", "ga"] }',
}


def prepare(kind, optimizer):
    write("eager.py", EAGER)
    write("job.toml", COMMON + CONFIGS[kind].replace("{}", optimizer))
    return ["study" if kind == "study" else "run", "job.toml"]


def start(*arguments, **options):
    return subprocess.Popen(
        [*EVOYARD, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **STOPPABLE,
        **options,
    )


def courses(folder):
    return {
        str(file.relative_to(folder)): stored_trace(file.parent)
        for file in Path(folder).rglob("result.json")
    }


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_at_random(kind, optimizer, kills, seed):
    command, rng, landed, trials = prepare(kind, optimizer), random.Random(seed), 0, 0
    cli(*command, "--out", "cold")
    began = time.monotonic()
    cli(*command, "--out", "whole")
    span = time.monotonic() - began
    while landed < kills:
        folder, trials = f"broken{trials}", trials + 1
        for arguments in ([*command, "--out", folder], ["resume", folder], ["resume", folder]):
            child = start(*arguments)
            wait_until(Path(folder).exists)
            time.sleep(rng.uniform(0, 0.7 * span))
            workers = []
            with suppress(psutil.NoSuchProcess):  # On Windows, one that has ended is gone at once.
                workers = psutil.Process(child.pid).children(recursive=True)
            child.kill()
            assert "Error" not in child.communicate()[1]
            landed += child.returncode == KILLED
            wait_until(lambda workers=workers: all(map(is_gone, workers)), 10)
        cli("resume", folder)
        assert courses(folder) == courses("whole")
        assert not list(Path(folder).glob("*.partial"))


@pytest.mark.parametrize(
    ("kind", "optimizer"),
    [
        ("search", "pso"),
        ("learner", "sga"),
        ("study", "pso"),
        ("teams", "cmaes"),
        ("set", "novelty"),
    ],
)
def test_kill_9_loses_nothing(kind, optimizer):
    kill_at_random(kind, optimizer, kills=1, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "optimizer"),
    [
        *(("search", name) for name in ("pso", "ga", "cmaes", "es", "de")),
        *(("learner", name) for name in ("sga", "q-learning", "sarsa")),
        *(("study", name) for name in ("cmaes", "sga")),
    ],
)
def test_200_random_kills_lose_nothing(kind, optimizer):
    kill_at_random(kind, optimizer, kills=20, seed=optimizer)


@needs_signals
@pytest.mark.parametrize("number", STOPS)
def test_an_interrupt_saves_and_says_how_to_continue(number):
    settings = ["forage-ga", "--set", "evaluation.episodes=50", "--set", "budget.iterations=100000"]
    child = start("run", *settings, "--out", "broken")
    while "iteration 1/" not in child.stderr.readline():
        assert child.poll() is None
    time.sleep(0.1)
    child.send_signal(number)
    assert "evoyard resume broken" in child.communicate()[1]
    assert child.returncode == 130
    budget = f"budget.iterations={len(Path('broken/history.csv').read_text().splitlines()) + 5}"
    cli("resume", "broken", "--set", budget)
    cli("run", *settings, "--set", budget, "--out", "whole")
    assert stored_trace("broken") == stored_trace("whole")


@needs_signals
@pytest.mark.parametrize(
    "endless",
    [
        ["forage-pso", "--set", "task.steps=1e7", "--set", "evaluation.episodes=1e5"],
        ["--task", "function", "--set", "task.function=nap:nap"],
    ],
)
def test_ctrl_c_does_not_wait_for_a_long_iteration(endless):
    write("nap.py", "import time\ndef nap(x):\n    time.sleep(3600)")
    cli("run", "forage-pso", "--set", "budget.iterations=1")
    child = start("run", *endless)
    child.stderr.readline()
    time.sleep(1)
    workers = psutil.Process(child.pid).children(recursive=True)
    child.send_signal(STOPS[0])
    child.communicate(timeout=20)  # The iteration would take hours.
    assert child.returncode == 130
    assert all(map(is_gone, workers))


def test_a_full_disk_leaves_the_last_checkpoint():
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of files")
    command = prepare("search", "random")
    cli(*command, "--out", "whole")
    room = os.path.getsize("whole/checkpoint.npz") - 3000  # noqa: PTH202
    failed = cli(
        *command,
        "--out",
        "full",
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "Cannot write full" in failed.stderr
    assert 1 < len(Path("full/history.csv").read_text().splitlines()) < 90
    cli("resume", "full")
    assert courses("full") == courses("whole")
