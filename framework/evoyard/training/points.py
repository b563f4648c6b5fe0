"""Chooses the point that a search on a function ends with, even if the function is noisy.

The best value seen is the answer only if the point gives it again, so the best point is evaluated
anew at iterations 1, 4, 16 and so on, and at the end. If it does not repeat, a share of the budget
is kept back. The best generations' points then race each other on fresh evaluations, and the
winner's value comes from further ones, which had no part in choosing it.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from evoyard.arrays import Array
from evoyard.config.schema import Budget, Phase
from evoyard.contracts.objective import Objective
from evoyard.engine.base import Engine
from evoyard.errors import InputError, Notice, PluginError
from evoyard.policy.spec import NOTHING_KEPT, Parameters
from evoyard.records.progress import Candidate, Progress
from evoyard.records.result import Test
from evoyard.records.solutions import Solutions
from evoyard.training.ask_tell import finite_mean
from evoyard.training.testing import draw, sum_up

KEPT_BACK = 0.15  # Of a noisy function's budget.
RACED = 0.7  # Of what is kept back. The rest measures the winner.
FEWEST_KEPT_BACK, MOST_FINALISTS, MOST_VALIDATION_DRAWS = 12, 30, 32
ROUNDING = 1e-12  # A sum may round differently in a batch of another size.
DRIFT = 1e-6  # Another CPU or library may change a value by more.
MIXING = 1e-3  # Not even 32-bit numbers round so differently in a batch of another size.
MIXING_DRAWS = 12  # Noise gives one value so often, and then never, once in 8 million times.
SPARING_CHECKS = 1, 16  # The iterations after which noise is looked for, where that is dear.
NO_DRAWS = np.zeros(0, np.float32)


def contenders_of(
    task: Objective, points: Array, scores: Array, before: Progress
) -> tuple[Candidate, ...]:
    """Return a generation's best. With noise, also the centre of its better half, which is less
    often there by luck, and both with the score of that half."""
    iteration = before.iteration + 1
    if not math.isfinite(scores[best := scores.argmax()]):
        return ()
    if before.repeatable:
        return (_candidate(points[best], iteration, scores[best]),)
    better = np.argsort(-scores, kind="stable")[: (np.isfinite(scores).sum() + 1) // 2]
    offered = *_centre(task, points[better]), points[best]
    return tuple(_candidate(point, iteration, scores[better].mean()) for point in offered)


def nothing_found(task: Objective, progress: Progress, least_violation: float) -> str:
    """Say why a search has no point to show."""
    spent = f"in {progress.evaluations:,} evaluations"
    if not (task.has_constraints and least_violation):
        return f"{task.label} gave no finite value {spent}."
    return (
        f"No point met all constraints {spent}. The nearest broke them by {least_violation:.4g} in "
        "all. Each must be <= 0, and an equality needs a tolerance: abs(h(x)) - 1e-4."
    )


class PointSelection:
    """All its evaluations count against the budget.

    `is_final(progress)` says whether a schedule had left the function as it is in the end.
    """

    patience = 10_000  # A function may be finite in a small region only.
    """How many iterations may pass without any finite score."""
    solutions: Solutions | None = None
    """The set that `conclude` has found, if the search keeps one."""

    def __init__(
        self, engine: Engine, budget: Budget, is_final: Callable[[Progress], bool] = lambda _: True
    ) -> None:
        self._engine, self._task = engine, cast(Objective, engine.task)
        self._budget, self._is_final = budget, is_final
        self._limit = min(budget.evaluations or math.inf, budget.steps or math.inf)
        self._spent = 0

    def has_reached(self, progress: Progress, goal: float, surely: bool) -> bool:
        """Say whether the best point has some score."""
        return progress.champion is not None and progress.champion.validation_score >= goal

    def passes(
        self, progress: Progress, offered: Sequence[Candidate], phase: Phase
    ) -> tuple[Progress, bool]:
        """Say whether a generation has the score at which its phase ends."""
        return progress, any(c.train_score >= cast(float, phase.until_score) for c in offered)

    def kept_back(self, progress: Progress) -> dict[str, float]:
        """Return how much of each limit the search must leave unused."""
        if self._task.is_exact or not progress.iteration:
            return {}
        count: float = self._checks_at(progress.iteration + 1) + 1
        if progress.repeatable:
            return {"evaluations": count, "steps": count}
        if self._limit < math.inf:
            count = max(round(KEPT_BACK * self._limit), min(FEWEST_KEPT_BACK, self._limit // 3))
        seconds = KEPT_BACK * (self._budget.seconds or 0)
        return {"evaluations": count, "steps": count, "seconds": seconds}

    def reopen(self, progress: Progress) -> Progress:
        """Refuse to go on with a function that is no longer the same, as when its data changed."""
        champion = progress.champion
        if self._task.is_exact or not progress.repeatable or not champion:
            return progress
        then, (now, again) = champion.validation_score, self._draw([champion], 2)[0]
        if not self._agree(now, again, ROUNDING, progress):
            return self._validate(self._noticed(progress), champion, 0)[0]
        if not self._agree(then, now, DRIFT, progress):
            sign = self._task.sign
            raise InputError(
                f"{self._task.label} now gives {sign * now:.7g} at the best point, which had "
                f"{sign * then:.7g}. Something that it reads has changed, and results would be "
                "mixed. Undo the change, or start afresh."
            )
        return progress

    def review(
        self, progress: Progress, offered: Sequence[Candidate]
    ) -> tuple[Progress, float | None]:
        """Take in a generation's contenders. Return the progress, and a score for the history."""
        self._spent = 0
        if not self._is_final(progress):
            offered = [replace(c, train_score=float(self._draw([c], 1)[0, 0])) for c in offered]
            offered, self._spent = [c for c in offered if math.isfinite(c.train_score)], 0
        review = self._review_exact if progress.repeatable else self._review_noisy
        progress, score = review(progress, offered)
        return self._charged(progress), score

    def conclude(self, progress: Progress) -> tuple[Progress, Test | None]:
        """Return the progress with the final champion, and what is known of its value."""
        self._spent, room = 0, self._limit - progress.evaluations
        if not (champion := progress.champion):
            return progress, None
        draws = np.array([champion.validation_score])
        if progress.repeatable and not self._task.is_exact and room > 0:
            count = int(min(room, self.kept_back(progress)["evaluations"]))
            if not self._repeats(progress, fresh := self._draw([champion], count)[0]):
                progress, draws = self._noticed(progress), fresh
        if not progress.repeatable and room > self._spent:
            fair = max(FEWEST_KEPT_BACK, round(progress.evaluations * KEPT_BACK / (1 - KEPT_BACK)))
            allowance = int(min(room, self._spent + fair))
            champion = self._race(progress, int(RACED * (allowance - self._spent)))
            draws = self._draw([champion], allowance - self._spent)[0]
        test = sum_up(self._task.sign, draws, progress.repeatable)
        champion = replace(champion, validation_score=test.test_score)
        return self._charged(replace(progress, champion=champion)), test

    def _review_exact(
        self, progress: Progress, offered: Sequence[Candidate]
    ) -> tuple[Progress, float | None]:
        champion, score = progress.champion, offered[0].train_score if offered else None
        if score is not None and (champion is None or score >= champion.validation_score):
            champion = replace(offered[0], validation_score=score)
            progress = replace(progress, champion=champion)
        if not champion or self._task.is_exact:
            return progress, score
        room = self._limit - progress.evaluations
        checks = max(
            self._checks_at(progress.iteration), self._is_on_target(champion.validation_score)
        )
        if not (checks := int(min(checks, room))):
            return progress, score
        if self._repeats(progress, fresh := self._draw([champion], checks)[0]):
            return progress, score
        if self._task.is_vectorized and room - self._spent >= 2 * MIXING_DRAWS:
            self._refuse_mixing(champion)
        return self._validate(self._noticed(progress), champion, room - self._spent, fresh)

    def _refuse_mixing(self, candidate: Candidate) -> None:
        """Tell noise from a function whose value for one row depends on the other rows."""
        alone = self._draw([candidate], 1)[0, 0]
        if any(self._draw([candidate], 1)[0, 0] != alone for _ in range(MIXING_DRAWS - 1)):
            return
        together = self._draw([candidate], MIXING_DRAWS)[0]
        if not np.isclose(together, alone, rtol=MIXING, atol=0).any():
            sign = self._task.sign
            raise PluginError(
                f"{self._task.label} is marked `vectorized`, but gives a point {sign * alone:.7g} "
                f"alone and {sign * together[0]:.7g} among other rows. Look for a `len(x)`, or a "
                "sum without an axis. If it takes one point, leave `vectorized` off."
            )

    def _review_noisy(
        self, progress: Progress, offered: Sequence[Candidate]
    ) -> tuple[Progress, float | None]:
        finalists = sorted([*progress.contenders, *offered], key=lambda c: -c.train_score)
        progress = replace(progress, contenders=tuple(finalists[:MOST_FINALISTS]))
        room = self._limit - progress.evaluations - self.kept_back(progress)["evaluations"]
        if offered and self._is_on_target(offered[0].train_score):
            return self._validate(progress, offered[0], room)
        if finalists and _checks_at(progress.iteration):
            return self._validate(progress, finalists[0], room)
        return progress, None

    def _validate(
        self, progress: Progress, candidate: Candidate, room: float, draws: Array = NO_DRAWS
    ) -> tuple[Progress, float | None]:
        """Make a candidate the champion for now. To reach the target, it must stay on it."""
        while len(draws) < MOST_VALIDATION_DRAWS and (
            not len(draws) or self._is_on_target(_mean(draws))
        ):
            if (count := max(2, len(draws))) > room:
                draws = draws[:0]
                break
            draws, room = np.append(draws, self._draw([candidate], count)), room - count
        champion = replace(candidate, validation_score=(score := _mean(draws)))
        return replace(progress, champion=champion), score if math.isfinite(score) else None

    def _race(self, progress: Progress, allowance: int) -> Candidate:
        """Choose among the finalists by successive halving, within so many evaluations."""
        assert progress.champion
        finalists = progress.contenders
        field = [*finalists[:1], progress.champion, *finalists[1:]]
        if centres := finalists[::2]:  # Averaging them cancels much of the noise.
            for average in _centre(self._task, np.array([c.parameters.vector for c in centres])):
                field.insert(0, _candidate(average, progress.iteration, centres[0].train_score))
        rounds = math.ceil(math.log2(len(field)))
        while rounds and rounds * min(len(field), 2**rounds) > allowance:
            rounds -= 1
        field = field[: 2**rounds]
        draws = np.zeros((len(field), 0))
        for _ in range(rounds):
            draws = np.hstack([draws, self._draw(field, allowance // rounds // len(field))])
            failures, means = (~np.isfinite(draws)).sum(axis=1), np.array([*map(_mean, draws)])
            better = np.lexsort([-means, failures])[: (len(field) + 1) // 2]
            field, draws = [field[place] for place in better], draws[better]
        return field[0]

    def _draw(self, candidates: Sequence[Candidate], count: int) -> Array:
        """Return fresh scores, with a row for each candidate."""
        self._spent += count * len(candidates)
        return draw(self._engine, np.array([c.parameters.vector for c in candidates]), count)

    def _charged(self, progress: Progress) -> Progress:
        if not self._spent:
            return progress
        evaluations, steps = progress.evaluations + self._spent, progress.steps + self._spent
        return replace(progress, evaluations=evaluations, steps=steps)

    def _checks_at(self, iteration: int) -> int:
        """Where all dimensions are integers, there may be few points, and checks are spared."""
        if self._task.coordinates.is_integer.all():
            return int(iteration in SPARING_CHECKS)
        return _checks_at(iteration)

    def _is_on_target(self, score: float) -> bool:
        return self._budget.target is not None and score >= self._budget.target

    def _repeats(self, progress: Progress, fresh: Array) -> bool:
        assert progress.champion
        then = progress.champion.validation_score
        return all(self._agree(then, now, ROUNDING, progress) for now in fresh)

    @staticmethod
    def _agree(first: float, second: float, share: float, progress: Progress) -> bool:
        # Near a minimum of zero, rounding is large beside the value, though not beside the terms.
        # Noise in a function whose values are all tiny shows at the first check.
        floor = share if progress.iteration > 1 else 0.0
        return math.isclose(first, second, rel_tol=share, abs_tol=floor)

    def _noticed(self, progress: Progress) -> Progress:
        warnings.warn(
            f"{self._task.label} is noisy: it gave one point different values. The point and the "
            "value that are returned will rest on fresh evaluations, within the budget.",
            Notice,
            stacklevel=2,
        )
        return replace(progress, repeatable=False)


def _checks_at(iteration: int) -> int:
    """Return how often to evaluate the best point anew. Noise of few values needs several."""
    power, rest = divmod(iteration.bit_length() - 1, 2)
    return max(1, power) if not rest and iteration.bit_count() == 1 else 0


def _candidate(point: Array, iteration: int, score: float) -> Candidate:
    return Candidate(Parameters.of(point.copy(), NOTHING_KEPT), iteration, float(score))


def _centre(task: Objective, points: Array) -> list[Array]:
    """Return the mean of some points, unless it might break a constraint."""
    mean = np.clip(points.mean(axis=0), points.min(axis=0), points.max(axis=0))
    return [] if task.has_constraints else [task.coordinates.nearest(mean)]


def _mean(draws: Array) -> float:
    return finite_mean(draws, -math.inf)
