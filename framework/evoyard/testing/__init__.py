"""Conformance checks for components: what `evoyard check` runs, for use with pytest too."""

from pathlib import Path
from typing import Any

from evoyard.config.draft import Draft, Origin
from evoyard.config.validation import component
from evoyard.contracts.component import Component
from evoyard.errors import InputError, suggest
from evoyard.registry import KINDS, Registry
from evoyard.testing import controllers, optimizers, others, tasks
from evoyard.testing.findings import Finding, Report, Subject

__all__ = ["Finding", "Report", "assert_conforms", "check"]

SUITES = {
    "task": tasks.checks,
    "controller": controllers.checks,
    "optimizer": optimizers.checks,
    "head": others.head_checks,
    "reporter": others.reporter_checks,
    "paper": others.paper_checks,
}


def check(target: Any, /, **options: Any) -> list[Report]:
    """Check a class, an instance, an installed component's name, or all that a file defines."""
    if isinstance(target, Component):
        options = {key: getattr(target, key) for key in target.model_fields_set} | options
        target = type(target)
    is_file = isinstance(target, Path) or (isinstance(target, str) and target.endswith(".py"))
    draft = Draft()
    draft.merge(
        {"plugins": [target] if is_file or isinstance(target, type) else []}, Origin("check")
    )
    plugins = draft.data["plugins"]
    registry = Registry(plugins)
    offers = [
        (kind, name, offer) for kind in KINDS for name, offer in registry.offers(kind).items()
    ]
    chosen = [
        (kind, name)
        for kind, name, offer in offers
        if (not offer.installed or offer.value is target if plugins else name == target)
    ]
    if not chosen:
        hint = (
            "It defines no component."
            if plugins
            else suggest(target, [name for _, name, _ in offers])
        )
        raise InputError(
            "\n".join([f"There is nothing to check in '{target}'. {hint}", *registry.problems])
        )
    reports = []
    for kind, name in chosen:
        own = options[kind] if list(options) == [kind] else options  # As in `--set task.size=9`.
        table = {"name": name, **own}
        subject = Subject(component(kind, table, draft, (kind,), registry), table, plugins)
        reports.append(Report.of(subject, SUITES[kind](subject)))
    return reports


def assert_conforms(target: Any, /, **options: Any) -> None:
    """Raise AssertionError, with what to fix, unless `check` passes."""
    failures = [
        f"{report.kind} '{report.name}': {finding.check}: {finding.detail}"
        for report in check(target, **options)
        for finding in report.findings
        if finding.status == "failed"
    ]
    if failures:
        raise AssertionError("\n".join(failures))
