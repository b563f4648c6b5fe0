"""Matches between teams. A side has a row of weights for each agent, of which a match takes those
of one team, or those of all the others."""

from typing import Any, NamedTuple, cast

import numpy as np

from evoyard.arrays import Array
from evoyard.engine.base import Engine
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import Parameters, PolicySpec
from evoyard.policy.teams import TeamSizes, membership, regrouped
from evoyard.records.evaluation import Episodes, Evaluation, Population

UNTRAINED_OPPONENTS = 4


class Arena(NamedTuple):
    """What all matches of some sides share."""

    engine: Engine
    episodes: Episodes
    kept: Array
    """One row, or one for each agent."""
    scaling: Scaling | None = None

    @property
    def teams(self) -> TeamSizes:
        """Those of the task."""
        return cast(PolicySpec, self.engine.spec).teams

    def play(self, team: str, ours: Array, theirs: Array) -> Evaluation:
        """Play each of our sides, as one team, against each of theirs, and score that team."""
        sides, agents = np.concatenate([ours, theirs]), ours.shape[1]
        rows = np.arange(len(sides) * agents).reshape(len(sides), agents)
        is_member = membership(self.teams) == list(self.teams).index(team)
        lineup = np.where(is_member, rows[: len(ours), np.newaxis], rows[len(ours) :])
        population = Population(sides.reshape(rows.size, -1), self.kept, self.scaling)
        episodes = self.episodes._replace(team=team)
        return self.engine.evaluate(population, lineup.reshape(-1, agents), episodes, detail=True)

    def against_all(self, team: str, ours: Array, theirs: Array) -> Evaluation:
        """Return what each of our sides averages over its matches."""
        played = self.play(team, ours, theirs)

        def mean(values: Array) -> Any:
            return values.reshape(len(ours), len(theirs), *values.shape[1:]).mean(axis=1)

        metrics = {name: mean(values) for name, values in played.metrics.items()}
        return Evaluation(mean(played.scores), metrics, played.steps, mean(played.episode_scores))


def against_untrained(
    engine: Engine, parameters: Parameters, scaling: Scaling | None, episodes: Episodes
) -> Evaluation:
    """Score a policy by the mean of its teams' scores against untrained opponents.

    Those are the same in every run with this controller, so the score's meaning does not drift.
    """
    spec = cast(PolicySpec, engine.spec)
    own = regrouped(parameters, {}, {}, spec.agents)
    drawn = np.random.default_rng(0).uniform(-1, 1, (UNTRAINED_OPPONENTS, 1, spec.capacity))
    theirs = spec.controller.spread * drawn[..., : own.weights.shape[1]].repeat(spec.agents, axis=1)
    arena = Arena(engine, episodes, own.kept if len(parameters.kept) > 1 else own.kept[:1], scaling)
    played = {team: arena.against_all(team, own.weights[np.newaxis], theirs) for team in spec.teams}
    return Evaluation(
        np.mean([each.scores for each in played.values()], axis=0),
        {f"{team} against untrained": each.scores for team, each in played.items()},
        sum(each.steps for each in played.values()),
        np.mean([each.episode_scores for each in played.values()], axis=0),
    )
