"""The training loop: advance, validate, report and save, until the budget ends."""

import math
import time
from contextlib import suppress
from pathlib import Path

from evoyard import jit
from evoyard.config.schema import FORMAT, Config
from evoyard.contracts.optimizer import Learner
from evoyard.contracts.task import Objective
from evoyard.errors import EvoyardError, InputError
from evoyard.policy import Policy
from evoyard.storage.run_folder import RunFolder
from evoyard.training.courses import Advance, LearnerCourse, OverBudgetError, SearchCourse
from evoyard.training.engines import Engines, Rig
from evoyard.training.observers import Observers
from evoyard.training.progress import Progress
from evoyard.training.result import Result, Test, put_to_test, versions
from evoyard.training.selection import Selection

CHECKPOINT_SECONDS = 2.0
CHECKPOINT_SHARE = 0.02  # Of the run's time, at most: a long history is saved less often.
MOST_BARREN_ITERATIONS = 20


class Training:
    """One run, new or resumed. Reporters see it as their `RunInfo`."""

    def __init__(self, config: Config, engines: Engines, store: RunFolder | None = None) -> None:
        self.config, self._engines, self._store = config, engines, store
        saved, self.history = store.read_checkpoint() if store else (None, [])
        self._is_new, self._progress = saved is None, saved or Progress({})
        self._observers = Observers(config)
        self._rig: Rig
        self._selection: Selection
        self._has_scored = any(record.best_score is not None for record in self.history)

    @property
    def folder(self) -> Path | None:
        """Where the run is saved, if anywhere."""
        return self._store.path if self._store else None

    def best_policy(self) -> Policy | None:
        """Return the best policy validated so far, or before that the last iteration's best."""
        progress = self._progress
        best = progress.champion or next(iter(progress.contenders), None)
        return Policy(self._rig.brain, best.parameters) if best and hasattr(self, "_rig") else None

    def run(self) -> Result:
        """Train until the budget ends, then test the chosen policy."""
        tell, result = self._observers.tell, None
        try:
            tell("evoyard_run_started", run=self)
            with jit.compiling(lambda: tell("evoyard_compiling", run=self)):
                result = self._finish(self._train())
            return result
        except BaseException:
            with suppress(OSError, EvoyardError):  # The last checkpoint still stands.
                self._save()
            raise
        finally:
            tell("evoyard_run_ended", run=self, result=result)

    def _train(self) -> str:
        config = self.config
        self._clock = time.perf_counter() - self._progress.seconds
        self._rig = Rig(config, self._engines, self._progress.setup)
        self._selection = Selection(config, self._rig)
        kind = LearnerCourse if isinstance(config.optimizer, Learner) else SearchCourse
        course = kind(config, self._rig)
        if self._is_new:
            self._progress = Progress(course.first_state(), self._rig.setup)
        due = time.perf_counter() + CHECKPOINT_SECONDS
        while not (limit := self._limit_reached()):
            try:
                self._commit(course.advance(self._progress, self.history))
            except OverBudgetError as error:
                if not self._progress.iteration:
                    raise InputError(
                        f"budget.{error} is less than one iteration takes. Raise it."
                    ) from None
                return str(error)
            if not self._has_scored and self._progress.iteration >= MOST_BARREN_ITERATIONS:
                raise self._nothing_finite()
            if (now := time.perf_counter()) > due:
                self._save()
                due = now + max(CHECKPOINT_SECONDS, (time.perf_counter() - now) / CHECKPOINT_SHARE)
        return limit

    def _limit_reached(self) -> str | None:
        progress, champion = self._progress, self._progress.champion
        used = {
            "target": champion.validation_score if champion else -math.inf,
            "iterations": progress.iteration,
            "evaluations": progress.evaluations,
            "steps": progress.steps,
            "seconds": progress.seconds,
        }
        limits = self.config.budget.limits()
        return next((name for name in used if used[name] >= limits.get(name, math.inf)), None)

    def _commit(self, advance: Advance) -> None:
        before, records = self._progress, advance.records
        champion, contenders, last = before.champion, advance.contenders, records[-1]
        if self._selection.is_due(last.iteration):
            champion, score = self._selection.challenge(champion, contenders)
            records[-1], contenders = last._replace(validation_score=score), ()
        seconds = time.perf_counter() - self._clock
        for index, record in enumerate(records):
            share = (index + 1) / len(records)
            at = round(before.seconds + share * (seconds - before.seconds), 6)
            records[index] = record._replace(seconds=at)
            self._has_scored |= record.best_score is not None
        self.history += records
        self._progress = Progress(
            advance.optimizer, before.setup, *last[:3], seconds, contenders, champion
        )
        for record in records:
            self._observers.tell("evoyard_iteration_finished", run=self, record=record)

    def _finish(self, limit: str) -> Result:
        config, progress = self.config, self._progress
        self._save()
        # This last validation is not saved, so that an extended run equals an unbroken one.
        champion, _ = self._selection.challenge(progress.champion, progress.contenders)
        if champion is None:
            raise self._nothing_finite()
        policy, score = Policy(self._rig.brain, champion.parameters), champion.validation_score
        if isinstance(config.task, Objective):
            test = Test(score, (score, score), 0, {"value": config.task.sign * score})
        else:
            test = put_to_test(
                self._rig.engine(),
                champion.parameters,
                config.seed,
                config.evaluation.test_episodes,
            )
        result = Result(
            **vars(test),
            format=FORMAT,
            task=config.task.name,
            controller=config.controller.name if config.controller else None,
            optimizer=config.optimizer.name,
            seed=config.seed,
            train_score=champion.train_score,
            validation_score=score,
            chosen_iteration=champion.iteration,
            solved=None if config.task.solved is None else test.test_score >= config.task.solved,
            stopped_by=limit,
            iterations=progress.iteration,
            evaluations=progress.evaluations,
            steps=progress.steps,
            parameters=len(policy.parameters),
            seconds=round(time.perf_counter() - self._clock, 6),
            policy_sha256=policy.sha256(),
            versions=versions(),
            history=[record._asdict() for record in self.history],
            policy=policy,
            folder=self.folder,
        )
        if self._store:
            self._store.write_result(result)
        return result

    def _save(self) -> None:
        progress = self._progress
        if self._store and progress.iteration:
            self._store.write_checkpoint(
                progress, self.history[: progress.iteration], self.best_policy()
            )

    def _nothing_finite(self) -> EvoyardError:
        return EvoyardError(
            f"{self.config.task.label} gave no finite score, only NaN or infinity, up to iteration "
            f"{self._progress.iteration}. Check its rewards and its `score`."
        )
