"""The built-in chaotic series."""

from functools import lru_cache

import numpy as np

from evoyard import Array

SETTLING = 100  # Samples left out while the system falls onto its attractor.


@lru_cache(maxsize=4)
def logistic(length: int) -> Array:
    """Iterate x -> 3.9 x (1 - x)."""
    values = [0.3]
    for _ in range(SETTLING + length - 1):
        values.append(3.9 * values[-1] * (1 - values[-1]))
    return np.array(values[SETTLING:])


@lru_cache(maxsize=4)
def lorenz(length: int) -> Array:
    """Sample x / 40 + 0.5 of the Lorenz system (10, 28, 8/3) every 0.1, by Runge-Kutta steps."""

    def slope(x: float, y: float, z: float) -> tuple[float, float, float]:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    x, y, z, dt, values = 1.0, 1.0, 1.0, 0.02, []
    for _ in range(5 * (SETTLING + length)):
        a = slope(x, y, z)
        b = slope(x + dt / 2 * a[0], y + dt / 2 * a[1], z + dt / 2 * a[2])
        c = slope(x + dt / 2 * b[0], y + dt / 2 * b[1], z + dt / 2 * b[2])
        d = slope(x + dt * c[0], y + dt * c[1], z + dt * c[2])
        x, y, z = (
            v + dt / 6 * (a[i] + 2 * b[i] + 2 * c[i] + d[i]) for i, v in enumerate((x, y, z))
        )
        values.append(x / 40 + 0.5)
    return np.array(values[5 * SETTLING :: 5])
