"""How results are shown when a command ends, with what to type next."""

from functools import partial
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from evoyard.cli.command import FAILED, Answer, quoted
from evoyard.contracts.task import USUAL_METRICS
from evoyard.records.result import Result, Test
from evoyard.studies.results import Study
from evoyard.training.point_search import EXHAUSTED
from evoyard.wording import amount, duration, figure, figures

if TYPE_CHECKING:
    from evoyard.studies.verdicts import Reproduction

MOST_PAIRS = 15
VERDICT_STYLES = {
    "reproduced": "bold green",
    "not reproduced": "bold red",
    "inconclusive": "bold yellow",
}


def answer(outcome: Any) -> Answer:
    """Return the answer for a run, a test, a study or a reproduction."""
    console = Console(highlight=False, markup=False, emoji=False)
    if isinstance(outcome, Test):
        return Answer(outcome.summary(), partial(_show_run, console, outcome))
    show = _show_study if isinstance(outcome, Study) else _show_claims
    code = FAILED if outcome.failed else 0
    return Answer(outcome.summary(), partial(show, console, outcome), code)


def _row(console: Console, label: str, *text: Any) -> None:
    console.print(Text.assemble((f"{label:<10} ", "bold"), *text), soft_wrap=True)


def _show_run(console: Console, result: Test) -> None:
    low, high = map(figure, result.test_interval)
    score = figure(result.test_score), "bold green"
    solved = {True: ", solved", False: ", not solved", None: ""}[getattr(result, "solved", None)]
    if result.test_episodes > 1:
        unit = "episodes" if "return" in result.metrics else "fresh evaluations"
        _row(
            console,
            "Test score",
            score,
            f" (95% interval {low} to {high}, {result.test_episodes:,} {unit}){solved}",
        )
    elif "return" in result.metrics:
        _row(console, "Test score", score, f" (one episode, as nothing in it is random){solved}")
    own = {name: value for name, value in result.metrics.items() if name not in USUAL_METRICS}
    _row(console, "Metrics", figures(own or result.metrics))
    if not isinstance(result, Result) or not result.folder:
        return
    for name, value in (result.figures or {}).items():
        shown = value if isinstance(value, str) else f"{value:.7g}"
        _row(console, name.replace("_", " ").capitalize(), shown)
    if result.solutions is not None:
        quality = figures(result.quality or {})
        _row(console, "Solutions", f"{len(result.solutions):,} in solutions.csv, {quality}")
    if result.repeatable is False:
        _row(
            console, "Caution", ("The task does not repeat, so another run will differ.", "yellow")
        )
    for caution in result.cautions or ():
        _row(console, "Caution", (caution, "yellow"))
    if not result.controller:
        _row(
            console,
            "Solution",
            " ".join(map(figure, result.policy.parameters[:8])),
            " ..." * (result.parameters > 8),
        )
    spent = f"{result.iterations:,} iterations, {amount(result.steps)} steps"
    is_limit = result.stopped_by != EXHAUSTED
    end = f"ended by budget.{result.stopped_by}" if is_limit else "it found no more new points"
    _row(console, "Training", f"{spent}, {duration(result.seconds)}; {end}")
    folder = quoted(result.folder)
    more = {
        "iterations": result.iterations,
        "evaluations": result.evaluations,
        "steps": result.steps,
        "seconds": round(result.seconds) + 1,
    }
    extension = (
        f" --set budget.{result.stopped_by}={2 * more[result.stopped_by]}"
        if result.stopped_by in more
        else ""
    )
    commands = (
        [f"replay {folder}" + " --solution 0" * bool(result.solutions)] * bool(result.controller)
        + [f"report {folder}"]
        + [f"resume {folder}{extension}"] * bool(extension)
    )
    _next(console, commands)


def _next(console: Console, commands: list[str]) -> None:
    for index, text in enumerate(commands):
        _row(console, "" if index else "Next", (f"evoyard {text}", "cyan"))


def _show_study(console: Console, study: Study) -> None:
    from evoyard.studies.tables import tables
    from evoyard.views.study import rich_table

    assert study.folder
    summary = study.summary()
    estimates = ("mean", "median", "iqm") if console.width >= 120 else ("median",)
    for table in tables(summary | {"comparisons": []}, estimates):
        console.print(rich_table(table))
    if len(summary["comparisons"]) > MOST_PAIRS:
        console.print("The comparisons of all pairs are in summary.md.")
    else:
        for pair in summary["comparisons"]:
            text = f"{pair['first']} against {pair['second']}: "
            console.print(Text.assemble(text, (pair["verdict"], "bold"), f" (p = {pair['p']:.2g})"))
    for note in study.summary()["notes"]:
        console.print(note, style="yellow")
    _show_failures(console, study, study.failed)
    folder = quoted(study.folder)
    _row(console, "Written", f"results.csv, history.csv, summary.md and summary.tex in {folder}")
    _next(console, [f"report {folder}", f"resume {folder} --set study.seeds={2 * study.seeds}"])


def _show_failures(console: Console, study: Study, names: set[str]) -> None:
    for variant in study.variants:
        if variant.name in names and variant.failures:
            seed, error = next(iter(variant.failures.items()))
            console.print(f"{variant.name}, seed {seed}: {error}", style="red")


def _show_claims(console: Console, reproduction: "Reproduction") -> None:
    from evoyard.studies.verdicts import RULE

    for claim, paper, ours, needs, verdict, *across in reproduction.table().rows:
        console.print(Text.assemble((f"{verdict:<16}", VERDICT_STYLES[verdict]), (claim, "bold")))
        for text in (f"Paper: {paper}. Ours, {ours}. Needs {needs}", *across):
            console.print(Padding(f"{text}.", (0, 0, 0, 16), expand=False))
    console.print(f"\n{RULE} {reproduction.caveat}")
    _show_failures(console, reproduction.study, reproduction.failed)
    if reproduction.report:
        _row(console, "Report", quoted(reproduction.report))
