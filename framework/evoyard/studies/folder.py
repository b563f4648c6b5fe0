"""A study's folder: its plan, a run's folder for each job, and the summaries."""

import json
from pathlib import Path
from typing import Any

from evoyard.config.draft import Draft, Origin
from evoyard.config.schema import Config
from evoyard.contracts.paper import Paper
from evoyard.errors import InputError, blaming
from evoyard.files import CONFIG, STUDY, write_atomically
from evoyard.npz import read_json, reading, write_json
from evoyard.registry import Registry
from evoyard.storage import folders
from evoyard.storage.bundle import Bundle, to_toml
from evoyard.storage.run_folder import RESULT, RunFolder, provenance, refuse_changes
from evoyard.studies.plan import Job, StudyPlan, read_options, variant_names
from evoyard.studies.results import Run, Study, Variant
from evoyard.versions import FORMAT

CLAIMS = "claims.json"


class StudyFolder:
    """Reads and writes one study's files."""

    def __init__(self, path: Path) -> None:
        self.path, self.facts = path, read_json(path / STUDY)

    @classmethod
    def create(
        cls,
        path: Path,
        plan: StudyPlan,
        configs: dict[str, Config],
        bundle: Bundle,
        paper: str | None,
    ) -> "StudyFolder":
        """Make the folder of a new study."""
        facts = {
            "format": FORMAT,
            "paper": paper,
            "variants": {name: provenance(c) for name, c in configs.items()},
        }
        folders.create(
            path, bundle.files | {CONFIG: to_toml(plan.table()), STUDY: json.dumps(facts).encode()}
        )
        return cls(path)

    def draft(self) -> Draft:
        """Return the stored config."""
        return Draft.read(self.path / CONFIG)

    def plan(self) -> StudyPlan:
        """Return the stored plan. Reading it runs no code."""
        return StudyPlan(read_options(self.draft()))

    def check_unchanged(self, configs: dict[str, Config]) -> None:
        """Refuse to add runs that differ from those before in more than their seeds."""
        with reading(self.path / STUDY):
            stored = {name: dict(facts) for name, facts in self.facts["variants"].items()}
        if list(stored) != list(configs):
            raise InputError(
                f"Cannot resume {self.path}: its variants have been edited. Start a new study."
            )
        for name, facts in stored.items():
            refuse_changes(self.path, facts, provenance(configs[name]))

    def paper(self, registry: Registry) -> Paper | None:
        """Return the paper that the study reproduces, if it is at hand and still has this study."""
        if not (offer := registry.offers("paper").get(self.facts.get("paper", ""))):
            return None
        paper, draft = offer.value(), Draft()
        with blaming(paper.label):
            draft.merge(paper.study(), Origin(paper.label))
        return paper if {*variant_names(draft)} - {""} <= {*self.facts["variants"]} else None

    def rewrite(self, plan: StudyPlan) -> None:
        """Store a plan with more seeds or other budgets, unless a run has gone past its new one."""
        before = {job.place: job.table["budget"] for job in self.plan().jobs()}
        for job in plan.jobs():
            if job.table["budget"] != before.get(job.place, job.table["budget"]):
                try:
                    run = RunFolder(self.path / job.place)
                    history = run.read_history()
                except InputError:
                    continue  # It has not started, or is damaged and will be reported as failed.
                run.refuse_passed(job.table["budget"], history)
        with folders.writing(self.path):
            write_atomically(self.path / CONFIG, to_toml(plan.table()), durable=True)

    def read_run(self, job: Job) -> Run:
        """Return a finished run, unless it is damaged or had another budget than the study's."""
        folder, wanted = self.path / job.place, job.table["budget"]
        run, had = Run.read(folder), RunFolder(folder).budget()
        counts = [name for name in ("iterations", "evaluations", "steps") if name in wanted]
        if had != wanted or any(run.result[name] > wanted[name] for name in counts):
            raise InputError(f"{folder} has run with another budget than the study's, {wanted}.")
        return run

    def record_failure(self, job: Job, message: str | None) -> None:
        """Note why a run failed, or with None that it has not."""
        with folders.writing(self.path):
            if message is None:
                (self.path / f"{job.place}.error.txt").unlink(missing_ok=True)
            else:
                folders.write_files(
                    self.path, {f"{job.place}.error.txt": message.encode(errors="replace")}
                )

    def read(self) -> Study:
        """Return the runs that have ended so far."""
        options = (plan := self.plan()).options
        variants = [Variant(name, table) for name, table in options.variants.items()]
        study = Study(
            variants, options.seeds, options.target, options.level, self.path, options.measure
        )
        named = {variant.name: variant for variant in variants}
        with reading(self.path / CONFIG):
            jobs = list(plan.jobs())
        for job in jobs:
            variant, failure = named[job.variant], None
            if (note := self.path / f"{job.place}.error.txt").is_file():
                failure = note.read_text("utf-8", "replace")
            if (self.path / job.place / RESULT).is_file():
                try:
                    variant.runs.append(self.read_run(job))
                    continue
                except InputError as error:
                    failure = failure or str(error)
            if failure is not None:
                variant.failures[job.seed] = failure
        return study

    def write_summaries(self, study: Study) -> None:
        """Write the tidy data and the statistics."""
        from evoyard.studies import tables

        summary: dict[str, Any] = {"format": FORMAT, **study.summary()}
        with folders.writing(self.path):
            write_atomically(self.path / "results.csv", tables.results_csv(study))
            write_atomically(self.path / "history.csv", tables.history_csv(study))
            write_atomically(self.path / "summary.md", tables.as_markdown(summary).encode())
            write_atomically(self.path / "summary.tex", tables.as_latex(summary).encode())
            write_json(self.path / "summary.json", summary)
