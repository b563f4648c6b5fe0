"""Turns the tables of a config's schedule into phases."""

import math
from typing import Any

from evoyard.config.draft import Draft, flatten, nest
from evoyard.config.pairing import choose_head
from evoyard.config.schema import EvaluationOptions, Lifetime, Phase
from evoyard.config.validation import component, validate
from evoyard.errors import suggest
from evoyard.registry import Registry


def scheduled_phases(
    tables: list[dict[str, Any]],
    final: Phase,
    draft: Draft,
    registry: Registry,
    lifetime: Lifetime | None,
) -> list[Phase]:
    """Return the phases before the last. Each starts where the one before it ends."""
    phases: list[Phase] = []
    parts: dict[str, Any] = {"task": final.task, "optimizer": final.optimizer}
    adjustable = [
        f"{kind}.{key}"
        for kind, part in parts.items()
        for key in part.options()
        if part.is_adjustable(key)
    ]
    adjustable.append("evaluation.episodes")
    for table in map(nest, tables):
        until, score = _ends(table, max((p.until or 0 for p in phases), default=0), draft)
        for key, _ in flatten(table):
            if key not in adjustable:
                problem = "only numbers that size nothing can be scheduled."
                raise draft.refusal(("schedule", key), f"{problem} {suggest(key, adjustable)}")
        task, optimizer = (
            component(kind, part.options() | table[kind], draft, ("schedule", kind), registry)
            if kind in table
            else part
            for kind, part in parts.items()
        )
        given = {"episodes": final.episodes} | table.get("evaluation", {})
        episodes = validate(EvaluationOptions, given, draft, ("schedule", "evaluation")).episodes
        if not task.has_spaces_of(final.task):
            raise draft.refusal(("schedule", "task"), "it changes what the agents see or can do.")
        head = choose_head(task, lifetime.learner if lifetime else optimizer, draft, registry)
        phases.append(Phase(until, table, task, optimizer, head, episodes, score))
    return phases


def _ends(table: dict[str, Any], after: int, draft: Draft) -> tuple[int | None, float | None]:
    """Take from a phase's table the iteration and the score at which it ends."""
    until, score = table.pop("until", None), table.pop("until_score", None)
    if score is not None and not (type(score) in (int, float) and math.isfinite(score)):
        raise draft.refusal(("schedule", "until_score"), f"expected a number, not {score!r}.")
    if until is None and score is not None:
        return None, score
    if type(until) not in (int, float) or until % 1 or not until > after:
        problem = f"each phase needs one, a whole number above {after}, or else an `until_score`."
        raise draft.refusal(("schedule", "until"), problem)
    return int(until), score
