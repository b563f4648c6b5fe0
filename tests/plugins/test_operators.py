"""What the options of the GA and of PSO do, one at a time."""

import random
from array import array

import numpy as np
import pytest

import evoyard
from evoyard_plugins.optimizers.ga import swap_at_random
from evoyard_plugins.optimizers.libraries import rebuilt


def parents_of_copies(scores, **options):
    """Return the place of each child's parent, in a GA that only selects."""
    asker = evoyard.optimizer(
        "ga", dimensions=1, population=len(scores), crossover_rate=0, mutation_rate=0, **options
    )
    places = {gene: place for place, gene in enumerate(asker.ask()[:, 0])}
    asker.tell(scores)
    return np.array([places[gene] for gene in asker.ask()[:, 0]])


@pytest.mark.parametrize(
    ("options", "mean_rank"),
    [
        ({"selection": "tournament"}, 3 / 4),
        ({"selection": "tournament", "tournament_size": 9}, 9 / 10),
        ({"selection": "roulette"}, 2 / 3),
        ({"selection": "truncation"}, 3 / 4),
    ],
    ids=str,
)
def test_ga_selects_with_the_pressure_of_its_rule(options, mean_rank):
    parents = parents_of_copies(np.arange(1000) - 5000, **options)
    assert parents.mean() / 1000 == pytest.approx(mean_rank, abs=0.03)


def test_ga_keeps_its_best_through_worse_generations():
    asker = evoyard.optimizer("ga", dimensions=4, population=10)
    best = asker.ask()[-1]
    for generation in range(4):
        asker.ask()
        asker.tell(np.arange(10) - 100 * generation)
    assert (asker.favourite() == best).all()


@pytest.mark.parametrize(("neighbours", "informed"), [(1, [1, 8]), (2, [1, 2, 7, 8])])
def test_pso_in_a_ring_tells_only_the_neighbours_on_both_sides(neighbours, informed):
    ring = {"neighbourhood": "ring", "neighbours": neighbours}
    asker = evoyard.optimizer("pso", dimensions=30, population=9, inertia=0, **ring)
    before = asker.ask()
    asker.tell([9, 1, 2, 3, 4, 3, 2, 1, 0])
    toward_the_best = ((asker.ask() - before) * (before[0] - before) > 0).all(axis=1)
    assert np.flatnonzero(toward_the_best).tolist() == informed


@pytest.mark.parametrize("genes", [1, 7, 1000])
def test_uniform_crossover_is_that_of_deap_to_the_draw(genes):
    ours, theirs = (
        [array("d", parent) for parent in np.arange(2 * genes).reshape(2, -1)] for _ in range(2)
    )
    swap_at_random(*ours, draws := random.Random(3))
    rebuilt("deap.tools.crossover", random=(deaps := random.Random(3))).cxUniform(*theirs, 0.5)
    assert ours == theirs
    assert draws.random() == deaps.random()
