import numpy as np
import pytest
from scipy import special, stats

import evoyard
from evoyard import Box, Discrete, Random
from evoyard.jit import bind
from evoyard.testing import assert_conforms
from evoyard_tasks.navigation import maps
from support import component, quick, write

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def cdf(t, mu, beta, p):
    d = np.clip(np.subtract(t, mu), -200, 200)
    return np.where(d <= 0, p * np.exp(beta * d), 1 - (1 - p) * np.exp(-beta * d))


def draws(head, outputs, count=40_000):
    def draw(head, outputs, words, found, count, _):
        for i in range(count):
            head.choose(outputs, Random(words), found[i])
        return 0

    found = np.zeros((count, 1), np.float32)
    bind(draw, head, np.float32(outputs), np.array([1, 2], np.int32), found)(count, 0)
    return found[:, 0]


def test_apdf_draws_follow_the_cdf():
    head = component("head", "apdf")
    continuous = draws(head.given(actions=Box(-99, 99)).for_training(), [0.4, 0.7, -0.2])
    assert stats.kstest(continuous, cdf, (0.4, 1.7, 0.3)).pvalue > 0.01
    assert set(draws(head.given(actions=Box(-99, 99)), [0.5, 0.7, -0.2])) == {0.5}
    ordered = component("head", "apdf", order=(2, 0, 3, 1)).given(actions=Discrete(4))
    counts = np.bincount(draws(ordered, [0.4, 0.7, -0.2]).astype(int))[[2, 0, 3, 1]]
    assert (
        stats.chisquare(
            counts, 40_000 * np.diff(cdf([-999, -1.5, 0, 1.5, 999], 0.4, 1.7, 0.3))
        ).pvalue
        > 0.01
    )


def test_softmax_draws_follow_the_outputs():
    head = component("head", "softmax", temperature=2).given(actions=Discrete(3))
    odds = np.exp([0.5, -0.5, 1.5])
    assert (
        stats.chisquare(
            np.bincount(draws(head, [1, -1, 3]).astype(int)), 40_000 * odds / odds.sum()
        ).pvalue
        > 0.01
    )


def test_softmax_gradients_match_finite_differences():
    head = component("head", "softmax", temperature=0.3).given(actions=Discrete(3))
    outputs, signal = np.array([0.2, -0.1, 0.4]), np.zeros(3)
    head.log_gradient(outputs, None, np.array([1]), True, signal)
    up, down = (special.log_softmax((outputs + h * np.eye(3)) / 0.3, axis=1) for h in (1e-5, -1e-5))
    assert signal == pytest.approx((up - down)[:, 1] / 2e-5)


@pytest.mark.parametrize(("exact", "middle"), [(True, "zero"), (False, "zero"), (True, "mu")])
def test_apdf_gradients_match_finite_differences(exact, middle):
    head = component("head", "apdf", middle=middle).given(actions=Discrete(4))
    rng = np.random.default_rng(0)

    def span(mu):
        edges = [-999, -1.5, np.clip(mu, -1.5, 1.5) * (middle == "mu"), 1.5, 999]
        return edges[int(action[0]) :][:2] if exact else [t - 1e-4, t + 1e-4]

    def log_chance(mu, beta, p):
        return np.log(np.diff(cdf(span(mu), mu, beta, p)))[0]

    for _ in range(100):
        outputs = rng.uniform([-1.9, -0.5, -0.4], [1.9, 1, 0.4])
        words = rng.integers(0, 2**31, 2, np.int32)
        action, signal, (mu, beta, p) = np.zeros(1), np.zeros(3), np.add(outputs, [0, 1, 0.5])
        head.choose(outputs, Random(words.copy()), action)
        head.log_gradient(outputs, Random(words.copy()), action, exact, signal)
        z = Random(words).uniform()
        t = mu + (np.log(z / p) if z <= p else -np.log((1 - z) / (1 - p))) / beta
        assert span(mu)[0] < t <= span(mu)[1]
        nudged = [[log_chance(*(s * 1e-4 * e + [mu, beta, p])) for s in (1, -1)] for e in np.eye(3)]
        assert signal == pytest.approx([(up - down) / 2e-4 for up, down in nudged], abs=2e-3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mlp", {"hidden": []}),
        ("mlp", {"hidden": [5, 3], "activation": "relu"}),
        ("recurrent", {"neurons": 7, "activation": "tanh"}),
        ("recurrent", {"neurons": 6, "update": "synchronous"}),
        ("sofnn", {"growth": "literal", "width": 0.5}),
    ],
    ids=str,
)
def test_gradients_match_finite_differences_with_other_options_too(name, options):
    assert_conforms(name, **options)


@pytest.mark.parametrize("learner", ["q-learning", "sarsa"])
def test_the_values_reach_those_of_value_iteration(learner):
    terrain, discount = maps.read(write("map.txt", "S..\n.#.\n..G")), 0.9
    values, cells = np.zeros((5, 5, 4)), terrain.cells
    free = [tuple(place) for place in np.argwhere(cells == maps.FREE)]
    for _ in range(500):
        for place in free:
            for action, move in enumerate(MOVES):
                after = tuple(np.add(place, move))
                reward, after = (
                    (-1, place)
                    if cells[after] == maps.WALL
                    else (100 * (cells[after] == maps.GOAL), after)
                )
                # At this temperature the policy is uniform, and Sarsa learns the values of that.
                future = values[after].max() if learner == "q-learning" else values[after].mean()
                values[place][action] = reward - 2 + discount * future
    rate, episodes = (0.5, 2000) if learner == "q-learning" else (0.002, 40_000)
    result = evoyard.run(
        task={"name": "navigation", "map": "map.txt", "observation": "position"},
        controller="table",
        optimizer={
            "name": learner,
            "rate": rate,
            "discount": discount,
            "temperature": 1e6,
            "step_cost": 2,
        },
        budget={"iterations": episodes},
        evaluation={"validate_every": episodes},
    )
    learnt = result.policy.parameters.reshape(3, 3, 4)
    for row, column in free:
        assert learnt[row - 1, column - 1] == pytest.approx(
            values[row, column], abs=1e-3 if rate == 0.5 else 2
        )


def test_sofnn_and_sga_follow_the_equations_step_by_step():
    from evoyard.seeds import Purpose, Seeds

    rates = np.array([1e-3, 2e-3, 5e-4])
    settings = {"baseline": 0.6, "discount": 0.9, "gradient": "density"}
    task = {"name": "navigation", "agents": 1, "steps": 60}
    config = quick(1, task=task, optimizer={"name": "sga", "rates": rates.tolist(), **settings})
    policy = evoyard.run(config).policy
    weights = policy.spec.first_weights(Seeds(0).generator(Purpose.OPTIMIZER)).reshape(
        -1, 3
    ) + np.array([0, 1, 0.5])
    stepper = evoyard.Stepper(component("task", "navigation", agents=1, steps=60))
    rules = []
    trace = 0 * weights
    last = None
    stepper.reset(int(Seeds(0).episodes(Purpose.TRAINING, 1, 1)[0]))
    rng = Random(stepper.batch.rng_words[:, 0])

    def firing(x):
        phi = np.array(
            [np.prod(np.exp(-((x - rule) ** 2) / (2 * 0.3**2))) for rule in np.array(rules)]
        )
        return np.pad(phi / phi.sum(), (0, len(weights) - len(rules)))

    while True:
        x = stepper.observe()
        rules += [x.tolist()] * (x.tolist() not in rules)
        if last:
            seen, z, reward = last
            _, beta, p = firing(seen) @ weights
            d = (np.log(z / p) if z <= p else -np.log((1 - z) / (1 - p))) / beta
            slopes = [-beta, 1 / beta + d, 1 / p] if d <= 0 else [beta, 1 / beta - d, -1 / (1 - p)]
            trace = np.outer(firing(seen), slopes) + 0.9 * trace
            weights += rates * (reward - 0.6) * trace
        if stepper.ended:
            break
        (mu, beta, p), z = firing(x) @ weights, rng.uniform()
        drawn = mu + (np.log(z / p) if z <= p else -np.log((1 - z) / (1 - p))) / beta
        last = x, z, stepper.step(np.searchsorted([-1.5, 0, 1.5], drawn))
    assert len(rules) > 2
    assert policy.parameters.reshape(-1, 3) + np.array([0, 1, 0.5]) == pytest.approx(
        weights[: len(rules)], abs=1e-5
    )


def test_the_literal_growth_allows_five_rules_on_four_bits():
    config = quick(20, task={"name": "navigation", "agents": 1}, optimizer="sga")
    literal, combination = (
        evoyard.run(config, controller={"growth": g}).parameters // 3
        for g in ("literal", "combination")
    )
    assert literal <= 5 < combination


@pytest.mark.parametrize("optimizer", ["sga", "pso"])
def test_the_rule_limit_is_a_clear_stop(optimizer):
    with pytest.raises(
        evoyard.EvoyardError, match=r"more than 3 rules .* Raise controller\.max_rules"
    ):
        evoyard.run(task="navigation", controller={"max_rules": 3}, optimizer=optimizer)


def test_table_1_as_printed_diverges_with_the_parameter_and_the_step():
    optimizer = {"rates": [0.1, 0.001, 0.1], "baseline": 0.6, "gradient": "density"}
    with pytest.raises(evoyard.EvoyardError, match=r"diverged at step \d\d?: (p|beta) became"):
        evoyard.run(
            "navigation-swarm", optimizer=optimizer, controller={"head": {"limited": False}}
        )
