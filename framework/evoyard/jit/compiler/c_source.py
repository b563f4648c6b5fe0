"""Writes a kernel for one lane as the body of a C99 function, with no allocation.

Each of LLVM's values becomes a variable, and each block a label. Integers wrap through unsigned
arithmetic, so that none of it is undefined in C.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir

from evoyard.arrays import Array
from evoyard.errors import PluginError
from evoyard.jit import machine
from evoyard.jit.compiler.entry import emit_kernel
from evoyard.jit.compiler.machinery.emitter import POINTER, Emitter
from evoyard.jit.slots import ArgumentFrame

TYPES = {"i1": "int", "i32": "int32_t", "i64": "int64_t", "float": "float", "double": "double"}
SIGNS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "rem": "%",
    "and": "&",
    "or": "|",
    "xor": "^",
}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
CASTS = ("zext", "sext", "sitofp", "uitofp", "fptosi", "fpext", "fptrunc")
LIBM = ("fabs", "floor", "ceil", "trunc", "rint", "sqrt", "copysign", "fma", "fmin", "fmax")
HELPERS = {
    "as_float": "static float as_float(int32_t i) {\n"
    "    union { int32_t i; float f; } word;\n    word.i = i;\n    return word.f;\n}",
    "as_int": "static int32_t as_int(float f) {\n"
    "    union { int32_t i; float f; } word;\n    word.f = f;\n    return word.i;\n}",
    "count_bits": "static int32_t count_bits(uint32_t word) {\n    int32_t count = 0;\n"
    "    for (; word; word &= word - 1) count++;\n    return count;\n}",
}
NUMBERS_ON_A_LINE = 6


@dataclass(frozen=True)
class Symbol:
    """What C calls one of a kernel's arrays. A constant one is written out with its numbers."""

    name: str
    array: Array
    is_constant: bool = False


@dataclass(frozen=True)
class Source:
    """What goes before a function, and its statements. They return 0, or -1 after a fault."""

    definitions: str
    body: str


def c_source(
    function: Callable[..., int], arguments: tuple[Any, ...], symbols: list[Symbol], second: str
) -> Source:
    """Translate `function(*arguments, 0, second)`. Arrays without a symbol become constants."""
    frame = ArgumentFrame(function, arguments, flexible=False)
    known = {symbol.array.ctypes.data: symbol for symbol in symbols if symbol.array.size}
    for number, array in enumerate(frame.arrays):
        known.setdefault(array.ctypes.data, Symbol(f"table{number}", array, is_constant=True))
    out = _Standalone(frame, known)
    emit_kernel(function, frame, out)
    return _Writer(out, second).source()


class _Place(ir.Value):
    type = POINTER

    def __init__(self, symbol: Symbol) -> None:
        self.symbol = symbol


class _Standalone(Emitter):
    """Has no frame at run time: its words are constants, and nobody polls or reads a fault."""

    has_frame = False

    def __init__(self, frame: ArgumentFrame, symbols: Mapping[int, Symbol]) -> None:
        super().__init__(frame.reached, shaken=False)
        self._words, self._symbols = frame.words, symbols

    def read_word(self, index: int, kind: Any) -> Any:
        if index == machine.WORKSPACE:
            raise PluginError("Its working arrays are too large for a stack. Keep them in Scratch.")
        if kind == POINTER:
            return _Place(self._symbols[int(self._words[index])])
        word = np.uint32(self._words[index] & 0xFFFFFFFF)
        return kind(word.view(np.float32 if kind == ir.FloatType() else np.int32).item())


class _Writer:
    def __init__(self, out: Emitter, second: str) -> None:
        self._blocks = _reachable(out.function.blocks)
        self._live = _live(self._blocks)
        self._names = dict(zip(map(id, out.function.args[1:]), ("0", second), strict=True))
        self._labels = {id(block): f"b{number}" for number, block in enumerate(self._blocks)}
        self._variables: dict[str, list[str]] = {}
        self._definitions: dict[str, str] = {}
        self._arrays: dict[int, tuple[str, str]] = {}
        self._stack: list[str] = []
        self._targets: set[str] = set()

    def source(self) -> Source:
        """Write all blocks."""
        written = [
            (self._labels[id(block)], [*self._statements(block, following)])
            for block, following in zip(self._blocks, [*self._blocks[1:], None], strict=True)
        ]
        lines = [f"    {line}" for line in (*self._stack, *self._declarations())]
        for label, statements in written:
            lines += [f"{label}:"] * (label in self._targets) + [f"    {s}" for s in statements]
        return Source("\n\n".join(self._definitions.values()), "\n".join(lines))

    def _declarations(self) -> Iterator[str]:
        for kind, names in self._variables.items():
            for start in range(0, len(names), 8):
                yield f"{kind} {', '.join(f'{name} = 0' for name in names[start : start + 8])};"

    def _statements(self, block: Any, following: Any) -> Iterator[str]:
        for step in block.instructions:
            if id(step) not in self._live or step.opname in ("phi", "alloca", "getelementptr"):
                continue
            if step.opname == "store":
                value, pointer = step.operands
                place, held = self._element(pointer, kind := _type(value))
                yield f"{place} = {self._converted(self._value(value), kind, held)};"
            elif step.opname == "ret":
                yield f"return {self._value(step.operands[0])};"
            elif step.opname == "br":
                condition, targets = _branch(step)
                if condition is not None:
                    jump = " ".join(self._jump(block, targets[0], None))
                    yield f"if ({self._value(condition)}) {{ {jump} }}"
                yield from self._jump(block, targets[-1], following)
            elif not isinstance(step.type, ir.LiteralStructType):
                yield f"{self._value(step)} = {self._expression(step)};"

    def _jump(self, block: Any, target: Any, following: Any) -> Iterator[str]:
        """Go to a block, and set all of its phis at once."""
        phis = [s for s in target.instructions if s.opname == "phi" and id(s) in self._live]
        moves = [(p, next(v for v, source in p.incomings if source is block)) for p in phis]
        moves = [(phi, value) for phi, value in moves if phi is not value]
        pairs = [(self._value(phi), self._value(value)) for phi, value in moves]
        if {name for name, _ in pairs} & {value for _, value in pairs}:
            copies = [self._variable(_type(phi)) for phi, _ in moves]
            yield from (f"{copy} = {v};" for copy, (_, v) in zip(copies, pairs, strict=True))
            pairs = [(name, copy) for copy, (name, _) in zip(copies, pairs, strict=True)]
        yield from (f"{name} = {value};" for name, value in pairs)
        if target is not following:
            self._targets.add(label := self._labels[id(target)])
            yield f"goto {label};"

    def _expression(self, step: Any) -> str:
        name, kind = step.opname, TYPES.get(str(step.type), "")
        if name == "load":
            place, held = self._element(step.operands[0], kind)
            return self._converted(place, held, kind)
        if name == "call":
            return self._call(step.callee.name, kind, [*map(self._value, step.args)])
        if name == "extractvalue":  # Of the one pair that there is: a product, and if it overflows.
            product = "(int64_t){} * {}".format(*map(self._value, step.aggregate.args))
            return f"{product} > INT32_MAX || {product} < INT32_MIN"
        a, *rest = map(self._value, step.operands)
        if name in CASTS:
            return f"({kind}){a}"
        if name == "bitcast":
            return self._converted(a, _type(step.operands[0]), kind)
        if name in ("fneg", "freeze"):
            return "-" * (name == "fneg") + a
        if name == "select":
            return "{} ? {} : {}".format(a, *rest)
        return _binary(step, kind, a, rest[0])

    def _call(self, callee: str, kind: str, values: list[str]) -> str:
        name = callee.split(".")[1] if callee.startswith("llvm.") else callee
        if name == "fmuladd":
            return "{} * {} + {}".format(*values)
        name = {"maximumnum": "fmax", "minimumnum": "fmin"}.get(name, name)
        if name == "expect":
            return values[0]
        if name == "ctpop":
            return self._helped("count_bits", f"(uint32_t){values[0]}")
        if name != callee and name not in LIBM:
            raise PluginError(f"The operation {name} has no form in C.")
        return f"{name}{'f' * (name != callee and kind == 'float')}({', '.join(values)})"

    def _converted(self, value: str, kind: str, wanted: str) -> str:
        """Read the bits of a float as an integer's, or the other way round."""
        helper = "as_float" if wanted == "float" else "as_int"
        return value if kind == wanted else self._helped(helper, value)

    def _helped(self, helper: str, value: str) -> str:
        self._definitions[helper] = HELPERS[helper]
        return f"{helper}({value})"

    def _element(self, pointer: Any, kind: str) -> tuple[str, str]:
        """Return the element that a pointer leads to, and the type of its array."""
        base, steps = _base(pointer)
        if id(base) not in self._arrays:
            self._arrays[id(base)] = self._array(base, kind)
        name, held = self._arrays[id(base)]
        index = " + ".join(text for text in map(self._value, steps) if text != "0")
        return f"{name}[{index or 0}]", held

    def _array(self, base: Any, kind: str) -> tuple[str, str]:
        """Declare an array. One that has no type yet gets that of its first use."""
        name = f"array{len(self._arrays)}"
        if isinstance(base, ir.AllocaInstr):
            self._stack.append(f"{kind} {name}[{base.allocated_type.count}] = {{0}};")
            return name, kind
        if isinstance(base, ir.GlobalVariable):
            words = np.frombuffer(base.initializer.constant, np.int32)
            symbol = Symbol(name, words.view(np.float32) if kind == "float" else words, True)
        else:
            symbol = base.symbol
        kind = "float" if symbol.array.dtype.kind == "f" else "int32_t"
        if symbol.is_constant:
            self._definitions[symbol.name] = _constant_array(symbol, kind)
        return symbol.name, kind

    def _value(self, value: Any) -> str:
        if isinstance(value, ir.Constant):
            return literal(0 if value.constant is ir.Undefined else value.constant, _type(value))
        if id(value) not in self._names:
            self._names[id(value)] = self._variable(_type(value))
        return self._names[id(value)]

    def _variable(self, kind: str) -> str:
        names = self._variables.setdefault(kind, [])
        names.append(f"{dict(zip(TYPES.values(), 'cilfd', strict=True))[kind]}{len(names)}")
        return names[-1]


def literal(number: Any, kind: str) -> str:
    """Write a number so that C reads the same bits."""
    if kind not in ("float", "double"):
        text = "INT32_MIN" if number == -(2**31) else str(int(number))
    elif not math.isfinite(number):
        text = "NAN" if math.isnan(number) else "-" * (number < 0) + "INFINITY"
        text = f"(double){text}" if kind == "double" else text
    else:
        text = f"{np.float32(number)!s}f" if kind == "float" else repr(float(number))
    return f"({text})" if text.startswith("-") else text


def _constant_array(symbol: Symbol, kind: str) -> str:
    numbers = [literal(x, kind).strip("()") for x in symbol.array.ravel("K").tolist()] or ["0"]
    starts = range(0, len(numbers), NUMBERS_ON_A_LINE)
    rows = "".join(f"    {', '.join(numbers[n : n + NUMBERS_ON_A_LINE])},\n" for n in starts)
    return f"static const {kind} {symbol.name}[{len(numbers)}] = {{\n{rows}}};"


def _binary(step: Any, kind: str, a: str, b: str) -> str:
    name, unsigned = step.opname, f"(u{_type(step.operands[0])})"
    if name in ("icmp", "fcmp"):
        cast = unsigned * (name == "icmp" and step.op[0] == "u")
        if a == b and name == "icmp":  # A compiler would warn of it.
            return str(int(step.op[-2:] in ("eq", "le", "ge")))
        return f"{cast}{a} {RELATIONS[step.op[-2:]]} {cast}{b}"
    if name in ("add", "sub", "mul", "udiv", "urem"):
        return f"({kind})({unsigned}{a} {SIGNS[name[-3:]]} {unsigned}{b})"
    if name in ("shl", "lshr", "ashr"):
        value, places = f"{unsigned * (name != 'ashr')}{a}", b if b.isdigit() else f"({b} & 31)"
        return f"({kind})({value} {'<<' if name == 'shl' else '>>'} {places})"
    if (sign := SIGNS.get(name) or SIGNS.get(name[1:])) is None:
        raise PluginError(f"The operation {name} has no form in C.")
    return f"{a} {sign} {b}"


def _type(value: Any) -> str:
    return TYPES[str(value.type)]


def _base(pointer: Any) -> tuple[Any, list[Any]]:
    """Return the array that a pointer leads into, and the steps from its start."""
    steps: list[Any] = []
    while isinstance(pointer, ir.GEPInstr):
        pointer, steps = pointer.pointer, [*pointer.indices, *steps]
    return pointer, steps


def _branch(step: Any) -> tuple[Any, list[Any]]:
    """Return a terminator's condition, or None if it needs none, and where it may lead."""
    if step.opname != "br" or len(step.operands) == 1:
        return None, list(step.operands) if step.opname == "br" else []
    condition, *targets = step.operands
    if isinstance(condition, ir.Constant):
        return None, [
            targets[0 if condition.constant and condition.constant is not ir.Undefined else 1]
        ]
    return condition, targets


def _reachable(blocks: list[Any]) -> list[Any]:
    seen, waiting = {id(blocks[0])}, [blocks[0]]
    while waiting:
        for target in _branch(waiting.pop().terminator)[1]:
            if id(target) not in seen:
                seen.add(id(target))
                waiting.append(target)
    return [block for block in blocks if id(block) in seen]


def _live(blocks: list[Any]) -> set[int]:
    """Find the instructions that have an effect. C compilers warn of any others."""
    edges = {(id(b), id(target)) for b in blocks for target in _branch(b.terminator)[1]}
    stores: dict[int, list[Any]] = {}  # Those to an array on the stack, until something reads it.
    waiting = [block.terminator for block in blocks]
    for step in (step for block in blocks for step in block.instructions if step.opname == "store"):
        base = _base(step.operands[1])[0]
        (stores.setdefault(id(base), []) if isinstance(base, ir.AllocaInstr) else waiting).append(
            step
        )
    live: set[int] = set()
    while waiting:
        if not isinstance(step := waiting.pop(), ir.Instruction) or id(step) in live:
            continue
        live.add(id(step))
        if step.opname == "phi":
            waiting += [v for v, source in step.incomings if (id(source), id(step.parent)) in edges]
        else:
            waiting += step.operands
        if step.opname == "load":
            waiting += stores.pop(id(_base(step.operands[0])[0]), [])
    return live
