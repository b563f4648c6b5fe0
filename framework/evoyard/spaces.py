"""What a task shows to an agent, and what it accepts from one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoyard.arrays import Array

MOST_JOINT_ACTIONS = 64
LARGEST_INTEGER = 2.0**63 - 1024  # The last float that fits an int64.
UNBOUNDED = 1e6  # Environments often write the largest float where they mean no bound.


class Box:
    """A vector of numbers between `low` and `high`, which may be infinite.

    `levels` says that each number takes only so many evenly spaced values.
    """

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        size: int | Sequence[int] | None = None,
        levels: ArrayLike = 0,
        names: Sequence[str] = (),
        dtype: str = "float32",
    ) -> None:
        implied = np.broadcast(low, high).shape or (len(names) or 1,)
        self.shape = tuple(
            int(length) for length in np.atleast_1d(implied if size is None else size)
        )
        self.low, self.high, self.levels = (
            np.broadcast_to(np.asarray(values, float), self.shape).ravel()
            for values in (low, high, levels)
        )
        if not (self.low <= self.high).all():
            raise ValueError(f"a Box needs low <= high, not {low!r} and {high!r}")
        self.size, self.names, self.dtype = len(self.low), tuple(names), np.dtype(dtype)

    def __repr__(self) -> str:
        return f"Box of {self.size}"

    @property
    def bounded(self) -> Array:
        """Which numbers have both of their bounds."""
        return (self.low > -UNBOUNDED) & (self.high < UNBOUNDED)

    def flatten(self, value: Any) -> Array:
        """Return an observation as a controller's inputs."""
        return np.asarray(value).ravel()

    def inputs(self) -> "Inputs":
        """Describe what `flatten` gives."""
        return Inputs(self, tuple(range(self.size)), self.dtype.kind != "f" or all(self.levels))

    def flat(self) -> "Box | Discrete":
        """Return the space in which a head chooses, for this space of actions."""
        return self

    def decode(self, choice: Any) -> Any:
        """Return the action that a head's choice stands for."""
        values = self.nearest(choice)
        return values if len(self.shape) == 1 else values.reshape(self.shape)

    def nearest(self, choices: Any) -> Array:
        """Return the nearest values of its dtype that lie within it, for one row or several."""
        low, high = self.inner_ends
        values = np.maximum(choices if self.dtype.kind == "f" else np.rint(choices), low, order="C")
        return np.minimum(values, high, out=values).astype(self.dtype, copy=False)

    @cached_property
    def inner_ends(self) -> tuple[Array, Array]:
        """The bounds, moved inward where the dtype cannot hold them."""
        if self.dtype.kind != "f":
            return np.ceil(self.low), np.floor(np.minimum(self.high, LARGEST_INTEGER))
        with np.errstate(over="ignore"):
            low, high = self.low.astype(self.dtype), self.high.astype(self.dtype)
        return (
            np.where(low < self.low, np.nextafter(low, high), low),
            np.where(high > self.high, np.nextafter(high, low), high),
        )

    def describe(self) -> dict[str, Any]:
        """Return plain data for `restore`."""
        bounds = {
            n: getattr(self, n).reshape(self.shape).tolist() for n in ("low", "high", "levels")
        }
        scalar: dict[str, Any] = {} if self.shape else {"size": ()}
        return {"space": "box", **bounds, **scalar, "names": self.names, "dtype": self.dtype.name}


@dataclass(frozen=True)
class Discrete:
    """One of `count` choices. `idle` is the action that does nothing, if there is one."""

    count: int
    names: Sequence[str] = ()
    idle: int | None = None
    start: int = 0

    def __post_init__(self) -> None:
        if self.count < 1:
            raise ValueError(f"a Discrete needs at least one choice, not {self.count}")

    def __repr__(self) -> str:
        return f"Discrete({self.count})"

    @property
    def active(self) -> list[int]:
        """The actions that do something."""
        return [action for action in range(self.count) if action != self.idle]

    def flatten(self, value: Any) -> Array:
        """Return an observation as a controller's inputs: one for each choice."""
        flags = np.zeros(self.count, np.float32)
        flags[int(value) - self.start] = 1
        return flags

    def inputs(self) -> "Inputs":
        """Describe what `flatten` gives."""
        return Inputs(Box(0, 1, self.count, levels=2), (0,) * self.count, True)

    def flat(self) -> "Box | Discrete":
        """Return the space in which a head chooses, for this space of actions."""
        return self

    def decode(self, choice: Any) -> Any:
        """Return the action that a head's choice stands for."""
        return int(choice[0]) + self.start

    def describe(self) -> dict[str, Any]:
        """Return plain data for `restore`."""
        return {"space": "discrete", **vars(self), "names": tuple(self.names)}


@dataclass(frozen=True)
class Product:
    """Several spaces at once: a dict with `keys`, an integer array of a `shape`, or a tuple."""

    parts: Sequence["Space"]
    keys: Sequence[Any] | None = None
    shape: Sequence[int] | None = None
    dtype: str = "int64"

    def flatten(self, value: Any) -> Array:
        """Return an observation as a controller's inputs."""
        if self.keys is not None:
            value = [value[key] for key in self.keys]
        items = value if self.shape is None else np.ravel(value)
        return np.concatenate([part.flatten(x) for part, x in zip(self.parts, items, strict=True)])

    def inputs(self) -> "Inputs":
        """Describe what `flatten` gives."""
        parts = [part.inputs() for part in self.parts]
        groups: list[int] = []
        for part in parts:
            groups += [len(groups) + group for group in part.groups]
        is_discrete = all(part.is_discrete for part in parts)
        return Inputs(_join([part.box for part in parts]), tuple(groups), is_discrete)

    def flat(self) -> Box | Discrete:
        """Return one choice among all combinations where they are few, or else one vector."""
        return self._flat

    @cached_property
    def _flat(self) -> Box | Discrete:
        parts = [part.flat() for part in self.parts]
        joint = math.prod(p.count if isinstance(p, Discrete) else math.inf for p in parts)
        if joint <= MOST_JOINT_ACTIONS:
            return Discrete(int(joint))
        return _join([p if isinstance(p, Box) else Box(-1, 1, p.count) for p in parts])

    def decode(self, choice: Any) -> Any:
        """Return the action that a head's choice stands for."""
        joint, items = isinstance(self.flat(), Discrete), []
        for part in self.parts:
            flat = part.flat()
            if isinstance(flat, Box):
                own, choice = choice[: flat.size], choice[flat.size :]
            elif joint:
                own, choice = [choice[0] % flat.count], [choice[0] // flat.count]
            else:
                own, choice = [np.argmax(choice[: flat.count])], choice[flat.count :]
            items.append(part.decode(own))
        if self.keys is not None:
            return dict(zip(self.keys, items, strict=True))
        return (
            tuple(items) if self.shape is None else np.array(items, self.dtype).reshape(self.shape)
        )

    def describe(self) -> dict[str, Any]:
        """Return plain data for `restore`."""
        packing = {"keys": self.keys, "shape": self.shape, "dtype": self.dtype}
        return {"space": "product", "parts": [part.describe() for part in self.parts], **packing}


Space = Box | Discrete | Product


@dataclass(frozen=True)
class Inputs:
    """A controller's inputs. Of those with the same number in `groups`, exactly one is 1."""

    box: Box
    groups: tuple[int, ...]
    is_discrete: bool = False
    """Whether each has `levels`, or is an integer."""

    @property
    def size(self) -> int:
        """How many there are."""
        return self.box.size

    @property
    def states(self) -> float:
        """How many different observations there can be. If an input is continuous, infinity."""
        groups, sizes = np.unique(self.groups, return_counts=True)
        levels = np.where(sizes > 1, sizes, self.box.levels[groups])
        return math.prod(levels.astype(float).tolist()) if levels.all() else math.inf


def _join(boxes: list[Box]) -> Box:
    low, high, levels = (
        np.concatenate([getattr(box, name) for box in boxes]) for name in ("low", "high", "levels")
    )
    return Box(low, high, levels=levels)


def restore(data: dict[str, Any]) -> Space:
    """Rebuild a space from its description."""
    fields = {key: value for key, value in data.items() if key != "space"}
    if data["space"] == "product":
        return Product(**{**fields, "parts": [restore(part) for part in data["parts"]]})
    return Box(**fields) if data["space"] == "box" else Discrete(**fields)
