from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import evoyard
from evoyard_tasks.forecast.csv_series import read_series
from evoyard_tasks.forecast.drift import has_unit_root
from support import component, quick, write

VALUES = [1.5, -2.25, 1234.5, 4.0]


def read(text, column="level", decimal=None):
    Path("data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_series(Path("data.csv"), column, decimal).values.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "day,level\n1,1.5\n2,-2.25\n3,1234.5\n4,4\n",
        '\ufeffday, Level \r\n1,"1.5"\r\n2,-2.25\r\n3,"1,234.5"\r\n4,4e0\r\n,\r\n\r\n',
        "sep=;\nday;level\n1;1,5\n2;-2,25\n3;1.234,5\n4;4\n",
        "River levels, 2026\n\nday\tlevel\tnote\n1\t1.5\ta, b\n2\t-2.25\n3\t1 234.5\t\n4\t4\t\n",
        "day,level\n1,1.5\n,\n2,-2.25\n\n3,1234.5\n4,4\n",
        "level\n1,5\n-2,25\n1234,5\n4\n",
        'level\n"1,5"\n"-2,25"\n"1234,5"\n4\n',
    ],
)
def test_a_spreadsheets_file_reads_like_a_clean_one(text):
    assert read(text) == VALUES


def test_one_column_needs_no_name_and_no_header():
    assert read("x\n1\n2\n", None) == read("1\n2\n", None) == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,level\n1,1\n2,\n3,3\n", "line 3: there is a gap"),
        ("level\n1\n\n3\n", "line 3: there is a gap"),
        ("day,level\n1,1\n2,NaN\n", "line 3: 'NaN'"),
        ("day,level\n1,1,5\n", "line 2: it has more cells"),
        ("shop,level\nMill,1\nTotal,1\n", "line 3: it is a summary"),
        ("day;level\n1;1,234\n2;5\n", "two ways. Set task.decimal"),
        ("day,levels\n1,1\n", "Did you mean 'levels'"),
        ("day,level\n1,1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_decimal_mark_can_be_named():
    assert [read("a;level\n1;1,234\n", decimal=mark) for mark in ",."] == [[1.234], [1234]]


@pytest.mark.parametrize("differences", [False, True])
def test_errors_are_on_the_last_part_and_in_the_datas_units(differences):
    series = 500 + 40 * np.sin(np.arange(200) / 3) + np.arange(200)
    write("data.csv", "y\n" + "\n".join(map(str, series)))
    task = {"name": "forecast", "file": "data.csv", "lags": 2, "differences": differences}
    result = evoyard.run(
        quick(30), task=task, controller={"name": "mlp", "hidden": []}, optimizer="cmaes"
    )
    guesses = [result.policy.act(series[t - 2 : t])[0] for t in range(160, 200)]
    assert result.metrics["rmse"] == pytest.approx(
        np.sqrt(np.mean((guesses - series[160:]) ** 2)), rel=1e-3
    )
    assert result.metrics["persistence_rmse"] == pytest.approx(
        np.sqrt(np.mean(np.diff(series)[159:] ** 2)), rel=1e-4
    )


@pytest.mark.parametrize("trend", [-0.5, 0.25])
def test_the_defaults_follow_a_trend_out_of_the_range_that_they_were_trained_on(trend):
    *series, following = 100 + trend * np.arange(301) + 10 * np.sin(0.7 * np.arange(301))
    write("data.csv", "\n".join(map(str, series)))
    result = evoyard.run(task={"name": "forecast", "file": "data.csv"}, out="run")
    longer = evoyard.resume("run", budget={"iterations": 1025})
    assert longer.test_score == pytest.approx(result.test_score, abs=1e-6)
    assert result.metrics["rmse"] < result.metrics["persistence_rmse"] / 5
    assert result.figures["next_value"] == pytest.approx(following, abs=1)


@pytest.mark.parametrize(("trend", "differences"), [(0, False), (0.02, True)])
def test_differences_are_predicted_only_where_the_level_drifts(trend, differences):
    write("data.csv", "\n".join(map(str, np.sin(np.arange(200)) + trend * np.arange(200))))
    assert component("task", "forecast", file="data.csv").policy_units.differences is differences


def test_training_never_sees_the_later_parts():
    def train(later):
        write("data.csv", "\n".join(map(str, np.append(np.sin(np.arange(60)), later))))
        history = evoyard.run(
            quick(6), task={"name": "forecast", "file": "data.csv", "window": 20}
        ).history
        return [row["best_score"] for row in history]

    assert train(np.zeros(40)) == train(np.full(40, 99.0))


def test_the_lorenz_series_follows_scipys_integration():
    from scipy.integrate import solve_ivp

    def slope(_, v):
        return 10 * (v[1] - v[0]), v[0] * (28 - v[2]) - v[1], v[0] * v[1] - 8 / 3 * v[2]

    x = solve_ivp(
        slope, (0, 11), (1, 1, 1), t_eval=10.02 + np.arange(9) / 10, rtol=1e-10, atol=1e-10
    ).y[0]
    assert component("task", "forecast", series="lorenz").values[:9] == pytest.approx(
        x / 40 + 0.5, abs=2e-3
    )


def least_squares_rmse(series):
    inputs = np.column_stack([series[2:-1], series[1:-2], series[:-3], np.ones(len(series) - 3)])
    trained, tested = round(0.6 * len(series)) - 3, round(0.8 * len(series)) - 3
    weights = np.linalg.lstsq(inputs[:trained], series[3:][:trained])[0]
    return np.sqrt(np.mean((inputs[tested:] @ weights - series[3:][tested:]) ** 2))


NOISE = np.random.default_rng(0).normal(size=400)
SERIES = {
    "growth": 1e6 * np.exp(np.cumsum(0.01 + 0.005 * NOISE)),
    "cycle": signal.lfilter([1], [1, -1.4, 0.7], NOISE),
    "walk": np.cumsum(NOISE),
}


@pytest.mark.filterwarnings("ignore:The result")
@pytest.mark.parametrize("name", SERIES)
@pytest.mark.parametrize(("method", "most"), [({}, 1.1), ({"optimizer": "sga"}, 1.5)])
def test_a_forecast_is_about_as_good_as_least_squares_where_that_is_the_truth(name, method, most):
    write("data.csv", "\n".join(map(str, SERIES[name])))
    result = evoyard.run(method, task={"name": "forecast", "file": "data.csv"})
    assert result.metrics["rmse"] < most * least_squares_rmse(SERIES[name])


def test_a_forecast_finds_what_least_squares_cannot():
    series = [0.1, 0.1]
    for _ in range(400):
        series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
    write("data.csv", "\n".join(map(str, series)))
    result = evoyard.run(task={"name": "forecast", "file": "data.csv"})
    assert result.metrics["rmse"] < 0.1 * least_squares_rmse(np.array(series))


def test_the_test_for_a_unit_root_errs_as_seldom_as_its_level_says():
    noise = np.random.default_rng(0).normal(size=(1000, 200))
    assert 0.93 < np.mean([has_unit_root(walk, 3) for walk in noise.cumsum(axis=1)]) < 0.97
    assert not any(has_unit_root(row, 3) for row in signal.lfilter([1], [1, -0.5], noise[:50]))
