"""The numba types of the dialect, and how they convert to each other."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_cast, models, register_model

from evoyard.jit.fingerprint import Fingerprint
from evoyard.jit.layouts import Plan

INT, REAL, BOOL = types.int32, types.float32, types.boolean
I8, I32, I64, F32 = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
ELEMENTS = {BOOL: ir.IntType(1), INT: I32, REAL: F32}


class Kind(types.Type):
    """A type that equals another with the same name, or the same `identity` where there is one."""

    identity: Any = None

    @property
    def key(self) -> Any:
        """What numba compares types by."""
        return self.name, self.identity


class Pack(Kind):
    """One number for each of `width` lanes."""

    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"{element} on {width} lanes")


class Lanes(Kind):
    """The index of the first of `width` lanes."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{width} lanes")


class View(Kind, types.IterableType):
    """A strided array of numbers, or of packs when `width` > 1.

    A guarded view checks indices, and a shared one cannot be written: all episodes read it.
    """

    def __init__(
        self, element: Any, axes: int, width: int = 1, guarded: bool = False, shared: bool = False
    ) -> None:
        self.element, self.axes, self.width = element, axes, width
        self.guarded, self.shared = guarded or shared, shared
        self.identity = width, self.guarded, shared
        super().__init__(f"{axes}-D array of {element}")

    def indexed(self, depth: int) -> Any:
        """Return the type that so many indices give."""
        if depth < self.axes:
            return View(self.element, self.axes - depth, self.width, self.guarded, self.shared)
        return packed(self.element, self.width)

    @property
    def iterator_type(self) -> Any:
        """The type of `iter(view)`."""
        return ViewIterator(self)


class ViewIterator(types.SimpleIteratorType):
    """Walks along the first axis of a view."""

    def __init__(self, view: View) -> None:
        self.view = view
        super().__init__(f"iterator over {view.key}", view.indexed(1))


class Counter(types.SimpleIteratorType):
    """A `range` and its iterator. Unlike numba's, it shows LLVM that the count cannot overflow."""

    def __init__(self) -> None:
        super().__init__("range", INT)


class Known(Kind):
    """A value that exists only at compile time: a function, class, module or layout."""

    def __init__(self, value: Any) -> None:
        self.value = value
        name = getattr(value, "__name__", type(value).__name__)
        self.identity = id(value) if callable(value) else None, Fingerprint(value).hexdigest()
        super().__init__(name)


class Layout(Kind):
    """A `Plan` without its numbers, which are its value. So code for one size serves all sizes."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.count = plan, len(plan.numbers())
        entries = [(name, isinstance(entry, tuple) and len(entry)) for name, entry in plan.regions]
        self.identity = repr((entries, [(region.store, len(region.shape)) for region in plan]))
        super().__init__("plan")


class Method(Kind):
    """A function together with the object that it was taken from."""

    def __init__(self, function: Known, receiver: Any) -> None:
        self.function, self.receiver = function, receiver
        self.identity = function, receiver
        super().__init__(f"method {function}")


class Record(Kind):
    """An object with run-time `fields`, compile-time `constants` and its class's methods."""

    def __init__(
        self, owner: type, fields: dict[str, Any], constants: dict[str, Any] | None = None
    ) -> None:
        self.owner, self.fields, self.constants = owner, fields, constants or {}
        reached = Fingerprint(list(self.constants.items())).hexdigest()
        self.identity = owner, tuple(fields.items()), reached
        super().__init__(owner.__name__)


KERNEL = Kind("kernel")
KERNEL_FUNCTION = ir.FunctionType(I32, [I64.as_pointer(), I32, I32])


def _model(kind: type, members: Any) -> None:
    @register_model(kind)
    class Model(models.StructModel):
        def __init__(self, manager: Any, instance: Any) -> None:
            super().__init__(manager, instance, members(instance))


_model(Kind, lambda _: [("code", types.int64), ("frame", types.int64)])
_model(Known, lambda _: [])
_model(Layout, lambda layout: [(f"number{n}", INT) for n in range(layout.count)])
_model(Counter, lambda _: [("next", types.EphemeralPointer(INT)), ("stop", INT), ("step", INT)])
_model(Lanes, lambda _: [("first", INT)])
_model(Method, lambda method: [("receiver", method.receiver)])
_model(Record, lambda record: list(record.fields.items()))
_model(ViewIterator, lambda it: [("view", it.view), ("position", types.EphemeralPointer(INT))])
_model(
    View,
    lambda view: [
        ("data", types.CPointer(view.element)),
        ("shape", types.UniTuple(INT, view.axes)),
        ("strides", types.UniTuple(types.int64, view.axes)),
    ],
)


@register_model(Pack)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: Pack) -> None:
        super().__init__(manager, pack, ir.VectorType(ELEMENTS[pack.element], pack.width))


def packed(element: Any, width: int) -> Any:
    """Return the type of a number on `width` lanes."""
    return element if width == 1 else Pack(element, width)


def narrow(kind: Any) -> Any:
    """Return the 32-bit type that stands for a type of numba's."""
    kind = kind if isinstance(kind, types.StringLiteral) else types.unliteral(kind)
    if isinstance(kind, types.BaseTuple):
        return tuple_of([narrow(item) for item in kind], getattr(kind, "instance_class", None))
    if isinstance(kind, types.Integer):
        return INT
    return REAL if isinstance(kind, types.Float) else kind


def tuple_of(items: list[Any], owner: type | None = None) -> Any:
    """Return the type of a tuple, or of a NamedTuple of class `owner`."""
    return types.NamedTuple(items, owner) if owner else types.BaseTuple.from_types(items)


def element_of(kind: Any) -> Any:
    """Return BOOL, INT or REAL for a number or a pack, and None for anything else."""
    element = kind.element if isinstance(kind, Pack) else narrow(kind)
    return element if element in ELEMENTS else None


def has_view(kind: Any) -> bool:
    """Say whether a value of some type refers to an array."""
    if isinstance(kind, Record | types.BaseTuple):
        return any(map(has_view, kind.fields.values() if isinstance(kind, Record) else kind))
    return isinstance(kind, View)


def promote(*kinds: Any, least: Any = BOOL) -> Any:
    """Return the type in which numbers meet, or None if one is not a number."""
    elements = [element_of(kind) for kind in kinds]
    if None in elements:
        return None
    widest = max([least, *elements], key=list(ELEMENTS).index)
    return packed(widest, max(kind.width if isinstance(kind, Pack) else 1 for kind in kinds))


def unify(first: Any, second: Any) -> Any:
    """Return the type of a variable that holds either of two types, or None."""
    if first == second:
        return first
    if isinstance(first, types.BaseTuple) and isinstance(second, types.BaseTuple):
        owner = getattr(first, "instance_class", None)
        items = [unify(a, b) for a, b in zip(first, second, strict=False)]
        alike = len(first) == len(second) and owner is getattr(second, "instance_class", None)
        return tuple_of(items, owner) if alike and None not in items else None
    if isinstance(first, View) and isinstance(second, View) and first.name == second.name:
        either = View(first.element, first.axes, first.width, True, first.shared or second.shared)
        return either if first.width == second.width else None
    return promote(first, second)


def splat(builder: Any, value: Any, width: int) -> Any:
    """Repeat a value on every lane."""
    vector = ir.VectorType(value.type, width)
    first = builder.insert_element(vector(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, width)(None))


def fill(llvm_type: Any, number: float) -> Any:
    """Return a constant, on every lane if the type is a vector."""
    if isinstance(llvm_type, ir.VectorType):
        return llvm_type([llvm_type.element(number)] * llvm_type.count)
    return llvm_type(number)


def structure(context: Any, builder: Any, kind: Any, values: list[Any]) -> Any:
    """Build a value of a type whose model is a struct."""
    return cgutils.make_anonymous_struct(builder, values, context.get_value_type(kind))


@lower_cast(types.Number, Pack)
@lower_cast(types.Boolean, Pack)
def _broadcast(context: Any, builder: Any, source: Any, pack: Pack, value: Any) -> Any:
    return splat(builder, context.cast(builder, value, source, pack.element), pack.width)


@lower_cast(Pack, Pack)
def _convert(context: Any, builder: Any, source: Pack, pack: Pack, value: Any) -> Any:
    goal = context.get_value_type(pack)
    if source.element == BOOL:
        return builder.select(value, fill(goal, 1), fill(goal, 0))
    return (builder.sitofp if pack.element == REAL else builder.fptosi)(value, goal)


@lower_cast(View, View)
def _guard(context: Any, builder: Any, source: View, view: View, value: Any) -> Any:
    return value


@lower_cast(types.NamedTuple, types.NamedTuple)
def _widen(context: Any, builder: Any, source: Any, goal: Any, value: Any) -> Any:
    casts = zip(cgutils.unpack_tuple(builder, value, len(source)), source, goal, strict=True)
    return context.make_tuple(builder, goal, [context.cast(builder, *cast) for cast in casts])
