"""Puts a report together."""

import base64
import io
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from evoyard import wording
from evoyard.arrays import Array
from evoyard.contracts.paper import Paper
from evoyard.errors import EvoyardError, InputError
from evoyard.npz import read_json, reading
from evoyard.records.solutions import Solutions
from evoyard.reports import figures, readings, solutions
from evoyard.reports.curves import AXES, curves, shares_solved
from evoyard.reports.tournament import tournament
from evoyard.storage import folders
from evoyard.storage.bundle import to_toml
from evoyard.studies.folder import CLAIMS
from evoyard.studies.results import Run, Study, Variant
from evoyard.studies.tables import Table, tables, titled, with_interval
from evoyard.studies.verdicts import RULE, Reproduction, choices_table, claims_table
from evoyard.views.episode import Episode
from evoyard.wording import amount, duration, figure

MOST_CURVES, MOST_PATHS, MOST_ROWS, MOST_COLUMNS = 12, 6, 60, 12
BAND = "Lines are medians over runs, and bands hold the middle half of them."
SOLVED = "Each run counts from the validation at which it has that score for good."
ADDED = f"A column of the history, from training. {BAND}"
DOTS = "Dots are runs. Black marks are means, from 6 runs on with their 95% intervals."
PATH = "The first test episode of the run with the median score, from the circle to the square."
STILLS = "The first test episode of the run with the median score, as the environment renders it."
ACROSS = "Each other reading changes one choice. A dot stands where that does not bear on a claim."
TOURNAMENT = "The best of each generation, in the run with the first seed, on test episodes."
SETS = "The members of the median run, as they were measured again in the end."
Picture = tuple[str, str, Figure]  # A title, a caption and the figure.
Play = Callable[[Path], Episode]
"""Plays the first test episode of a run's folder."""
PlayAll = Callable[[Sequence[Variant]], dict[str, Episode]]
_saving = threading.Lock()


def write_report(study: Study, path: Path, play: Play, paper: Paper | None = None) -> Path:
    """Write the page, and each figure as PNG and PDF in a folder beside it."""
    variants = [variant for variant in study.variants if variant.runs]
    if not variants:
        raise InputError("There is no finished run to report on.")
    files: dict[str, bytes] = {}
    shown, notes = [], list(study.summary()["notes"])
    episodes = partial(_episodes, play, notes)
    claims = Reproduction.of(paper, study).claims if paper else []
    for title, caption, picture in (
        _paper_figures(paper, study, claims, episodes)
        if paper
        else _usual_figures(study, variants, episodes, notes)
    ):
        stem = f"{path.stem}-figures/{folders.slug(title.lower())}"
        files |= {f"{stem}.{kind}": _encoded(picture, kind) for kind in ("png", "pdf")}
        shown.append(
            {
                "title": title,
                "caption": caption,
                "png": base64.b64encode(files[f"{stem}.png"]).decode(),
            }
        )
    comparison = f"A comparison of {len(study.variants)} variants"
    heading = variants[0].name if len(variants) == 1 else comparison
    single = all(len(variant.runs) == 1 for variant in variants)
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True
    )
    page = template.render(
        title=f"Reproducing {paper.name}" if paper else heading,
        citation=paper and paper.__doc__,
        claims=claims_table(claims, study.seeds) if paper else _stored_claims(study, notes),
        choices=paper and choices_table(paper),
        rule=f"{RULE} {paper.caveat if paper else ''}",
        tables=[_single_runs(variants)] if single else tables(study.summary()),
        notes=notes,
        figures=shown,
        failures=[
            (v.name, seed, error) for v in study.variants for seed, error in v.failures.items()
        ],
        configs={variant.name: to_toml(variant.config).decode() for variant in study.variants},
        versions=dict.fromkeys(
            ", ".join([*map(" ".join, used["versions"].items()), *filter(None, [used.get("cpu")])])
            for v in variants
            for run in v.runs
            for used in run.result.get("platforms") or [run.result]
        ),
    )
    with folders.writing(path):
        folders.write_files(path.parent, files | {path.name: page.encode()})
    return path


def _stored_claims(study: Study, notes: list[str]) -> Table | None:
    """Return the verdicts that a study was given, if its paper has changed or is not at hand."""
    if not (study.folder and (path := study.folder / CLAIMS).is_file()):
        return None
    notes.append("The verdicts are the stored ones: the paper has changed, or is not installed.")
    stored = read_json(path)
    with reading(path):
        return claims_table(stored["claims"], stored["seeds"])


def _encoded(picture: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    with _saving, matplotlib.rc_context({"pdf.fonttype": 42}):  # Publishers refuse Type 3 fonts.
        picture.savefig(content, format=kind, dpi=200)
    picture.set_layout_engine("none")  # Laying it out again would take as long as drawing it.
    return content.getvalue()


def _single_runs(variants: Sequence[Variant]) -> Table:
    rows = []
    for variant in variants:
        result = variant.runs[0].result
        metrics = wording.figures(result["metrics"])
        score = with_interval(result["test_score"], result["test_interval"])
        rows.append(
            [variant.name, score, amount(result["steps"]), duration(result["seconds"]), metrics]
        )
    return Table(
        "Test score, with its 95% interval over episodes",
        ["Run", "Score", "Steps", "Time", "Metrics"],
        rows,
    )


def _usual_figures(
    study: Study, variants: list[Variant], play: PlayAll, notes: list[str]
) -> Iterator[Picture]:
    target, (measure, values) = study.target, study.measured()
    best = sorted(variants, key=lambda variant: -np.median(values[variant.name]))
    if len(variants) > MOST_CURVES:
        notes.append(
            f"Figures show the best variants only: {MOST_CURVES} as curves, and "
            f"{MOST_ROWS} as rows."
        )
    shown, rows = (
        [v for v in variants if any(v is b for b in best[:most])]
        for most in (MOST_CURVES, MOST_ROWS)
    )
    yield from _sets(shown[:MOST_PATHS], values)
    if measure != "test_score":
        final = figures.distributions({v.name: values[v.name] for v in rows}, titled(measure))
        yield f"Final {measure}", DOTS, final
    for by in AXES:
        yield (
            f"Validation score by {by}",
            BAND,
            curves(shown, "validation_score", by, "Validation score, best so far"),
        )
    if target is not None:
        for by in ("evaluations", "steps"):
            title = f"Runs that reach {figure(target)}, by {by}"
            yield title, SOLVED, shares_solved(shown, target, by)
    yield (
        "Training score by iteration",
        BAND,
        curves(shown, "best_score", "iteration", "Best training score"),
    )
    added = {name: None for v in shown for run in v.runs for name in run.added_columns}
    for name in list(added)[:MOST_COLUMNS]:
        having = [v for v in shown if all(name in run.history for run in v.runs)]
        if having:
            yield f"{name} by iteration", ADDED, curves(having, name, "iteration", name)
    yield (
        "Final test scores",
        DOTS,
        figures.distributions({v.name: v.values() for v in rows}, "Test score"),
    )
    for variant in shown[:MOST_PATHS]:
        if played := [
            run.result["tournament"] for run in variant.runs if run.result.get("tournament")
        ]:
            title = "Generations against each other" + f": {variant.name}" * (len(shown) > 1)
            yield title, TOURNAMENT, tournament(played[0])
    gaps = {v.name: v.values("train_score") - v.values() for v in rows}
    yield (
        "Gap between training and test",
        DOTS,
        figures.distributions(gaps, "Training score minus test score"),
    )
    episodes = play(shown[:MOST_PATHS])
    if drawn := {name: episode for name, episode in episodes.items() if not episode.renderings}:
        yield "Trajectories", PATH, figures.paths(drawn)
    if rendered := {name: episode for name, episode in episodes.items() if episode.renderings}:
        yield "Episodes", STILLS, figures.film_strips(rendered)


def _median_run(variant: Variant, values: Array) -> Run:
    return variant.runs[np.argsort(values)[len(values) // 2]]


def _sets(variants: list[Variant], values: dict[str, Array]) -> Iterator[Picture]:
    """Draw the set of each variant's median run. Those of the same metrics share a figure."""
    alike: dict[tuple[bool, str], dict[str, Solutions]] = {}
    for variant in variants:
        median = _median_run(variant, values[variant.name])
        if found := median.solutions:
            kind = found.best_scores is not None, ", ".join(found.axes.names)
            alike.setdefault(kind, {})[variant.name] = found
    for (is_map, names), sets in alike.items():
        draw, title = (solutions.maps, "Map") if is_map else (solutions.fronts, "Solutions")
        yield f"{title} by {names}", SETS, draw(sets)


def _paper_figures(
    paper: Paper, study: Study, claims: list[dict[str, Any]], play: PlayAll
) -> Iterator[Picture]:
    if any(claim["readings"] for claim in claims):
        names = [other.name for other in paper.readings()]
        yield "Claims across readings", ACROSS, readings.verdicts(claims, names)
    for wanted in paper.figures():
        if not (variants := [study[name] for name in wanted.variants if study[name].runs]):
            continue
        if wanted.kind == "curves":
            yield (
                wanted.title,
                BAND,
                curves(variants, wanted.column, "iteration", wanted.label, wanted.sign),
            )
        elif wanted.kind == "bars":
            means = {
                v.name: wanted.sign * np.array([run.curve(wanted.column).mean() for run in v.runs])
                for v in variants
            }
            yield wanted.title, DOTS, figures.distributions(means, wanted.label, bars=True)
        elif episodes := play(variants):
            yield wanted.title, PATH, figures.paths(episodes)


def _episodes(play: Play, notes: list[str], variants: Sequence[Variant]) -> dict[str, Episode]:
    episodes = {}
    for variant in variants:
        middle = _median_run(variant, variant.values())
        if middle.result["controller"]:
            try:
                episodes[variant.name] = play(middle.folder)
            except EvoyardError as error:
                notes.append(f"There is no trajectory for {variant.name}: {error}")
    return episodes
