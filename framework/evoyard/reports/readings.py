"""One figure of a paper's claims across its readings."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from evoyard.reports.figures import WIDTH
from evoyard.reports.labels import fitted
from evoyard.studies.verdicts import INCONCLUSIVE, MAIN, REFUTED, REPRODUCED

# The marks tell the verdicts apart without their colours.
LOOKS = {REPRODUCED: ("✓", "#9AD8C2"), REFUTED: ("✗", "#F3BE9B"), INCONCLUSIVE: ("?", "#EEEEEE")}


def verdicts(claims: list[dict[str, Any]], readings: list[str]) -> Figure:
    """Draw a cell for each claim and reading, with the verdict and our figure."""
    names = [MAIN, *readings]
    labels = [fitted(claim["claim"], 34) for claim in claims]
    row_height = 0.14 * max(2.4, *(1.4 + label.count("\n") for label in labels))
    size = max(WIDTH, 2.4 + 0.66 * len(names)), 0.9 + row_height * len(claims)
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot(xlim=(-0.5, len(names) - 0.5), ylim=(len(claims) - 0.5, -0.5))
    for row, claim in enumerate(claims):
        findings = {MAIN: claim} | claim["readings"]
        for column, name in enumerate(names):
            if found := findings.get(name):
                mark, colour = LOOKS[found["verdict"]]
                axes.add_patch(Rectangle((column - 0.47, row - 0.44), 0.94, 0.88, color=colour))
            text = f"{mark} {_brief(found['measured'])}" if found else "·"
            axes.text(column, row, text, ha="center", va="center", fontsize=7.5)
    axes.set_xticks(range(len(names)), [fitted(name, 12) for name in names], fontsize=7)
    axes.set_yticks(range(len(claims)), labels, fontsize=7.5)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    keys = [Patch(color=colour, label=f"{mark} {name}") for name, (mark, colour) in LOOKS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _brief(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if 10 <= abs(value) < 1e6 else f"{value:.2g}"
