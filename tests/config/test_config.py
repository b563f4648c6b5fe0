import tomllib
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import evoyard
from evoyard.config.draft import Draft, parse_value
from evoyard.config.resolving import resolve
from evoyard.storage.bundle import Bundle
from support import quick, write

CLEAN = 'seed = 3\n[task]\nname = "forage"\n[budget]\nsteps = 1000000\n'


def settled(source, *assignments):
    draft = Draft.read(source)
    for assignment in assignments:
        draft.assign(assignment)
    return resolve(draft)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1", "sead: there is no such key. Did you mean 'seed'"),
        ("[optimiser]\nname = 'pso'", "Did you mean 'optimizer'"),
        (
            "optimizer.name = 'psoo'",
            "optimizer.name: there is no optimizer 'psoo'. Did you mean 'pso'",
        ),
        (
            "optimizer = { name = 'pso', populaton = 3 }",
            "optimizer.populaton: .* Did you mean 'population'",
        ),
        ("controller.activation = 'tahn'", "controller.activation: .* Did you mean 'tanh'"),
        ("controller.head = 'softmx'", "Did you mean 'softmax'"),
        ("budget.iterations = 1.5", "budget.iterations: 1.5 is not valid"),
        ("budget.iterations = true", "does not take true or false"),
        ("budget.seconds = nan", "finite"),
        ("seed = -1", "seed: -1 is not valid"),
        ("task.food = 60", "do not fit"),
        ("reporters = ['dashbord']", "Did you mean 'dashboard'"),
        ("plugins = ['nowhere.py']", "plugins: there is no file"),
        ("schedule = [{ until = 5, task.size = 9 }]", "schedule.task.size: only numbers"),
        ("schedule = [{ until = 5, task.exploraton = 1 }]", "Did you mean 'task.exploration'"),
        ("schedule = [{ until = 5 }, { until = 5 }]", "above 5"),
        ("format = 99", "newer"),
        ("seed = = 1", "not valid TOML.*line 2"),
        ("task.size = 100000", "task.size: .* 1000"),
        ("controller.neurons = 1e6", "controller.neurons: .* 2000"),
        ("optimizer.population = 1e9", "optimizer.population: .* 100000"),
        ("evaluation.episodes = 1e12", "evaluation.episodes"),
    ],
)
def test_a_mistake_is_refused_with_the_file_the_key_and_the_nearest_choice(text, message):
    with pytest.raises(evoyard.InputError, match=message) as raised:
        evoyard.run(write("my.toml", f"task.name = 'forage'\n{text}"), out="run")
    assert str(raised.value).startswith("my.toml")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"controller": {"name": "mlp", "hidden": [4096, 4096]}}, "most parameters"),
        (
            {"controller": {"neurons": 2000}, "optimizer": {"name": "ga", "population": 100_000}},
            "genes in all",
        ),
        ({"controller": {"neurons": 4}, "optimizer": "sarsa"}, "neurons to 5 or more"),
        ({"controller": {"head": "bounded"}}, "continuous actions"),
        ({"controller": {"head": "argmax"}, "optimizer": "sga"}, "draws at random"),
    ],
)
def test_what_cannot_work_together_is_refused_before_a_folder_is_made(settings, message):
    with pytest.raises(evoyard.InputError, match=message):
        evoyard.run(task="forage", out="run", **settings)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n") + "\r\n\r\n", CLEAN.replace("1000000", "1e6")],
)
def test_a_config_reads_the_same_however_it_was_saved(text):
    Path("mon été").mkdir()
    Path("mon été/a b.toml").write_bytes(text.encode())
    assert settled("mon été/a b.toml").table() == settled(write("clean.toml", CLEAN)).table()


def test_naming_another_component_drops_the_old_ones_options():
    config = settled(
        {"task": "forage", "optimizer": {"name": "pso", "inertia": 0.1, "population": 7}},
        "optimizer=ga",
    )
    assert (config.optimizer.name, config.optimizer.population) == ("ga", 100)
    assert settled("forage-best", "task.name=cartpole").task.name == "cartpole"
    assert settled("forage-sga", "optimizer.name=q-learning").head.name == "epsilon-greedy"


def test_a_budget_replaces_the_tasks_usual_one():
    assert settled("forage-pso").budget.limits() == {"iterations": 120}
    assert settled("forage-pso", "budget.steps=1e9").budget.limits() == {"steps": 10**9}


def test_paths_are_relative_to_where_they_were_written():
    for folder, text in (("a", "S.G"), (".", "S..G")):
        write(f"{folder}/maze.txt", text)
    write("a/run.toml", 'task = { name = "navigation", map = "maze.txt" }')
    assert settled("a/run.toml").task.shortest_path == 2
    assert settled("a/run.toml", "task.map=maze.txt").task.shortest_path == 3


@pytest.mark.parametrize("preset", ["forage-best", "navigation-swarm", "forecast", "function"])
def test_a_stored_config_is_complete(preset):
    table = Bundle().table(settled(preset))
    stored = tomllib.loads(tomli_w.dumps(table))
    assert (
        Bundle().table(settled(stored))
        == Bundle().table(resolve(Draft.read(stored), with_defaults=False))
        == table
    )


def test_the_callers_tables_are_left_alone():
    config = quick(
        1, task={"name": "forage"}, schedule=[{"until": 1, "task": {"exploration": 1.0}}]
    )
    before = repr(config)
    evoyard.run(config, task={"size": 7})
    assert repr(config) == before


SCALARS = st.booleans() | st.integers(-2, 50) | st.floats(allow_nan=False) | st.text(max_size=5)
WORDS = st.sampled_from(
    [
        "task",
        "controller",
        "optimizer",
        "budget",
        "evaluation",
        "schedule",
        "seed",
        "reporters",
        "plugins",
        "study",
        "format",
        "name",
        "head",
        "until",
        "size",
        "population",
        "hidden",
        "bounds",
        "iterations",
        "forage",
        "navigation",
        "function",
        "mlp",
        "table",
        "pso",
        "sga",
        "apdf",
    ]
)
VALUES = st.recursive(
    SCALARS | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
)


def resolves_or_refuses(*arguments):
    try:
        return settled(*arguments).seed >= 0
    except evoyard.InputError as error:
        return bool(str(error))


@given(st.dictionaries(WORDS, VALUES, max_size=3))
def test_any_table_gives_a_config_or_a_message(table):
    assert resolves_or_refuses({"task": "forage"} | table)


@given(
    st.lists(st.tuples(st.lists(WORDS, min_size=1, max_size=3), VALUES), max_size=3),
    st.text(max_size=8),
)
def test_any_assignments_give_a_config_or_a_message(pairs, noise):
    texts = [f"{'.'.join(key)}={value}".replace("': ", "' = ") for key, value in pairs]
    assert resolves_or_refuses("forage-pso", *texts)
    assert resolves_or_refuses("forage-pso", noise)


@given(SCALARS | st.lists(SCALARS, max_size=3).filter(lambda items: len(str(items)) < 40))
def test_an_assigned_value_reads_as_toml_wrote_it(value):
    assert parse_value(tomli_w.dumps({"v": value}).removeprefix("v = ").strip()) == value
