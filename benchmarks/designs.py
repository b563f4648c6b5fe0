"""`minimize` beside scipy's `differential_evolution`, on three constrained designs.

Both have their defaults and the same number of points. scipy's final polish is off, since it would
spend more. A point counts whether or not it is feasible.
"""

import math
import warnings

import numpy as np
from scipy import optimize
from timing import row, table

import evoyard

SEEDS, BUDGETS, SCIPY_POPULATION = range(20), (2000, 10_000), 15


def spring_weight(x):
    wire, coil, turns = x
    return (turns + 2) * coil * wire**2


def spring_limits(x):
    wire, coil, turns = x
    shear = (4 * coil**2 - wire * coil) / (12566 * (coil * wire**3 - wire**4))
    return [
        1 - coil**3 * turns / (71785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]


def beam_cost(x):
    weld, joint, height, width = x
    return 1.10471 * weld**2 * joint + 0.04811 * height * width * (14 + joint)


def beam_limits(x):
    weld, joint, height, width = x
    load, length, young, rigidity = 6000, 14, 30e6, 12e6
    radius = math.hypot(joint, weld + height) / 2
    inertia = 2 * math.sqrt(2) * weld * joint * (joint**2 / 12 + (weld + height) ** 2 / 4)
    direct = load / (math.sqrt(2) * weld * joint)
    twist = load * (length + joint / 2) * radius / inertia
    buckling = 4.013 * young * height * width**3 / 6 / length**2
    buckling *= 1 - height / (2 * length) * math.sqrt(young / (4 * rigidity))
    return [
        math.sqrt(direct**2 + direct * twist * joint / radius + twist**2) - 13600,
        6 * load * length / (width * height**2) - 30000,
        weld - width,
        0.10471 * weld**2 + 0.04811 * height * width * (14 + joint) - 5,
        0.125 - weld,
        4 * load * length**3 / (young * height**3 * width) - 0.25,
        load - buckling,
    ]


def vessel_cost(x):
    shell, head, radius, length = x[0] / 16, x[1] / 16, *x[2:]
    welds = 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    return 0.6224 * shell * radius * length + 1.7781 * head * radius**2 + welds


def vessel_limits(x):
    shell, head, radius, length = x[0] / 16, x[1] / 16, *x[2:]
    volume = math.pi * radius**2 * length + 4 / 3 * math.pi * radius**3
    return [0.0193 * radius - shell, 0.00954 * radius - head, 1296000 - volume]


# The cost, the constraints, the bounds, and the dimensions that count sixteenths of an inch.
DESIGNS = {
    "Spring": (spring_weight, spring_limits, [(0.05, 2), (0.25, 1.3), (2, 15)], []),
    "Welded beam": (beam_cost, beam_limits, [(0.1, 2), (0.1, 10), (0.1, 10), (0.1, 2)], []),
    "Pressure vessel": (vessel_cost, vessel_limits, [(1, 99)] * 2 + [(10, 200)] * 2, [0, 1]),
}


def ours(cost, limits, bounds, integers, evaluations, seed):
    given = {"bounds": bounds, "integers": integers, "constraints": limits}
    best = evoyard.minimize(cost, **given, evaluations=evaluations, seed=seed)
    assert max(limits(best.x)) <= 0
    return best.value


def theirs(cost, limits, bounds, integers, evaluations, seed):
    found = optimize.differential_evolution(
        cost,
        bounds,
        constraints=optimize.NonlinearConstraint(limits, -np.inf, 0),
        integrality=np.isin(range(len(bounds)), integers),
        maxiter=evaluations // (SCIPY_POPULATION * len(bounds)) - 1,
        tol=0,
        polish=False,
        rng=seed,
    )
    return found.fun if max(limits(found.x)) <= 0 else math.inf


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    title = f"Constrained designs: the median cost of {len(SEEDS)} seeds, and the worst"
    table(title, "Design", "Points", "`differential_evolution`", "`minimize`")
    for name, design in DESIGNS.items():
        for evaluations in BUDGETS:
            costs = [[method(*design, evaluations, s) for s in SEEDS] for method in (theirs, ours)]
            row(name, f"{evaluations:,}", *(f"{np.median(c):.7g} ({max(c):.7g})" for c in costs))
