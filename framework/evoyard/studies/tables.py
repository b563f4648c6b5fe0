"""A study's summary as tables, and those as Markdown, LaTeX and CSV. Names stay plain text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evoyard.history import USUAL
from evoyard.storage.csv_text import history_lines, to_csv
from evoyard.wording import amount, figure

if TYPE_CHECKING:
    from evoyard.studies.results import Study

COSTS = ("median_steps", "expected_steps", "median_evaluations", "expected_evaluations")
LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{special: f"\\{special}" for special in "&%$#_{}"},
}


@dataclass(frozen=True)
class Table:
    """A title, a header and rows of text."""

    title: str
    header: list[str]
    rows: list[list[str]]


def with_interval(value: float | None, ends: Any) -> str:
    """Write an estimate."""
    return figure(value) + ("" if None in ends else f" [{figure(ends[0])}, {figure(ends[1])}]")


def titled(measure: str) -> str:
    """Write the name of what a study compares."""
    return measure.replace("_", " ").capitalize().replace("Qd ", "QD ")


def tables(
    summary: dict[str, Any], estimates: Iterable[str] = ("mean", "median", "iqm")
) -> list[Table]:
    """Return the tables that have any rows."""
    variants, estimates = summary["variants"], list(estimates)

    def steps(value: float | None) -> str:
        return "never" if value is None else amount(value)

    scores = Table(
        f"{titled(summary['measure'])}, with 95% intervals",
        [
            "Variant",
            "Runs",
            "Steps",
            *(name.upper() if name == "iqm" else name.title() for name in estimates),
        ],
        [
            [
                v["name"],
                f"{v['runs']}" + (f" ({v['failed']} failed)" if v["failed"] else ""),
                "-" if v["steps"] is None else amount(v["steps"]),
                *(with_interval(v[name], v[f"{name}_interval"]) for name in estimates),
            ]
            for v in variants
        ],
    )
    target = Table(
        f"Cost of a validation score of {figure(summary['target'])}",
        ["Variant", "Reached", *(name.replace("_", " ").capitalize() for name in COSTS)],
        [
            [
                v["name"],
                f"{t['reached']} of {t['reached'] + t['never']}",
                *(steps(t[name]) for name in COSTS),
            ]
            for v in variants
            if (t := v.get("to_target"))
        ],
    )
    pairs = Table(
        f"Comparisons (exact rank tests, Holm-corrected, level {summary['level']:g})",
        ["First", "Second", "Median gap", "P(first wins)", "Test", "p", "Verdict"],
        [
            [
                c["first"],
                c["second"],
                figure(c["median_difference"]),
                f"{c['chance_first_wins']:.2f}",
                c["test"],
                f"{c['p']:.2g}",
                c["verdict"],
            ]
            for c in summary["comparisons"]
        ],
    )
    return [table for table in (scores, target, pairs) if table.rows]


def markdown_table(table: Table) -> str:
    """Write one table."""

    def line(cells: list[str]) -> str:
        escaped = (
            re.sub(r"([\\`*_<>|~$&]|\](?=[(\[]))", r"\\\1", " ".join(cell.split()))
            for cell in cells
        )
        return f"| {' | '.join(escaped)} |\n"

    return "".join(map(line, [table.header, ["---"] * len(table.header), *table.rows]))


def as_markdown(summary: dict[str, Any]) -> str:
    """Write a summary."""
    parts = [f"## {table.title}\n\n{markdown_table(table)}" for table in tables(summary)]
    return "\n".join([*parts, *(f"{note}\n" for note in summary["notes"])])


def as_latex(summary: dict[str, Any]) -> str:
    """Write a summary as tables for the booktabs package."""

    def text(cell: str) -> str:
        return "".join(LATEX.get(character, character) for character in " ".join(cell.split()))

    lines = []
    for table in tables(summary):
        header, *rows = (" & ".join(map(text, row)) + r" \\" for row in [table.header, *table.rows])
        lines += [
            r"\begin{table}\centering",
            rf"\caption{{{text(table.title)}}}",
            rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    return "\n".join(lines)


def results_csv(study: "Study") -> bytes:
    """Write a row for each run."""
    rows = study.rows()
    header = list(dict.fromkeys([*(key for row in rows for key in row if key != "error"), "error"]))
    return to_csv(header, *([_inert(row.get(key)) for key in header] for row in rows))


def history_csv(study: "Study") -> bytes:
    """Write a row for each iteration of each run."""
    runs = [(variant, run) for variant in study.variants for run in variant.runs]
    names = [*USUAL, *{name: None for _, run in runs for name in run.added_columns}]
    lines = (history_lines(run.history, names, _inert(v.name), run.seed) for v, run in runs)
    return b"".join([to_csv(["variant", "seed", *map(_inert, names)]), *lines])


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
