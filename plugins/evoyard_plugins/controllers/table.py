"""A look-up table."""

from collections import Counter
from typing import Any

import numpy as np

from evoyard import Array, Arrays, Controller, Discrete, EpisodicTask, Inputs, Kept, Weights, option

MOST_DEFAULT_CELLS = 50_000  # A default budget could not visit more of them often enough.


class Table(Controller):
    """A row of outputs for each distinct observation. Continuous inputs are cut into bins."""

    name = "table"

    bins: int = option(5, "How many equal parts a continuous input is cut into.", ge=1, le=10_000)

    @classmethod
    def is_default_for(cls, task: EpisodicTask, learns: bool) -> bool:
        actions = task.actions.flat()
        columns = actions.count if isinstance(actions, Discrete) else actions.size
        return learns and task.observations.inputs().states * columns <= MOST_DEFAULT_CELLS

    def arrays(self, inputs: Inputs, outputs: int) -> Arrays:
        box, sizes = inputs.box, Counter(inputs.groups)
        counts = np.where(box.levels > 0, box.levels, self.bins)
        span = np.where(box.high > box.low, box.high - box.low, 1)
        widths = span / np.maximum(counts - (box.levels > 0), 1)
        strides, rows = [], 1
        for index, group in enumerate(inputs.groups):
            # Inputs of which exactly one is set make up a single digit of the row's number.
            is_flag = sizes[group] > 1
            strides.append(rows * (index - group) if is_flag else rows)
            if index - group == sizes[group] - 1:
                rows *= sizes[group] if is_flag else int(counts[index])
            if rows > 10**9:
                raise ValueError(
                    "it would have over 10^9 rows. Lower controller.bins, or use a network"
                )
        return {
            "edge": Kept(box.low - (box.levels > 0) * widths / 2),
            "density": Kept(1 / widths),
            "last_bin": Kept(counts - 1),
            "stride": Kept(strides),
            "rows": Weights(rows, outputs, per_output=True),
        }

    def row(self, net: Any, observation: Array) -> int:
        """Return the number of an observation's row. No table is too long for a float to count."""
        row = 0.0
        for i in range(len(observation)):
            position = (observation[i] - net.edge[i]) * net.density[i]
            row += np.floor(min(net.last_bin[i], max(0.0, position))) * net.stride[i]
        return int(row)

    def forward(self, net: Any, observation: Array, outputs: Array) -> None:
        outputs[:] = net.rows[self.row(net, observation)]

    def gradient(self, net: Any, observation: Array, signal: Array, into: Any) -> None:
        into.rows[self.row(net, observation)] += signal
