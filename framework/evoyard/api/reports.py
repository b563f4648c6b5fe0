"""Reports on finished runs and studies."""

from collections import Counter
from pathlib import Path

from evoyard.api.replays import first_episode
from evoyard.api.runs import Location
from evoyard.config.draft import flatten
from evoyard.errors import InputError
from evoyard.files import CONFIG, STUDY
from evoyard.registry import installed, read_toml
from evoyard.reports.page import write_report
from evoyard.storage.run_folder import RunFolder
from evoyard.studies.folder import StudyFolder
from evoyard.studies.results import Run, Study, Variant


def report(*folders: Location, out: Location | None = None) -> Path:
    """Write one offline HTML file, with its figures beside it as PNG and PDF, and return its path.

    Runs that differ only in their seeds count as one variant. By default the file is report.html
    in the first folder.
    """
    paths = list(dict.fromkeys(map(Path, folders)))
    if not paths:
        raise InputError("Name the folder of a run or of a study.")
    target = paths[0] if out is None else Path(out)
    target = target if target.suffix == ".html" else target / "report.html"
    stores = [StudyFolder(path) for path in paths if (path / STUDY).exists()]
    studies = [store.read() for store in stores]
    if len(paths) == len(stores) == 1:
        return write_report(studies[0], target, first_episode, stores[0].paper(installed()))
    variants = [variant for study in studies for variant in study.variants]
    variants += _group([path for path in paths if not (path / STUDY).exists()])
    counts = Counter(variant.name for variant in variants)
    for number, variant in enumerate(variants, 1):
        variant.name += f" ({number})" * (counts[variant.name] > 1)
    return write_report(
        Study(variants, max(len(variant.runs) for variant in variants)), target, first_episode
    )


def _group(paths: list[Path]) -> list[Variant]:
    variants: list[Variant] = []
    for path in paths:
        if not RunFolder(path).is_finished:
            raise InputError(f"{path} has not finished. Continue it with `evoyard resume {path}`.")
        run, config = Run.read(path), read_toml(path / CONFIG)
        alike = (v for v in variants if _settings(v.config) == _settings(config))
        variant = next((v for v in alike if run.seed not in [other.seed for other in v.runs]), None)
        if variant is None:
            names = (run.result[kind] for kind in ("task", "controller", "optimizer"))
            variants.append(variant := Variant(" + ".join(filter(None, names)), config))
        variant.runs.append(run)
    counts = Counter(variant.name for variant in variants)
    for variant in variants:
        variant.name = (
            variant.runs[0].folder.absolute().name if counts[variant.name] > 1 else variant.name
        )
    return variants


def _settings(config: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in flatten(config) if key not in ("seed", "reporters")}
