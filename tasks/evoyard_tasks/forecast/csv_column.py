"""Reads one column of numbers from a CSV file. Where a reading would be a guess, it stops."""

import csv
import io
import math
import re
from pathlib import Path

import numpy as np

from evoyard import Array, read_text, suggest

DELIMITERS = ";\t,|"  # A file of one column is read with the first, which leaves 1,5 whole.
HEADER_WITHIN = 50  # Rows, since a title may stand above it.
SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "mean", "average"}
Row = tuple[int, list[str]]  # A line's number, and its cells.


def read_column(path: Path, column: str | None, decimal: str | None) -> Array:
    """Return the column with this heading. A file with one column needs none."""
    try:
        header, rows, delimiter = _table(path, column)
    except csv.Error as error:
        raise ValueError(f"{path} cannot be read as CSV: {error}") from error
    index = [_key(name) for name in header].index(_key(column)) if column else 0
    while rows and not any(rows[-1][1]):
        rows.pop()
    cells = []
    for line, row in rows:
        if len(header) > 1 and not any(row):  # It has no time either, so it only spaces the rows.
            continue
        if any(row[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: it has more cells than the header's {len(header)}"
            )
        if row and _key(row[0]).rstrip(":") in SUMMARY_LABELS:
            raise ValueError(
                f"{path}, line {line}: '{row[0]}' is a summary, not a point in time. Remove the row"
            )
        if index >= len(row) or not row[index]:
            raise ValueError(
                f"{path}, line {line}: there is a gap in '{header[index]}'. Fill it, or "
                "remove the row"
            )
        cells.append((line, row[index]))
    return _numbers(path, cells, decimal, delimiter if len(header) > 1 else ",")


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _table(path: Path, column: str | None) -> tuple[list[str], list[Row], str]:
    """Find the header, with the delimiter that gives it the most cells, and the rows below it."""
    text, found, seen = read_text(path), [], set[str]()
    if not text.strip():
        raise ValueError(f"{path} is empty")
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for place, (_, row) in enumerate(rows[:HEADER_WITHIN]):
            names = [
                cell
                for cell in row
                if cell and _parse(cell, ".") is None and _parse(cell, ",") is None
            ]
            seen.update(name for name in names if not any(mark in name for mark in DELIMITERS))
            if _key(column) in map(_key, row) if column else any(row):
                if column is None and not names and delimiter == DELIMITERS[0]:
                    return ["the column"], rows[place:], delimiter  # Numbers alone, with no header.
                found.append((row, rows[place + 1 :], delimiter))
                break
    if not found:
        raise ValueError(f"{path} has no column '{column}'. {suggest(column or '', seen)}")
    header, rows, delimiter = max(found, key=lambda table: len(table[0]))
    if column is None and len(header) > 1:
        raise ValueError(
            f"{path} has several columns. Set task.column to one of: {', '.join(header)}"
        )
    if column and [_key(name) for name in header].count(_key(column)) > 1:
        raise ValueError(f"{path} has more than one column '{column}'. Rename one")
    return header, rows, delimiter


def _parse(cell: str, decimal: str) -> float | None:
    """Read a number with this decimal mark, and perhaps with its digits grouped in threes."""
    group = "," if decimal == "." else "."
    cell, marks = cell.replace("\N{MINUS SIGN}", "-"), rf"[{group}\s']"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{marks}\d{{3}})+|\d*)"
    if not re.fullmatch(rf"[-+]?(?=.?\d){whole}(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?", cell):
        return None
    number = float(re.sub(marks, "", cell).replace(decimal, "."))
    return number if math.isfinite(number) else None


def _numbers(
    path: Path, cells: list[tuple[int, str]], decimal: str | None, delimiter: str
) -> Array:
    readings = {mark: [_parse(cell, mark) for _, cell in cells] for mark in decimal or ".,"}
    whole = [values for values in readings.values() if None not in values]
    if not whole:
        best = min(readings.values(), key=lambda values: values.count(None))
        line, cell = cells[best.index(None)]
        raise ValueError(f"{path}, line {line}: '{cell}' is not a plain number like the others")
    # Where commas separate the cells, a point in a number without commas is a decimal point.
    is_clear = delimiter == "," and not any("," in cell for _, cell in cells)
    if whole[0] != whole[-1] and not is_clear:
        line, cell = next(c for c, a, b in zip(cells, *whole, strict=True) if a != b)
        raise ValueError(
            f"{path}, line {line}: '{cell}' can be read in two ways. Set task.decimal to "
            '"." or ","'
        )
    return np.array(whole[0], float)
