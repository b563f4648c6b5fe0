"""Joins the functions of a kernel into one, optimizes it, and finds out whether it vectorized."""

import ctypes
import re
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba.core.runtime import rtsys

from evoyard.errors import PluginError
from evoyard.jit import lanes, machine
from evoyard.jit.compiler import metadata
from evoyard.jit.compiler.functions import Library
from evoyard.jit.compiler.vectorization import scalar_reason

# Inlining turns shapes into constants. Loops inside a lane loop can then be unrolled, which they
# must be before it can vectorize.
PREPARATION = (
    "always_inliner",
    "global_dead_code_eliminate",
    *("sroa", "instruction_combine", "simplify_cfg", "sccp", "jump_threading") * 2,
    "loop_simplify",
    "lcssa",
    "loop_rotate",
    "instruction_combine",
    "simplify_cfg",
)


def link(entry: Library) -> machine.Build:
    """Return the kernel whose entry point is in `entry`."""
    libraries = list(_reachable(entry, set()))
    ours = [library for library in libraries if isinstance(library, Library)]
    has_lane_loop = any(metadata.SPARE_LANES in library.text for library in ours)
    module = _optimize(libraries, spare_lanes=has_lane_loop)
    reason = scalar_reason(str(module)) if has_lane_loop else None
    if reason:
        # A scalar loop gains nothing from spare lanes, and might never end on their leftovers.
        module = _optimize(libraries, spare_lanes=False)
        reason = next((remark for library in ours for remark in library.remarks), reason)
    for function in module.functions:
        name = function.name
        if function.is_declaration and not name.startswith("llvm.") and not _in_process(name):
            raise PluginError(
                f"Cannot compile a call that needs numba's runtime ({name}). Compiled code "
                "works on numbers, tuples, and arrays one element at a time."
            )
    return machine.Build(machine.target_machine().emit_object(module), reason)


def _in_process(symbol: str) -> bool:
    return hasattr(ctypes.pythonapi, symbol) and not symbol.startswith(("Py", "_Py"))


def _reachable(library: Any, seen: set[int]) -> Iterator[Any]:
    if id(library) not in seen and library is not rtsys.library:
        seen.add(id(library))
        yield library
        for linked in library.linked if isinstance(library, Library) else ():
            yield from _reachable(linked, seen)


def _optimize(libraries: list[Any], spare_lanes: bool) -> Any:
    texts = [lib.text if isinstance(lib, Library) else lib.get_llvm_str() for lib in libraries]
    spare = lanes.GRAIN - 1 if spare_lanes else 0
    module = llvm.parse_assembly(f'@"{metadata.SPARE_LANES}" = constant i32 {spare}')
    target = machine.target_machine()
    module.triple, module.data_layout = target.triple, str(target.target_data)
    for text in texts:
        if not spare_lanes:
            text = _without(text, metadata.UNROLL_HINT, metadata.PARALLEL_HINT)
        module.link_in(llvm.parse_assembly(text))
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != machine.ENTRY:
            value.linkage = "internal"

    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    manager = llvm.create_new_module_pass_manager()
    for name in (*PREPARATION, "loop_unroll") if spare_lanes else PREPARATION:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, llvm.create_pass_builder(target, tuning))

    # A hint that is still there could not be followed, and LLVM would warn about it on stderr.
    text = _without(str(module), metadata.UNROLL_HINT)
    text = re.sub(r"(?m)^(define [^\n]*\))[^\n)]*\{$", r'\1 "prefer-vector-width"="512" {', text)
    module = llvm.parse_assembly(text)
    builder = llvm.create_pass_builder(target, tuning)
    builder.getModulePassManager().run(module, builder)
    return module


def _without(text: str, *hints: str) -> str:
    for hint in hints:
        text = text.replace(hint, "evoyard.unused")
    return text
