"""The searches on BBOB in 10 dimensions, beside pycma and DEAP's and pyswarms' own loops."""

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


if __name__ == "__main__":
    table(
        f"Expected evaluations to {PRECISION:g}, over 15 instances",
        "Function",
        "`cmaes`",
        "pycma",
        "Ratio",
    )
    for number in UNIMODAL:
        a, b = (expected_evaluations(method, number) for method in (ours, pycma))
        row(f"f{number}", f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.2f}")

    table(
        "Error after 9,000 evaluations, on 24 functions x 15 instances",
        "Search",
        "Peer",
        "Ratio of errors",
        "Functions where ours is better",
        "Worse",
    )
    for search, name, peer in (
        (loop_peers.PSO, "pyswarms", loop_peers.pyswarms_pso),
        (loop_peers.GA, "DEAP", loop_peers.deap_ga),
    ):
        errors = PRECISION + np.array(
            [
                [
                    (
                        evoyard.minimize(
                            f, **SHAPE, optimizer=search, evaluations=9000, vectorized=True, seed=i
                        ).value,
                        peer(f, DIMENSIONS, 9000, i),
                    )
                    for i in INSTANCES
                    for f in [function(number, i)]
                ]
                for number in range(1, 25)
            ]
        )
        test = stats.mannwhitneyu(errors[..., 0], errors[..., 1], axis=1)
        clear, lower = test.pvalue < 0.05 / 24, test.statistic < len(INSTANCES) ** 2 / 2
        ratio = stats.gmean(np.divide(*np.median(errors, axis=1).T))
        row(
            f"`{search['name']}`",
            name,
            f"{ratio:.2f}",
            (clear & lower).sum(),
            (clear & ~lower).sum(),
        )
