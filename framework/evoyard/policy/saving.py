"""Writes policy.npz: all that is needed to act, without the task."""

import io
from collections.abc import Mapping
from typing import Any

from evoyard.arrays import Array
from evoyard.npz import store_npz
from evoyard.policy.spec import Parameters, PolicySpec, Team
from evoyard.settings import plain


def policy_bytes(
    spec: PolicySpec | None,
    values: Parameters,
    more_facts: Mapping[str, Any] = {},
    more_arrays: Mapping[str, Array] = {},
) -> bytes:
    """Return the content of a policy's file."""
    facts, arrays = dict(more_facts), {**vars(values), **more_arrays}
    if spec:
        arrays |= spec.scaling.arrays()
        facts |= {
            "controller": plain(spec.controller.options()),
            "head": plain(spec.head.options()),
            "observations": spec.observations.describe(),
            "actions": spec.actions.describe(),
            "agents": spec.agents,
            "units": spec.units and vars(spec.units),
            "learner": spec.learner and plain(spec.learner.options()),
            "teams": list(map(_facts_of, spec.teams)),
            "agent_names": plain(spec.agent_names),
        }
    store_npz(content := io.BytesIO(), "policy", facts, arrays)
    return content.getvalue()


def _facts_of(team: Team) -> dict[str, Any]:
    return {
        "name": team.name,
        "agents": team.agents,
        "observations": team.observations.describe(),
        "actions": team.actions.describe(),
        "controller": plain(team.controller.options()),
        "head": team.head and plain(team.head.options()),
    }
