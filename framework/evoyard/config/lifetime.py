"""Reads a config's `[learner]`, with which each genome of a search also learns in each episode."""

from evoyard.config.draft import Draft
from evoyard.config.fitting import CHOSEN
from evoyard.config.schema import LearnerOptions, Lifetime
from evoyard.config.validation import component, validate
from evoyard.contracts.optimizer import Learner, Optimizer, Search
from evoyard.contracts.task import BaseTask, EpisodicTask
from evoyard.registry import Registry

KEY = "learner"


def read_lifetime(
    draft: Draft, task: BaseTask, optimizer: Optimizer, registry: Registry, with_defaults: bool
) -> Lifetime | None:
    """Return the learner and the kind of inheritance, if the draft has the table."""
    if not (table := dict(draft.data.get(KEY) or {})):
        return None
    own = {name: table.pop(name) for name in LearnerOptions.model_fields if name in table}
    inheritance = validate(LearnerOptions, own, draft, (KEY,)).inheritance
    learner = component("optimizer", table, draft, (KEY,), registry)
    if not isinstance(learner, Learner):
        raise draft.refusal((KEY,), f"'{learner.name}' is a search. Name it as the optimizer.")
    if not isinstance(optimizer, Search):
        problem = f"it goes beside a search, and the optimizer '{optimizer.name}' is a learner."
        raise draft.refusal((KEY,), problem)
    if not isinstance(task, EpisodicTask):
        raise draft.refusal((KEY,), f"task '{task.name}' has no episodes to learn in.")
    if with_defaults:
        suited = {k: v for k, v in learner.lifetime_defaults(table).items() if k not in table}
        draft.merge({KEY: suited}, CHOSEN)
        learner = component("optimizer", table | suited, draft, (KEY,), registry)
    return Lifetime(learner, inheritance)
