"""Checks on searches and learners."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evoyard.api.runs import run
from evoyard.api.searches import optimizer
from evoyard.arrays import Array
from evoyard.contracts.optimizer import Learner
from evoyard.contracts.sets import SetSearch
from evoyard.testing import runs, sets
from evoyard.testing.findings import Check, Note, Subject, require
from evoyard.testing.partners import Cue, Linear, Signs
from evoyard.training.ask_tell import AskTell
from evoyard.wording import amount

DIMENSIONS, EVALUATIONS, SEEDS = 10, 3000, 4
LUCK = 1.35  # How much worse than one batch of random samples another may well be.
IMPROVED = 0.8  # The distance to the optimum, over that to its mirror image, that shows progress.
HARD_SCORES: dict[str, Callable[[Array], Array]] = {
    "all equal": np.ones_like,
    "all zero": np.zeros_like,
    "all negative": lambda scores: scores - 1e6,
    "huge": lambda scores: scores * 1e300,
    "partly failed (-inf)": lambda scores: np.where(np.arange(len(scores)) % 2, scores, np.nan),
    "all failed (-inf)": lambda scores: scores * np.nan,
}


def checks(subject: Subject) -> Iterator[Check]:
    """Yield the checks for an optimizer of either kind."""
    if isinstance(subject.component, SetSearch):
        yield from sets.checks(subject)
        return
    config = subject.config(Cue, Linear)
    if isinstance(subject.component, Learner):
        yield "learns an easy task", lambda: _learns(subject)
    else:
        yield "follows its seed", lambda: runs.follows_seed(lambda: _start(subject), _bowl)
        yield "improves on an easy problem", lambda: _improves(subject)
        yield "survives hard scores", lambda: _survives(subject)
    yield "trains repeatably, and resumes exactly", lambda: runs.repeats_and_resumes(config)
    yield "speed", lambda: _speed(subject)


class _Contrary(Cue):
    """Shows each cue reversed, so that first weights which happen to suit `Cue` fail here."""

    name = "check-contrary"

    def observe(self, state: Signs, agent: int) -> tuple[float, float]:
        return -state.cue, state.noise


def _learns(subject: Subject) -> str:
    advice = "Check the sign of the update, and the default rate"
    return " and ".join(
        runs.learns(subject.config(task, Linear), 1000, advice) for task in (Cue, _Contrary)
    )


def _start(subject: Subject, seed: int = 0, dimensions: int = DIMENSIONS) -> AskTell:
    return optimizer(subject.fresh(), dimensions=dimensions, seed=seed, initial_range=(-5, 5))


def _bowl(genomes: Array) -> Array:
    return -((genomes - np.linspace(-2, 3, genomes.shape[1])) ** 2).sum(axis=1)


def _improves(subject: Subject) -> str:
    # Each seed meets the bowl and its mirror image. A search that is deaf to its scores does the
    # same on both, and so ends exactly as near to the wrong optimum as to the right one.
    trials = [_descend(subject, seed, side) for seed in range(SEEDS) for side in (1, -1)]
    ours, theirs, drift = np.median([(t.best, t.blind, t.drift) for t in trials], axis=0)
    candidates = np.divide(*np.sum([trial.candidates for trial in trials], axis=0))
    favourite = np.divide(*np.sum([trial.favourite for trial in trials], axis=0))
    figures = f"{ours:.3g} from the optimum of a bowl, where random sampling gets to {theirs:.3g}"
    advice = "Higher scores are better: check the sign, and that `tell` changes the state"
    require(drift <= LUCK, f"its candidates get worse. {advice}")
    require(
        candidates <= IMPROVED or favourite <= IMPROVED,
        f"neither its candidates nor its `favourite` move toward better scores. {advice}",
    )
    require(ours <= LUCK * theirs, f"it ends {figures}. {advice}")
    return figures if candidates < 1 / 2 else Note(f"{figures}. Its candidates hardly improve")


class _Descent(NamedTuple):
    """How far from a bowl's optimum a search ended. Pairs are for that and for its mirror image."""

    best: float
    blind: float
    """The best of as many random samples."""
    drift: float
    """The best late generation over the first."""
    candidates: Array
    favourite: Array


def _descend(subject: Subject, seed: int, side: int) -> _Descent:
    def distances(genomes: Array) -> Array:
        return -np.median([_bowl(side * genomes), _bowl(-side * genomes)], axis=1)

    search, used, typical = _start(subject, seed), 0, list[Array]()
    while used < EVALUATIONS or len(typical) < 2:
        search.tell(_bowl(side * (genomes := search.ask())))
        used += len(genomes)
        typical.append(distances(genomes))
    late, favourite = np.array(typical[len(typical) // 2 :]), search.favourite()
    samples = np.random.default_rng(seed).uniform(-5, 5, (used, DIMENSIONS))
    return _Descent(
        -search.best_score,
        -_bowl(side * samples).max(),
        late[:, 0].min() / typical[0][0],
        np.median(late, axis=0),
        typical[-1] if favourite is None else distances(favourite[np.newaxis]),
    )


def _survives(subject: Subject) -> None:
    for dimensions in (1, 3):
        for name, spoil in HARD_SCORES.items():
            search = _start(subject, dimensions=dimensions)
            for iteration in range(8):
                scores = _bowl(search.ask())
                search.tell(spoil(scores) if iteration % 4 < 3 else scores)
                require(
                    np.isfinite(search.ask()).all(),
                    f"after scores that are {name}, it asks for genomes that are not "
                    "finite. Work with the scores' ranks, not their sizes",
                )


def _speed(subject: Subject) -> str:
    if isinstance(subject.component, Learner):
        evaluation = {"validate_every": 10**6, "validation_episodes": 8, "test_episodes": 8}
        history = run(
            subject.config(Cue, Linear, budget={"iterations": 2000}, evaluation=evaluation)
        ).history
        steps, seconds = (history[-1][key] - history[200][key] for key in ("steps", "seconds"))
        return f"{amount(steps / seconds)} steps/s"
    search, began = _start(subject, dimensions=40), time.perf_counter()
    for _ in range(50):
        search.tell(_bowl(search.ask()))
    return f"{(time.perf_counter() - began) / 50 * 1e3:.2f} ms an iteration, at 40 dimensions"
