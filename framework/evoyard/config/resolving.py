"""Turns a draft into a config: completes it, validates each table, and pairs the components."""

from typing import Any

from evoyard.config.budgets import usual_budget
from evoyard.config.defaults import completed
from evoyard.config.draft import Draft, flatten, nest
from evoyard.config.fitting import CHOSEN, suit_search
from evoyard.config.lifetime import read_lifetime
from evoyard.config.pairing import check_pairing, choose_head
from evoyard.config.schedule import scheduled_phases
from evoyard.config.schema import Budget, Config, Document, EvaluationOptions, Phase
from evoyard.config.sets import heard_by
from evoyard.config.starting import check_start, head_to_go_on, inherited
from evoyard.config.validation import component, validate
from evoyard.contracts.component import Component
from evoyard.contracts.optimizer import Search
from evoyard.contracts.sets import SetSearch
from evoyard.contracts.task import EpisodicTask
from evoyard.registry import Registry
from evoyard.versions import FORMAT


def resolve(draft: Draft, with_defaults: bool = True) -> Config:
    """Return the config that a draft means. A stored config is complete, and needs no defaults."""
    if isinstance(stored := draft.data.get("format"), int) and stored > FORMAT:
        raise draft.refusal(("format",), f"{stored} is newer than this Evoyard reads. Upgrade it.")
    draft, start = inherited(draft, is_stored=not with_defaults)
    names_head = isinstance(own := draft.data.get("controller"), dict) and own.get("head")
    registry = Registry([*draft.data.get("plugins", ()), *_reporter_classes(draft)])
    draft, task = completed(draft, registry, with_defaults)
    document = validate(Document, draft.data, draft, ())
    optimizer = component("optimizer", document.optimizer, draft, ("optimizer",), registry)
    controller, lifetime = None, read_lifetime(draft, task, optimizer, registry, with_defaults)
    if isinstance(task, EpisodicTask):
        table = {key: value for key, value in document.controller.items() if key != "head"}
        controller = component("controller", table, draft, ("controller",), registry)
        if with_defaults and isinstance(optimizer, Search):
            suit_search(draft, task, controller, registry, chooses_head=not lifetime)
            optimizer = component(
                "optimizer", draft.data["optimizer"], draft, ("optimizer",), registry
            )

    task = heard_by(optimizer, task)
    changes_task = any("task" in nest(phase) for phase in document.schedule)
    if isinstance(optimizer, SetSearch) and changes_task:
        problem = f"'{optimizer.name}' keeps what it has measured, so its task cannot change."
        raise draft.refusal(("schedule",), problem)
    evaluation = validate(EvaluationOptions, document.evaluation, draft, ("evaluation",))
    explorer = lifetime.learner if lifetime else optimizer  # The head has to suit that one.
    if with_defaults and start and start.policy.spec and not names_head:
        head = head_to_go_on(start.policy.spec, task, explorer, draft, registry)
    else:
        head = choose_head(task, explorer, draft, registry)
    final = Phase(None, {}, task, optimizer, head, evaluation.episodes)
    parameters = check_pairing(final, controller, lifetime.learner if lifetime else None, registry)
    if start:
        check_start(start, final, controller, draft)
    budget = validate(Budget, document.budget, draft, ("budget",))
    if not budget.limits().keys() - {"solved"}:
        budget = usual_budget(final, parameters, budget.solved or "solved" not in document.budget)
    chosen = {
        key: value
        for key, value in flatten(draft.data)
        if controller and draft.origins.get(tuple(key.split("."))) == CHOSEN
    }
    return Config(
        document.seed,
        controller,
        (*scheduled_phases(document.schedule, final, draft, registry, lifetime), final),
        evaluation,
        budget,
        tuple(_reporter(entry, draft, registry) for entry in document.reporters),
        tuple(document.plugins),
        registry,
        chosen,
        start,
        lifetime,
    )


def _reporter_classes(draft: Draft) -> list[type]:
    entries = draft.data.get("reporters")
    entries = entries if isinstance(entries, list | tuple) else ()
    return [
        e if isinstance(e, type) else type(e) for e in entries if isinstance(e, type | Component)
    ]


def _reporter(entry: Any, draft: Draft, registry: Registry) -> Any:
    if isinstance(entry, Component):
        return entry
    table = entry.name if isinstance(entry, type) else entry  # type: ignore[attr-defined]
    return component("reporter", table, draft, ("reporters",), registry)
