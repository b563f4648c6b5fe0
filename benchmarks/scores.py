"""Writes the tables of docs/scores.md. Name some, such as `pairings`, to write only those.

The defaults were tuned on seeds below 30, and are judged on others.
"""

import contextlib
import io
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from pages import DOCS, write_section
from scipy import stats
from timing import row, table

import evoyard
from evoyard.views import amount, figure

ROOT = Path(__file__).parents[1]
SEEDS = range(100, 105)
CONTROLLERS = ("recurrent", "mlp", "sofnn", "table")
SEARCHES = ("cmaes", "pso", "ga", "de", "es", "random")
OPTIMIZERS = ("cmaes", "pso", "ga", "sga", "q-learning", "sarsa")
STEPS = {
    "forage": 100e6,
    "navigation": 10e6,
    "acrobot": 10e6,
    "mountain-car": 10e6,
    "pendulum": 30e6,
    "forecast": 10e6,
}
ENVIRONMENTS = ("FrozenLake-v1", "Taxi-v4", "CliffWalking-v1", "Blackjack-v1", "LunarLander-v3")
BODIES = ("Swimmer-v5", "Hopper-v5", "HalfCheetah-v5", "InvertedDoublePendulum-v5")
BODY_STEPS, BODY_SEEDS = 200_000, range(100, 110)  # Their scores spread too widely for five.


def runs(config=None, seeds=SEEDS, **settings):
    plan = {"seeds": len(seeds)}
    (variant,) = evoyard.study(config, seed=seeds[0], study=plan, **settings).variants
    assert not variant.failures, variant.failures
    return variant


def median(variant, name="test_score"):
    return float(np.median(variant.values(name)))


def spread(scores):
    return f"{figure(np.median(scores))} ({figure(min(scores))} to {figure(max(scores))})"


def untrained(task, controller):
    """The mean score of random weights from a search's starting range."""
    problem = evoyard.problem(task=task, controller=controller, evaluation={"episodes": 100})
    config = problem.config
    reach = config.controller.spread_for(config.task.observations.inputs())
    genomes = np.random.default_rng(0).uniform(-reach, reach, (200, problem.dimensions))
    return problem.evaluate(genomes).mean()


def pairings():
    for task in ("forage", "navigation"):
        table(f"Pairings on {task}", "Controller", "Untrained", *(f"`{n}`" for n in OPTIMIZERS))
        for controller in CONTROLLERS:
            variants = [runs(task=task, controller=controller, optimizer=n) for n in OPTIMIZERS]
            cells = [f"{median(v):.3g} ({amount(median(v, 'steps'))})" for v in variants]
            row(f"`{controller}`", f"{untrained(task, controller):.4g}", *cells)
    print("\nOnly the names were set, and the presets tune a few pairings. Steps are in brackets.")
    print("Untrained is the mean of 200 random genomes.")


def animat():
    table("The animat", "Run", "Weights", "Steps", "Score")
    for title, config in {
        "`--task forage`": {"task": "forage"},
        "`forage-best`": "forage-best",
        "`examples/forage-larger-brain.toml`": ROOT / "examples/forage-larger-brain.toml",
    }.items():
        variant = runs(config)
        counts = (amount(median(variant, name)) for name in ("parameters", "steps"))
        row(title, *counts, spread(variant.values()))


def searches():
    table("Searches at equal steps", "Task", "Steps", *(f"`{name}`" for name in SEARCHES))
    ranks = []
    for task, steps in STEPS.items():
        scores = [median(runs(task=task, optimizer=n, budget={"steps": steps})) for n in SEARCHES]
        ranks.append(stats.rankdata(np.negative(scores)))
        row(task, amount(steps), *map(figure, scores))
    row("Mean rank", "", *(f"{rank:.1f}" for rank in np.mean(ranks, axis=0)))
    print("\nEach has its defaults. The presets of forage and pendulum tune `cmaes` alone.")


def minigrid():
    import gymnasium
    from minigrid.wrappers import ImgObsWrapper

    return ImgObsWrapper(gymnasium.make("MiniGrid-Empty-5x5-v0"))


def environment_row(title, task, **settings):
    variant = runs(task=task, **settings)
    chosen = " + ".join(f"`{variant.runs[0].result[kind]}`" for kind in ("controller", "optimizer"))
    row(title, chosen, amount(median(variant, "steps")), spread(variant.values()))


def environments():
    table("Gymnasium, with only the id", "Environment", "Chosen", "Steps", "Score")
    for name in ENVIRONMENTS:
        environment_row(name, name)


def sparse():
    table("A sparse reward, in 50,000 steps", "Environment", "Chosen", "Steps", "Score")
    environment_row("MiniGrid-Empty-5x5-v0, its image", minigrid, budget={"steps": 50_000})


def bodies():
    import linear_peers as peers

    title = f"MuJoCo, at {BODY_STEPS:,} steps, on {len(BODY_SEEDS)} seeds"
    table(title, "Environment", "ARS", "pycma", "Evoyard", "Evoyard, half the steps")
    tested = {"test_episodes": peers.TEST_EPISODES}
    for name in BODIES:
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            jobs = [partial(peers.score, m, name, BODY_STEPS) for m in (peers.ars, peers.pycma)]
            theirs = [list(scores) for scores in [pool.map(job, BODY_SEEDS) for job in jobs]]
        ours = [
            runs(seeds=BODY_SEEDS, task=name, budget={"steps": steps}, evaluation=tested).values()
            for steps in (BODY_STEPS, BODY_STEPS // 2)
        ]
        row(name, *map(spread, theirs + ours))
    print("\nThe peers are linear policies (`benchmarks/linear_peers.py`), and finish the")
    print("iteration that passes the budget. Evoyard stays within it, but its 1,600 steps of")
    print("warm-up and its validation are not counted.")


def real_series():
    from statsmodels import datasets

    def load(name):
        return getattr(datasets, name).load_pandas().data

    return {
        "Sunspots": load("sunspots").SUNACTIVITY,
        "Nile": load("nile").volume,
        "El Nino": load("elnino").iloc[:, 1:].to_numpy().ravel(),
        "CO2": load("co2").co2.interpolate(),
        "GDP": load("macrodata").realgdp,
        "Unemployment": load("macrodata").unemp,
    }


def least_squares_rmse(values):
    """On three lags and a constant, with the task's own training and test parts."""
    inputs = np.column_stack([values[2:-1], values[1:-2], values[:-3], np.ones(len(values) - 3)])
    trained, tested = (round(share * len(values)) - 3 for share in (0.6, 0.8))
    weights = np.linalg.lstsq(inputs[:trained], values[3:][:trained])[0]
    return np.sqrt(np.mean((inputs[tested:] @ weights - values[3:][tested:]) ** 2))


def forecasts():
    from evoyard_tasks.forecast import series

    table(
        "Forecasts: RMSE on the test part",
        "Series",
        "Least squares",
        "Default",
        "Ratio",
        "SOFNN + SGA",
    )

    def forecast_row(title, values, **options):
        task, linear = {"name": "forecast", **options}, least_squares_rmse(values)
        ours, papers = (-median(runs(task=task, **more)) for more in ({}, {"optimizer": "sga"}))
        row(title, figure(linear), figure(ours), f"{ours / linear:.2f}", figure(papers))

    with tempfile.TemporaryDirectory() as folder:
        for title, values in real_series().items():
            np.savetxt(file := Path(folder, "series.csv"), values)
            forecast_row(title, np.asarray(values, float), file=file)
    for name in ("logistic", "lorenz"):
        forecast_row(f"Built in: {name}", getattr(series, name)(3000), series=name)
    print("\nThe first six are statsmodels' data sets, with CO2's gaps interpolated.")


SECTIONS = pairings, animat, searches, environments, sparse, bodies, forecasts

if __name__ == "__main__":
    for section in SECTIONS:
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with contextlib.redirect_stdout(io.StringIO()) as text:
                section()
            print(text.getvalue(), flush=True)
            write_section(DOCS / "scores.md", section.__name__, text.getvalue())
