"""Removes the branches that a component's compiled-in options rule out, before types are inferred.

So an option can choose between code whose types differ, such as observations of two lengths.
"""

import operator
from typing import Any

from numba.core import ir, ir_utils
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import FunctionPass, register_pass

from evoyard.jit.compiler.kinds import Record
from evoyard.jit.compiler.screening import screen_globals

UNKNOWN = object()
TESTS = (operator.eq, operator.ne, operator.contains, operator.is_, operator.is_not, operator.not_)


@register_pass(mutates_CFG=True, analysis_only=False)
class PruneByOptions(FunctionPass):
    """Replaces each such branch by a jump."""

    _name = "evoyard_prune_by_options"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        """Prune a function's IR."""
        code = state.func_ir
        for block in code.blocks.values():
            branch = block.terminator
            if isinstance(branch, ir.Branch) and type(taken := _value(state, branch.cond)) is bool:
                block.body[-1] = ir.Jump(branch.truebr if taken else branch.falsebr, branch.loc)
        for label in compute_cfg_from_blocks(code.blocks).dead_nodes():
            del code.blocks[label]
        code._definitions = ir_utils.build_definitions(code.blocks)
        screen_globals(code)
        return True


def _value(state: Any, variable: Any) -> Any:
    """Return what a variable is known to hold, a Record for an argument that is one, or UNKNOWN."""
    source = ir_utils.guard(ir_utils.get_definition, state.func_ir, variable)
    if isinstance(source, ir.Const | ir.Global):
        return source.value
    if isinstance(source, ir.Arg):
        return state.args[source.index] if isinstance(state.args[source.index], Record) else UNKNOWN
    if not isinstance(source, ir.Expr):
        return UNKNOWN
    if source.op == "getattr" and isinstance(owner := _value(state, source.value), Record):
        inner = owner.fields.get(source.attr)
        return inner if isinstance(inner, Record) else owner.constants.get(source.attr, UNKNOWN)
    if source.op == "call" and _value(state, source.func) is bool:
        function, operands = bool, source.args
    elif source.op in ("binop", "unary") and source.fn in TESTS:
        function, operands = (
            source.fn,
            [source.value] if source.op == "unary" else [source.lhs, source.rhs],
        )
    else:
        return UNKNOWN
    values = [_value(state, operand) for operand in operands]
    is_plain = all(isinstance(v, int | float | str | tuple | None) for v in values)
    return function(*values) if is_plain else UNKNOWN
