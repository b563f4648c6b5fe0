"""The history's table, against rows that are kept one by one."""

import csv
import io
import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evoyard.history import USUAL, History
from evoyard.storage.csv_text import history_lines

VALUES = st.sampled_from([0.0, -0.0, 1 / 3, -2.0, 1e300, 5e-324, math.nan, math.inf, -math.inf])
BATCHES = st.lists(
    st.tuples(st.integers(1, 4), st.dictionaries(st.sampled_from(["best_score", *"abc"]), VALUES))
)


def built(batches):
    history, rows = History(), []
    for count, values in batches:
        numbers = len(rows) + np.arange(1, count + 1)
        usual = {"evaluations": 7, "steps": 2**40, "seconds": 0.5, "parameters": 3}
        history.extend({"iteration": numbers, **usual, **values})
        assert history[-1].iteration == numbers[-1]  # As a reporter reads it, while it grows.
        finite = {name: value for name, value in values.items() if math.isfinite(value)}
        rows += [{"iteration": number, **usual, **finite} for number in numbers.tolist()]
    names = list(dict.fromkeys([*USUAL, *(name for row in rows for name in row)]))
    return history, names, [[row.get(name) for name in names] for row in rows]


@given(BATCHES)
def test_records_and_dicts_have_what_was_finite(batches):
    history, names, rows = built(batches)
    assert repr(history.as_dicts()) == repr([dict(zip(names, row, strict=True)) for row in rows])
    assert [[record.get(name) for name in names] for record in history] == rows


@given(BATCHES)
def test_its_lines_are_those_of_the_csv_module(batches):
    history, names, rows = built(batches)
    labels = 'a "b", c\nd', 3
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        [*labels, *row, None] for row in rows
    )
    lines = history_lines(history.columns(), [*names, "missing"], *labels)
    assert lines.decode() == text.getvalue()
