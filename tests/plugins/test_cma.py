"""CMA-ES against the `cmaes` library, and on problems that need each of its parts."""

import math

import numpy as np
import pytest
from cmaes import CMA
from scipy import linalg, stats
from threadpoolctl import threadpool_info, threadpool_limits

import evoyard


def ellipsoid(dimensions, rotated):
    """Return a function of rows, with a condition of a million and the minimum 0 at all ones."""
    turn = stats.ortho_group.rvs(dimensions, random_state=0) if rotated else np.eye(dimensions)
    return lambda x: ((x - 1) @ turn) ** 2 @ np.logspace(0, 6, dimensions)


def oracle(n, population, sigma, is_diagonal):
    """Return the library's optimizer, with our two departures from its constants."""
    library = CMA(np.zeros(n), sigma, population_size=population)
    mu_eff, weights = library._mu_eff, library._weights
    c_sigma = (mu_eff + 2) / (n + mu_eff + 3)
    library._d_sigma += c_sigma - library._c_sigma
    library._c_sigma = c_sigma
    library._g = -1  # In h_sigma it counts one generation more than the tutorial does.
    if is_diagonal:
        library._c1 *= (n + 2) / 3
        library._cmu = min(1 - library._c1, library._cmu * (n + 2) / 3)
        c1, cmu, worse = library._c1, library._cmu, weights[weights < 0]
        most = 1 + 2 * worse.sum() ** 2 / (worse**2).sum() / (mu_eff + 2)
        weights[weights < 0] *= min(1 + c1 / cmu, most, (1 - c1 - cmu) / (n * cmu)) / -worse.sum()
    return library


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
@pytest.mark.parametrize(("n", "population"), [(2, 4), (6, 9), (5, 40), (3, 200), (30, 14)])
def test_each_update_is_the_librarys(covariance, n, population):
    sigma, function = 0.01, ellipsoid(n, rotated=True)  # So small a step size stalls p_c at first.
    asker = evoyard.optimizer(
        "cmaes", dimensions=n, population=population, sigma=sigma, covariance=covariance
    )
    library, frame = oracle(n, population, sigma, covariance == "diagonal"), np.eye(n)
    for _ in range(20):
        # The library whitens by the symmetric root of C, and we by the triangular one. So its
        # p_sigma is ours, rotated.
        root = linalg.sqrtm(library._C)
        before, frame = frame, np.linalg.solve(root, np.linalg.cholesky(library._C))
        library._p_sigma = frame @ before.T @ library._p_sigma

        genomes = asker.ask()
        asker.tell(-function(genomes))
        library.tell(list(zip(genomes, function(genomes), strict=True)))
        if covariance == "diagonal":
            library._C = np.diag(library._C.diagonal())

        state = asker.snapshot()
        for ours, theirs in [
            (asker.favourite(), library.mean),
            (state["sigma"], library._sigma),
            (frame @ state["p_sigma"], library._p_sigma),
            (state["p_c"], library._pc),
            (np.diag(state["C"]) if covariance == "diagonal" else state["C"], library._C),
        ]:
            np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


def evaluations_to_solve(function, dimensions, most, **options):
    best = evoyard.minimize(
        function,
        dimensions=dimensions,
        bounds=(-5, 5),
        optimizer={"name": "cmaes", **options},
        evaluations=most,
        target=1e-8,
        vectorized=True,
    )
    return best.evaluations if best.value <= 1e-8 else math.inf


def test_the_diagonal_form_learns_scales_sooner_and_rotations_not_at_all():
    aligned, rotated = (
        {
            form: evaluations_to_solve(ellipsoid(10, is_rotated), 10, 8000, covariance=form)
            for form in ("full", "diagonal")
        }
        for is_rotated in (False, True)
    )
    assert aligned["diagonal"] < 0.75 * aligned["full"] < 4000
    assert rotated["full"] < 7000
    assert rotated["diagonal"] == math.inf


@pytest.mark.parametrize(("dimensions", "shape"), [(200, (200, 200)), (201, (201,))])
def test_the_covariance_is_full_up_to_200_dimensions(dimensions, shape):
    assert evoyard.optimizer("cmaes", dimensions=dimensions).snapshot()["C"].shape == shape


def test_it_settles_on_some_bounds_and_between_others():
    target = np.array([-9, 9, -4.99, 4.95, 0, 6])
    best = evoyard.minimize(
        lambda x: ((x - target) ** 2).sum(), dimensions=6, bounds=(-5, 5), evaluations=3000
    )
    assert best.x == pytest.approx(target.clip(-5, 5), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [6, 12, 24, 48, 96]),
        ({"growth": 3}, [6, 18, 54, 96]),
        ({"population": 8}, [8]),
        ({"restarts": False}, [6]),
    ],
    ids=str,
)
def test_after_converging_it_starts_again(options, sizes):
    asker, seen, jumps = evoyard.optimizer("cmaes", dimensions=2, **options), set(), []
    for _ in range(500):
        genomes, before = asker.ask(), asker.favourite()
        asker.tell(-((genomes - 1) ** 2).sum(axis=1))
        seen.add(len(genomes))
        if genomes.std(axis=0).max() < 1e-5 and asker.ask().std(axis=0).max() > 1e-2:
            jumps.append(np.linalg.norm(asker.favourite() - before))
    assert sorted(seen) == sizes
    assert len(jumps) >= 3
    assert min(jumps) > 0.2 if options.get("restarts", True) else max(jumps) < 1e-5


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
@pytest.mark.parametrize("population", [4, 500])
@pytest.mark.parametrize(
    "score",
    [lambda x: x[:, 0], lambda x: -np.abs(x.sum(axis=1)), lambda x: np.sin(1e9 * x[:, 0])],
    ids=["a slope without end", "a crease", "noise"],
)
def test_a_gaussian_that_runs_away_or_flattens_is_begun_again(covariance, population, score):
    asker = evoyard.optimizer("cmaes", dimensions=3, covariance=covariance, population=population)
    for _ in range(400):
        genomes = asker.ask()
        asker.tell(score(genomes))
        assert np.abs(genomes).max() < 1e12


def test_blas_threads_change_no_bit_and_are_given_back():
    def course(threads):
        asker = evoyard.optimizer("cmaes", dimensions=150, population=300)
        with threadpool_limits(threads):
            before = threadpool_info()
            for _ in range(3):
                asker.tell(-(asker.ask() ** 2).sum(axis=1))
            assert threadpool_info() == before
            return asker.ask()

    assert np.array_equal(course(1), course(3))


def test_mirrored_samples_leave_the_step_size_alone_if_scores_say_nothing():
    def drift(seed, mirrored):
        options, rng = {"name": "cmaes", "mirrored": mirrored}, np.random.default_rng(seed)
        search = evoyard.optimizer(options, dimensions=30, seed=seed)
        for _ in range(40):
            genomes = search.ask()
            search.tell(rng.random(len(genomes)))
        assert np.allclose(np.ptp(genomes[:7] + genomes[7:], axis=0), 0) == mirrored
        return np.log(search.history_columns()["sigma"])

    plain, mirrored = (np.mean([drift(seed, m) for seed in range(40)]) for m in (False, True))
    assert mirrored == pytest.approx(plain, abs=0.2)
