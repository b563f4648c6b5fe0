"""Writes docs/scores.md: what each pairing scores with names alone, and how the searches rank."""

import contextlib
from pathlib import Path

import numpy as np
from scipy import stats
from timing import row, table

import evoyard
from evoyard.views import amount, figure

SEEDS = 5
CONTROLLERS = ("recurrent", "mlp", "sofnn", "table")
SEARCHES = ("cmaes", "pso", "ga", "de", "es", "random")
OPTIMIZERS = ("cmaes", "pso", "ga", "sga", "q-learning", "sarsa")
STEPS = {
    "forage": 200e6,
    "navigation": 10e6,
    "acrobot": 30e6,
    "mountain-car": 30e6,
    "pendulum": 30e6,
    "forecast": 10e6,
}


def medians(task, optimizers, **settings):
    plan = {"seeds": SEEDS, "vary": {"optimizer": list(optimizers)}}
    return evoyard.study(task=task, study=plan, **settings).variants


def untrained(task, controller):
    """The mean test score of random weights from a search's starting range."""
    problem = evoyard.problem(task=task, controller=controller, evaluation={"episodes": 100})
    spread = problem.config.controller.spread
    return problem.evaluate(
        np.random.default_rng(0).uniform(-spread, spread, (200, problem.dimensions))
    ).mean()


def cell(variant):
    if not variant.runs:
        return "fails"
    failed = f", {len(variant.failures)} failed" if variant.failures else ""
    score, steps = np.median(variant.values()), np.median(variant.values("steps"))
    return f"{figure(score)} ({amount(steps)}{failed})"


def main():
    print("# What each pairing scores\n")
    print("`python benchmarks/scores.py` writes this page. Each figure is the median test score of")
    print(f"{SEEDS} seeds, with the training steps in brackets. Only the names were set, so the")
    print("settings and budgets are those of the task's preset. Untrained is the mean score of 200")
    print("random genomes.")
    for task in ("forage", "navigation"):
        table(task, "Controller", "Untrained", *(f"`{name}`" for name in OPTIMIZERS))
        for controller in CONTROLLERS:
            variants = medians(task, OPTIMIZERS, controller=controller)
            row(f"`{controller}`", figure(untrained(task, controller)), *map(cell, variants))

    table("Searches at equal steps", "Task", "Steps", *(f"`{name}`" for name in SEARCHES))
    ranks = []
    for task, steps in STEPS.items():
        # The same population for each, and no tuning from the preset.
        searches = [{"name": name, "population": 32, "penalty": 0.0} for name in SEARCHES]
        searches[0] |= {"sigma": 0.3}
        settings = {
            "budget": {"steps": steps},
            "evaluation": {"episodes": 32 if task == "forage" else 8, "validate_every": 5},
        }
        scores = [np.median(variant.values()) for variant in medians(task, searches, **settings)]
        ranks.append(stats.rankdata(np.negative(scores)))
        row(task, amount(steps), *map(figure, scores))
    row("Mean rank", "", *(f"{rank:.1f}" for rank in np.mean(ranks, axis=0)))
    print("\nHere each search has a population of 32, and otherwise its own defaults. The one with")
    print("the best mean rank is the default optimizer.")


if __name__ == "__main__":
    with (
        (Path(__file__).parents[1] / "docs/scores.md").open("w") as page,
        contextlib.redirect_stdout(page),
    ):
        main()
