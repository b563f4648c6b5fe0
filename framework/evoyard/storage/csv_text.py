"""Tables as the content of CSV files."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from evoyard.arrays import Array
from evoyard.history import WHOLE


def to_csv(*rows: Iterable[Any]) -> bytes:
    """Return a line for each row."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def history_lines(columns: Mapping[str, Array], names: Iterable[str], *labels: Any) -> bytes:
    """Return a line for each iteration: the labels, and then its cells of the named columns.

    A study of a learner has millions. Numbers need no quoting, and most of them repeat.
    """
    start = to_csv([*labels, ""]).decode()[:-1] if labels else ""
    cells = [_texts(columns[n], n in WHOLE) if n in columns else repeat("") for n in names]
    return "".join([f"{start}{','.join(row)}\n" for row in zip(*cells, strict=False)]).encode()


def _texts(column: Array, is_whole: bool) -> list[str]:
    if is_whole:
        return list(map(str, column.astype(np.int64).tolist()))
    # By their bits, or -0.0 might stand in for 0.0.
    bits, places = np.unique(column.view(np.int64), return_inverse=True)
    texts = [repr(x) if math.isfinite(x) else "" for x in bits.view(float).tolist()]
    return np.array(texts, object)[places].tolist()
