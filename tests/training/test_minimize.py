"""`minimize`, and the same through the task `function`: guesses, integers, constraints."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize

import evoyard
from evoyard.constraints import feasible_first
from support import cli, cli_json, names, stored_trace, write

pytestmark = pytest.mark.filterwarnings("ignore::evoyard.Notice")
SEARCHES = names("optimizer", evoyard.Search)


class Counted:
    def __init__(self, function):
        self.function, self.points = function, []

    def __call__(self, x):
        self.points.append(tuple(x))
        return self.function(x)


@pytest.mark.parametrize("search", SEARCHES)
def test_x0_comes_first_and_is_never_lost(search):
    x0 = np.full(6, 7.25)
    needle = Counted(lambda x: -1.0 if (x == x0).all() else x @ x)
    best = evoyard.minimize(needle, x0, bounds=(-9, 9), optimizer=search, evaluations=300)
    assert (needle.points[0], best.value) == (tuple(x0), -1)


@pytest.mark.parametrize("search", [name for name in SEARCHES if name != "random"])
def test_a_good_guess_saves_work_and_a_poor_one_is_left(search):
    def found(x0, evaluations):
        return evoyard.minimize(
            lambda x: ((x - 40) ** 2).sum(),
            x0,
            bounds=[(-100, 100)] * 6,
            optimizer=search,
            evaluations=evaluations,
        ).value

    assert found([43] * 6, 1500) < min(found(None, 300) / 5, 6 * 3**2)
    assert found([-60] * 6, 20_000) < 20


def test_x0_gives_the_size_and_the_scale():
    best = evoyard.minimize(
        lambda x: (x[0] / 3e6 - 1) ** 2 + (x[1] - 2) ** 2, [1e6, 1], evaluations=600
    )
    assert best.x == pytest.approx([3e6, 2], rel=1e-4)


@pytest.mark.parametrize("raises", [False, True])
def test_a_callback_hears_each_generation_and_can_stop(raises):
    heard = []

    def callback(best):
        heard.append((best.evaluations, best.value, best.x @ best.x))
        if len(heard) == 7 and raises:
            raise StopIteration
        return len(heard) == 7

    function = Counted(lambda x: x @ x)
    best = evoyard.minimize(function, dimensions=3, callback=callback)
    assert (best.stopped_by, len(best.history), best.evaluations) == (
        "callback",
        7,
        len(function.points),
    )
    assert [(row["evaluations"], row["value"]) for row in best.history[:-1]] == [
        h[:2] for h in heard[:-1]
    ]
    for count, value, own in heard:
        assert value == own == min(np.dot(x, x) for x in function.points[:count])


@pytest.mark.parametrize("calls", [3, 100])
def test_ctrl_c_gives_the_best_point_of_all_calls(calls):
    def function(x):
        if len(seen) == calls:
            raise KeyboardInterrupt
        seen.append(x @ x)
        x[:] = 0
        return seen[-1]

    seen = []
    with pytest.warns(evoyard.Notice, match="Interrupted"):
        best = evoyard.minimize(function, bounds=[(-5, 5)] * 4)
    assert (best.stopped_by, best.evaluations) == ("interrupt", calls)
    assert best.value == min(seen) == best.x @ best.x


def test_a_progress_line_is_on_request(capsys):
    evoyard.minimize(lambda x: x @ x + 2, dimensions=2, evaluations=900)
    assert capsys.readouterr() == ("", "")
    evoyard.minimize(lambda x: x @ x + 2, dimensions=2, evaluations=900, progress=True)
    assert "/900 evaluations  best 2  " in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("search", SEARCHES)
def test_no_integer_point_is_paid_for_twice(search):
    function = Counted(lambda x: (x[0] - 3.2) ** 2 + abs(x[1] + 4))
    best = evoyard.minimize(
        function, bounds=[(-0.5, 5.7), (-4, 4)], integers=[0, 1], optimizer=search
    )
    assert (best.x.tolist(), best.stopped_by, best.evaluations) == (
        [3, -4],
        "exhausted",
        len(function.points),
    )
    assert set(function.points) <= {(a, b) for a in range(6) for b in range(-4, 5)}
    assert len(function.points) - len(set(function.points)) <= 3  # These look for noise.


def test_integers_do_not_freeze_before_they_are_right():
    aim, weights = np.arange(10) - 4, np.logspace(0, 6, 10)
    for seed in range(5):
        best = evoyard.minimize(
            lambda x: weights @ (x - aim) ** 2,
            bounds=[(-10, 10)] * 10,
            integers=range(5),
            seed=seed,
            target=1e-8,
        )
        assert best.stopped_by == "target"


def test_integers_get_equal_shares_and_decades_too():
    function = Counted(lambda x: 0.0)
    bounds = [(1, 3), (1e-6, 1), (1, 1000)]
    evoyard.minimize(
        function, bounds=bounds, integers=[True, False, True], log=[1, 2], optimizer="random"
    )
    whole, rate, size = np.transpose(function.points)
    assert np.array([*Counter(whole).values()]) / len(whole) == pytest.approx([1 / 3] * 3, abs=0.02)
    assert np.histogram(np.log10(rate), 6, (-6, 0))[0] / len(rate) == pytest.approx(
        [1 / 6] * 6, abs=0.02
    )
    assert (size.min(), size.max() <= 1000, set(size % 1)) == (1, True, {0})
    assert np.mean(size <= 10) == pytest.approx(math.log(21) / math.log(2001), abs=0.02)


def test_a_noisy_function_of_integers_is_evaluated_again():
    rng = np.random.default_rng(0)
    best = evoyard.minimize(
        lambda x: x @ x + rng.normal(), bounds=[(-4, 4)] * 2, integers=True, evaluations=2000
    )
    assert (best.repeatable, best.x.tolist()) == (False, [0, 0])
    assert best.value == pytest.approx(0, abs=0.4)


def test_any_feasible_point_beats_any_other():
    scores = np.array([3, -1e300, 1e300, 0, 0, 0, np.nan])
    ranked = feasible_first(scores, np.array([0, 0, 1e-300, 1e-9, 1.000001e-9, 1e300, np.inf]))
    assert (np.diff(ranked) < 0).all()


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("search", ["cmaes", "de", "pso"])
def test_constraints_give_what_slsqp_does(search, vectorized):
    def limits(x):
        return np.stack([(x**2).sum(-1) - 2, x[..., 0] - x[..., 1] + 0.5], -1)

    def function(x):
        assert (limits(x) <= 0).all()
        return -1e6 * (2 * x[..., 0] + x[..., 1] + x[..., 2])

    known = optimize.minimize(
        lambda x: -x @ [2, 1, 1],
        [0, 1, 0],
        constraints={"type": "ineq", "fun": lambda x: -limits(x)},
    )
    best = evoyard.minimize(
        function,
        bounds=[(-50, 50)] * 3,
        constraints=limits,
        optimizer=search,
        vectorized=vectorized,
    )
    assert best.value == pytest.approx(1e6 * known.fun, rel=1e-5 if search == "cmaes" else 0.01)


@pytest.mark.parametrize(("dimensions", "search"), [(3, "de"), (7, "cmaes")])
def test_a_run_and_minimize_choose_the_same_search_for_constraints(dimensions, search):
    given = {"bounds": [(-3, 3)] * dimensions, "constraints": [lambda x: 1 - x[0]]}
    task = {"name": "function", "function": lambda x: x @ x, "isolate": False, **given}
    result = evoyard.run(task=task, budget={"iterations": 9})
    best = evoyard.minimize(task["function"], **given, callback=lambda best: len(best.history) == 9)
    assert (result.optimizer, result.test_score) == (search, -best.value)


def test_with_noise_the_point_is_still_feasible():
    rng = np.random.default_rng(0)
    for evaluations in (60, 300, 2000):
        best = evoyard.minimize(
            lambda x: x @ x + rng.normal(),
            bounds=[(-3, 3)] * 2,
            constraints=[lambda x: 1 - x @ x],
            evaluations=evaluations,
        )
        assert best.x @ best.x >= 1
        assert np.isfinite(best.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x0": [0, 9]}, r"x0\[1\] = 9 lies outside"),
        ({"x0": [0, 0, 0]}, "x0 needs 2 numbers"),
        ({"integers": [2]}, "from 0 to 1"),
        ({"integers": [1, 1]}, "twice"),
        ({"integers": [0], "bounds": [(0.2, 0.8), (0, 1)]}, "no integer"),
        ({"log": [0]}, "lower bound above 0"),
        ({"constraints": {"type": "ineq", "fun": sum}}, "must be >= 0"),
        ({"constraints": [lambda x: x[0] < 1]}, "not a number that must be <= 0"),
        ({"constraints": [lambda x: x @ x + 0.5]}, "No point met all.*by 0.5"),
    ],
)
@pytest.mark.parametrize("in_a_run", [False, True])
def test_what_makes_no_sense_is_named(arguments, message, in_a_run):
    arguments = {"function": lambda x: x @ x, "bounds": [(-1, 1)] * 2} | arguments
    task = {"name": "function", "isolate": False, **arguments}
    with pytest.raises(evoyard.EvoyardError, match=message):
        evoyard.run(task=task, budget={"evaluations": 999}) if in_a_run else evoyard.minimize(
            **arguments, evaluations=999
        )


def test_a_config_has_it_all_and_resumes_exactly():
    write(
        "tank.py",
        """
        import math
        def cost(x): return x[0] + x[1] + abs(math.log10(x[2]) + 3)
        def holds(x): return 40 - x[0] * x[1]
        """,
    )
    config = write(
        "tank.toml",
        """
        [task]
        name = "function"
        function = "tank:cost"
        constraints = ["tank:holds"]
        bounds = [[1, 30], [1, 30], [1e-6, 1]]
        x0 = [30, 30, 0.5]
        integers = [0, 1]
        log = [2]
        """,
    )
    cli("run", config, "--set", "budget.evaluations=900", "--out", "whole")
    cli("run", config, "--set", "budget.evaluations=200", "--out", "parts", "--threads", 1)
    Path("tank.py").unlink()
    assert cli_json("resume", "parts", "--set", "budget.evaluations=900")[
        "test_score"
    ] == pytest.approx(-13, abs=0.01)
    assert stored_trace("parts") == stored_trace("whole")
    assert evoyard.load("whole").parameters[2] == pytest.approx(1e-3, rel=0.03)


def test_a_resumed_run_remembers_the_points_that_it_paid_for():
    def function(x):
        return counted(x)

    counted = Counted(lambda x: np.sin(x).sum())
    points = counted.points
    task = {
        "name": "function",
        "function": function,
        "bounds": [[0, 4]] * 3,
        "integers": True,
        "isolate": False,
    }
    evoyard.run(task=task, optimizer="random", budget={"evaluations": 60}, out="run")
    result = evoyard.resume("run", plugins=[function], budget={"evaluations": 999})
    assert (result.stopped_by, len(set(points))) == ("exhausted", 125)
    assert len(points) <= 125 + 6


def test_a_study_tells_lambdas_apart():
    limits = [lambda x: 1 - x[0], lambda x: 2 - x[1]]
    task = {
        "name": "function",
        "function": lambda x: x @ x,
        "constraints": limits,
        "dimensions": 2,
        "isolate": False,
    }
    (variant,) = evoyard.study(task=task, budget={"evaluations": 1500}, study={"seeds": 2}).variants
    assert variant.values() == pytest.approx([-5, -5], abs=1e-3)
