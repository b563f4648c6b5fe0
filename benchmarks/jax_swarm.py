"""The robots of examples/plugins/flock.py in JAX. All pairs are one product of matrices."""

import jax
import jax.numpy as jnp
import numpy as np
from timing import fastest

HIDDEN, ROUNDS, SIGHT = 8, 200, 0.5


def episode(genome, start):
    """Minus the final spread, for a genome of `mlp` and rows of x, y and heading."""
    first, second = genome[: 7 * HIDDEN].reshape(HIDDEN, 7), genome[7 * HIDDEN :].reshape(3, -1)
    robots = start.shape[1]

    def layer(weights, inputs):
        return jnp.tanh(weights[:, :-1] @ inputs + weights[:, -1:])

    def one_round(state, _):
        x, y, heading, signal = state
        is_near = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2 < SIGHT**2
        own = jnp.stack([jnp.ones(robots), x, y, signal, signal * x, signal * y])
        count, sum_x, sum_y, call, call_x, call_y = own @ is_near.astype(jnp.float32) - own
        cos, sin = jnp.cos(heading) / SIGHT, jnp.sin(heading) / SIGHT
        ways = (sum_x - count * x, sum_y - count * y), (call_x - call * x, call_y - call * y)
        turned = [part for dx, dy in ways for part in (cos * dx + sin * dy, cos * dy - sin * dx)]
        means = jnp.stack([*turned, call]) / jnp.maximum(count, 1)
        left, right, signal = layer(second, layer(first, jnp.vstack([count / robots, means])))
        heading, speed = heading + 0.3 * (right - left), 0.015 * (left + right)
        x, y = x + speed * jnp.cos(heading), y + speed * jnp.sin(heading)
        return (jnp.clip(x, -1, 1), jnp.clip(y, -1, 1), heading, signal), None

    x, y, *_ = jax.lax.scan(one_round, (*start, jnp.zeros(robots)), length=ROUNDS)[0]
    return -jnp.hypot(x - x.mean(), y - y.mean()).mean()


def rate(robots, genomes, episodes):
    """Agent steps a second of the bare rollout, in the faster of two layouts."""
    rng = np.random.default_rng(0)
    weights = jnp.asarray(rng.normal(size=(genomes, 10 * HIDDEN + 3)), jnp.float32)
    starts = rng.uniform(-1, 1, (episodes, 3, robots)) * [[1], [1], [np.pi]]

    def score(genome):
        return jax.vmap(episode, (None, 0))(genome, jnp.asarray(starts, jnp.float32)).mean()

    layouts = jax.jit(jax.vmap(score)), jax.jit(lambda rows: jax.lax.map(score, rows))
    seconds = min(fastest(lambda f=f: jax.block_until_ready(f(weights)), 0, 2) for f in layouts)
    return genomes * episodes * ROUNDS * robots / seconds
