"""policy.npz: all that is needed to act, without the task."""

from pathlib import Path

import numpy as np

from evoyard import spaces
from evoyard.config.draft import Draft, Origin
from evoyard.config.validation import component
from evoyard.engine.brain import KEPT, Brain, Parameters
from evoyard.engine.scaling import Scaling
from evoyard.errors import InputError
from evoyard.policy import Policy
from evoyard.registry import Registry
from evoyard.storage.archive import read_archive, reading, write_archive
from evoyard.storage.bundle import plain


def write_policy(path: Path, policy: Policy) -> None:
    """Store a policy."""
    facts, arrays = {}, dict(vars(policy.values))
    if brain := policy.brain:
        arrays |= vars(brain.scaling)
        facts = {
            "controller": plain(brain.controller.options()),
            "head": plain(brain.head.options()),
            "observations": brain.observations.describe(),
            "actions": brain.actions.describe(),
            "agents": brain.agents,
        }
    write_archive(path, "policy", facts, arrays)


def read_policy(path: Path, registry: Registry, advice: str = "") -> Policy:
    """Load a policy. `advice` is for when its controller or head is not in the registry."""
    facts, arrays = read_archive(path, "policy")
    with reading(path):
        values = Parameters(arrays["weights"], arrays["kept"], arrays["sizes"])
        if "controller" not in facts:
            return Policy(None, values)
        draft, parts = Draft(), []
        for kind in ("controller", "head"):
            if (name := facts[kind]["name"]) not in registry.offers(kind):
                raise InputError(
                    f"{path} needs the {kind} '{name}', which is not installed.{advice}"
                )
            draft.origins[kind,] = Origin(str(path), path.parent)
            parts.append(component(kind, facts[kind], draft, (kind,), registry))
        observations, actions = (
            spaces.restore(facts["observations"]),
            spaces.restore(facts["actions"]),
        )
        scaling = Scaling(arrays["shift"].astype(np.float32), arrays["gain"].astype(np.float32))
        brain = Brain(parts[0], parts[1], observations, actions, facts["agents"], scaling)
        fits = brain.growth[0] <= values.sizes.min() <= values.weights.shape[1] <= brain.capacity
        if not fits or values.kept.shape[1] != brain.stores.sizes[KEPT]:
            raise InputError(f"{path} does not fit controller '{parts[0].name}' as it is now.")
        return Policy(brain, values)
