"""The sections of speed.py on the time that does not go into steps."""

import os
import pty
import subprocess
import threading
import time
from contextlib import suppress
from functools import partial

import numpy as np
from rates import CONTROL, EVOYARD, folders, process, scoring_rate
from timing import CORES, all_cores, fastest, row, table

import evoyard
from evoyard.views import amount


def commands():
    table("Whole commands", "Command", "Seconds")
    brief = "run", "forage-pso", "--set", "budget.iterations=1"
    row("`evoyard --help`", f"{fastest(lambda: process('--help')):.2f}")
    row(
        "A cold start: one iteration of `forage-pso`, compiling all",
        f"{min(process(*brief, EVOYARD_CACHE=next(folders))[0] for _ in range(3)):.2f}",
    )
    cold = (process("run", "--task", "cartpole", EVOYARD_CACHE=next(folders)) for _ in range(3))
    row("A cold start to solved CartPole", f"{min(cold)[0]:.2f}")
    row("A warm start", f"{fastest(lambda: process(*brief)):.2f}")
    for arguments in (["forage-pso"], *(["--task", task] for task in (*CONTROL, "mountain-car"))):
        row(
            f"`evoyard run {' '.join(arguments)}`",
            f"{fastest(lambda arguments=arguments: process('run', *arguments)):.2f}",
        )
    evoyard.run("forage-pso", out="one")
    with all_cores():
        evoyard.study(
            "forage-pso",
            study={"seeds": 10, "vary": {"optimizer.population": [10, 20, 30, 40]}},
            out="forty",
        )
    for title, folder in (("a run", "one"), ("a study of 40 runs", "forty")):
        row(
            f"`evoyard report` on {title}",
            f"{fastest(lambda folder=folder: process('report', folder), 0, 2):.2f}",
        )


def share_outside_the_engine(preset):
    """The share of the iterations' time that is not spent in `RolloutPool.play`."""
    from evoyard.engine.rollouts import RolloutPool

    play, inside = RolloutPool.play, []

    def timed(*arguments):
        began = time.perf_counter()
        result = play(*arguments)
        inside.append(time.perf_counter() - began)
        return result

    RolloutPool.play = timed
    result = evoyard.run(preset)
    RolloutPool.play = play
    return 1 - sum(inside[:-1]) / result.history[-1]["seconds"]


def share_in_step(name, **settings):
    """The share of the training time that is spent in a Gymnasium environment's `step`."""
    import gymnasium

    inside = [0.0]

    class Timed(gymnasium.Wrapper):
        def step(self, action):
            began = time.perf_counter()
            outcome = self.env.step(action)
            inside[0] += time.perf_counter() - began
            return outcome

    class Marks(evoyard.Reporter):
        name = "marks"

        def iterated(self, run, record):
            marks.append((time.perf_counter(), inside[0]))

    marks = []
    task = {"name": "gymnasium", "id": lambda: Timed(gymnasium.make(name)), "isolate": False}
    evoyard.run(task=task, reporters=[Marks], **settings)
    (began, before), (ended, after) = marks[len(marks) // 10], marks[-1]
    return (after - before) / (ended - began)


def seconds_on_a_terminal(reporters):
    master, slave = pty.openpty()
    arguments = (
        "run",
        "forage-ga",
        "--set",
        "budget.iterations=1000",
        "--set",
        f"reporters={reporters}",
        "--out",
        (out := next(folders)),
    )
    child = subprocess.Popen(
        [*EVOYARD, *arguments],
        stdout=slave,
        stderr=slave,
        env=os.environ | {"TERM": "xterm-256color"},
    )
    os.close(slave)

    def drain():
        with os.fdopen(master, "rb", buffering=0) as terminal, suppress(OSError):
            while terminal.read(65536):
                pass

    threading.Thread(target=drain).start()
    child.wait()
    return evoyard.resume(out).seconds


def overheads():
    table("Overheads and scaling", "What", "Figure")
    for preset in ("forage-pso", "forage-ga"):
        row(
            f"Optimizer and host, in an iteration of `{preset}`",
            f"{min(share_outside_the_engine(preset) for _ in range(3)):.0%}",
        )
    for name, optimizer, iterations in (
        ("CartPole-v1", "cmaes", 25),
        ("LunarLander-v3", "cmaes", 8),
        ("Acrobot-v1", "sarsa", 100),
        ("CartPole-v1", "sga", 1000),
    ):
        share = share_in_step(name, optimizer=optimizer, budget={"iterations": iterations})
        row(f"Time in `step` of {name}, with `{optimizer}`", f"{share:.0%}")
    for title, task, controller in (
        ("the animat", "forage", {}),
        ("128 neurons", "forage", {"neurons": 128}),
    ):
        problem = evoyard.problem(task=task, controller=controller)
        policy, seen = problem.policy(np.ones(problem.dimensions)), np.zeros(5, np.float32)
        row(
            f"`Policy.act`, {title}",
            f"{fastest(lambda p=policy, s=seen: [p.act(s) for _ in range(1000)]) * 1e3:.1f} us",
        )
    usual = fastest(lambda: evoyard.run("forage-pso"))
    for key, value in (
        ("budget.iterations", 1200),
        ("optimizer.population", 300),
        ("evaluation.episodes", 3000),
    ):
        took = fastest(partial(evoyard.run, "forage-pso", **{key: value}), 0, 1)
        row(f"Time of `forage-pso` at ten times `{key}`", f"{took / usual:.1f}x")
    watched, alone = np.min(
        [[seconds_on_a_terminal(r) for r in (["dashboard"], [])] for _ in range(3)], axis=0
    )
    row(f"The dashboard, on a run of {alone:.0f} s", f"{watched / alone - 1:+.1%}")
    one = scoring_rate(2000, 300, task="forage")
    with all_cores():
        engine = scoring_rate(2000, 300, threads=len(CORES), task="forage")
        row(f"{len(CORES)} threads against one, 2,000 genomes", f"{engine / one:.2f}x")
        began = time.perf_counter()
        (variant,) = evoyard.study("forage-pso", study={"seeds": 200}, out=next(folders)).variants
        rate = variant.values("steps").sum() / (time.perf_counter() - began)
        row(
            f"A study of 200 `forage-pso` runs on {len(CORES)} cores",
            f"{amount(rate)} steps/s, {rate / engine:.0%} of the engine on all cores",
        )
