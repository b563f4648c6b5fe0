"""The training loop: advance, validate, report and save, until the budget ends."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from evoyard import jit, stopwatch
from evoyard.config.schema import Config, Phase
from evoyard.contracts.objective import Objective
from evoyard.contracts.sets import SetSearch
from evoyard.errors import EvoyardError, InputError, blaming
from evoyard.history import History, finite
from evoyard.policy import Policy
from evoyard.records.evaluation import Generation
from evoyard.records.progress import Progress
from evoyard.records.result import Result
from evoyard.records.solutions import Solutions
from evoyard.storage.folders import HeldError
from evoyard.storage.run_folder import RunFolder
from evoyard.training import platforms
from evoyard.training.cautions import Cautions
from evoyard.training.engine_pool import EnginePool
from evoyard.training.experiment import Experiment
from evoyard.training.kinds import Selection, task_kind, trainer_type
from evoyard.training.observers import Observers
from evoyard.training.points import nothing_found
from evoyard.training.selection import PolicySelection
from evoyard.training.set_teller import solutions_of
from evoyard.training.trainer import Advance, OverBudgetError, Trainer
from evoyard.versions import FORMAT

CHECKPOINT_SECONDS = 2.0
CHECKPOINT_SHARE = 0.02  # Of the run's time, at most: a long history is saved less often.


class Training:
    """One run, new or resumed. Reporters see it as their `RunInfo`."""

    def __init__(self, config: Config, engines: EnginePool, store: RunFolder | None = None) -> None:
        self.config, self._engines, self._store = config, engines, store
        saved, self.history = store.take_checkpoint() if store else (None, History())
        self._is_new, self._progress = saved is None, saved or Progress({})
        self._observers = Observers(config)
        self._experiment: Experiment
        self._selection: Selection
        self._trainer: Trainer
        self._is_under_way = False
        self.generation: Generation | None = None
        """A search's latest candidates, if anyone watches."""
        self._platforms = platforms.record(
            store.platforms if store else [], config, self._progress.iteration + 1
        )
        self._has_scored = np.isfinite(self.history.columns()["best_score"]).any()

    @property
    def folder(self) -> Path | None:
        """Where the run is saved, if anywhere."""
        return self._store.path if self._store else None

    @property
    def phase(self) -> Phase:
        """What the schedule had in force for the latest iteration."""
        return self.config.latest_phase(self._progress)

    @property
    def solutions(self) -> Solutions | None:
        """The front or the archive so far, as training has measured it."""
        search, progress = self.config.optimizer, self._progress
        is_there = isinstance(search, SetSearch) and progress.iteration
        return solutions_of(cast(SetSearch, search), progress.optimizer) if is_there else None

    def best_policy(self) -> Policy | None:
        """Return the best policy validated so far, or before that the last iteration's best."""
        progress = self._progress
        best = progress.champion or next(iter(progress.contenders), None)
        return self._experiment.policy(best) if best and hasattr(self, "_experiment") else None

    @property
    def validation_score(self) -> float | None:
        """That of the best policy so far."""
        champion = self._progress.champion
        return finite(champion.validation_score) if champion else None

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
        config, kind = self.config, task_kind(self.config.task)
        self._clock = stopwatch.now() - self._progress.seconds
        self._experiment = experiment = kind.experiment(config, self._engines, self._progress.setup)
        self._selection = kind.selection(experiment)
        self._trainer = trainer = trainer_type(config)(experiment)
        trainer.is_watched = self._observers.follow_iterations
        if self._is_new:
            self._progress = Progress(trainer.first_state(), experiment.setup)
        elif self._progress.format < FORMAT:
            state = trainer.upgraded(self._progress)
            self._progress = replace(self._progress, optimizer=state, format=FORMAT)
        self._progress = self._selection.reopen(self._progress)
        if self._is_new and (inherited := trainer.inherited()):
            self._progress = cast(PolicySelection, self._selection).adopt(self._progress, inherited)
        if self._store and self._store.is_reopened:
            self._store.rewrite_budget(config)
        self._is_under_way = True
        due = time.perf_counter() + CHECKPOINT_SECONDS
        while not (limit := self._limit_reached(limits := self._limits())):
            try:
                self._commit(trainer.advance(self._progress, self.history, limits))
            except OverBudgetError as error:
                if not self._progress.iteration:
                    raise InputError(
                        f"budget.{error} is less than one iteration takes. Raise it."
                    ) from None
                return str(error)
            if not self._has_scored and self._progress.iteration >= self._selection.patience:
                raise self._nothing_finite()
            if (now := time.perf_counter()) > due:
                with suppress(HeldError):  # Such as history.csv, in a spreadsheet.
                    self._save()
                due = now + max(CHECKPOINT_SECONDS, (time.perf_counter() - now) / CHECKPOINT_SHARE)
        return limit

    def _limits(self) -> dict[str, float]:
        """Return the budget, less what choosing the result will need."""
        kept = self._selection.kept_back(self._progress)
        return {name: n - kept.get(name, 0) for name, n in self.config.budget.limits().items()}

    def _limit_reached(self, limits: dict[str, float]) -> str | None:
        progress = self._progress
        goals = {"target": limits.get("target")}
        goals["solved"] = self.config.task.solved if limits.get("solved") else None
        for name, goal in goals.items() if progress.iteration else ():
            if goal is not None and self._selection.has_reached(progress, goal, name == "solved"):
                return name
        used = {
            "iterations": progress.iteration,
            "evaluations": progress.evaluations,
            "steps": progress.steps,
            "seconds": progress.seconds,
        }
        return next((name for name in used if used[name] >= limits.get(name, math.inf)), None)

    def _commit(self, advance: Advance) -> None:
        before, rows = self._progress, dict(advance.rows)
        reached: Any = {
            n: int(np.ravel(rows[n])[-1]) for n in ("iteration", "evaluations", "steps")
        }
        after = replace(advance.progress, **reached, seconds=stopwatch.now() - self._clock)
        after, score = self._reviewed(after, advance)
        count, seconds = after.iteration - before.iteration, stopwatch.now() - self._clock
        shares = np.arange(1, count + 1) / count
        rows["seconds"] = np.round(before.seconds + shares * (seconds - before.seconds), 6)
        if any(phase.until_score is not None for phase in self.config.phases):
            rows = {"phase": self.config.number_of(self.config.next_phase(before)), **rows}
        self.history.extend(
            rows, validation_score=score, evaluations=after.evaluations, steps=after.steps
        )
        self._has_scored = self._has_scored or np.isfinite(rows["best_score"]).any()
        self._progress, self.generation = replace(after, seconds=seconds), advance.generation
        for record in self.history[before.iteration :] if self._observers.follow_iterations else ():
            self._observers.tell("evoyard_iteration_finished", run=self, record=record)

    def _reviewed(self, progress: Progress, advance: Advance) -> tuple[Progress, float | None]:
        """Validate an iteration's contenders, and end its phase if they have its score."""
        phase = self.config.latest_phase(progress)
        after, score = self._selection.review(progress, advance.contenders)
        if phase.until_score is None:
            return after, score
        tried, has_passed = self._selection.passes(progress, advance.contenders, phase)
        spent = after.validation_steps + tried.validation_steps - progress.validation_steps
        after = replace(after, validation_steps=spent)
        if has_passed:
            number = self.config.number_of(phase)
            after = replace(after, phases_passed=number, passed_at=after.iteration)
        return after, score

    def _finish(self, limit: str) -> Result:
        config, task = self.config, self.config.task
        self._save()
        # This last choice is not saved, so that an extended run equals an unbroken one.
        progress, test = self._selection.conclude(self._progress)
        if not (test and (champion := progress.champion)):
            raise self._nothing_finite()
        policy = self._experiment.policy(champion)
        with blaming(task.label), stopwatch.paused():
            own = Policy(policy.spec, policy.values)  # The result's must start without memories.
            figures = task.closing_figures(own)
        cautions = []
        if isinstance(self._selection, PolicySelection):
            spare = self._selection.untrained_episodes(
                progress, test, stopwatch.now() - self._clock
            )
            cautions = Cautions(self._experiment, progress, test).all(
                self.history.columns(), self._trainer, spare
            )
        result = Result(
            **vars(test),
            format=FORMAT,
            task=config.task.name,
            controller=config.controller.name if config.controller else None,
            optimizer=config.optimizer.name,
            seed=config.seed,
            train_score=champion.train_score,
            validation_score=champion.validation_score,
            chosen_iteration=champion.iteration,
            solved=None if config.task.solved is None else test.test_score >= config.task.solved,
            stopped_by=limit,
            iterations=progress.iteration,
            evaluations=progress.evaluations,
            steps=progress.steps,
            parameters=len(policy.parameters),
            seconds=round(stopwatch.now() - self._clock, 6),
            policy_sha256=policy.sha256(),
            versions=self._platforms[-1]["versions"],
            _history=self.history,
            policy=policy,
            folder=self.folder,
            repeatable=progress.repeatable,
            platforms=self._platforms,
            figures=figures,
            cautions=cautions,
            tournament=self._trainer.tournament(progress),
            solutions=self._selection.solutions,
            quality=None if (found := self._selection.solutions) is None else found.quality,
            config=config,
        )
        if self._store:
            self._store.write_result(result)
        return result

    def _save(self) -> None:
        progress = self._progress
        if self._store and self._is_under_way and progress.iteration:
            columns = self.history.columns(progress.iteration)
            self._store.write_checkpoint(progress, columns, self.best_policy(), self._platforms)

    def _nothing_finite(self) -> EvoyardError:
        if isinstance(task := self.config.task, Objective) and task.has_constraints:
            violations = self.history.columns().get("least_violation", np.zeros(0))
            least = np.fmin.reduce(violations, initial=math.inf)
            return EvoyardError(nothing_found(task, self._progress, least))
        return EvoyardError(
            f"{self.config.task.label} gave no finite score, only NaN or infinity, up to iteration "
            f"{self._progress.iteration}. Check its rewards and its `score`."
        )
