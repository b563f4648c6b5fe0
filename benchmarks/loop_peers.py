"""DEAP's, pyswarms' and evosax's own loops, each minimizing a vectorized function in [-5, 5]."""

import contextlib
import logging
import random
import tempfile

import numpy as np

GA = {
    "name": "ga",
    "population": 100,
    "crossover": "two-point",
    "crossover_rate": 0.9,
    "mutation": "gaussian",
    "mutation_rate": 0.3,
    "elites": 0,
}
PSO = {"name": "pso", "population": 30}


def deap_ga(function, dimensions, evaluations, seed):
    """`varAnd` and a tournament, as in `eaSimple`, with the settings of GA."""
    from deap import algorithms, base, creator, tools

    if not hasattr(creator, "Individual"):
        creator.create("Fitness", base.Fitness, weights=(-1.0,))
        creator.create("Individual", list, fitness=creator.Fitness)
    random.seed(seed)
    toolbox, best = base.Toolbox(), np.inf
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.5, indpb=0.1)
    population = [
        creator.Individual(random.uniform(-5, 5) for _ in range(dimensions)) for _ in range(100)
    ]
    for _ in range(evaluations // 100):
        values = function(np.clip(population, -5, 5))
        for member, value in zip(population, values, strict=True):
            member.fitness.values = (value,)
        best = min(best, *values)
        population = algorithms.varAnd(tools.selTournament(population, 100, 3), toolbox, 0.9, 0.3)
    return best


def pyswarms_pso(function, dimensions, evaluations, seed):
    """`GlobalBestPSO.optimize`, with the settings of PSO."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
    ):  # It writes report.log.
        from pyswarms.single import GlobalBestPSO

        np.random.seed(seed)
        bounds = np.full(dimensions, -5.0), np.full(dimensions, 5.0)
        swarm = GlobalBestPSO(
            30, dimensions, {"w": 0.729, "c1": 1.429, "c2": 1.429}, bounds, bh_strategy="nearest"
        )
        logging.disable(logging.INFO)
        return swarm.optimize(function, evaluations // 30, verbose=False)[0]


def evosax_cmaes(dimensions, population):
    """Return a function that does one compiled ask and tell on a sphere."""
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import CMA_ES

    strategy = CMA_ES(population_size=population, solution=jnp.zeros(dimensions))
    settings, key = strategy.default_params, jax.random.key(0)
    state = strategy.init(key, jnp.ones(dimensions), settings)

    @jax.jit
    def generation(state):
        genomes, state = strategy.ask(
            jax.random.fold_in(key, state.generation_counter), state, settings
        )
        return strategy.tell(key, genomes, (genomes**2).sum(1), state, settings)[0]

    def advance():
        nonlocal state
        state = jax.block_until_ready(generation(state))

    return advance
