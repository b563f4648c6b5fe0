"""Describes what the registry holds, from the classes' docstrings and options."""

import inspect
import json
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from evoyard.contracts.component import Options
from evoyard.errors import InputError, suggest
from evoyard.files import read_text
from evoyard.registry import KINDS, Offer, Registry

LIMITS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


def listing(registry: Registry) -> dict[str, list[dict[str, Any]]]:
    """Return all components and presets, by kind."""
    return {
        f"{kind}s": [
            _entry(kind, name, offer) for name, offer in sorted(registry.offers(kind).items())
        ]
        for kind in (*KINDS, "preset")
    }


def details(registry: Registry, name: str) -> list[dict[str, Any]]:
    """Return all that has a name: a task and its preset share one."""
    entries = [entry for group in listing(registry).values() for entry in group]
    if found := [entry for entry in entries if entry["name"] == name]:
        return found
    hint = suggest(name, {entry["name"] for entry in entries})
    raise InputError("\n".join([f"Nothing is called '{name}'. {hint}", *registry.problems]))


def options_of(options: type[Options]) -> list[dict[str, Any]]:
    """Describe a class's options, its own before those that it inherits."""
    order = [name for owner in options.__mro__ for name in vars(owner).get("__annotations__", ())]
    fields = sorted(
        options.model_fields.items(),
        key=lambda item: order.index(item[0]) if item[0] in order else 0,
    )
    return [
        {
            "name": name,
            "default": _default(field),
            "allowed": _allowed(field),
            "description": field.description or "",
        }
        for name, field in fields
    ]


def _entry(kind: str, name: str, offer: Offer) -> dict[str, Any]:
    entry = {"name": name, "kind": kind, "source": offer.source}
    if kind != "preset":
        text = inspect.cleandoc(offer.value.__doc__ or "")
        summary = " ".join(text.partition("\n\n")[0].split())
        return entry | {"summary": summary, "text": text, "options": options_of(offer.value)}
    text = (
        read_text(offer.value)
        if isinstance(offer.value, Path)
        else json.dumps(offer.value, default=str)
    )
    return entry | {
        "summary": text.splitlines()[0].lstrip("# ") if text.startswith("#") else "",
        "text": text,
    }


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value is None else json.dumps(value, default=str)


def _allowed(field: FieldInfo) -> str:
    def choices(hint: Any) -> list[str]:
        if get_origin(hint) is Literal:
            return [json.dumps(choice) for choice in get_args(hint)]
        return (
            ["a file"]
            if hint is Path
            else [choice for inner in get_args(hint) for choice in choices(inner)]
        )

    def rules(hint: Any) -> list[Any]:
        if isinstance(hint, FieldInfo):
            return [*hint.metadata, *rules(hint.annotation)]
        is_one = get_origin(hint) in (Union, UnionType, Annotated)
        return [rule for inner in get_args(hint) for rule in rules(inner)] if is_one else []

    limits = [
        f"{sign} {getattr(rule, key):,}"
        for rule in rules(field)
        for key, sign in LIMITS.items()
        if hasattr(rule, key)
    ]
    return ", ".join(choices(field.annotation) + limits)
