"""One figure of how each generation of a team does against each of the others."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evoyard.reports.figures import WIDTH
from evoyard.reports.labels import fitted


def tournament(played: dict[str, Any]) -> Figure:
    """Draw a table of scores for each team. Progress shows as brighter rows toward the top."""
    teams, names = played["scores"], [f"{iteration:,}" for iteration in played["iterations"]]
    down = -(-len(teams) // 2)
    figure = Figure((WIDTH, 2.9 * down), layout="constrained")
    for place, (team, scores) in enumerate(teams.items(), 1):
        axes = figure.add_subplot(down, 2, place)
        image = axes.imshow(np.array(scores, float), origin="lower")
        axes.set_title(fitted(f"Score of {team}", 32), fontsize=9)
        axes.set_xticks(range(len(names)), names, fontsize=7, rotation=90)
        axes.set_yticks(range(len(names)), names, fontsize=7)
        axes.set_xlabel("The opponents' generation", fontsize=8)
        axes.set_ylabel("Its own generation", fontsize=8)
        figure.colorbar(image, shrink=0.7).ax.tick_params(labelsize=7)
    return figure
