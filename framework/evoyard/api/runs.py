"""Training, resuming, testing and loading single runs."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from evoyard.config.draft import Draft, Origin, Source, flatten, nest
from evoyard.config.resolving import resolve
from evoyard.config.schema import AUTO, MOST_EPISODES, Config
from evoyard.config.stored_policy import read_policy
from evoyard.config.validation import UnknownComponentError
from evoyard.contracts.objective import Objective
from evoyard.contracts.task import BaseTask, EpisodicTask, Guarded
from evoyard.errors import Caution, InputError, Notice
from evoyard.files import POLICY, STUDY
from evoyard.local_code.copies import announce_copies
from evoyard.policy import Policy
from evoyard.records.result import Result, Test
from evoyard.records.solutions import picked
from evoyard.registry import Registry
from evoyard.storage import folders
from evoyard.storage.run_folder import RunFolder
from evoyard.training import effort
from evoyard.training.engine_pool import EnginePool
from evoyard.training.kinds import task_kind
from evoyard.training.loop import Training

Location = str | os.PathLike[str]
ARGUMENTS = "arguments"
FROM_CLASSES = "A run that was given classes opens only from Python, with them in `plugins`."


def run(
    config: Source | Draft = None,
    *,
    out: Location | None = None,
    threads: int | None = None,
    client: Any = None,
    **settings: Any,
) -> Result:
    """Train a policy.

    `config` is a file, a preset's name or a table, and `settings` are top-level keys to lay over
    it. A component may be a name, a table, a class or an instance. Nothing is written unless
    `out` names a new folder. A Dask `client`, or a scheduler's address, spreads the evaluations of
    a Python task or a function.
    """
    draft = as_draft(config, settings)
    return _cautioned(train(resolve(draft), None if out is None else Path(out), threads, client))


def _cautioned(result: Result) -> Result:
    for caution in result.cautions or ():
        warnings.warn(caution, Caution, stacklevel=3)
    return result


def as_draft(config: Source | Draft, settings: Mapping[str, Any]) -> Draft:
    """Combine a config and keywords. From Python, there are no reporters unless they are named."""
    if isinstance(config, Draft):
        draft = config.copy()
    else:
        draft = Draft.read(config)
        draft.data.setdefault("reporters", [])
    draft.merge(settings, Origin(ARGUMENTS))
    return draft


def train(config: Config, out: Path | None, threads: int | None, client: Any = None) -> Result:
    """Carry out a new run."""
    notify(config.registry.problems)
    with engines_for(config.task, threads, client) as engines:
        if out is None:
            return Training(config, engines).run()
        store = RunFolder.create(out, config)
        with folders.locked(out):
            return Training(config, engines, store).run()


def resume(
    folder: Location,
    *,
    threads: int | None = None,
    client: Any = None,
    plugins: Iterable[Any] = (),
    reporters: Iterable[Any] | None = (),
    **settings: Any,
) -> Any:
    """Continue a run or a study, to the same result as if it had never stopped.

    Extend it with `budget={...}`, or a study with `study={"seeds": ...}`. Classes and functions
    that the run was given from Python are passed again in `plugins`. With `reporters=None`, the
    run has those of its config, and a study shows its progress.
    """
    path = Path(folder)
    if (path / STUDY).exists():
        from evoyard.api.studies import resume_study

        return resume_study(path, threads, client, list(plugins), settings, reporters is None)
    store = RunFolder(path)
    only(settings, ("budget",), "Resuming can change only the budget.")
    with folders.locked(path):
        config = stored_config(store, plugins, settings | {"reporters": reporters})
        notify(store.reopen(config))
        if store.is_finished and config.budget.limits() == store.budget():
            return store.read_result(config)
        with engines_for(config.task, threads, client) as engines:
            return _cautioned(Training(config, engines, store).run())


def evaluate(
    folder: Location | Result,
    *,
    episodes: int | None = None,
    solution: int | None = None,
    threads: int | None = None,
    plugins: Iterable[Any] = (),
    **settings: Any,
) -> Test:
    """Test a saved policy: on the run's own test episodes, or with another `task` or `seed`.

    `solution` picks a member of the run's front or archive.
    """
    config, policy = open_run(folder, plugins, settings, solution)
    count = effort.episodes_to_test(config) if episodes is None else episodes
    if episodes is not None and (type(count) is not int or not 2 <= count <= MOST_EPISODES):
        raise InputError(f"Test on 2 to {MOST_EPISODES:,} episodes, not {count!r}.")
    with EnginePool(threads) as engines:
        kind = task_kind(config.task)
        engine = engines.open(kind.experiment.engine_type, config.task, policy.spec)
        return kind.test(engine, policy.values, config.seed, count)


def load(
    path: Location,
    *,
    solution: int | None = None,
    plugins: Iterable[Any] = (),
    run_local_code: bool = False,
) -> Policy:
    """Return the policy of a run's folder or of one member of its set, or that of a policy.npz.

    No code from the folder runs, unless the controller is a local plugin and `run_local_code`
    allows it. A controller that was given as a class is passed again in `plugins`.
    """
    place, named = Path(path), [Path(p) if isinstance(p, str) else p for p in plugins]
    advice = (
        " Pass its class in `plugins`, or `run_local_code=True` to run the folder's copy of it."
    )
    folder = place if place.is_dir() else place.parent
    if run_local_code:
        named += RunFolder(folder).draft().data.get("plugins", [])
    if solution is not None:
        return picked(RunFolder(folder).read_solutions(Registry(named)), solution)
    if place.is_dir() and not (place / POLICY).exists():
        return RunFolder(place).read_policy(Registry(named))
    return read_policy(place / POLICY if place.is_dir() else place, Registry(named), advice)


def open_run(
    run: Location | Result,
    plugins: Iterable[Any],
    settings: Mapping[str, Any],
    solution: int | None = None,
) -> tuple[Config, Policy]:
    """Return a run's config, perhaps with a changed task, and its policy if that still fits."""
    only(settings, ("task", "seed"), "A saved policy can be tried with another task or seed only.")
    changes = {**settings, "schedule": [], "reporters": []}
    if isinstance(run, Result) and (own := vars(run)["config"]):
        config = changed_config(Draft.read(own.table()), plugins, changes)
        policy = run.policy if solution is None else picked(run.solutions, solution)
        played = run.test_episodes
    else:
        if (folder := run.folder if isinstance(run, Result) else run) is None:
            raise InputError(
                "A result that was pickled has lost its config. Give its run an `out`."
            )
        store = RunFolder(Path(folder))
        config = stored_config(store, plugins, changes, goes_on=False)
        policy = store.read_policy(config.registry)
        if solution is not None:
            policy = picked(store.read_solutions(config.registry), solution)
        played = store.read_summary()["test_episodes"] if store.is_finished else 0
    task, policy = fitted_to(config.task, policy)
    is_own_count = played > effort.episodes_to_test(config) or (
        played == 1 and "task" not in nest(settings)
    )
    if config.evaluation.test_episodes == AUTO and policy.spec and is_own_count:
        evaluation = config.evaluation.model_copy(update={"test_episodes": played})
        config = replace(config, evaluation=evaluation)
    return replace(config, phases=(replace(config.phases[-1], task=task),)), policy


def fitted_to(task: BaseTask, policy: Policy) -> tuple[BaseTask, Policy]:
    """Return a task in a policy's units, and the policy for its agents. Refuse a misfit."""
    if not (spec := policy.spec):
        if not isinstance(task, Objective) or task.domain.size != len(policy.parameters):
            raise InputError(
                f"The solution has {len(policy.parameters)} numbers, which does not fit the "
                "changed task."
            )
        return task, policy
    problem = spec.misfit(task) if isinstance(task, EpisodicTask) else "that has no episodes."
    if problem or not isinstance(task, EpisodicTask):
        raise InputError(f"The policy does not fit the changed task: {problem}")
    if len(policy.values.weights) > 1 and task.agent_count != spec.agents:
        raise InputError(
            f"The policy does not fit the changed task: each of its {spec.agents} agents has "
            "weights of its own."
        )
    if spec.units and spec.units != task.policy_units:
        task = task.given(policy_units=spec.units)
    return task, Policy(spec.for_agents_of(task), policy.values)


def stored_config(
    store: RunFolder, plugins: Iterable[Any], settings: Mapping[str, Any], goes_on: bool = True
) -> Config:
    """Return a folder's config with some changes, and say so if that runs code from the folder."""
    draft = store.draft()
    announce_copies(store.path)
    if not goes_on:
        draft.data.pop("start_from", None)
    return changed_config(draft, plugins, settings)


def changed_config(draft: Draft, plugins: Iterable[Any], settings: Mapping[str, Any]) -> Config:
    """Return a complete config with some changes."""
    changes = {key: value for key, value in settings.items() if value is not None}
    if "reporters" in changes:
        changes["reporters"] = list(changes["reporters"])
    if "budget" in draft.data:
        draft.data["budget"] = extended(draft.data["budget"], nest(changes).get("budget"))
    draft.merge({"plugins": list(plugins), **changes}, Origin(ARGUMENTS))
    try:
        return resolve(draft, with_defaults=False)
    except UnknownComponentError as error:
        raise InputError(f"{error}\n{FROM_CLASSES}") from None


def extended(budget: Any, changes: Any) -> Any:
    """Return what is left of a stored budget, for changes to lie on. A default one gives way."""
    return {} if changes and isinstance(budget, dict) and budget.get("solved") else budget


def only(settings: Mapping[str, Any], allowed: tuple[str, ...], rule: str) -> None:
    """Refuse settings outside some keys."""
    for key, _ in flatten(nest(settings)):
        if not any(key == prefix or key.startswith(f"{prefix}.") for prefix in allowed):
            raise InputError(f"{key}: {rule}")


def notify(messages: Iterable[str]) -> None:
    """Tell the user things that are not errors."""
    for message in messages:
        warnings.warn(message, Notice, stacklevel=4)


@contextmanager
def engines_for(task: BaseTask, threads: int | None, client: Any) -> Iterator[EnginePool]:
    """Open the threads, the workers or the cluster on which a task will run."""
    with ExitStack() as stack:
        cluster = None
        if client is not None:
            from evoyard.workers.cluster import connect

            if not isinstance(task, Guarded):
                raise InputError(
                    f"{task.label} is compiled, and a generation of it takes less time than "
                    "a message to a cluster. Spread a study's runs instead."
                )
            cluster = stack.enter_context(connect(client, [task]))
        yield stack.enter_context(EnginePool(threads, cluster))
