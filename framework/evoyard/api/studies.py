"""Studies, and the papers that are packaged as studies."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoyard.api.runs import ARGUMENTS, Location, as_draft, notify, only
from evoyard.config.draft import Draft, Origin, Source, nest
from evoyard.config.schema import FORMAT, Config
from evoyard.config.validation import component
from evoyard.contracts.paper import Paper
from evoyard.errors import InputError, blaming
from evoyard.registry import Registry
from evoyard.storage import folders
from evoyard.storage.archive import write_json
from evoyard.studies.folder import StudyFolder
from evoyard.studies.plan import in_memory, make_plan
from evoyard.studies.results import Run, Study
from evoyard.studies.running import run_jobs
from evoyard.training.engines import usable_cores
from evoyard.workers.pool import WorkerPool

if TYPE_CHECKING:
    from evoyard.studies.verdicts import Reproduction


def study(
    config: Source | Draft = None,
    *,
    out: Location | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool = False,
    **settings: Any,
) -> Study:
    """Run a config's variants with the same seeds, and compare them.

    The arguments are those of `run`, with a `study` table. Runs are spread over `workers`
    processes, or over a Dask `client` or scheduler's address.
    """
    with _place(out) as path:
        found = _start(as_draft(config, settings), path, workers, client, progress, out is not None)
    return found if out is not None else replace(found, folder=None)


def reproduce(
    paper: Any,
    *,
    seeds: int | None = None,
    out: Location | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool = False,
    plugins: Any = (),
) -> "Reproduction":
    """Rerun a paper's study and judge its claims. With `out`, also write the report."""
    named = Draft()
    named.merge({"plugins": [*plugins, *[paper] * isinstance(paper, type)]}, Origin(ARGUMENTS))
    name = paper.name if isinstance(paper, type) else paper  # type: ignore[attr-defined]
    found = component("paper", name, named, ("paper",), Registry(named.data["plugins"]))
    with blaming(found.label):
        draft = as_draft(
            found.study(), named.data | ({} if seeds is None else {"study": {"seeds": seeds}})
        )
    with _place(out) as path:
        return _judge(
            found,
            _start(draft, path, workers, client, progress, out is not None, found.name),
            out is not None,
        )


def resume_study(
    path: Path,
    workers: int | None,
    client: Any,
    plugins: list[Any],
    settings: Mapping[str, Any],
    progress: bool,
) -> "Study | Reproduction":
    """Continue a study, perhaps with more seeds or a larger budget."""
    only(
        settings,
        ("budget", "study.seeds"),
        "Resuming a study can change only study.seeds and the budget.",
    )
    store, changes = StudyFolder(path), nest(settings)
    with folders.locked(path):
        draft, before = store.draft(), store.plan()
        if code := sorted(path.glob("plugins*/**/*.py")):
            notify([f"Running code from the study's folder: {', '.join(map(str, code))}"])
        draft.merge({"plugins": plugins, "study": changes.get("study", {})}, Origin(ARGUMENTS))
        for variant in draft.data["study"]["variants"].values():
            variant["budget"] = variant.get("budget", {}) | changes.get("budget", {})
        plan, configs, _ = make_plan(draft, with_defaults=False)
        if plan.options.seeds < before.options.seeds:
            raise InputError(
                f"study.seeds: {path} has {before.options.seeds} already, and none are dropped."
            )
        store.check_unchanged(configs)
        old, new = before.options.variants, plan.options.variants
        store.rewrite(
            plan,
            [
                job
                for job in before.jobs()
                if old[job.variant]["budget"] != new[job.variant]["budget"]
            ],
        )
        with _workers(configs, workers, client) as crew:
            found = _carry_out(store, configs, crew, progress, summaries=True)
    registry = next(iter(configs.values())).registry
    if (paper := store.facts.get("paper")) in registry.offers("paper"):
        return _judge(registry.find("paper", paper)(), found, write=True)
    return found


def _start(
    draft: Draft,
    path: Path,
    workers: int | None,
    client: Any,
    progress: bool,
    summaries: bool,
    paper: str | None = None,
) -> Study:
    plan, configs, bundle = make_plan(draft)
    notify(next(iter(configs.values())).registry.problems)
    with _workers(configs, workers, client) as crew:
        store = StudyFolder.create(path, plan, configs, bundle, paper)
        with folders.locked(path):
            return _carry_out(store, configs, crew, progress, summaries)


def _carry_out(
    store: StudyFolder, configs: dict[str, Config], crew: Any, progress: bool, summaries: bool
) -> Study:
    found = store.read()
    jobs = [job for job in store.plan().jobs() if not store.is_finished(job)]
    for variant in found.variants:
        variant.failures.clear()  # They are tried again.
    executor, size, cores = crew
    threads = cores and max(1, cores // max(1, min(size, len(jobs))))
    plugins = {name: in_memory(config) for name, config in configs.items()}
    with ExitStack() as stack:
        if progress:
            from evoyard.views.study import watching

            show = stack.enter_context(watching(found))
        # A cluster may grow while it works, so it is kept well supplied.
        for ended in run_jobs(
            store, jobs, plugins, executor, 2 * size if cores else max(1000, 2 * size), threads
        ):
            if ended and ended[1] is None:
                found[ended[0].variant].runs.append(Run.read(store.path / ended[0].place))
            elif ended:
                found[ended[0].variant].failures[ended[0].seed] = ended[1] or ""
            if progress:
                show()
    for variant in found.variants:
        variant.runs.sort(key=lambda run: run.seed)
        variant.failures = dict(sorted(variant.failures.items()))
    if summaries:
        store.write_summaries(found)
    return found


def _judge(paper: Paper, found: Study, write: bool) -> "Reproduction":
    from evoyard.studies.verdicts import Reproduction, judge

    with blaming(paper.label):
        verdicts = Reproduction(
            paper.name, paper.caveat, list(map(judge, paper.claims(found))), found
        )
    if not (write and found.folder):
        return replace(verdicts, study=replace(found, folder=None))
    from evoyard.reports.page import write_report

    with folders.writing(found.folder):
        write_json(found.folder / "claims.json", {"format": FORMAT, **verdicts.summary()})
    return replace(
        verdicts, report=write_report(found, found.folder / "report.html", paper, verdicts)
    )


@contextmanager
def _place(out: Location | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out)
        return
    with tempfile.TemporaryDirectory(prefix="evoyard-") as scratch:
        yield Path(scratch, "study")


@contextmanager
def _workers(
    configs: dict[str, Config], workers: int | None, client: Any
) -> Iterator[tuple[Any, int, int | None]]:
    """Give an executor, its size, and the local cores that it may use, if it is local."""
    if client is None:
        with WorkerPool(size := usable_cores(workers)) as pool:
            yield pool, size, size
        return
    from evoyard.workers.cluster import connect

    parts = [
        part
        for c in configs.values()
        for part in (c.task, c.controller, c.head, c.optimizer)
        if part
    ]
    with connect(client, parts) as (executor, size):
        yield executor, size, None
