"""Studies, and the papers that are packaged as studies."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoyard.api.runs import ARGUMENTS, Location, as_draft, extended, notify, only
from evoyard.config.draft import Draft, Origin, Source, nest
from evoyard.config.validation import component
from evoyard.contracts.paper import Paper
from evoyard.errors import InputError, blaming
from evoyard.local_code.copies import announce_copies
from evoyard.npz import write_json
from evoyard.registry import Registry
from evoyard.storage import folders
from evoyard.studies.folder import CLAIMS, StudyFolder
from evoyard.studies.plan import make_plan
from evoyard.studies.results import Study
from evoyard.studies.running import Watch, carry_out, open_executor
from evoyard.studies.significance import too_few_seeds
from evoyard.versions import FORMAT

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
        found = _start(as_draft(config, settings), path, workers, client, progress, None)
    return _conclude(found, None, out is not None)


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
    named, is_class = Draft(), isinstance(paper, type)
    named.merge({"plugins": [*plugins, paper] if is_class else list(plugins)}, Origin(ARGUMENTS))
    registry = Registry(named.data["plugins"])
    chosen = component("paper", paper.name if is_class else paper, named, ("paper",), registry)
    with blaming(chosen.label):
        draft = as_draft(chosen.study(), named.data)
    if seeds is not None:
        draft.merge({"study.seeds": seeds}, Origin("seeds"))
    with _place(out) as path:
        found = _start(draft, path, workers, client, progress, chosen)
    return _conclude(found, chosen, out is not None)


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
        announce_copies(path, "study")
        draft.merge({"plugins": plugins, "study": changes.get("study", {})}, Origin(ARGUMENTS))
        for variant in draft.data["study"]["variants"].values():
            budget = changes.get("budget", {})
            variant["budget"] = extended(variant.get("budget", {}), budget) | budget
        plan, configs, _ = make_plan(draft, with_defaults=False)
        if plan.options.seeds < before.options.seeds:
            raise InputError(
                f"study.seeds: {path} has {before.options.seeds} already, and none are dropped."
            )
        store.check_unchanged(configs)
        store.rewrite(plan)
        with open_executor(configs.values(), workers, client) as executor:
            found = carry_out(store, configs, executor, _watch(progress))
    return _conclude(found, store.paper(next(iter(configs.values())).registry), is_kept=True)


def _start(
    draft: Draft, path: Path, workers: int | None, client: Any, progress: bool, paper: Paper | None
) -> Study:
    plan, configs, bundle = make_plan(draft, readings=paper.readings() if paper else ())
    notify(next(iter(configs.values())).registry.problems)
    if paper is None:  # A paper's claims are judged by intervals, and not by tests.
        notify(too_few_seeds(plan.options.seeds, len(configs), plan.options.level))
    with open_executor(configs.values(), workers, client) as executor:
        store = StudyFolder.create(path, plan, configs, bundle, paper.name if paper else None)
        with folders.locked(path):
            return carry_out(store, configs, executor, _watch(progress))


def _watch(progress: bool) -> Watch:
    if not progress:
        return lambda _: nullcontext(lambda: None)
    from evoyard.views.study import watching

    return watching


def _conclude(found: Study, paper: Paper | None, is_kept: bool) -> Any:
    """Return the study, or a paper's verdicts on it. If its folder stays, write the summaries."""
    folder = found.folder if is_kept else None
    found.folder = folder
    if folder:
        StudyFolder(folder).write_summaries(found)
    if paper is None:
        return found
    from evoyard.api.replays import first_episode
    from evoyard.reports.page import write_report
    from evoyard.studies.verdicts import Reproduction

    verdicts = Reproduction.of(paper, found)
    if not folder:
        return verdicts
    with folders.writing(folder):
        write_json(folder / CLAIMS, {"format": FORMAT, **verdicts.summary()})
    return replace(
        verdicts, report=write_report(found, folder / "report.html", first_episode, paper)
    )


@contextmanager
def _place(out: Location | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out)
        return
    with tempfile.TemporaryDirectory(prefix="evoyard-") as scratch:
        yield Path(scratch, "study")
