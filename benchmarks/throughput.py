"""The sections of speed.py on other work: learners, environments, arrays and searches alone."""

import time
from itertools import count

import numpy as np
from rates import against, folders, scoring_rate, training_rate
from timing import CORES, all_cores, fastest, row, table

import evoyard
from evoyard.views import amount


def unmatched():
    table("Work that has no peer", "Work", "Steps/s")
    for neurons in (32, 128):
        row(
            f"Scoring forage, {neurons} sequential neurons",
            amount(scoring_rate(8, 320, task="forage", controller={"neurons": neurons})),
        )
    for agents in (2, 8):
        task = {"name": "navigation", "agents": agents}
        row(
            f"Scoring navigation, {agents} agents, `mlp`",
            amount(scoring_rate(30, 4, task=task, controller={"name": "mlp", "head": "argmax"})),
        )
    lorenz = {"name": "forecast", "series": "lorenz"}
    rules = evoyard.problem(task=lorenz, optimizer="pso").dimensions
    row(
        f"Scoring forecast, `sofnn` with {rules} rules",
        amount(scoring_rate(16, 128, task=lorenz, optimizer="pso")),
    )
    for title, config in {
        "`navigation-swarm`": "navigation-swarm",
        "navigation, size 50, `sofnn` + `sga`": {
            "task": {"name": "navigation", "size": 50},
            "optimizer": "sga",
        },
        "navigation, 8 agents, `sofnn` + `sga`": {
            "task": {"name": "navigation", "agents": 8},
            "optimizer": "sga",
        },
        "navigation, size 50, `table` + `q-learning`": {
            "task": {"name": "navigation", "size": 50},
            "controller": "table",
            "optimizer": "q-learning",
            "budget": {"iterations": 300},
        },
        "`forage-sga`": "forage-sga",
        "forecast on Lorenz, about 220 rules": {"task": lorenz},
        "`forage-best`": "forage-best",
    }.items():
        row(f"Whole training, {title}", amount(training_rate(config)))


def learners():
    table("A study of 48 seeds of a learner", "Config", "Steps/s for each core")
    for title, config in {
        "`forage-sga`": "forage-sga",
        "`navigation-swarm`": "navigation-swarm",
        "forage, `table` + `q-learning`": {
            "task": "forage",
            "controller": "table",
            "optimizer": "q-learning",
        },
    }.items():
        evoyard.run(config)
        with all_cores():
            began = time.perf_counter()
            (variant,) = evoyard.study(config, study={"seeds": 48}, out=next(folders)).variants
        row(
            title,
            amount(variant.values("steps").sum() / (time.perf_counter() - began) / len(CORES)),
        )


def plain_loop(name, weights, seconds=2.0):
    """Steps a second of a linear policy in a Gymnasium environment, as one would write it."""
    import gymnasium

    env, steps, began = gymnasium.make(name), 0, time.perf_counter()
    is_choice = isinstance(env.action_space, gymnasium.spaces.Discrete)
    seeds = count()
    while (took := time.perf_counter() - began) < seconds:
        seed = next(seeds)
        (seen, _), over, rows = env.reset(seed=seed), False, weights[seed % len(weights)]
        while not over:
            outputs = rows[:, :-1] @ seen + rows[:, -1]
            seen, _, done, cut, _ = env.step(outputs.argmax() if is_choice else np.tanh(outputs))
            steps, over = steps + 1, done or cut
    return steps / took


def bridge():
    table("The Gymnasium bridge", "Environment", "Steps/s", "A plain loop", "Ratio", "Two cores")
    for name, outputs, episodes in (
        ("CartPole-v1", 2, 8),
        ("Hopper-v5", 3, 2),
        ("Swimmer-v5", 2, 1),
    ):
        settings = {"task": name, "controller": {"hidden": [], "scaling": "none", "bias": 1}}
        size = evoyard.problem(**settings).dimensions
        genomes = np.random.default_rng(0).normal(size=(32, size))
        one = scoring_rate(genomes, episodes, **settings)
        peer = plain_loop(name, genomes.reshape(32, outputs, -1))
        with all_cores():
            two = scoring_rate(genomes, episodes, threads=2, **settings)
        row(name, amount(one), amount(peer), f"{one / peer:.2f}x", f"{two / one:.2f}x")


def arrays():
    import array_forms as forms

    table("Whole arrays against single numbers", "Work", "Arrays, steps/s", "Numbers", "Ratio")

    def rate(**settings):
        size = evoyard.problem(**settings).dimensions
        return scoring_rate(np.random.default_rng(0).normal(size=(64, size)), 64, **settings)

    rates = [rate(task=task) for task in (forms.ArrayPoles, forms.ScalarPoles)]
    against("A double pole with RK4, and `mlp`", *rates, digits=2)
    for hidden in (8, 32):
        rates = [
            rate(task="pendulum", controller={"name": controller, "hidden": hidden})
            for controller in (forms.ArrayElman, forms.ScalarElman)
        ]
        against(f"An Elman network of {hidden} units, on `pendulum`", *rates, digits=2)


def loops():
    import loop_peers

    def sphere(points):
        return (points**2).sum(axis=1)

    table("Optimizers alone", "One generation", "Evoyard, ms", "Peer, ms")
    for dimensions in (40, 1000):
        for search, name, peer in (
            (loop_peers.PSO, "pyswarms", loop_peers.pyswarms_pso),
            (loop_peers.GA, "DEAP", loop_peers.deap_ga),
        ):
            budget = 20 * search["population"]
            settings = {
                "dimensions": dimensions,
                "bounds": (-5, 5),
                "evaluations": budget,
                "vectorized": True,
            }
            ours = fastest(
                lambda search=search, settings=settings: evoyard.minimize(
                    sphere, optimizer=search, **settings
                )
            )
            theirs = fastest(
                lambda peer=peer, size=dimensions, budget=budget: peer(sphere, size, budget, 0)
            )
            row(
                f"`minimize`, `{search['name']}`, {dimensions} dimensions, against {name}",
                f"{50 * ours:.2f}",
                f"{50 * theirs:.2f}",
            )
    for dimensions, population in ((40, 16), (40, 200), (200, 32)):
        asker = evoyard.optimizer("cmaes", dimensions=dimensions, population=population)
        ours = fastest(lambda asker=asker: asker.tell(-sphere(asker.ask())), 0.2)
        theirs = fastest(loop_peers.evosax_cmaes(dimensions, population), 0.02)
        row(
            f"ask/tell, `cmaes` {population}, {dimensions} dimensions, against evosax",
            f"{1e3 * ours:.2f}",
            f"{1e3 * theirs:.2f}",
        )
