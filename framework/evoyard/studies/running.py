"""Carries out a study's runs on worker processes or on a cluster."""

import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import islice
from pathlib import Path
from typing import Any

from evoyard.config.draft import Draft, Origin
from evoyard.config.resolving import resolve
from evoyard.errors import EvoyardError, explain
from evoyard.storage import folders
from evoyard.storage.run_folder import RESULT, RunFolder
from evoyard.studies.folder import StudyFolder
from evoyard.studies.plan import Job
from evoyard.training.engines import Engines
from evoyard.training.loop import Training
from evoyard.training.result import versions
from evoyard.workers.pool import WorkerLostError

Files = dict[str, bytes]


def run_in_place(study: Path, job: Job, plugins: list[Any], threads: int) -> None:
    """Start or continue a run inside the study's folder."""
    draft, path = Draft(), study / job.place
    draft.merge(job.table, Origin(f"variant '{job.variant}'", study))
    draft.merge({"plugins": plugins}, Origin("plugins"))
    config = resolve(draft, with_defaults=False)
    is_new = not path.exists()
    store = RunFolder.create(path, config) if is_new else RunFolder(path)
    with folders.locked(path), Engines(threads) as engines:
        if not is_new:
            store.reopen(config)
            store.rewrite_budget(config)
        Training(config, engines, store).run()


def run_elsewhere(files: Files, job: Job, plugins: list[Any], expected: dict[str, str]) -> Files:
    """Run on a machine that shares no files with the study, and return the run's files."""
    if versions() | {"python": ""} != expected | {"python": ""}:  # It joined after the check.
        raise EvoyardError(f"A worker has other versions than this machine: {versions()}")
    with tempfile.TemporaryDirectory(prefix="evoyard-") as scratch:
        folders.write_files(Path(scratch), files)
        run_in_place(Path(scratch), job, plugins, 1)
        return _files_in(Path(scratch, job.place), "**/*")


def run_jobs(
    store: StudyFolder,
    jobs: list[Job],
    plugins: Mapping[str, list[Any]],
    executor: Executor,
    width: int,
    threads: int | None,
) -> Iterator[tuple[Job, str | None] | None]:
    """Yield each job as it ends, with its error if it failed, and None now and then meanwhile.

    With `threads`, the workers share this machine's files. Without, they are a cluster's.
    """
    path = store.path.absolute()
    inputs = {} if threads else _files_in(path, "plugins*/**/*") | _files_in(path, "data*/**/*")

    def submit(job: Job) -> Future[Any]:
        if threads:
            return executor.submit(run_in_place, path, job, plugins[job.variant], threads)
        begun = _files_in(path, f"{job.place}/**/*")
        return executor.submit(run_elsewhere, inputs | begun, job, plugins[job.variant], versions())

    waiting, running = iter(jobs), dict[Future[Any], Job]()
    while True:
        running |= {submit(job): job for job in islice(waiting, width - len(running))}
        if not running:
            return
        yield None
        for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
            job, message = running.pop(future), _failure(future.exception())
            if message is None and (files := future.result()):
                _receive(path / job.place, files)
            store.record_failure(job, message)
            yield job, message


def _failure(error: BaseException | None) -> str | None:
    if isinstance(error, WorkerLostError):
        return f"The run {error}"
    return (
        None if error is None else str(error) if isinstance(error, EvoyardError) else explain(error)
    )


def _receive(path: Path, files: Files) -> None:
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in files):
        raise EvoyardError("A worker sent files that lie outside the run's folder.")
    if not path.exists():
        folders.create(path, files)
        return
    with folders.writing(path):
        folders.write_files(path, dict(sorted(files.items(), key=lambda item: item[0] == RESULT)))


def _files_in(folder: Path, pattern: str) -> Files:
    files = (
        file for file in folder.glob(pattern) if file.is_file() and not file.name.startswith(".")
    )
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
