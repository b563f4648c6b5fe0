import numpy as np
import pytest
from scipy import stats

import evoyard
from evoyard import Stepper
from evoyard.engine.stepper import play_episode
from evoyard.seeds import Purpose, Seeds
from support import component

COMPASS = [(1, 0), (0, 1), (-1, 0), (0, -1)]  # clockwise, with y downward


class NaiveAnimat:
    """The paper's animat and brain, written for clarity alone."""

    def __init__(self, size, state, genome):
        self.size = size
        self.place = (state.x, state.y)
        self.facing = COMPASS.index((state.dx, state.dy))
        cells = [cell for cell in range(size * size) if cell in state.items]
        self.grid = {(cell % size, cell // size): 1 if cell in state.food else -1 for cell in cells}
        self.visited, self.eaten = {self.place}, []
        self.weights, self.neurons = np.reshape(genome, (4, 10)), np.zeros(4)

    def beside(self, turn):
        dx, dy = COMPASS[(self.facing + turn) % 4]
        return self.place[0] + dx, self.place[1] + dy

    def feel(self, place):
        return -1 if min(place) < 0 or max(place) >= self.size else int(place in self.grid)

    def sense(self, whiff):
        places = [self.place, self.beside(0), self.beside(-1), self.beside(1)]
        return [*map(self.feel, places), self.grid.get(self.place, whiff)]

    def decide(self, senses):
        active = []
        for n in range(4):
            drive = self.weights[n] @ [*senses, *self.neurons, 1]
            self.neurons[n] = 1 / (1 + np.exp(-drive))
            active += [n + 1] * bool(drive > 0)
        return active[0] if len(active) == 1 else 0

    def act(self, action):
        self.facing = (self.facing + {1: -1, 2: 1}.get(action, 0)) % 4
        if action == 3 and self.feel(self.beside(0)) != -1:
            self.place = self.beside(0)
            self.visited.add(self.place)
        if action == 4 and self.place in self.grid:
            self.eaten.append(self.grid.pop(self.place))
            return self.eaten[-1]
        return 0


@pytest.fixture(scope="module")
def genome():
    return evoyard.run("forage-ga", budget={"iterations": 40}).policy.parameters


@pytest.mark.parametrize(("size", "food", "poison"), [(7, 6, 11), (12, 20, 30), (30, 150, 200)])
def test_a_naive_simulator_agrees_with_the_engine(size, food, poison, genome):
    task = {"name": "forage", "size": size, "food": food, "poison": poison, "exploration": 0.5}
    problem, scores = evoyard.problem(task=task, evaluation={"episodes": 19}), []
    policy = problem.policy(genome)
    for seed in Seeds(0).episodes(Purpose.TRAINING, 19):
        *frames, _ = play_episode(problem.config.task, policy.spec, policy.values, int(seed))
        animat = NaiveAnimat(size, frames[0].state, genome)
        assert sorted(animat.grid.values()) == [-1] * poison + [1] * food
        assert len(frames) == 150
        for (turn,) in (frame.turns for frame in frames):
            senses = animat.sense(whiff=turn.observation[4])
            assert senses == turn.observation.tolist()
            action = animat.decide(senses)
            assert (action, animat.act(action)) == (turn.action[0], turn.reward)
        scores.append((sum(animat.eaten) / food + 0.5 * len(animat.visited) / size**2) / 1.5)
    assert np.mean(scores) > 0.05
    assert problem.evaluate([genome])[0] == pytest.approx(np.mean(scores), abs=1e-7)


def test_random_actions_agree_too_and_starts_and_smells_are_uniform():
    stepper, rng = Stepper(component("task", "forage")), np.random.default_rng(0)
    starts, whiffs = [], []
    for seed in Seeds(0).episodes(Purpose.TEST, 1500):
        stepper.reset(int(seed))
        animat = NaiveAnimat(7, stepper.state, np.zeros(40))
        starts.append((animat.place[0] * 7 + animat.place[1]) * 4 + animat.facing)
        for action in rng.integers(5, size=12):
            seen = stepper.observe().tolist()
            whiffs += [seen[4]] * (seen[0] == 0)
            assert (animat.sense(seen[4]), animat.act(action)) == (seen, stepper.step(action))
    assert stats.chisquare(np.bincount(starts, minlength=196)).pvalue > 0.001
    assert set(whiffs) == {-1, 1}
    assert abs(np.mean(whiffs)) < 0.03


def test_the_brain_has_the_papers_parameter_count():
    for neurons in (4, 7):
        assert (
            evoyard.problem(task="forage", controller={"neurons": neurons}).dimensions
            == neurons**2 + 6 * neurons
        )
