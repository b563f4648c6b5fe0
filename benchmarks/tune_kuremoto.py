"""Give SGA, Q-learning and Sarsa the same tuning: 27 settings each, with and without the swarm
reward, on 24 seeds that `evoyard reproduce kuremoto` does not use. The lowest training cost wins.
"""

from itertools import product

import evoyard
from evoyard_tasks.navigation.paper import LEARNING, TRIALS, baseline, cost, sga

GRIDS = {
    "SGA": {
        f"rate {rate:g}, baseline {b:g}, discount {discount:g}": sga(
            {}, rates=[rate, rate, 0.3 * rate], baseline=b, discount=discount
        )
        for rate, b, discount in product([5e-5, 3e-4, 2e-3], [0.6, 2.0, 4.0], [0.9, 0.98, 0.997])
    },
    **{
        name: {
            f"rate {rate:g}, temperature {heat:g}, discount {discount:g}": baseline(
                name, rate=rate, temperature=heat, discount=discount
            )
            for rate, heat, discount in product(
                [0.03, 0.15, 0.5], [0.5, 2.0, 8.0], [0.9, 0.98, 0.999]
            )
        }
        for name in ("q-learning", "sarsa")
    },
}

if __name__ == "__main__":
    for (method, variants), learning in product(GRIDS.items(), LEARNING):
        study = evoyard.study(
            task={"name": "navigation", "swarm": learning == "swarm"},
            seed=1000,
            budget={"iterations": TRIALS},
            evaluation={"validate_every": TRIALS, "validation_episodes": 1, "test_episodes": 2},
            study={"seeds": 24, "variants": variants},
        )
        costs = sorted((cost(v).mean(), v.name) for v in study.variants if not v.failures)
        print(
            f"{method}, {learning}:",
            "; ".join(f"{name}: {mean:.0f}" for mean, name in costs[:3]),
            flush=True,
        )
