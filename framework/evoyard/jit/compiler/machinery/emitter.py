"""The kernel being written: where its next instruction goes, and for which lanes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

from llvmlite import ir

from evoyard.errors import PluginError
from evoyard.jit import machine
from evoyard.jit.faults import Fault, at_line
from evoyard.jit.fingerprint import HOST, Fingerprint

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
POINTER = ir.PointerType()
KERNEL = ir.FunctionType(I32, [POINTER, I32, I32])
TRUSTED = ("evoyard.engine.", "evoyard.policy.", "evoyard.jit.compiler.library.approximations")
"""Code whose indices and sums are not checked."""

_current: ContextVar["Emitter"] = ContextVar("emitter")
emitter = _current.get


class RefusalError(PluginError):
    """Code that cannot be compiled with Python's meaning. The message is for its author."""

    def __init__(self, cause: str) -> None:
        cause += "" if cause.endswith(("?", ".")) else "."
        place = emitter().authors_line()
        super().__init__(f"Cannot compile: {at_line(*place, cause) if place else cause}")

    def __reduce__(self) -> tuple[type[PluginError], tuple[object, ...]]:
        """Leave a worker as its message alone, since nothing is being compiled where it arrives."""
        return PluginError, self.args


class UnreachableError(Exception):
    """The code being compiled has raised an exception, so nothing after it runs."""


@dataclass
class Call:
    """A function that is being compiled, and how far that has come."""

    code: CodeType
    module: str
    line: int

    @property
    def is_hosts(self) -> bool:
        """Whether it is part of Evoyard's own machinery, at which no message should point."""
        return self.module.startswith(HOST)


class Limit(NamedTuple):
    """A check that a loop's counter is below something, which may be made once for all passes."""

    counter: Any
    bound: Any
    branch: Any


class Emitter:
    """Writes one LLVM function. All that a kernel calls is inlined into it.

    A number is either the same on all `width` lanes, or a vector. Where lanes take different
    branches, both are run, and `mask` says which lanes the instructions are meant for.
    """

    has_frame = True
    """Whether the kernel runs under Python, which it tells of faults and lets see to signals."""

    def __init__(self, covered: Fingerprint, shaken: bool) -> None:
        self.covered, self.shaken = covered, shaken
        self.module = ir.Module()
        self.function = ir.Function(self.module, KERNEL, machine.ENTRY)
        self.prologue = ir.IRBuilder(self.function.append_basic_block())
        """Writes what has to be within reach of all later instructions."""
        self.builder = ir.IRBuilder(self.function.append_basic_block())

        self.has_lanes = False
        self.width = 1
        self.mask: Any = True
        self.looping: Any = True
        """The lanes that have not left a loop which others are still in."""
        self.live: Any = True
        """The lanes that hold an episode. The others compute on leftovers, and cannot raise."""
        self.scope = object()
        """Stands for a stretch of code that runs whole, and once, if it runs at all."""
        self.calls: list[Call] = []
        self.returned: Call | None = None

        self.passes: tuple[int, ...] = ()
        """Which pass of each loop that is being written out this is."""
        self.copies = 1
        """How many times the code at hand is compiled for that."""
        self.unrollable: tuple[int, ...] = ()
        """The counts of the loops around it that could be written out, but are not."""

        self.counters: tuple[Any, ...] = ()
        """LLVM's values for the counters of the loops whose every pass gets here."""
        self.limits: list[Limit] = []

        self.loops = self.overflows = 0
        self.work = 0
        """About how many instructions have to be carried out."""
        self.hazards = 0
        """How many instructions there are that are unsafe if they are meant for no lane."""
        self.stack_words = self.heap_words = 0
        self.remarks: list[str] = []
        """Why some of the work is done one lane at a time."""
        self.faults: list[Fault] = []
        self.memo: dict[Any, Any] = {}
        self.formulas: dict[Any, Any] = {}
        self.stores = 0
        """How many instructions there are that change an array which is not being made."""

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Make this the emitter within the block."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
        self.prologue.branch(self.function.blocks[1])

    @contextmanager
    def having(self, **attributes: Any) -> Iterator[None]:
        """Change some attributes within the block."""
        before = {name: getattr(self, name) for name in attributes}
        vars(self).update(attributes)
        try:
            yield
        finally:
            vars(self).update(before)

    @property
    def trusted(self) -> bool:
        """Whether the code at hand is the host's own, which stays within its arrays."""
        return self.calls[-1].module.startswith(TRUSTED)

    def authors_line(self) -> tuple[CodeType, int] | None:
        """Return the innermost line outside the host, or the last such line that returned."""
        call = next((call for call in reversed(self.calls) if not call.is_hosts), self.returned)
        return (call.code, call.line) if call else None

    def undo(self) -> Callable[[], None]:
        """Return a function that takes back all that is written from now on."""
        block, blocks = self.builder.block, len(self.function.blocks)
        length, remarks, limits = len(block.instructions), len(self.remarks), len(self.limits)
        tallies = self.work, self.hazards, self.stack_words

        def take_back() -> None:
            del self.function.blocks[blocks:], block.instructions[length:], self.remarks[remarks:]
            del self.limits[limits:]
            block.terminator = None
            self.builder.position_at_end(block)
            self.work, self.hazards, self.stack_words = tallies

        return take_back

    def word(self, index: int) -> Any:
        """Return the address of a word of the kernel's frame."""
        return self.prologue.gep(self.function.args[0], [I32(index)], source_etype=I64)

    def read_word(self, index: int, kind: Any) -> Any:
        """Return a word of the frame that stays the same throughout a call."""
        return self.prologue.load(self.word(index), typ=kind)

    def leave_if(self, condition: Any, message: str | None = None) -> Any:
        """End the kernel if a condition holds: with a fault, or to pass on that of a callee.

        Return the instruction that branches.
        """
        failed, passed = (self.function.append_basic_block() for _ in range(2))
        branch = self.builder.cbranch(condition, failed, passed)
        branch.set_weights([1, 2**20])
        self.builder.position_at_end(failed)
        if message and self.has_frame:
            code, line = self.authors_line() or (None, 0)
            self.faults.append(Fault(message, *self.covered.locate(code, line)))
            self.builder.store(I64(len(self.faults)), self.word(machine.FAULT))
        self.builder.ret(I32(machine.FAILED))
        self.builder.position_at_end(passed)
        return branch

    def intrinsic(self, name: str, result: Any, *values: Any, **options: Any) -> Any:
        """Call one of LLVM's intrinsics. LLVM itself corrects the types in its name."""
        signature = ir.FunctionType(result, [value.type for value in values])
        if (name, str(signature)) not in self.memo:
            unique = f"llvm.{name}.x{len(self.memo)}"
            self.memo[name, str(signature)] = ir.Function(self.module, signature, unique)
        return self.builder.call(self.memo[name, str(signature)], values, **options)
