from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evoyard
from evoyard import Stepper
from evoyard_tasks.navigation import maps
from support import component, quick, write

MAZE = "S..#.\n.#...\nS..#G\n"
MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]


@pytest.mark.parametrize(("size", "steps"), [(20, 34), (50, 88), (100, 178)])
def test_the_built_in_maps_have_the_stated_shortest_paths(size, steps):
    assert component("task", "navigation", size=size).shortest_path == steps


@pytest.mark.parametrize("agents", [2, 5])
def test_a_naive_simulator_agrees(agents):
    task = component("task", "navigation", size=6, agents=agents, swarm=True, observation="both")
    stepper, rng, cells = Stepper(task), np.random.default_rng(0), task.cells
    for _ in range(10):
        stepper.reset(0)
        places, rounds, totals = dict(enumerate(task.terrain.starts)), 0, np.zeros((2, agents))
        while not stepper.ended:
            rounds += 1
            for agent in range(agents):
                action = rng.choice(4, p=[0.2, 0.3, 0.2, 0.3])
                if agent in places:
                    row, column = places[agent]
                    around = [(row + dr, column + dc) for dr, dc in MOVES]
                    blocked = [
                        cells[place] == maps.WALL or place in places.values() for place in around
                    ]
                    assert stepper.observe(agent).tolist() == [*blocked, column, row]
                    totals[0, agent] -= blocked[action]
                    places[agent] = places[agent] if blocked[action] else around[action]
                    if cells[places[agent]] == maps.GOAL:
                        totals[0, agent] += 100
                        del places[agent]
                totals[1, agent] += stepper.step(action, agent)
            for agent, place in places.items():
                if gaps := [
                    np.hypot(*np.subtract(place, p))
                    for other, p in places.items()
                    if other != agent
                ]:
                    totals[0, agent] += 1 if 1 <= min(gaps) <= 3.5 else -1
        assert not places
        assert totals[0].tolist() == totals[1].tolist()
        assert stepper.measure()["trial_steps"] == rounds


@pytest.mark.parametrize(
    "text",
    [
        MAZE.replace("\n", "\r\n"),
        "\ufeff" + MAZE,
        f"\n{MAZE}\n\n",
        MAZE.replace("\n", "  \n"),
        MAZE.strip(),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(text):
    Path("carte été.txt").write_bytes(text.encode())
    found, clean = maps.read(Path("carte été.txt")), maps.read(write("clean.txt", MAZE))
    assert (found.cells.tolist(), found.starts, found.distances) == (
        clean.cells.tolist(),
        [(1, 1), (3, 1)],
        [6, 6],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n..\n..G", "line 2: it has 2 cells"),
        ("...\n..G", "no start"),
        ("S..", "no goal"),
        ("\nS.#G\nS.#.", "line 2, column 1: no goal can be reached"),
        ("S.o\n..G", "line 1, column 3: 'o'"),
    ],
)
def test_a_bad_map_is_refused_with_the_place(text, message):
    write("maze.txt", text)
    with pytest.raises(evoyard.InputError, match=message):
        evoyard.run(task={"name": "navigation", "map": "maze.txt"})


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text("#..SG", min_size=3, max_size=4), max_size=4).map("\n".join)
    | st.text(max_size=12)
)
def test_any_text_gives_a_sound_map_or_a_message(text):
    Path("any.txt").write_bytes(text.encode(errors="replace"))
    try:
        found = maps.read(Path("any.txt"))
    except ValueError as error:
        assert "any.txt" in str(error)  # noqa: PT017
    else:
        assert len(found.starts) == text.count("S")
        assert min(found.distances) > 0


def test_the_shortest_path_is_reported_beside_the_learned_one():
    write("maze.txt", MAZE)
    task = {"name": "navigation", "map": "maze.txt", "observation": "position", "agents": 1}
    optimizer = {"name": "q-learning", "temperature": 0.1}
    result = evoyard.run(quick(100), task=task, controller="table", optimizer=optimizer)
    assert (
        result.metrics["trial_steps"] == result.metrics["shortest_path"] == -result.test_score == 6
    )
