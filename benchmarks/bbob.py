"""The searches on BBOB in 10 dimensions, beside pycma and DEAP's and pyswarms' own loops."""

from functools import partial

import cma
import ioh
import loop_peers
import numpy as np
from scipy import stats
from timing import row, table

import evoyard

DIMENSIONS, INSTANCES, PRECISION = 10, range(1, 16), 1e-8
UNIMODAL = (1, 2, 5, 6, 8, 9, 10, 11, 12, 13, 14)  # Rosenbrock, 8 and 9, has one more minimum.
SHAPE = {"dimensions": DIMENSIONS, "bounds": (-5, 5)}


def function(number, instance):
    problem = ioh.get_problem(number, instance, DIMENSIONS)
    return lambda points: np.array(problem(np.asarray(points).tolist())) - problem.optimum.y


def ours(f, seed):
    best = evoyard.minimize(
        f,
        **SHAPE,
        optimizer="cmaes",
        evaluations=10**5,
        target=PRECISION,
        vectorized=True,
        seed=seed,
    )
    return best.evaluations, best.value <= PRECISION


def pycma(f, seed):
    """With the same first step size, bounds, random starts and doubling restarts."""
    rng, used, population = np.random.default_rng(seed), 0, 10
    while used < 10**5:
        options = {
            "bounds": [-5, 5],
            "seed": int(rng.integers(1, 2**31)),
            "popsize": population,
            "verbose": -9,
        }
        search = cma.CMAEvolutionStrategy(rng.uniform(-5, 5, DIMENSIONS), 1.5, options)
        while not search.stop() and used < 10**5:
            values = f(points := search.ask())
            search.tell(points, values.tolist())
            used += len(points)
            if values.min() <= PRECISION:
                return used, True
        population *= 2
    return used, False


def expected_evaluations(method, number):
    used, solved = np.array([method(function(number, i), i) for i in INSTANCES]).T
    return used.sum() / solved.sum()


def against_pycma():
    title = f"Expected evaluations to {PRECISION:g}, over 15 instances"
    table(title, "Function", "`cmaes`", "pycma", "Ratio")
    for number in UNIMODAL:
        a, b = (expected_evaluations(method, number) for method in (ours, pycma))
        row(f"f{number}", f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.2f}")


def minimized(search, f, dimensions, evaluations, seed):
    options = {"optimizer": search, "evaluations": evaluations, "vectorized": True, "seed": seed}
    return evoyard.minimize(f, dimensions=dimensions, bounds=(-5, 5), **options).value


def errors_of(method):
    """A row for each function, with the error on each instance."""
    return PRECISION + np.array(
        [[method(function(n, i), DIMENSIONS, 9000, i) for i in INSTANCES] for n in range(1, 25)]
    )


def against_loops():
    title = "Error after 9,000 evaluations, on 24 functions x 15 instances"
    table(title, "Search", "Peer", "Ratio of errors", "Functions where ours is better", "Worse")
    confinements = ("damped", "mirrored", "clipped")
    swarms = {f"`pso`, {c}": loop_peers.PSO | {"confinement": c} for c in confinements}
    for searches, name, peer in (
        (swarms, "pyswarms", loop_peers.pyswarms_pso),
        ({"`ga`": loop_peers.GA}, "DEAP", loop_peers.deap_ga),
    ):
        theirs = errors_of(peer)
        for label, search in searches.items():
            errors = errors_of(partial(minimized, search))
            test = stats.mannwhitneyu(errors, theirs, axis=1)
            clear, lower = test.pvalue < 0.05 / 24, test.statistic < len(INSTANCES) ** 2 / 2
            ratio = stats.gmean(np.median(errors, axis=1) / np.median(theirs, axis=1))
            row(label, name, f"{ratio:.2f}", (clear & lower).sum(), (clear & ~lower).sum())


if __name__ == "__main__":
    against_pycma()
    against_loops()
