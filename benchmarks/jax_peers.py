"""The same rollouts in JAX, the fastest peer on a CPU. The fastest of several layouts counts."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from jax_forage import STEPS, bitboards, on_bitboards
from timing import fastest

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
            for layout in (on_bitboards, partial(on_bitboards, across=True)):
                rates.append(rate(layout, steps, weights, bitboards(rng, episodes)))
    return max(rates)


def forage_on_all_cores():
    """XLA spreads little of one rollout over its threads, so the faster of that and one each."""
    alone, cores = forage(), len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool, jax.enable_x64():
        rng, compiled = np.random.default_rng(0), jax.jit(on_bitboards)
        parts = np.array_split(rng.uniform(-10, 10, (30, 4, 10)).astype(np.float32), cores)
        starts = jnp.asarray(bitboards(rng, 320))

        def play(weights):
            with jax.enable_x64():
                compiled(weights, starts).block_until_ready()

        return max(alone, 30 * 320 * STEPS / fastest(lambda: list(pool.map(play, parts))))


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

    return lambda population, *starts: jax.vmap(
        lambda w: jax.vmap(lambda *s: episode(w, *s))(*starts).mean()
    )(population)


def pendulum(unrolled):
    """Return a genome's mean return as a function. Unit by unit, XLA may fuse it better."""

    def play(genome, starts):
        first, second = genome[: 4 * HIDDEN].reshape(HIDDEN, 4), genome[4 * HIDDEN :]

        def step(carried, _):
            angle, spin, total = carried
            seen = jnp.cos(angle), jnp.sin(angle), spin
            if unrolled:
                drives = (a * seen[0] + b * seen[1] + c * spin + bias for a, b, c, bias in first)
                output = sum(w * jnp.tanh(d) for w, d in zip(second, drives, strict=False))
            else:
                output = second[:-1] @ jnp.tanh(first[:, :3] @ jnp.stack(seen) + first[:, 3:])
            torque = 2 * jnp.tanh(output + second[-1])
            angle -= 2 * jnp.pi * jnp.round(angle / (2 * jnp.pi))
            total -= angle**2 + 0.1 * spin**2 + 0.001 * torque**2
            spin = jnp.clip(spin + 0.75 * seen[1] + 0.15 * torque, -8, 8)
            return (angle + 0.05 * spin, spin, total), None

        return jax.lax.scan(step, (*starts, jnp.zeros_like(starts[0])), length=200)[0][2].mean()

    return play


def swings(episodes):
    return np.random.default_rng(0).uniform([-np.pi, -1], [np.pi, 1], (episodes, 2)).T.astype("f")


def pendulum_rate(genomes, episodes):
    """Steps a second of the fastest of four layouts."""
    return max(
        rate(
            partial(layout, pendulum(unrolled)),
            len(genomes) * episodes * 200,
            genomes,
            swings(episodes),
        )
        for unrolled in (False, True)
        for layout in (in_lockstep, one_by_one)
    )


def in_lockstep(play, genomes, starts):
    return jax.vmap(play, (0, None))(genomes, starts)


def one_by_one(play, genomes, starts):
    return jax.lax.map(lambda genome: play(genome, starts), genomes)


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
    for layout in (in_lockstep, one_by_one):
        compiled = jax.jit(partial(layout, play))
        rates.append(rate(compiled, int(compiled(genomes, keys)[1].sum()), genomes, keys))
    return max(rates)
