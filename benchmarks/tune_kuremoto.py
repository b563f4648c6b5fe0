"""Give SGA, Q-learning and Sarsa the same tuning, with and without the swarm reward.

Each has three settings, on ladders that span all their valid values, so that no grid cuts a best
off. A climb tries all neighbours of the best point that has untried ones, until it has tried as
many points as every other climb. The lowest training cost wins, on seeds that
`evoyard reproduce kuremoto` does not use.
"""

from itertools import product

import evoyard
from evoyard_tasks.navigation.paper import LEARNING, TRIALS, baseline, cost, sga

POINTS, SEEDS, FIRST_SEED = 60, 24, 1000
MOVES = [move for move in product((-1, 0, 1), repeat=3) if sum(map(abs, move)) == 1]


def scale(start, factor):
    return lambda rung: float(f"{start * factor**rung:.2g}")


def share(start, factor):
    """A ladder between 0 and 1, on which the odds grow by a factor."""
    odds = scale(start / (1 - start), factor)
    return lambda rung: round(odds(rung) / (1 + odds(rung)), 5)


VALUES = {"rate": share(0.2, 2.5), "temperature": scale(1.0, 2.5), "discount": share(0.98, 3)}
LADDERS = {
    "sga": {"rate": scale(5e-5, 2), "baseline": scale(4.0, 2), "discount": share(0.997, 3)},
    "q-learning": VALUES,
    "sarsa": VALUES,
}


class Climb:
    def __init__(self, method, learning):
        self.method, self.learning, self.costs = method, learning, {}

    def settings(self, point):
        ladders = LADDERS[self.method].items()
        return {name: ladder(rung) for (name, ladder), rung in zip(ladders, point, strict=True)}

    def variant(self, point):
        settings, task = self.settings(point), {"task.swarm": self.learning == "swarm"}
        if self.method != "sga":
            return baseline(self.method, **settings) | task
        rate = settings.pop("rate")
        return sga({}, rates=[rate, rate, 0.3 * rate], **settings) | task

    def untried(self, point):
        beside = (tuple(map(sum, zip(point, move, strict=True))) for move in MOVES)
        return [other for other in beside if other not in self.costs]

    def next_points(self):
        ranked = sorted(self.costs, key=self.costs.get)
        points = next(filter(None, map(self.untried, ranked)), [(0, 0, 0)])
        return points[: POINTS - len(self.costs)]

    def __str__(self):
        best = min(self.costs, key=self.costs.get)
        place = "ON AN EDGE: try more points" if self.untried(best) else "no neighbour costs less"
        found = f"{self.settings(best)}, {self.costs[best]:.0f} steps a trial"
        return f"{self.method}, {self.learning}: {found}; {place}"


def main():
    climbs = [Climb(method, learning) for method, learning in product(LADDERS, LEARNING)]
    while trials := [(climb, point) for climb in climbs for point in climb.next_points()]:
        variants = {str(n): climb.variant(point) for n, (climb, point) in enumerate(trials)}
        study = evoyard.study(
            task="navigation",
            seed=FIRST_SEED,
            budget={"iterations": TRIALS},
            evaluation={"validate_every": TRIALS, "validation_episodes": 1, "test_episodes": 2},
            study={"seeds": SEEDS, "variants": variants},
        )
        for (climb, point), variant in zip(trials, study.variants, strict=True):
            climb.costs[point] = float("inf") if variant.failures else cost(variant).mean()
    print(*climbs, sep="\n")


if __name__ == "__main__":
    main()
