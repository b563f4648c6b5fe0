"""Compiles one Python function, for one list of argument types, to unoptimized LLVM IR."""

import inspect
import itertools
from dataclasses import dataclass
from typing import Any

from numba.core import cgutils, compiler, errors, funcdesc, typed_passes, untyped_passes
from numba.core.compiler_machinery import LoweringPass, PassManager, register_pass
from numba.core.registry import cpu_target

from evoyard.jit.compiler import metadata
from evoyard.jit.compiler.constants import constant, type_of
from evoyard.jit.compiler.diagnosis import placed
from evoyard.jit.compiler.kinds import element_of, has_view, narrow
from evoyard.jit.compiler.lowering import Lowering
from evoyard.jit.compiler.pruning import PruneByOptions
from evoyard.jit.compiler.rules import DialectError, Emitted, rule
from evoyard.jit.compiler.screening import ReadBytecode

PASSES = (
    ReadBytecode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.InlineClosureLikes,
    PruneByOptions,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
)
KEPT_MEMOS = 40
_serial = itertools.count()


class Library:
    """Takes the place of numba's code library, which would optimize each function on its own."""

    def __init__(self) -> None:
        self.text = ""
        self.linked: list[Any] = []
        self.remarks: list[str] = []
        self.allocations = 0

    def create_ir_module(self, name: str) -> Any:
        """Start the function's module."""
        return cpu_target.target_context.create_module(name)

    def add_ir_module(self, module: Any) -> None:
        """Keep the finished module."""
        self.text = str(module) + metadata.DEFINITIONS

    def add_linking_library(self, library: Any) -> None:
        """Note a function that this one calls."""
        self.linked.append(library)


@dataclass(frozen=True)
class Function:
    """A compiled function."""

    descriptor: Any
    library: Library

    @property
    def result(self) -> Any:
        """The type that it returns."""
        return self.descriptor.restype

    def attempt(self, context: Any, builder: Any, values: list[Any]) -> tuple[Any, Any]:
        """Emit a call, and return its status and result."""
        context.add_linking_libs([self.library])
        context.active_code_library.allocations += self.library.allocations * has_view(self.result)
        signature = self.result(*self.descriptor.argtypes)
        return context.call_internal_no_propagate(builder, self.descriptor, signature, values)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lower(LoweringPass):
    _name = "evoyard_lowering"

    def __init__(self) -> None:
        LoweringPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        serial, library = next(_serial), Library()
        typing = state.typemap, state.return_type, state.calltypes
        descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            state.func_ir,
            *typing,
            mangler=lambda name, *_, **__: f"{name}.{serial}",
            inline=True,
            noalias=False,
            abi_tags=(),
        )
        with state.targetctx.push_code_library(library):
            Lowering(state.targetctx, library, descriptor, state.func_ir, state.metadata).lower()
        state.cr = Function(descriptor, library)
        return True


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        from evoyard.jit.compiler.typer import Typer  # It calls back for each function it meets.

        self.state.typingctx = Typer(self.state.typingctx)
        manager = PassManager("evoyard")
        for step in (*PASSES, _Lower):
            manager.add_pass(step, step.name())
        manager.finalize()
        return [manager]


Memo = dict[tuple[Any, ...], Function | DialectError]
_host: Memo = {}  # The kit's and the compiler's own functions, which nobody edits.
_memos: list[tuple[str, Memo]] = []  # The last is in use.


def recall(code_fingerprint: str) -> None:
    """Reuse what was compiled for other kernels, but only if all their code is the same."""
    memo = dict(_memos).get(code_fingerprint, {})
    others = [pair for pair in _memos if pair[0] != code_fingerprint]
    _memos[:] = [*others[-KEPT_MEMOS:], (code_fingerprint, memo)]


def specialize(function: Any, arguments: tuple[Any, ...]) -> Function:
    """Compile a function for these argument types."""
    key = function, arguments
    memo = (
        _host
        if (function.__module__ or "").startswith(("evoyard.kit", "evoyard.jit"))
        else _memos[-1][1]
    )
    if key not in memo:
        memo[key] = DialectError(f"{function.__name__} calls itself. Write it as a loop")
        flags = compiler.Flags()
        flags.error_model, flags.nrt, flags.forceinline = "numpy", True, True
        contexts = cpu_target.typing_context, cpu_target.target_context
        try:
            memo[key] = compiler.compile_extra(
                *contexts, function, arguments, None, flags, {}, pipeline_class=_Pipeline
            )
        except (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError) as error:
            code = function.__code__
            memo[key] = placed(error, code.co_filename, code.co_firstlineno)
        except BaseException:
            del memo[key]  # An interrupt says nothing about the function.
            raise
    if isinstance(found := memo[key], DialectError):
        raise found
    return found


def arrange(
    function: Any, kinds: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[list[Any], Any]:
    """Match a call's arguments to a function's parameters, with its defaults for the rest.

    Returns the parameters' types, and an emitter of their values from the call's values.
    """
    given = [*kinds, *keywords.values()]
    places = [Place(index) for index in range(len(given))]
    try:
        named = dict(zip(keywords, places[len(kinds) :], strict=True))
        bound = inspect.signature(function).bind(*places[: len(kinds)], **named)
    except TypeError as error:
        raise DialectError(f"{function.__qualname__} is called wrongly: {error}") from None
    bound.apply_defaults()
    sources = list(bound.arguments.values())
    wanted = [narrow(given[s.index] if isinstance(s, Place) else type_of(s)) for s in sources]

    def emit(context: Any, builder: Any, values: tuple[Any, ...]) -> list[Any]:
        return [
            context.cast(builder, values[source.index], given[source.index], kind)
            if isinstance(source, Place)
            else constant(context, builder, kind, source)
            for source, kind in zip(sources, wanted, strict=True)
        ]

    return wanted, emit


@dataclass(frozen=True)
class Place:
    """Stands for one argument of a call while it is matched to a parameter."""

    index: int


def call(function: Any, /, *kinds: Any, **keywords: Any) -> Emitted:
    """Call a Python function from compiled code. Its exceptions pass to the caller."""
    wanted, arguments = arrange(function, kinds, keywords)
    callee = specialize(function, tuple(wanted))

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        status, result = callee.attempt(context, builder, arguments(context, builder, values))
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_exc(builder)
        return result

    return Emitted(callee.result, emit)


def substitute(implementation: Any, *functions: Any) -> None:
    """Compile calls of `functions` on so many numbers as calls of `implementation`."""

    @rule(*functions)
    def apply(*kinds: Any) -> Emitted | None:
        fits = len(kinds) == implementation.__code__.co_argcount and all(map(element_of, kinds))
        return call(implementation, *kinds) if fits else None
