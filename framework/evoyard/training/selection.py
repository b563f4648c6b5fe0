"""Chooses the policy that a run saves: the best on the validation episodes."""

import math
from collections.abc import Iterable
from dataclasses import replace

from evoyard.config.schema import Config
from evoyard.contracts.task import Objective
from evoyard.engine.scoring import evaluate_policy
from evoyard.engine.seeds import Purpose, Seeds
from evoyard.training.engines import Rig
from evoyard.training.progress import Candidate

KEPT_SCORES = 3


class Selection:
    """Validates candidates, always on the same episodes and under the final objective."""

    def __init__(self, config: Config, rig: Rig) -> None:
        self._config, self._rig = config, rig
        self._is_objective = isinstance(config.task, Objective)
        count = config.evaluation.validation_episodes
        self._seeds = Seeds(config.seed).episodes(Purpose.VALIDATION, count)
        self._recent: dict[tuple[str, bytes], float] = {}

    def is_due(self, iteration: int) -> bool:
        """Say whether to validate now. A function's best point is free, so it is never missed."""
        return self._is_objective or iteration % self._config.evaluation.validate_every == 0

    def challenge(
        self, champion: Candidate | None, contenders: Iterable[Candidate]
    ) -> tuple[Candidate | None, float | None]:
        """Return the champion after these challenges, and the best challenger's score."""
        scores = []
        for contender in contenders:
            if math.isfinite(score := self._score(contender)):
                scores.append(score)
                # On a tie the later wins: it has had more training against the same ceiling.
                if champion is None or score >= champion.validation_score:
                    champion = replace(contender, validation_score=score)
        return champion, max(scores, default=None)

    def _score(self, contender: Candidate) -> float:
        if self._is_objective and "task" not in self._config.phase(contender.iteration).changes:
            return contender.train_score
        parameters = contender.parameters
        key = parameters.sha256(), parameters.kept.tobytes()
        score = self._recent.pop(key, None)  # A search's favourite often stays the same.
        if score is None:
            outcome = evaluate_policy(self._rig.engine(), "validation", parameters, self._seeds)
            score = float(outcome.scores[0])
        self._recent = dict([*self._recent.items(), (key, score)][-KEPT_SCORES:])
        return score
