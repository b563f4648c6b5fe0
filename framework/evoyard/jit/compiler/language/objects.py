"""Attributes, methods and the making of objects."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import cached_property, partial
from types import FunctionType, MemberDescriptorType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from evoyard.errors import suggest
from evoyard.jit.compiler.language.calls import Method, call, class_of, own_method, rule
from evoyard.jit.compiler.language.constants import constant, describe, usable
from evoyard.jit.compiler.machinery.branches import for_any, one_of, require
from evoyard.jit.compiler.machinery.emitter import RefusalError
from evoyard.jit.compiler.machinery.memory import Array
from evoyard.jit.compiler.machinery.numbers import equal
from evoyard.jit.compiler.machinery.values import ABSENT, Composite, List, Record, Value, is_number
from evoyard.jit.fingerprint import from_library, members_of, unwrapped

ATTRIBUTES: dict[tuple[type, str], Any] = {}
"""Those of numpy's arrays, and of lists and dicts: a function to call, or a method to bind."""


@dataclass(eq=False)
class Super(Composite):
    """What `super()` gives."""

    fixed = ("owner",)
    noun = "super()"
    owner: type
    receiver: Any


def add_method(kind: type, name: str, meaning: Any) -> None:
    """Register what a method of arrays, lists or dicts means."""
    ATTRIBUTES[kind, name] = rule(meaning)(meaning)


def attribute(value: Any, name: str) -> Any:
    """Compile `value.name`."""
    return for_any(value, lambda holder: usable(_attribute(usable(holder), name), name))


def _attribute(holder: Any, name: str) -> Any:
    if isinstance(holder, Array | List | dict) or is_number(holder):
        return _of_builtin(holder, name)
    if isinstance(holder, Super):
        receiver = holder.receiver
        order = (receiver if isinstance(receiver, type) else class_of(receiver)).__mro__
        return _bind(_find(order[order.index(holder.owner) + 1 :], name), receiver, name)
    if isinstance(holder, Record) and name in holder.attributes:
        return holder.attributes[name]
    if isinstance(holder, tuple) and name in getattr(holder, "_fields", ()):
        return holder[holder._fields.index(name)]  # type: ignore[attr-defined]
    if isinstance(holder, Value) and not isinstance(holder, Record):
        raise RefusalError(f"{describe(holder)} has no `{name}`")
    if isinstance(holder, ModuleType | type):
        return _of_namespace(holder, name)
    member = _find(class_of(holder).__mro__, name)
    is_own = not isinstance(holder, Record) and name in getattr(holder, "__dict__", ())
    if is_own and not isinstance(member, property) and not isinstance(holder, FunctionType):
        return constant(vars(holder)[name])
    return _bind(member, holder, name)


def _of_builtin(holder: Any, name: str) -> Any:
    kind = list if isinstance(holder, List) else dict if isinstance(holder, dict) else np.ndarray
    if (found := ATTRIBUTES.get((kind, name))) is None:
        choices = [known for owner, known in ATTRIBUTES if owner is kind]
        raise RefusalError(
            f"{describe(holder)} has no `{name}` in compiled code. {suggest(name, choices)}"
        )
    return call(found.fget, holder) if isinstance(found, property) else Method(found, holder)


def _of_namespace(holder: Any, name: str) -> Any:
    if not hasattr(holder, name):
        raise RefusalError(f"{holder.__name__} has no `{name}`. {suggest(name, dir(holder))}")
    member = _find(holder.__mro__, name) if isinstance(holder, type) else ABSENT
    if isinstance(member, classmethod):
        is_make = name == "_make" and from_library(member.__func__)
        return Method(_make if is_make else member.__func__, holder)
    is_listed = member is not ABSENT or name in vars(holder) or from_library(holder)
    is_listed &= from_library(type(member)) or not hasattr(member, "__get__")
    if not is_listed and holder.__name__ != "evoyard" and not isinstance(holder, EnumType):
        raise RefusalError(f"`{name}` is made on demand. Give it a name of its own in your file")
    if from_library(holder) and isinstance(getattr(holder, name), list | Mapping | set):
        raise RefusalError(f"`{name}` can change. Read it at the top of the file")
    return constant(getattr(holder, name))


def _find(classes: tuple[type, ...], name: str) -> Any:
    return next((vars(kind)[name] for kind in classes if name in vars(kind)), ABSENT)


def _bind(member: Any, holder: Any, name: str) -> Any:
    """Return what a class's member gives for an instance."""
    owner = class_of(holder)
    if member is ABSENT:
        own = holder.attributes if isinstance(holder, Record) else getattr(owner, "_fields", ())
        choices = {*own, *getattr(owner, "model_fields", ()), *members_of(owner)}
        choices = {choice for choice in choices if not choice.startswith("_")}
        raise RefusalError(f"{owner.__name__} has no `{name}`. {suggest(name, choices)}")
    if name in TUPLES_METHODS and issubclass(owner, tuple) and from_library(member):
        return Method(TUPLES_METHODS[name], holder)
    if isinstance(member, property | cached_property):
        getter = member.fget if isinstance(member, property) else member.func
        return call(getter, holder)
    if isinstance(member, staticmethod):
        return constant(member.__func__)
    if isinstance(member, classmethod):
        return Method(member.__func__, owner)
    if isinstance(member, FunctionType | MethodDescriptorType) or unwrapped(member) is not member:
        return Method(member, holder)
    if not hasattr(type(member), "__get__"):
        return constant(member)
    is_data = isinstance(holder, Enum) or from_library(owner)
    if not isinstance(holder, Value) and (is_data or isinstance(member, MemberDescriptorType)):
        return constant(getattr(holder, name))
    raise RefusalError(f"`{name}` is a {type(member).__name__}. Make it a property or a method")


def _make(kind: Any, items: Any) -> Any:
    return kind(*items)


def _replace(record: Any, /, **changes: Any) -> Any:
    for name in changes.keys() - set(record._fields):
        raise RefusalError(f"the state has no `{name}`. {suggest(name, record._fields)}")
    return tuple.__new__(type(record), map(changes.get, record._fields, record))


TUPLES_METHODS: dict[str, Any] = {
    "_replace": _replace,
    "_asdict": lambda record: dict(zip(record._fields, record, strict=True)),
}
for _method in TUPLES_METHODS.values():
    rule(_method)(_method)


@rule((EnumType,))
def _member(kind: Any, *values: Any) -> Any:
    if len(values) != 1 or not is_number(values[0]):
        return NotImplemented
    options = [(equal(values[0], m.value), m) for m in kind if is_number(m.value)]
    is_member: Any = False
    for when, _ in options:
        is_member |= when
    require(is_member, f"ValueError: a number is not a valid {kind.__name__}")
    return one_of(options)


@rule((type,))
def _construct(kind: type, /, *arguments: Any, **keywords: Any) -> Any:
    if not (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        if from_library(kind):
            return NotImplemented
        raise RefusalError(f"compiled code cannot make a {kind.__name__}. Make it a NamedTuple")
    if "_fields" not in vars(next(k for k in kind.__mro__ if "__new__" in vars(k))):
        raise RefusalError(f"{kind.__name__} has a `__new__` of its own. Write it as a function")
    return tuple.__new__(kind, arranged(kind, arguments, keywords).values())


def arranged(function: Any, arguments: Any, keywords: Any, defaults: Any = constant) -> Any:
    """Match a call's arguments to a function's parameters, with its defaults for the rest."""
    try:
        bound = inspect.signature(function, follow_wrapped=False).bind(*arguments, **keywords)
    except TypeError as error:
        raise RefusalError(f"{function.__qualname__} is called wrongly: {error}") from None
    given = set(bound.arguments)
    bound.apply_defaults()
    return {key: v if key in given else defaults(v) for key, v in bound.arguments.items()}


@rule((object,))
def _call_object(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if isinstance(callee, MethodType):
        return call(callee.__func__, constant(callee.__self__), *arguments, **keywords)
    if isinstance(callee, partial):
        keywords = constant(callee.keywords) | keywords
        return call(constant(callee.func), *constant(callee.args), *arguments, **keywords)
    if not isinstance(callee, Value) and unwrapped(callee) is not callee:
        return call(unwrapped(callee), *arguments, **keywords)
    method = None if isinstance(callee, type) else own_method(callee, "call")
    return call(method, callee, *arguments, **keywords) if method else NotImplemented


rule(super)(lambda owner, receiver: Super(owner, receiver))
