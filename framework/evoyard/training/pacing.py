"""Fits validation and the test into `budget.seconds`, where episodes are slow.

A Python environment may take longer over them than the whole budget. Training then leaves them a
share of it, and they play as many episodes as fit.
"""

import math
import warnings

from evoyard.config.schema import AUTO, Config
from evoyard.errors import Notice
from evoyard.records.progress import Progress
from evoyard.training import effort

CLOSING_SHARE, VALIDATION_SHARE = 0.3, 0.1  # Of the budget, at most.
UNCUT_SECONDS = 2.0  # So little time is not worth fewer episodes.
LEEWAY = 1.2  # Nor is so small an overrun.
SPARE_SECONDS = 0.5  # What the comparison with untrained policies gets when time is up.
FEWEST_EPISODES = 3
CLOSING_VALIDATIONS = 2


class Pacing:
    """Counts episodes by how long they have taken. Without a limit on time, it changes nothing."""

    def __init__(self, config: Config, variants: int) -> None:
        self._config, self._budget = config, config.budget.seconds or math.inf
        self._variants = variants
        self._validations: dict[int, int] = {}
        self.pace: float | None = None
        """The seconds for each episode of the last validation."""

    def closing_seconds(self, progress: Progress) -> float:
        """Return the time that training must leave for the last validation and the test."""
        if self._budget == math.inf or not progress.evaluations:
            return 0.0
        tested = effort.episodes_to_test(self._config, progress.episodes)
        episodes = tested + effort.untrained_episodes(tested)
        episodes += CLOSING_VALIDATIONS * effort.episodes_to_validate(
            self._config, progress.episodes
        )
        return min(CLOSING_SHARE * self._budget, episodes * self._pace(progress))

    def validation_episodes(self, wanted: int, progress: Progress) -> int:
        """Return how many of so many episodes each validation can have."""
        if self.pace is None and self._config.evaluation.validation_episodes == AUTO:
            return self.fitting_validation(wanted, progress)  # A guess is not worth keeping to.
        if wanted not in self._validations:
            self._validations[wanted] = count = self.fitting_validation(wanted, progress)
            if self._config.evaluation.validation_episodes != AUTO:
                _say_if_cut("validation", count, wanted)
        return self._validations[wanted]

    def fitting_validation(self, wanted: int, progress: Progress) -> int:
        """Return how many of so many episodes fit the time of one validation."""
        seconds = max(VALIDATION_SHARE * self._budget, UNCUT_SECONDS)
        return self._fitting(wanted, seconds / self._variants, 1, progress)

    def test_episodes(self, progress: Progress, spent: float) -> int:
        """Return how many test episodes fit, when so many seconds have passed since training."""
        wanted = effort.episodes_to_test(self._config, progress.episodes)
        seconds = max(self._budget - progress.seconds - spent, UNCUT_SECONDS)
        count = self._fitting(wanted, seconds, FEWEST_EPISODES, progress)
        _say_if_cut("test", count, wanted)
        return count

    def spare_episodes(self, wanted: int, progress: Progress, spent: float) -> int:
        """Return how many of so many further episodes fit, after so many seconds in all."""
        seconds = max(self._budget - spent, SPARE_SECONDS)
        return int(min(wanted, seconds / max(self._pace(progress), 1e-9)))

    def _fitting(self, wanted: int, seconds: float, fewest: int, progress: Progress) -> int:
        pace = self._pace(progress)
        if wanted <= fewest or wanted * pace <= LEEWAY * seconds:
            return wanted
        return max(fewest, int(seconds / pace))

    def _pace(self, progress: Progress) -> float:
        return self.pace or progress.seconds / max(1, progress.episodes, progress.evaluations)


def _say_if_cut(purpose: str, count: int, wanted: int) -> None:
    if count < wanted:
        warnings.warn(
            f"Only {count} of the {wanted:,} {purpose} episodes fit budget.seconds."
            + " `evoyard evaluate` plays them all." * (purpose == "test"),
            Notice,
            stacklevel=2,
        )
