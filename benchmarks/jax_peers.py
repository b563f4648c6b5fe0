"""The same rollouts in JAX, the fastest peer on a CPU. The faster of two layouts counts."""

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from timing import fastest

STEPS = 150
EMPTY, FOOD, POISON, WALL = range(4)
HIDDEN = 16


def rate(function, steps, *arguments):
    compiled, arguments = jax.jit(function), [jnp.asarray(argument) for argument in arguments]
    return steps / fastest(lambda: jax.block_until_ready(compiled(*arguments)))


def forage(genomes=30, episodes=320, neurons=4, size=7):
    """Steps a second of the bare rollout, with a synchronous tanh brain."""
    rng = np.random.default_rng(0)
    weights = rng.uniform(-10, 10, (genomes, neurons, neurons + 6)).astype(np.float32)
    cells = np.repeat(np.int8([FOOD, POISON, EMPTY]), [6, 11, size**2 - 17])
    inner = rng.permuted(np.tile(cells, (episodes, 1)), axis=1).reshape(episodes, size, size)
    x, y, facing = (rng.integers(count, size=episodes, dtype=np.int32) for count in (size, size, 4))
    grids = np.pad(inner, ((0, 0), (1, 1), (1, 1)), constant_values=WALL).reshape(episodes, -1)
    smells, steps = rng.choice(np.float32([-1, 1]), (episodes, STEPS)), genomes * episodes * STEPS
    rates = [
        rate(
            on_arrays(size + 2), steps, weights, grids, (y + 1) * (size + 2) + x + 1, facing, smells
        )
    ]
    if size == 7 and neurons <= 8:
        with jax.enable_x64():
            bits = np.uint64(1) << np.arange(64, dtype=np.uint64).reshape(8, 8)[:7, :7]
            turns = np.uint64([1, 8, 63, 56])
            start = [
                *(((inner == kind) * bits).sum((1, 2)) for kind in (FOOD, POISON)),
                np.uint64(8 * y + x),
            ]
            start += [
                turns[facing],
                turns[(facing + 1) % 4],
                rng.integers(1, 2**63, episodes, np.uint64),
            ]
            rates.append(rate(on_bitboards, steps, weights, np.stack(start)))
    return max(rates)


def on_arrays(width):
    def episode(weights, grid, cell, facing, smells):
        moves, felt = jnp.int32([1, width, -1, -width]), jnp.float32([0, 1, 1, -1])

        def step(carried, whiff):
            grid, cell, facing, activity, eaten = carried
            here, *around = (
                grid[cell],
                *(grid[cell + moves[(facing + turn) & 3]] for turn in (0, 3, 1)),
            )
            smell = jnp.where(here == EMPTY, whiff, jnp.where(here == FOOD, 1.0, -1.0))
            seen = jnp.stack([felt[here], *(felt[kind] for kind in around), smell])
            drive = weights[:, :5] @ seen + weights[:, 5:-1] @ activity + weights[:, -1]
            left, right, forward, eat = (drive[-4:] > 0) & ((drive[-4:] > 0).sum() == 1)
            eaten += eat * ((here == FOOD) * 1.0 - (here == POISON))
            grid = grid.at[cell].set(jnp.where(eat, EMPTY, here))
            cell = jnp.where(forward & (around[0] != WALL), cell + moves[facing], cell)
            return (grid, cell, (facing - left + right) & 3, jnp.tanh(drive), eaten), None

        return jax.lax.scan(step, (grid, cell, facing, jnp.zeros(len(weights)), 0.0), smells)[0][-1]

    return lambda crowd, *starts: jax.vmap(
        lambda w: jax.vmap(lambda *s: episode(w, *s))(*starts).mean()
    )(crowd)


def on_bitboards(weights, start):
    one, real = jnp.uint64(1), jnp.float32
    walls = jnp.uint64(sum(1 << cell for cell in range(64) if 7 in divmod(cell, 8)))

    def has(board, cell):
        return board & (one << (cell & 63)) != 0

    def step(carried, _):
        (food, poison, cell, ahead, side, noise), activity = carried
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
        rows = jnp.moveaxis(weights, 0, -1)[..., None]
        drive = [sum((w * x for w, x in zip(row, seen, strict=False)), row[-1]) for row in rows]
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
            list(map(jnp.tanh, drive)),
        ), None

    shape = len(weights), start.shape[1]
    first = (
        tuple(jnp.broadcast_to(row, shape) for row in start),
        [jnp.zeros(shape, real)] * weights.shape[1],
    )
    food, poison, *_ = jax.lax.scan(step, first, length=STEPS)[0][0]
    return (
        jax.lax.population_count(poison).astype(real) - jax.lax.population_count(food).astype(real)
    ).mean(1)


def control(name, genomes, episodes):
    """Live steps a second of a gymnax task, with genomes in the layout of Evoyard's `mlp`."""
    env, settings = gymnax.make(name)
    actions, inputs = env.action_space(settings), env.observation_space(settings).shape[0]

    def play(genome, keys):
        first, second = jnp.split(genome, [HIDDEN * (inputs + 1)])
        first, second = first.reshape(HIDDEN, -1), second.reshape(-1, HIDDEN + 1)

        def step(carried):
            time, seen, state, alive, total, steps = carried
            outputs = (
                second[:, :-1] @ jnp.tanh(first[:, :-1] @ seen.T + first[:, -1:]) + second[:, -1:]
            )
            action = (
                outputs.argmax(0) if hasattr(actions, "n") else actions.high * jnp.tanh(outputs[0])
            )
            seen, state, reward, done, _ = jax.vmap(env.step_env, (None, 0, 0, None))(
                keys[0], state, action, settings
            )
            return (
                time + 1,
                seen,
                state,
                alive & ~done,
                total + jnp.where(alive, reward, 0),
                steps + alive,
            )

        start = (
            0,
            *jax.vmap(env.reset_env, (0, None))(keys, settings),
            jnp.ones(episodes, bool),
            jnp.zeros(episodes),
            jnp.zeros(episodes, int),
        )
        *_, total, steps = jax.lax.while_loop(
            lambda c: (c[0] < settings.max_steps_in_episode) & c[3].any(), step, start
        )
        return total.mean(), steps.sum()

    keys, rates = jax.random.split(jax.random.key(0), episodes), []
    for layout in (
        jax.vmap(play, (0, None)),
        lambda crowd, keys: jax.lax.map(lambda genome: play(genome, keys), crowd),
    ):
        compiled = jax.jit(layout)
        rates.append(rate(compiled, int(compiled(genomes, keys)[1].sum()), genomes, keys))
    return max(rates)
