"""Compiled code means what the same Python means."""

import math
from typing import NamedTuple

import numpy as np
import pytest

import evoyard
from evoyard import CellSet, Random, clip, sigmoid, where
from evoyard.jit import bind
from evoyard.jit.lanes import at, columns, each_lane, each_pack

COUNT = 4096


def on_lanes(function, xs, ys=None, packs=False):
    data = columns(3, COUNT)
    data[0], data[1] = xs, 0 if ys is None else ys

    def body(lane, data):
        own = at(data, lane)
        own[2] = function(own[0], own[1])

    def by_lanes(data, count, _):
        return each_lane(body, count, data)

    def by_packs(data, count, _):
        return each_pack(body, count, 4, data)

    kernel = bind(by_packs if packs else by_lanes, data)
    kernel(COUNT, 0)
    return data.astype(float), kernel.scalar_reason


@pytest.mark.parametrize(
    ("function", "exact", "reach", "absolute", "relative"),
    [
        (math.exp, np.exp, (-80, 80), 0, 1e-5),
        (math.log, np.log, (1e-30, 100), 3e-7, 3e-7),
        (math.sin, np.sin, (-1000, 1000), 5e-7, 0),
        (math.cos, np.cos, (-1000, 1000), 5e-7, 0),
        (math.tanh, np.tanh, (-30, 30), 3e-6, 0),
        (sigmoid, lambda x: 1 / (1 + np.exp(-x)), (-50, 50), 2e-6, 0),
        (math.atan, np.arctan, (-20, 20), 1e-6, 0),
    ],
)
def test_maths_keeps_its_error_bound_and_vectorizes(function, exact, reach, absolute, relative):
    rng = np.random.default_rng(0)
    for scale in (1, 0.01):
        (x, _, found), reason = on_lanes(
            lambda x, _: function(x), scale * rng.uniform(*reach, COUNT)
        )
        np.testing.assert_allclose(found, exact(x), relative, absolute)
        assert reason is None


def test_maths_passes_nan_on():
    xs = np.resize([np.nan, 1], COUNT)
    for function in (math.exp, math.log, math.tanh, math.sin):
        (*_, found), _ = on_lanes(lambda x, _, f=function: f(x), xs)
        assert np.isnan(found[0])
        assert np.isfinite(found[1])


TABLE = np.array([[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]])


class Pair(NamedTuple):
    a: float
    b: float = 2.0

    def total(self):
        return self.a + self.b


def whole_numbers(x, y):
    a, b = int(9 * x), int(5 * y) or 3
    return a // b + 10 * (a % b) + (a >> 1) + (a & 5) + abs(a) ** 2 - (a > b) + min(a, b, 2)


def reals(x, y):
    return (
        x % 0.7
        + x // 0.3
        + math.floor(y)
        + math.atan2(x, y)
        + math.hypot(x, y)
        + clip(x, -0.5, y) ** 3
    )


def tuples_and_tables(x, y):
    pair = Pair(b=y, a=x)._replace(a=2) if x > 0 else Pair(x)
    total = (
        pair.total() + (1, 2.5, 4)[int(3 * abs(y)) % 3] + TABLE[int(x > y), -1] + sum(TABLE[1][:2])
    )
    for index, weight in enumerate((0.5, 0.25)):
        total += index * weight * x
    return total + (int(4 * x) in (1, 2))


@pytest.mark.parametrize("function", [whole_numbers, reals, tuples_and_tables])
def test_results_are_those_of_python(function):
    (x, y, found), _ = on_lanes(function, *np.random.default_rng(1).uniform(-2, 2, (2, COUNT)))
    expected = [function(*pair) for pair in zip(x.tolist(), y.tolist(), strict=True)]
    assert np.isclose(found, expected, atol=1e-4).mean() > 0.999


def test_packs_choose_with_where_and_fall_back_on_a_branch():
    xs = np.linspace(-1, 1, COUNT)
    for function in (lambda x, _: where(x > 0, x, 2 * x), lambda x, _: x if x > 0 else 2 * x):
        (x, _, found), _ = on_lanes(function, xs, packs=True)
        np.testing.assert_array_equal(found, np.where(x > 0, x, 2 * x))


def test_a_loop_that_stays_scalar_says_why():
    def halving(x, _):
        while x > 0.1:
            x /= 2
        return x

    assert "loop whose length" in on_lanes(halving, np.ones(COUNT))[1]
    assert "acos" in on_lanes(lambda x, _: math.acos(x), np.zeros(COUNT))[1]


@pytest.mark.parametrize("cells", [49, 400, 2000])
def test_cell_sets_behave_like_sets(cells):
    def shuffle(words, found, count, _):
        rng, ours = Random(words), CellSet(cells)
        for turn in range(count):
            cell = rng.integer(cells)
            found[turn, 0], found[turn, 1], found[turn, 2] = cell, cell in ours, len(ours)
            if turn % 3:
                ours.add(cell)
            else:
                ours.discard(cell)
        return 0

    records = [np.zeros((3000, 3), np.int32) for _ in range(2)]
    for plain, found in enumerate(records):
        bind(shuffle, np.array([7, -9], np.int32), found, plain=bool(plain))(3000, 0)
    np.testing.assert_array_equal(*records)
    real = set()
    for turn, (cell, is_in, size) in enumerate(records[0].tolist()):
        assert (is_in, size) == (cell in real, len(real))
        (real.add if turn % 3 else real.discard)(cell)


def test_random_numbers_have_their_distributions():
    from scipy import stats

    rng = Random(np.array([0, 0], np.int32))
    uniform = np.array([rng.uniform() for _ in range(20_000)])
    assert stats.kstest(uniform, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(uniform[1:], uniform[:-1])[0, 1]) < 0.02
    assert stats.kstest([rng.normal(1, 2) for _ in range(5000)], "norm", (1, 2)).pvalue > 0.01
    assert stats.chisquare(np.bincount([rng.integer(7) for _ in range(7000)])).pvalue > 0.01


def uses_a_list(x, _):
    return sum([x, x])


def misspells(x, _):
    return Pair(x).totl()


def writes_a_table(x, _):
    TABLE[0, 0] = x
    return x


def allocates(x, _):
    return np.linspace(0, 1, 3)[0]


def rolls_its_own_dice(x, _):
    return x + np.random.normal()


def generates(x, _):
    return sum(x * n for n in range(3))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (uses_a_list, "tuple"),
        (misspells, "no `totl`"),
        (writes_a_table, "share"),
        (allocates, "`linspace` cannot"),
        (rolls_its_own_dice, "global generator"),
        (generates, "no generators"),
    ],
)
def test_a_compile_error_points_at_the_authors_line(function, cause):
    with pytest.raises(evoyard.PluginError, match=cause) as raised:
        on_lanes(function, np.zeros(COUNT))
    assert f"test_dialect.py:{function.__code__.co_firstlineno + 1}: " in str(raised.value)
    assert len(str(raised.value).splitlines()) == 2


def test_an_exception_in_compiled_code_is_not_lost():
    def fussy(x, _):
        if x > 0.5:
            raise ValueError
        return x

    with pytest.raises(evoyard.PluginError, match="NUMBA_DISABLE_JIT"):
        on_lanes(fussy, np.linspace(0, 1, COUNT))


def reads_past_the_end(x, _):
    return np.ones(3)[int(x)]


def divides_by_zero(x, _):
    return float(7 // (int(x) - 3))


@pytest.mark.parametrize("function", [reads_past_the_end, divides_by_zero])
def test_what_python_would_refuse_stops_compiled_code_too(function):
    values = np.full(COUNT, 2.0)
    assert on_lanes(function, values)[0][2, 0] == function(2.0, 0)
    values[77] = 3
    with pytest.raises(evoyard.PluginError):
        on_lanes(function, values)


def test_a_walrus_and_a_reversed_loop_mean_what_they_do_in_python():
    def digits(x, _):
        total = 0
        for n in reversed(range(4)):
            if digit := (int(x) + n) % 3:
                total = 10 * total + digit
        return float(total)

    values = np.arange(COUNT) % 7
    assert on_lanes(digits, values)[0][2].tolist() == [digits(x, 0) for x in values]
