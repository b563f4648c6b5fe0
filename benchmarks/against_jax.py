"""The sections of speed.py that have a peer in JAX."""

import json
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
from rates import CONTROL, HERE, against, folders, process, scoring_rate, training_rate
from timing import CORES, all_cores, row, table

import evoyard
from evoyard.views import amount

LAYER = {"hidden": [16], "scaling": "none"}
SYNCHRONOUS = {"update": "synchronous", "activation": "tanh"}


def check_peers():
    """See that the hand-written peers score genomes as we do, but for the luck of the episodes."""
    import jax
    import jax_peers

    many = {"episodes": 20_000}
    for brain in (SYNCHRONOUS, {}):
        trained = evoyard.run("forage-pso", controller=brain).policy.parameters
        genomes = np.random.default_rng(0).normal(trained, 0.5, (8, 40)).astype(np.float32)
        ours = evoyard.problem("forage-pso", controller=brain, evaluation=many).evaluate(genomes)
        with jax.enable_x64():
            starts = jax_peers.bitboards(np.random.default_rng(0), many["episodes"])
            theirs = jax_peers.on_bitboards(genomes.reshape(8, 4, 10), starts, not brain)
        assert ours.max() > 0.5
        np.testing.assert_allclose(theirs, ours, atol=0.015)
    problem = evoyard.problem(task="pendulum", controller=LAYER, evaluation=many)
    genomes = np.random.default_rng(0).normal(size=(8, problem.dimensions)).astype(np.float32)
    play, starts = jax_peers.pendulum(False), jax_peers.swings(many["episodes"])
    np.testing.assert_allclose(
        jax_peers.one_by_one(play, genomes, starts), problem.evaluate(genomes), rtol=0.01
    )


def race(target=0.95, seeds=range(100, 115), counts=(4, 8, 16)):
    """Time whole commands until they validate at a score. One that never does counts as endless."""
    judge = evoyard.problem(task="forage", evaluation={"episodes": 20_000})
    env = os.environ | {"JAX_COMPILATION_CACHE_DIR": "jax"}

    def ours(seed, target):
        settings = f"--seed={seed}", f"--set=budget.target={target}", "--set=budget.steps=4e8"
        seconds = process("run", "--task=forage", *settings, "--out", out := next(folders))[0]
        result = evoyard.resume(out)
        return (seconds, result.policy.parameters) if result.stopped_by == "target" else None

    def theirs(count, seed, target):
        command, began = [HERE / "jax_forage.py", count, seed, target], time.perf_counter()
        genome = json.loads(subprocess.check_output([sys.executable, *map(str, command)], env=env))
        return genome and (time.perf_counter() - began, genome)

    table(f"To a forage score of {target}", "Command", "Reached", "Median seconds", "Score")
    sides = {"`evoyard run --task forage`": ours}
    sides |= {f"evosax and JAX, {count} episodes": partial(theirs, count) for count in counts}
    for side in sides.values():
        side(0, 0.5)  # This fills the caches.
    outcomes = [[side(seed, target) for side in sides.values()] for seed in seeds]  # In turns.
    for title, own in zip(sides, zip(*outcomes, strict=True), strict=True):
        found = list(filter(None, own))
        seconds = [took for took, _ in found] + [np.inf] * (len(seeds) - len(found))
        score = f"{np.mean([judge.evaluate([g]) for _, g in found]):.3f}" if found else ""
        row(title, f"{len(found)} of {len(seeds)}", f"{np.median(seconds):.2f}", score)


def headline():
    import jax_peers

    check_peers()
    table("Against JAX", "Work", "Evoyard, steps/s", "JAX, steps/s", "Ratio")
    peer = jax_peers.forage()
    for preset in ("forage-pso", "forage-ga"):
        against(f"Whole training, `{preset}`", training_rate(preset), peer)
    for search in ("pso", "ga", "cmaes"):
        small = {"optimizer": {"name": search, "population": 100}, "budget": {"iterations": 1000}}
        ours = training_rate(task="forage", evaluation={"episodes": 4}, **small)
        against(
            f"Whole training, `{search}`, 100 genomes x 4 episodes", ours, jax_peers.forage(100, 4)
        )
    for task, twin in CONTROL.items():
        settings = {"task": task, "controller": LAYER}
        genomes = (
            np.random.default_rng(0)
            .normal(size=(64, evoyard.problem(**settings).dimensions))
            .astype(np.float32)
        )
        ours, peer = scoring_rate(genomes, 64, **settings), jax_peers.control(twin, genomes, 64)
        against(f"Scoring `{task}`, against gymnax", ours, peer)
        if task == "pendulum":
            against(
                "The same, against hand-written JAX", ours, jax_peers.pendulum_rate(genomes, 64)
            )
    with all_cores():  # JAX sizes its pool of threads once, so this takes a new process.
        command = [sys.executable, "-c", "import jax_peers; print(jax_peers.forage_on_all_cores())"]
        peer = float(subprocess.check_output(command, cwd=HERE))
        against(
            f"Whole training, `forage-pso`, on {len(CORES)} cores",
            training_rate("forage-pso"),
            peer,
        )


def shapes():
    import jax_peers

    table(
        "Other shapes of forage",
        "Genomes x episodes, neurons, grid",
        "Evoyard, steps/s",
        "JAX, steps/s",
        "Ratio",
    )
    cases = [(30, episodes, 4, 7) for episodes in (1, 5, 320, 5000)]
    cases += [(8, 1, 4, 7), (8, 320, 4, 7), (2000, 1, 4, 7), (2000, 5, 4, 7), (2000, 64, 4, 7)]
    cases += [(30, 320, neurons, 7) for neurons in (8, 16, 32, 64, 128)] + [
        (200, 1, 32, 7),
        (200, 5, 32, 7),
        (200, 1, 128, 7),
        (200, 5, 128, 7),
    ]
    cases += [(30, 320, 4, 20), (30, 320, 4, 100), (30, 5, 4, 100)]
    for genomes, episodes, neurons, size in cases:
        ours = scoring_rate(
            genomes,
            episodes,
            task={"name": "forage", "size": size},
            controller={"neurons": neurons, **SYNCHRONOUS},
        )
        against(
            f"{genomes} x {episodes}, {neurons}, {size}",
            ours,
            jax_peers.forage(genomes, episodes, neurons, size),
        )


def swarms():
    import jax_swarm

    table("Swarms", "Work", "Evoyard, steps/s", "JAX, steps/s", "Ratio")
    few = {"episodes": 4, "validation_episodes": 4, "test_episodes": 4}
    for robots, iterations in ((20, 60), (20, 600), (200, 4)):
        ours = training_rate(
            plugins=[HERE.parent / "examples/plugins/flock.py"],
            task={"name": "flock", "robots": robots},
            optimizer={"population": 32},
            evaluation=few,
            budget={"iterations": iterations},
        )
        against(
            f"Whole training, {robots} robots of `flock.py`, {iterations} generations",
            ours,
            jax_swarm.rate(robots, 32, 4),
        )
    for agents in (10, 100, 1000):
        rate = scoring_rate(32, 4, task={"name": "team-forage", "agents": agents})
        row(f"Scoring `team-forage`, {agents:,} animats", amount(rate), "", "")
