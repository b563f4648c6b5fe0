"""Co-evolution: each team has a search of its own, and meets the others' present and past best."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.config.schema import AUTO, Phase
from evoyard.history import Record, finite
from evoyard.policy.spec import Parameters, PolicySpec
from evoyard.policy.teams import first_agents, membership
from evoyard.records.evaluation import Episodes, Evaluation
from evoyard.records.progress import Candidate, Progress
from evoyard.seeds import Purpose, Seeds
from evoyard.training import ranking
from evoyard.training.ask_tell import AskTell, finite_or_worst
from evoyard.training.experiment import Experiment
from evoyard.training.matches import Arena
from evoyard.training.search import SearchTrainer
from evoyard.training.trainer import Advance, Limits, OverBudgetError

PAST_OPPONENTS = 3  # Beside the present ones.
HALL_OF_FAME = 32  # The most past generations that are kept. They are evenly spaced.
TOURNAMENT_GENERATIONS, TOURNAMENT_EPISODES = 8, 64


class CoevolutionTrainer(SearchTrainer):
    """Its state has each team's search, and the `hall` of fame: a genome for each team from each
    of the `hall_iterations`. The last of those is the present."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment)
        self._teams = cast(PolicySpec, experiment.spec).teams
        self._members = membership(self._teams)
        guesses = [experiment.guess] * len(self._teams)
        # Weights mean nothing without their Kept values, of which a search has one row for all.
        if (start := experiment.start) and (start.kept == start.kept[0]).all():
            guesses = list(start.weights[first_agents(self._teams), : start.sizes[0]].astype(float))
        seeds = map(Seeds, self._seeds.episodes(Purpose.OPPONENTS, len(guesses)).tolist())
        self._askers = list(map(self._new_asker, guesses, seeds))
        drawn = self._space.sample(self._seeds.generator(Purpose.OPPONENTS), len(guesses))
        self._first = np.array(guesses) if start else drawn

    def first_state(self) -> dict[str, Any]:
        """Open the hall of fame with the teams that training starts from."""
        return self._state(self._first[np.newaxis], np.zeros(1, int))

    def inherited(self) -> Parameters | None:
        """Return the teams of `start_from`."""
        return self._parameters(self._first) if self._config.start else None

    def advance(self, progress: Progress, history: Sequence[Record], limits: Limits) -> Advance:
        """Score each team's generation against the same opponents, and tell the searches."""
        phase, iteration = self._resume(progress), progress.iteration + 1
        hall, inducted = progress.optimizer["hall"], progress.optimizer["hall_iterations"]
        rng = self._seeds.generator(Purpose.OPPONENTS, iteration)
        opponents = hall[[-1, *rng.permutation(len(hall) - 1)[:PAST_OPPONENTS]]]
        entrants = [self._entrants(asker, progress) for asker in self._askers]
        evaluations = sum(map(len, entrants))
        if progress.evaluations + evaluations > limits.get("evaluations", math.inf):
            raise OverBudgetError("evaluations")
        count = self._episode_count(progress, self._is_noisy(progress))
        arena = self._arena(self._experiment.episodes(self._seeds, count, iteration), phase)
        played = [
            arena.against_all(team, self._alone(genomes), opponents[:, self._members])
            for team, genomes in zip(self._teams, entrants, strict=True)
        ]
        steps = sum(each.steps for each in played)
        if progress.steps + steps > limits.get("steps", math.inf):
            raise OverBudgetError("steps")

        diversity = np.mean([self._diversity(asker.asked()) for asker in self._askers])
        present, own = zip(*map(_told, self._askers, played), strict=True)
        columns = {"episodes": float(count)} if phase.episodes == AUTO else {}
        record = self._record(
            progress, replace(own[0], steps=steps), evaluations, float(diversity), columns
        )
        record = self._of_all_teams(record, own)
        after = replace(
            progress,
            optimizer=self._state(*_inducted(hall, inducted, np.array(present), iteration)),
            episodes=progress.episodes + count * evaluations,
            wanted_episodes=max(
                ranking.wanted(phase.task, progress, e.episode_scores) for e in own
            ),
        )
        if record.best_score is None:
            return Advance([record], after, ())
        parameters = self._parameters(np.array(present))
        return Advance([record], after, (Candidate(parameters, iteration, record.best_score),))

    def tournament(self, progress: Progress) -> dict[str, Any]:
        """Play some generations of each team against those of the others, on test episodes."""
        hall, inducted = progress.optimizer["hall"], progress.optimizer["hall_iterations"]
        picks = np.unique(np.linspace(0, len(hall) - 1, TOURNAMENT_GENERATIONS).round().astype(int))
        arena = self._arena(
            Episodes("test", self._seeds.episodes(Purpose.TEST, TOURNAMENT_EPISODES))
        )
        sides = hall[picks][:, self._members]
        scores = {
            team: arena.play(team, sides, sides).scores.reshape(len(picks), -1).tolist()
            for team in self._teams
        }
        return {"iterations": inducted[picks].tolist(), "scores": scores}

    def _states(self, progress: Progress) -> list[dict[str, Any]]:
        states: list[dict[str, Any]] = [{} for _ in self._askers]
        for key, value in progress.optimizer.items():
            team, dot, name = key.partition(".")
            if dot:
                states[int(team)][name] = value
        return states

    def _state(self, hall: Array, inducted: Array) -> dict[str, Any]:
        searches = {
            f"{team}.{name}": value
            for team, asker in enumerate(self._askers)
            for name, value in asker.snapshot().items()
        }
        return searches | {"hall": hall, "hall_iterations": inducted}

    def _arena(self, episodes: Episodes, phase: Phase | None = None) -> Arena:
        return Arena(self._experiment.engine(phase), episodes, self._experiment.kept)

    @staticmethod
    def _entrants(asker: AskTell, progress: Progress) -> Array:
        """The opponents change, so the genomes that a search remembers are scored again."""
        genomes = asker.asked()
        return np.concatenate([genomes, asker.remembered()]) if progress.iteration else genomes

    def _alone(self, genomes: Array) -> Array:
        """Return sides in which all agents have one genome."""
        return genomes[:, np.newaxis].repeat(len(self._members), axis=1)

    def _parameters(self, genomes: Array) -> Parameters:
        """Return the policy in which each agent has its team's genome."""
        agents, genes = len(self._members), genomes.shape[1]
        with np.errstate(over="ignore"):
            weights = genomes[self._members].astype(np.float32)
        kept = self._experiment.kept.repeat(agents, axis=0)
        return Parameters(weights, kept, np.full(agents, genes, np.int32))

    def _of_all_teams(self, record: Record, generations: Sequence[Evaluation]) -> Record:
        """Give each team's column its own best score, and the usual ones the teams' means."""
        best = [float(each.scores.max()) for each in generations]
        usable = [each.scores[np.isfinite(each.scores)] for each in generations]
        columns = {t: b for t, b in zip(self._teams, best, strict=True) if math.isfinite(b)}
        with np.errstate(all="ignore"):
            mean = np.mean([scores.sum() / np.float64(len(scores)) for scores in usable])
        return record._replace(
            best_score=finite(sum(best) / len(best)),
            mean_score=finite(mean),
            columns={**record.columns, **columns},
        )


def _told(asker: AskTell, played: Evaluation) -> tuple[Array, Evaluation]:
    """Tell a search. Return its best genome, and what its own generation scored."""
    count = len(genomes := asker.asked())
    scores = finite_or_worst(played.scores[:count])
    best = genomes[scores.argmax()].copy()
    if len(played.scores) > count:
        asker.rescore(played.scores[count:])
    asker.tell(scores)
    metrics = {name: values[:count] for name, values in played.metrics.items()}
    own = Evaluation(scores, metrics, played.steps, played.episode_scores[:count])
    return best if (favourite := asker.favourite()) is None else favourite, own


def _inducted(
    hall: Array, iterations: Array, present: Array, iteration: int
) -> tuple[Array, Array]:
    """Add the present to the hall of fame, and thin out the past."""
    stays = iterations % (1 << (iteration // HALL_OF_FAME).bit_length()) == 0
    return np.concatenate([hall[stays], present[np.newaxis]]), np.append(
        iterations[stays], iteration
    )
