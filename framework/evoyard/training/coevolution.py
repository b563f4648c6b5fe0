"""Co-evolution: each team has a search of its own, and meets the others' present and past best."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from evoyard.arrays import Array, evenly_spaced
from evoyard.config.schema import AUTO
from evoyard.coordinates import Coordinates
from evoyard.history import History
from evoyard.npz import numbered, under
from evoyard.policy.spec import PolicySpec
from evoyard.records.evaluation import Episodes, Evaluation
from evoyard.records.progress import Progress
from evoyard.seeds import Purpose, Seeds
from evoyard.spaces import Box
from evoyard.training import ranking
from evoyard.training.ask_tell import AskTell, finite_mean
from evoyard.training.matches import Matches
from evoyard.training.policy_search import PolicySearchTrainer, check_room, told
from evoyard.training.trainer import Advance, Limits

PAST_OPPONENTS = 3  # Beside the present ones.
HALL_OF_FAME = 32  # The most past generations that are kept. They are evenly spaced.
TOURNAMENT_GENERATIONS, TOURNAMENT_EPISODES = 8, 64


class CoevolutionTrainer(PolicySearchTrainer):
    """Its state has each team's search, and the `hall` of fame: a genome with all teams' weights
    from each of the `hall_iterations`. The last of those is the present."""

    @property
    def _genes(self) -> dict[str, slice]:
        return cast(PolicySpec, self._experiment.spec).genes

    def first_state(self) -> dict[str, Any]:
        """Open the hall of fame with the teams that training starts from."""
        guess, rng = self._experiment.guess, self._seeds.generator(Purpose.OPPONENTS)
        first = self._space.sample(rng, 1) if guess is None else guess[np.newaxis]
        return self._state(first, np.zeros(1, int))

    def advance(self, progress: Progress, history: History, limits: Limits) -> Advance:
        """Score each team's generation against the same opponents, and tell the searches."""
        experiment, phase, iteration = self._experiment, self._resume(progress), progress.iteration
        hall, inducted = progress.optimizer["hall"], progress.optimizer["hall_iterations"]
        rng = self._seeds.generator(Purpose.OPPONENTS, iteration + 1)
        opponents = hall[[-1, *rng.permutation(len(hall) - 1)[:PAST_OPPONENTS]]]
        # The opponents change, so the genomes that a search remembers are scored again.
        entrants = [asker.entrants(rescores=True) for asker in self._askers]
        check_room(progress, limits, evaluations := sum(map(len, entrants)))
        count = self._episode_count(progress, self._is_noisy(progress))
        episodes = experiment.episodes(self._seeds, count, iteration + 1)
        matches = Matches(experiment.engine(phase), episodes, experiment.kept)
        played = [
            matches.against_all(team, rows, opponents)
            for team, rows in zip(self._genes, entrants, strict=True)
        ]
        check_room(progress, limits, evaluations, steps := sum(each.steps for each in played))

        diversity = float(np.mean([self._diversity(asker.asked()) for asker in self._askers]))
        own, bests = zip(*map(told, self._askers, played), strict=True)
        favourites = (asker.favourite() for asker in self._askers)
        present = np.concatenate(
            [b if f is None else f for f, b in zip(favourites, bests, strict=True)]
        )
        columns = {"episodes": float(count)} if phase.episodes == AUTO else {}
        row = self._row(progress, replace(own[0], steps=steps), evaluations, diversity, columns)
        row |= self._of_all_teams(own)
        stays = inducted % (1 << ((iteration + 1) // HALL_OF_FAME).bit_length()) == 0
        state = self._state(
            np.vstack([hall[stays], present]), np.append(inducted[stays], iteration + 1)
        )
        after = replace(
            progress,
            optimizer=state,
            episodes=progress.episodes + count * evaluations,
            wanted_episodes=max(
                ranking.wanted(phase.task, progress, e.episode_scores) for e in own
            ),
        )
        return Advance(row, after, self._contenders(present, row["best_score"], progress))

    def tournament(self, progress: Progress) -> dict[str, Any]:
        """Play some generations of each team against those of the others, on test episodes."""
        hall, inducted = progress.optimizer["hall"], progress.optimizer["hall_iterations"]
        picks = evenly_spaced(len(hall), TOURNAMENT_GENERATIONS)
        count = TOURNAMENT_EPISODES // (8 if self._config.task.is_costly else 1)
        episodes = Episodes("test", self._seeds.episodes(Purpose.TEST, count))
        matches = Matches(self._experiment.engine(), episodes, self._experiment.kept)
        sides = hall[picks]
        scores = {
            team: matches.play(team, sides[:, own], sides).scores.reshape(len(picks), -1).tolist()
            for team, own in self._genes.items()
        }
        return {"iterations": inducted[picks].tolist(), "scores": scores}

    def _new_askers(self) -> list[AskTell]:
        guess = self._experiment.guess
        seeds = self._seeds.episodes(Purpose.OPPONENTS, len(self._genes))
        return [
            self._new_asker(
                Coordinates(Box(-np.inf, np.inf, own.stop - own.start)),
                None if guess is None else guess[own],
                Seeds(seed),
            )
            for own, seed in zip(self._genes.values(), seeds.tolist(), strict=True)
        ]

    def _states(self, progress: Progress) -> list[dict[str, Any]]:
        return [under(f"{team}.", progress.optimizer) for team in range(len(self._askers))]

    def _state(self, hall: Array, inducted: Array) -> dict[str, Any]:
        searches = numbered(asker.snapshot() for asker in self._askers)
        return searches | {"hall": hall, "hall_iterations": inducted}

    def _of_all_teams(self, generations: Sequence[Evaluation]) -> dict[str, float]:
        """Give each team's column its own best score, and the usual ones the teams' means."""
        best = [float(each.scores.max()) for each in generations]
        means = [finite_mean(each.scores) for each in generations]
        usual = {"best_score": sum(best) / len(best), "mean_score": sum(means) / len(means)}
        return usual | dict(zip(self._genes, best, strict=True))
