"""What people write by hand for a Gymnasium environment: a linear policy, by ARS or by pycma.

Each candidate plays one episode, on observations that running statistics standardize.
"""

import gymnasium
import numpy as np

TEST_EPISODES = 20


class LinearPolicies:
    def __init__(self, name, seed):
        self.env, self.rng = gymnasium.make(name), np.random.default_rng(seed)
        self.shape = self.env.action_space.shape[0], self.env.observation_space.shape[0]
        self.steps, self.moments = 0, np.zeros((2, self.shape[1]))
        self.mean, self.deviation = 0.0, 1.0

    def play(self, weights, training=True):
        matrix, space = weights.reshape(self.shape), self.env.action_space
        observation, _ = self.env.reset(seed=int(self.rng.integers(2**31)))
        seen, total, done, cut = [], 0.0, False, False
        while not (done or cut):
            seen.append(observation)
            action = matrix @ ((observation - self.mean) / self.deviation)
            observation, reward, done, cut, _ = self.env.step(action.clip(space.low, space.high))
            total += reward
        if training:
            self.steps += len(seen)
            self.moments += np.sum(seen, axis=0), np.square(seen).sum(axis=0)
        return total

    def standardize(self):
        self.mean, squares = self.moments / self.steps
        deviation = np.sqrt(np.maximum(squares - self.mean**2, 0))
        self.deviation = np.where(deviation < 1e-6, np.inf, deviation)


def ars(policies, seed):
    """V2-t of Mania, Guy and Recht (2018), with the best 4 of 8 directions."""
    weights = np.zeros(np.prod(policies.shape))
    while True:
        directions = policies.rng.normal(size=(8, len(weights)))
        returns = np.array(
            [[policies.play(weights + side * d) for side in (0.025, -0.025)] for d in directions]
        )
        best = np.argsort(-returns.max(axis=1))[:4]
        slope = (returns[best, 0] - returns[best, 1]) @ directions[best]
        weights = weights + 0.02 * slope / (4 * returns[best].std() + 1e-8)
        yield weights


def pycma(policies, seed):
    import cma

    start = np.zeros(np.prod(policies.shape))
    search = cma.CMAEvolutionStrategy(start, 0.1, {"seed": seed + 1, "verbose": -9})
    while True:
        candidates = search.ask()
        search.tell(candidates, [-policies.play(candidate) for candidate in candidates])
        yield search.mean


def score(method, name, steps, seed):
    """The mean test return, after the first iteration that reaches so many steps."""
    policies = LinearPolicies(name, seed)
    iterations = method(policies, seed)
    while policies.steps < steps:
        weights = next(iterations)
        policies.standardize()
    return np.mean([policies.play(weights, training=False) for _ in range(TEST_EPISODES)])
