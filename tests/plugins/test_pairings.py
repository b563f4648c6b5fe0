"""Everything in the registry, with everything else."""

import itertools
import math
from pathlib import Path

import pytest

import evoyard
from evoyard.registry import KINDS, Registry
from evoyard.testing import assert_conforms
from support import names

BRIEF = {
    "evaluation": {"episodes": 1, "validation_episodes": 1, "test_episodes": 2},
    "budget": {"iterations": 2},
}


BRIDGES = {
    "gymnasium": {"isolate": False},
    "pettingzoo": {
        "isolate": False,
        "id": "classic/rps",
        "teams": {"all": ["player_0", "player_1"]},
    },
}
# Nine continuous inputs have too many combinations for a row each.
TOO_LARGE = {("pursuit", "sofnn"): "Raise controller.max_rules", ("pursuit", "table"): "the limit"}
PAIRS = [p for p in itertools.product(names("task"), names("controller")) if p not in TOO_LARGE]


@pytest.mark.parametrize(("task", "controller"), TOO_LARGE)
def test_a_pairing_that_is_too_large_says_so(task, controller):
    with pytest.raises(evoyard.EvoyardError, match=TOO_LARGE[task, controller]):
        evoyard.run(BRIEF, task=task, controller=controller, optimizer="cmaes")


def taking_turns(task, controller):
    """A search and a learner. Over all pairs, each meets every task and every controller."""
    turn = names("task").index(task) + names("controller").index(controller)
    kinds = names("optimizer", evoyard.Search), names("optimizer", evoyard.Learner)
    return [own[turn % len(own)] for own in kinds]


@pytest.mark.parametrize(("task", "controller"), PAIRS)
@pytest.mark.parametrize("extent", ["in turn", pytest.param("all", marks=pytest.mark.slow)])
def test_every_pairing_runs_or_is_refused_up_front_with_a_reason(task, controller, extent):
    table = {"name": task, **BRIDGES.get(task, {})}
    own = {"name": controller} | ({"bins": 2} if (task, controller) == ("maze", "table") else {})
    for optimizer in names("optimizer") if extent == "all" else taking_turns(task, controller):
        folder = f"{task}-{optimizer}"
        try:
            result = evoyard.run(
                BRIEF, task=table, controller=own, optimizer=optimizer, out=folder, threads=1
            )
        except evoyard.InputError as error:
            reason = str(error)
        else:
            assert math.isfinite(result.test_score)
            continue
        assert task not in ("forage", "navigation")
        assert "use a search" in reason or "Name a search" in reason
        assert not Path(folder).exists()


@pytest.mark.parametrize("name", [name for kind in KINDS for name in names(kind)])
def test_every_built_in_conforms(name, checks):
    assert_conforms(name, **BRIDGES.get(name, {}) if checks == "brief" else {})


@pytest.mark.parametrize(
    "preset", [name for name in Registry().offers("preset") if name != "defaults"]
)
def test_every_preset_runs(preset):
    assert evoyard.run(preset, **BRIEF).iterations == 2
