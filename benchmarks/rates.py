"""What the sections of speed.py time: a problem, a whole run, or a whole command."""

import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import numpy as np
from timing import fastest, row

import evoyard
from evoyard.views import amount

EVOYARD = [sys.executable, "-m", "evoyard"]
HERE = Path(__file__).absolute().parent
CONTROL = {
    "pendulum": "Pendulum-v1",
    "cartpole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "mountain-car-continuous": "MountainCarContinuous-v0",
}
folders = (f"run{number}" for number in count())


def scoring_rate(genomes, episodes, threads=1, **settings):
    """Live steps a second of `problem.evaluate`, which includes the resets and the scores."""
    problem = evoyard.problem(evaluation={"episodes": episodes}, threads=threads, **settings)
    if isinstance(genomes, int):
        genomes = np.random.default_rng(0).uniform(-10, 10, (genomes, problem.dimensions))
    problem.evaluate(genomes)
    return problem.steps / fastest(lambda: problem.evaluate(genomes))


def training_rate(config=None, **settings):
    """Training steps for each second of a whole `evoyard.run`, with its test and its folder."""
    steps = evoyard.run(config, **settings).steps
    return steps / fastest(lambda: evoyard.run(config, out=next(folders), **settings), 2)


def process(*arguments, **env):
    """Seconds and peak megabytes of a whole command."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [*EVOYARD, *arguments],
        env=os.environ | env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def against(title, ours, theirs, digits=1):
    row(title, amount(ours), amount(theirs), f"{ours / theirs:.{digits}f}x")
