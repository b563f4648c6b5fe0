"""Leaves out of a policy what only its training needed."""

from dataclasses import replace

import numpy as np

from evoyard.contracts.storage import Kept, Weights
from evoyard.policy.spec import KEPT, WEIGHTS, Parameters, PolicySpec


def trimmed(spec: PolicySpec, values: Parameters) -> tuple[PolicySpec, Parameters]:
    """Return the same policy, without the room that its controller had to grow in."""
    grown = [s.grows for _, s, _ in spec.stores.placed if isinstance(s, Weights) and s.grows]
    if not grown:
        return spec, values
    (rows,) = spec.grown_rows(values.sizes.max()).values()
    small = replace(spec, controller=spec.controller.given(**{grown[0]: max(1, int(rows))}))
    room = (0, 0), (0, spec.capacity - values.weights.shape[1])
    old = {WEIGHTS: np.pad(values.weights, room), KEPT: values.kept}
    new = {kind: np.zeros((len(old[kind]), small.stores.sizes[kind]), np.float32) for kind in old}
    for (_, storage, before), (*_, after) in zip(
        spec.stores.placed, small.stores.placed, strict=True
    ):
        if isinstance(storage, Weights | Kept):
            for source, target in zip(old[before.store], new[after.store], strict=True):
                after.of(target)[...] = before.of(source)[tuple(map(slice, after.shape))]
    return small, Parameters(new[WEIGHTS], new[KEPT], values.sizes)
