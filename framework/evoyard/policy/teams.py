"""Which team each agent is in, and so which row of a policy's parameters it gets."""

from collections.abc import Mapping

import numpy as np

from evoyard.arrays import Array
from evoyard.policy.spec import Parameters

TeamSizes = Mapping[str, int]


def membership(teams: TeamSizes) -> Array:
    """Return the number of each agent's team."""
    return np.repeat(np.arange(len(teams)), list(teams.values()))


def first_agents(teams: TeamSizes) -> Array:
    """Return the number of each team's first agent."""
    return np.cumsum([0, *teams.values()])[:-1]


def regrouped(values: Parameters, old: TeamSizes, new: TeamSizes, agents: int) -> Parameters:
    """Return a row for each agent. A team that has grown takes its former members' in turn."""
    rows = np.arange(agents)
    if old and new:
        first = dict(zip(old, first_agents(old), strict=True))
        rows = np.concatenate([first[name] + np.arange(n) % old[name] for name, n in new.items()])
    rows %= len(values.weights)
    return Parameters(values.weights[rows], values.kept[rows], values.sizes[rows])
