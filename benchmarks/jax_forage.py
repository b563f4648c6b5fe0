"""The animat in JAX, with its grid as 64-bit boards: the fastest form that we have found.

    python benchmarks/jax_forage.py EPISODES SEED TARGET

As a command, it trains with evosax's CMA-ES and prints its policy. Its settings are the best of
seven that we tried, on other seeds than those of the benchmark.
"""

import json
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

STEPS, POPULATION, PENALTY, EXPLORING = 150, 200, 1e-3, 20
VALIDATION_EPISODES, VALIDATION_SHARE, MOST_STEPS = 4096, 0.05, 4e8


def bitboards(rng, episodes):
    """Draw the first food, poison, cell, ways ahead and aside, and noise of each episode."""
    bits = np.uint64(1) << np.arange(64, dtype=np.uint64).reshape(8, 8)[:7, :7].ravel()
    cells = rng.permuted(np.tile(bits, (episodes, 1)), axis=1)
    x, y, facing = (rng.integers(count, size=episodes) for count in (7, 7, 4))
    turns, noise = np.uint64([1, 8, 63, 56]), rng.integers(1, 2**63, episodes, np.uint64)
    boards = cells[:, :6].sum(1), cells[:, 6:17].sum(1)
    return np.stack([*boards, np.uint64(8 * y + x), turns[facing], turns[(facing + 1) % 4], noise])


def on_bitboards(weights, start, sequential=False, exploration=False, across=False):
    """Each genome's score, with the paper's sequential sigmoids or with synchronous tanh.

    The last axis, which XLA vectorizes, is that of the episodes, or if `across` of the genomes.
    """
    one, real = jnp.uint64(1), jnp.float32
    walls = jnp.uint64(sum(1 << cell for cell in range(64) if 7 in divmod(cell, 8)))

    def has(board, cell):
        return board & (one << (cell & 63)) != 0

    def step(carried, _):
        (food, poison, cell, ahead, side, noise), activity, visited = carried
        noise ^= noise << 13
        noise ^= noise >> 7
        noise ^= noise << 17
        places = cell, cell + ahead, cell - side, cell + side
        seen = [
            jnp.where(has(food | poison, c), real(1), -has(walls, c).astype(real)) for c in places
        ]
        seen += [
            jnp.where(
                jnp.where(seen[0] > 0, has(food, cell), noise & 1024 != 0), real(1), real(-1)
            ),
            *activity,
        ]
        rows = jnp.expand_dims(jnp.moveaxis(weights, 0, -1), -2 if across else -1)
        drive = []
        for n, row in enumerate(rows):
            drive.append(sum((w * x for w, x in zip(row, seen, strict=False)), row[-1]))
            if sequential:
                seen[5 + n] = jax.nn.sigmoid(drive[n])
        a, b, c, d = (motor > 0 for motor in drive[-4:])
        left, right, forward, eat = (
            m & ~(a & b) & ~(c & d) & ((a | b) ^ (c | d)) for m in (a, b, c, d)
        )
        kept = ~(eat.astype(jnp.uint64) << (cell & 63))
        cell = jnp.where(forward & ~has(walls, cell + ahead), cell + ahead, cell)
        turned = (
            jnp.where(left, -side, jnp.where(right, side, ahead)),
            jnp.where(left, ahead, jnp.where(right, -ahead, side)),
        )
        return (
            (food & kept, poison & kept, cell, *turned, noise),
            seen[5:] if sequential else list(map(jnp.tanh, drive)),
            visited | one << cell if exploration else None,
        ), None

    shape = len(weights), start.shape[1]
    shape, start = (shape[::-1], start[..., None]) if across else (shape, start)
    first = (
        tuple(jnp.broadcast_to(row, shape) for row in start),
        [jnp.zeros(shape, real)] * weights.shape[1],
        jnp.broadcast_to(one << start[2], shape) if exploration else None,
    )
    (food, poison, *_), _, visited = jax.lax.scan(step, first, length=STEPS)[0]
    count = jax.lax.population_count
    scores = (count(poison).astype(real) - count(food).astype(real) - 5) / 6
    if exploration:
        scores = (scores + count(visited).astype(real) / 49) / 2
    return scores.mean(0 if across else 1)


def train(episodes, seed, target):
    """Return the mean of the search once it validates at the target, or None."""
    from evosax.algorithms import CMA_ES

    rng, key = np.random.default_rng(seed), jax.random.key(seed)
    strategy = CMA_ES(population_size=POPULATION, solution=jnp.zeros(40, jnp.float32))
    settings = strategy.default_params.replace(std_init=3.0, std_max=5.0)
    state = strategy.init(key, jnp.zeros(40, jnp.float32), settings)

    @partial(jax.jit, static_argnums=2)
    def scores(population, start, exploration=False):
        return on_bitboards(
            population.astype(jnp.float32).reshape(-1, 4, 10), start, True, exploration
        )

    @jax.jit
    def ask(state):
        return strategy.ask(jax.random.fold_in(key, state.generation_counter), state, settings)

    @jax.jit
    def tell(state, population, found):
        costs = PENALTY * jnp.sqrt((population**2).mean(1)) - found
        return strategy.tell(key, population, costs, state, settings)[0]

    validation = bitboards(rng, VALIDATION_EPISODES)
    every = max(1, round(VALIDATION_EPISODES / VALIDATION_SHARE / (POPULATION * episodes)))
    for generation in range(1, int(MOST_STEPS / (POPULATION * episodes * STEPS))):
        population, state = ask(state)
        state = tell(
            state, population, scores(population, bitboards(rng, episodes), generation <= EXPLORING)
        )
        if generation % every == 0 and scores(state.mean, validation)[0] >= target:
            return state.mean.tolist()
    return None


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    print(json.dumps(train(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))))
