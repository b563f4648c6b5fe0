"""What controllers, heads and optimizers have in common: they can fit themselves to a task."""

from collections.abc import Mapping
from typing import Any

from evoyard.contracts.component import Component
from evoyard.contracts.task import EpisodicTask


class Method(Component):
    """A component that is applied to a task."""

    @classmethod
    def defaults_for(
        cls, task: EpisodicTask, given: Mapping[str, Any], learns: bool
    ) -> dict[str, Any]:
        """Return options that suit a task. Those that a config or a preset has `given` win.

        `given` also has those that only a schedule sets. `learns` says whether the
        optimizer is a learner.
        """
        return {}
