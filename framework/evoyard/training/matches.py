"""Matches between teams. A side is a genome, with the weights of all teams end to end."""

from typing import Any, NamedTuple, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.engine.base import Engine
from evoyard.policy.spec import Parameters, PolicySpec
from evoyard.records.evaluation import Episodes, Evaluation, Population

UNTRAINED_OPPONENTS = 4


class Matches(NamedTuple):
    """Plays one team of some sides against the other teams of others."""

    engine: Engine
    episodes: Episodes
    kept: Array

    def play(self, team: str, ours: Array, theirs: Array) -> Evaluation:
        """Put each row of a team's weights into each of their sides, and score that team."""
        genomes = np.tile(theirs, (len(ours), 1))
        genes = cast(PolicySpec, self.engine.spec).genes[team]
        genomes[:, genes] = ours.repeat(len(theirs), axis=0)
        episodes = self.episodes._replace(team=team)
        return self.engine.evaluate(Population(genomes, self.kept), None, episodes, detail=True)

    def against_all(self, team: str, ours: Array, theirs: Array) -> Evaluation:
        """Return what each of our rows averages over its matches."""
        played = self.play(team, ours, theirs)

        def mean(values: Array) -> Any:
            return values.reshape(len(ours), len(theirs), *values.shape[1:]).mean(axis=1)

        genes, learnt = cast(PolicySpec, self.engine.spec).genes[team], played.learnt
        return Evaluation(
            mean(played.scores),
            {name: mean(values) for name, values in played.metrics.items()},
            played.steps,
            mean(played.episode_scores),
            learnt=None if learnt is None else mean(learnt[:, genes]),
        )


def against_untrained(engine: Engine, parameters: Parameters, episodes: Episodes) -> Evaluation:
    """Score a policy by the mean of its teams' scores against untrained opponents.

    Those are the same in every run with this controller, so the score's meaning does not drift.
    """
    spec, matches = cast(PolicySpec, engine.spec), Matches(engine, episodes, parameters.kept)
    drawn = np.random.default_rng(0).uniform(-1, 1, (UNTRAINED_OPPONENTS, spec.capacity))
    played = {
        team: matches.against_all(team, parameters.weights[:, own], spec.controller.spread * drawn)
        for team, own in spec.genes.items()
    }
    return Evaluation(
        np.mean([each.scores for each in played.values()], axis=0),
        {f"{team} against untrained": each.scores for team, each in played.items()},
        sum(each.steps for each in played.values()),
        np.mean([each.episode_scores for each in played.values()], axis=0),
    )
