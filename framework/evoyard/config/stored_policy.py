"""Reads policy.npz, whose controller and head are found and validated as a config's are."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from evoyard import spaces
from evoyard.config.draft import Draft, Origin
from evoyard.config.validation import component
from evoyard.errors import InputError
from evoyard.files import CONFIG
from evoyard.npz import read_npz, reading
from evoyard.policy import Policy
from evoyard.policy.scaling import Scaling
from evoyard.policy.spec import KEPT, Parameters, PolicySpec, Team
from evoyard.registry import Registry
from evoyard.units import Units

KINDS = {"controller": "controller", "head": "head", "learner": "optimizer"}


def read_policy(path: Path, registry: Registry, advice: str = "") -> Policy:
    """Load a policy. `advice` is for when its controller or head is not in the registry."""
    facts, arrays = read_npz(path, "policy")
    with reading(path):
        values = Parameters(arrays["weights"], arrays["kept"], arrays["sizes"])
        if "controller" not in facts:
            return Policy(None, values)
        teams = (
            Team(own["name"], **_parts(own, path, registry, advice))
            for own in facts.get("teams", ())
        )
        spec = PolicySpec(
            **_parts(facts, path, registry, advice),
            scaling=Scaling.restore(arrays),
            units=Units(**facts["units"]) if facts.get("units") else None,
            teams=tuple(teams),
            agent_names=tuple(facts.get("agent_names", ())),
        )
        if not all(map(_fits, spec.members, spec.split(values))):
            raise InputError(
                f"{path} does not fit controller '{spec.controller.name}' as it is now."
            )
    return Policy(spec, values) if "units" in facts else _with_units(path, spec, values, registry)


def _parts(facts: dict[str, Any], path: Path, registry: Registry, advice: str) -> dict[str, Any]:
    """Return the components, the spaces and the number of agents, of a policy or of a team."""
    draft, parts = Draft(), {"agents": facts["agents"]}
    for key in filter(facts.get, KINDS):
        if (name := facts[key]["name"]) not in registry.offers(kind := KINDS[key]):
            raise InputError(f"{path} needs the {kind} '{name}', which is not installed.{advice}")
        draft.origins[key,] = Origin(str(path), path.parent)
        parts[key] = component(kind, facts[key], draft, (key,), registry)
    return parts | {key: spaces.restore(facts[key]) for key in ("observations", "actions")}


def _fits(spec: PolicySpec, values: Parameters) -> bool:
    is_sized = spec.growth[0] <= values.sizes.min() <= values.weights.shape[1] <= spec.capacity
    return bool(is_sized and values.kept.shape[1] == spec.stores.sizes[KEPT])


def _with_units(path: Path, spec: PolicySpec, values: Parameters, registry: Registry) -> Policy:
    """Migrate a policy that was stored without units. If it needs any, its run's task has them."""
    for name, offer in registry.offers("task").items():
        own = vars(offer.value)  # The file does not name its task, but the actions give it away.
        if "policy_units" in own and _fields(own.get("actions")) == _fields(spec.actions):
            try:
                draft = Draft.read(path.with_name(CONFIG))
                table = offer.value.earlier_defaults | draft.data.get("task", {})
                if table.get("name") != name:
                    break
                units = component("task", table, draft, ("task",), registry).policy_units
            except InputError as error:
                return Policy(
                    spec,
                    values,
                    f"{path} does not hold the units of its data, and its run's folder cannot give "
                    f"them: {error}",
                )
            return Policy(replace(spec, units=units), values)
    return Policy(spec, values)


def _fields(space: Any) -> str | None:
    return json.dumps(space.describe()) if isinstance(space, spaces.Space) else None
