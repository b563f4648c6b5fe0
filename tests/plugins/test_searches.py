import random
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

import evoyard
from support import names

SEARCHES = names("optimizer", evoyard.Search)


def bowl(x):
    return float(((x - 1) ** 2).sum())


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("budget", [1, 333])
def test_minimize_keeps_to_its_budget_and_bounds_and_returns_the_best_it_saw(search, budget):
    low, high, seen = np.array([-5, 2, 0.5]), np.array([0, 3, 0.5]), []
    best = evoyard.minimize(
        lambda x: seen.append(x.copy()) or bowl(x),
        bounds=(low, high),
        optimizer=search,
        evaluations=budget,
    )
    assert best.evaluations == len(seen) == budget
    assert ((low <= seen) & (seen <= high)).all()
    assert best.value == bowl(best.x) == min(map(bowl, seen))


@pytest.mark.parametrize("search", SEARCHES)
def test_values_that_are_not_finite_never_win(search):
    def holey(x):
        return [np.nan, -np.inf, np.inf, bowl(x)][int(abs(x[0]) * 1000) % 4]

    best = evoyard.minimize(holey, dimensions=2, bounds=(-5, 5), optimizer=search, evaluations=600)
    assert best.value == bowl(best.x)
    with pytest.raises(evoyard.EvoyardError, match="no finite value"):
        evoyard.minimize(lambda x: np.nan, dimensions=2, optimizer=search, evaluations=300)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("population", [1, 2, 3, 4, 5, 7])
def test_tiny_and_odd_populations_work_or_are_refused(search, population):
    try:
        asker = evoyard.optimizer(search, dimensions=1, population=population, seed=2**80)
    except evoyard.InputError:
        assert population < 4
        return
    for _ in range(30):
        genomes = asker.ask()
        assert genomes.shape == (population, 1)
        asker.tell(-np.abs(genomes[:, 0]))


OPTIONS = [
    *({"name": "ga", "selection": s} for s in ("roulette", "truncation")),
    *({"name": "ga", "crossover": c} for c in ("one-point", "two-point", "uniform", "blend")),
    *({"name": "ga", "mutation": m} for m in ("gaussian", "polynomial")),
    {"name": "ga", "elites": 0},
    {"name": "pso", "neighbourhood": "ring"},
    {"name": "pso", "random_inertia": True},
    {"name": "pso", "velocity_limit": 0.5},
    {"name": "de", "strategy": "rand"},
    {"name": "cmaes", "covariance": "diagonal"},
    {"name": "cmaes", "restarts": False},
]


@pytest.mark.parametrize("table", OPTIONS, ids=str)
def test_each_option_changes_the_search_and_still_conforms(table):
    from evoyard.testing import assert_conforms

    iterations = 400 if "restarts" in table else 5

    def course(table):
        asker = evoyard.optimizer(table, dimensions=4, bounds=(-5, 5))
        for _ in range(iterations):
            asker.tell([-bowl(x) for x in asker.ask()])
        return asker.ask().tolist()

    assert course(table) != course({"name": table["name"]})
    assert_conforms(table["name"], **{key: value for key, value in table.items() if key != "name"})


def test_pso_follows_the_papers_equation():
    from evoyard.seeds import Purpose, Seeds

    asker = evoyard.optimizer("pso", dimensions=3, population=5, initial_range=(-10, 10), seed=4)
    seeds = Seeds(4)
    start = seeds.generator(Purpose.OPTIMIZER)
    x, v = start.uniform(-10, 10, (5, 3)), start.uniform(-10, 10, (5, 3))
    own = x.copy()
    for iteration in range(1, 20):
        np.testing.assert_allclose(asker.ask(), x, atol=1e-9)
        asker.tell([-bowl(row) for row in x])
        own = np.array([min(pair, key=bowl) for pair in zip(own, x, strict=True)])
        rng = seeds.generator(Purpose.OPTIMIZER, iteration)
        v = (
            0.729 * v
            + 1.429 * rng.random((5, 3)) * (own - x)
            + 1.429 * rng.random((5, 3)) * (min(own, key=bowl) - x)
        )
        x = x + v


def test_the_papers_ga_cuts_in_the_middle_and_redraws_one_gene():
    asker = evoyard.optimizer("ga", dimensions=8, population=400, initial_range=(-10, 10))
    parents = asker.ask()
    asker.tell(np.arange(400))
    owners = [
        [next(iter(np.flatnonzero(parents[:, g] == child[g])), -1) for g in range(8)]
        for child in asker.ask()
    ]
    assert all(len(set(half) - {-1}) == 1 for row in owners for half in (row[:4], row[4:]))
    assert np.bincount([row.count(-1) for row in owners]) / 400 == pytest.approx(
        [0.1, 0.9], abs=0.05
    )


@pytest.mark.parametrize("strategy", ["rand", "current-to-best"])
def test_de_builds_each_trial_from_the_members_that_have_won(strategy):
    asker = evoyard.optimizer("de", dimensions=3, population=6, strategy=strategy, crossover_rate=1)
    members = trials = asker.ask()
    for _ in range(8):
        asker.tell([-bowl(x) for x in trials])
        members = np.array([min(pair, key=bowl) for pair in zip(members, trials, strict=True)])
        trials, leaders = asker.ask(), sorted(members, key=bowl)[:2]
        for place, (own, trial) in enumerate(zip(members, trials, strict=True)):
            mutants = [
                base + 0.6 * (b - c)
                for a, b, c in permutations(np.delete(members, place, axis=0), 3)
                for base in ([a] if strategy == "rand" else own + 0.6 * (leaders - own))
            ]
            assert np.abs(mutants - trial).max(axis=1).min() < 1e-12


@pytest.mark.parametrize(("rate", "share"), [(0, 0.1), (0.3, 0.37)])
def test_de_takes_a_share_of_the_mutants_genes_and_one_at_least(rate, share):
    asker = evoyard.optimizer("de", dimensions=10, population=500, crossover_rate=rate)
    members = asker.ask()
    asker.tell(np.arange(500))
    taken = asker.ask() != members
    assert taken.any(axis=1).all()
    assert taken.mean() == pytest.approx(share, abs=0.03)


def test_es_follows_the_gradient_of_the_ranks_with_adam():
    asker = evoyard.optimizer("es", dimensions=3, population=8, initial_range=(-2, 2), decay=0.9)
    mean, momentum, power, noises = np.zeros(3), 0, 0, []
    for t in range(1, 20):
        scale, genomes = 2 * 0.9 ** (t - 1), asker.ask()
        noises.append(noise := (genomes - mean) / (0.3 * scale))
        np.testing.assert_allclose(noise[:4], -noise[4:], atol=1e-4)
        asker.tell(scores := [-bowl(x) for x in genomes])
        gradient = stats.rankdata(scores) @ noise
        momentum, power = 0.9 * momentum + 0.1 * gradient, 0.999 * power + 0.001 * gradient**2
        mean = mean + 0.1 * scale * momentum / (1 - 0.9**t) / np.sqrt(power / (1 - 0.999**t))
        assert asker.favourite() == pytest.approx(mean, abs=1e-5)
    assert np.std(noises) == pytest.approx(1, abs=0.15)


def test_ask_and_tell_explain_misuse():
    asker = evoyard.optimizer("ga", dimensions=40)
    with pytest.raises(evoyard.InputError, match="ask"):
        asker.tell([1])
    assert (asker.ask() == asker.ask()).all()
    with pytest.raises(evoyard.InputError, match=r"\(100,\), not \(3,\)"):
        asker.tell([1, 2, 3])


@pytest.mark.parametrize("search", SEARCHES)
def test_no_search_touches_the_global_generators(search):
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    evoyard.minimize(bowl, dimensions=3, optimizer=search, evaluations=300)
    assert before == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )


@pytest.mark.parametrize("dimensions", [2, 10])  # With 10, a generation is a square matrix.
@pytest.mark.parametrize("function", [lambda x: sum(v**2 for v in x), lambda x: x @ x, bowl])
def test_a_function_of_one_point_cannot_pass_for_a_vectorized_one(function, dimensions):
    with pytest.raises(evoyard.PluginError, match="leave `vectorized` off"):
        evoyard.minimize(function, dimensions=dimensions, vectorized=True)


@pytest.mark.parametrize("workers", [None, 2])
def test_a_function_that_mixes_its_rows_is_not_taken_for_a_noisy_one(workers):
    def rastrigin(x):
        return 10 * len(x) + np.sum(x**2 - 10 * np.cos(2 * np.pi * x), axis=-1)

    with pytest.raises(evoyard.PluginError, match=r"alone and .* among other rows"):
        evoyard.minimize(rastrigin, dimensions=3, vectorized=True, workers=workers)


@pytest.mark.parametrize("chance", [0.05, 0.5])
def test_a_vectorized_function_may_be_noisy(chance):
    rng, calls = np.random.default_rng(0), []

    def lucky(x):
        calls.append(len(x))
        return (x**2).sum(axis=1) - 9 * (rng.random(len(x)) < chance)

    with pytest.warns(evoyard.Notice, match="is noisy"):
        best = evoyard.minimize(lucky, dimensions=3, vectorized=True, evaluations=4000)
    assert best.value == pytest.approx(best.x @ best.x - 9 * chance, abs=1.2)
    assert sum(calls) == best.evaluations <= 4000


def test_a_vectorized_function_gives_the_same_search():
    rows = evoyard.minimize(
        lambda x: x[:, 0] ** 2 + x[:, 9], dimensions=10, vectorized=True, evaluations=200
    )
    assert (
        rows.value
        == evoyard.minimize(lambda x: x[0] * x[0] + x[9], dimensions=10, evaluations=200).value
    )


@pytest.mark.parametrize(
    ("confinement", "expected"),
    [("clipped", [1, 1]), ("damped", [1, 0.6]), ("mirrored", [0.7, -0.1]), (None, [1, 0.6])],
)
def test_a_particle_that_coasts_into_a_bound(confinement, expected):
    coasting = {"name": "pso", "population": 1, "inertia": 1, "nostalgia": 0, "following": 0}
    search = evoyard.optimizer(
        coasting | {"confinement": confinement}, dimensions=1, bounds=(-1, 1)
    )
    search.restore(
        {
            "position": np.array([[0.5]]),
            "velocity": np.array([[0.8]]),
            "remembered_scores": np.array([9.0]),
        },
        0,
    )
    places = []
    for score in (3, 2, 1):
        places.append(search.ask().item())
        search.tell([score])
    assert places == pytest.approx([0.5, *expected])
