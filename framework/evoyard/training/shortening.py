"""Automatic episodes may also be short: as short as still ranks a generation's candidates.

Where all episodes of a costly task are long and of one length, as when a body walks until time is
up, their opening often ranks the candidates as the whole does. Most generations then stop there.
"""

from dataclasses import replace

import numpy as np

from evoyard.contracts.task import BaseTask, PythonTask
from evoyard.ranks import rank_correlation
from evoyard.records.evaluation import Episodes, Evaluation
from evoyard.records.progress import Progress
from evoyard.training.ranking import FEWEST_CANDIDATES

PARTS = 4  # The opening is the first of so many parts.
SHORTEST_OPENING = 100  # Rounds. A shorter one shows how a policy starts, not how it goes on.
AGREEMENT = 0.7  # The rank correlation with the whole from which the opening stands for it.
SHORT_GENERATIONS = 8  # After each whole one that shows as much.


def with_opening(episodes: Episodes, task: BaseTask, progress: Progress) -> Episodes:
    """Return the next generation's episodes, with their opening marked and perhaps cut there."""
    if not (isinstance(task, PythonTask) and task.scores_return):
        return episodes
    if task.step_limit < PARTS * SHORTEST_OPENING:
        return episodes
    opening = max(SHORTEST_OPENING, (progress.common_rounds or task.step_limit) // PARTS)
    return episodes._replace(opening=opening, is_cut=progress.short_generations > 0)


def as_if_whole(episodes: Episodes, evaluation: Evaluation) -> Evaluation:
    """Scale up the scores of openings, so that all generations' scores are of one size."""
    if not episodes.is_cut:
        return evaluation
    scores, each = PARTS * evaluation.scores, PARTS * evaluation.episode_scores
    return replace(evaluation, scores=scores, episode_scores=each)


def reviewed(progress: Progress, episodes: Episodes, evaluation: Evaluation) -> Progress:
    """Return the progress with what a generation has shown of its openings."""
    rounds = evaluation.metrics["rounds"]
    common = 0 if np.ptp(rounds) or rounds[0] % 1 else int(rounds[0])
    if episodes.is_cut:  # If one ends by itself, others may do so later, and that must be seen.
        left = progress.short_generations - 1 if common == episodes.opening else 0
        return replace(progress, short_generations=left)
    suffices = (
        common // PARTS == episodes.opening
        and len(evaluation.scores) >= 2 * FEWEST_CANDIDATES
        and np.isfinite(evaluation.scores).all()
        and rank_correlation(evaluation.opening_returns, evaluation.scores) >= AGREEMENT
    )
    return replace(
        progress,
        common_rounds=common,
        short_generations=SHORT_GENERATIONS if suffices else 0,
    )
