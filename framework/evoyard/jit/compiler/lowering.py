"""Emits LLVM IR: by the dialect's rules where one applied, and as numba does elsewhere."""

from functools import cached_property
from typing import Any

from numba import types
from numba.core import ir, lowering
from numba.core.analysis import compute_cfg_from_blocks, compute_live_map, compute_use_defs

from evoyard.jit.compiler import metadata
from evoyard.jit.compiler.constants import constant
from evoyard.jit.compiler.kinds import Known, has_view
from evoyard.jit.compiler.rules import DialectError, Emitted


class Lowering(lowering.Lower):
    """Lowers one function."""

    @cached_property
    def _closing_jumps(self) -> set[int]:
        loops = compute_cfg_from_blocks(self.func_ir.blocks).loops().values()
        jumps = (
            (loop, self.func_ir.blocks[label].terminator) for loop in loops for label in loop.body
        )
        return {id(jump) for loop, jump in jumps if loop.header in jump.get_targets()}

    def lower_inst(self, inst: Any) -> None:
        """Lower a statement."""
        allocations = self.library.allocations
        if isinstance(inst, ir.SetItem | ir.StaticSetItem):
            index = inst.index if isinstance(inst, ir.SetItem) else inst.index_var
            self._emit(self.fndesc.calltypes[inst], [inst.target, index, inst.value])
        elif isinstance(inst, ir.Raise | ir.StaticRaise | ir.DynamicRaise):
            self.call_conv.return_exc(self.builder)
        else:
            super().lower_inst(inst)
        if self.library.allocations > allocations:
            self._refuse_reuse(inst)
        if id(inst) in self._closing_jumps:
            self.builder.block.terminator.set_metadata("llvm.loop", metadata.INNER_LOOP)

    def _refuse_reuse(self, allocation: Any) -> None:
        """Each pass of a loop gets the same memory, so no array may be kept for the next pass."""
        blocks = self.func_ir.blocks
        graph, uses = compute_cfg_from_blocks(blocks), compute_use_defs(blocks)
        live = compute_live_map(graph, blocks, uses.usemap, uses.defmap)
        label = next(n for n, block in blocks.items() if any(s is allocation for s in block.body))
        for loop in graph.in_loops(label):
            assigned = set().union(*(uses.defmap[n] for n in loop.body))
            if any(has_view(self.typeof(name)) for name in live[loop.header] & assigned):
                raise DialectError(
                    "it makes a new array in each pass of a loop, and keeps one from the pass "
                    "before. Make both before the loop, and copy with `old[:] = new`",
                    allocation.loc,
                )

    def lower_assign(self, ty: Any, inst: Any) -> Any:
        """Lower the right-hand side of an assignment."""
        is_constant = isinstance(inst.value, ir.Const | ir.Global | ir.FreeVar)
        if is_constant and not isinstance(ty, types.SliceType):
            return constant(self.context, self.builder, ty, inst.value.value)
        return super().lower_assign(ty, inst)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        """Lower an expression."""
        from evoyard.jit.compiler.typer import attribute

        if expr.op in ("build_list", "build_map", "build_set", "make_function"):
            raise DialectError(
                "compiled code has no lists, dicts, sets or comprehensions. Use a tuple", expr.loc
            )
        if expr.op == "getattr":
            answer = attribute(self.typeof(expr.value.name), expr.attr)
        else:
            answer = self.fndesc.calltypes.get(expr)
        if not isinstance(answer, Emitted):
            return super().lower_expr(resty, expr)
        value = self._emit(answer, self._operands(expr))
        if answer.return_type == types.none:
            return self.context.get_dummy_value()
        return self.context.cast(self.builder, value, answer.return_type, resty)

    def _operands(self, expr: Any) -> list[Any]:
        if expr.op == "call":
            receiver = [] if isinstance(self.typeof(expr.func.name), Known) else [expr.func]
            spread = range(len(self.typeof(expr.vararg.name))) if expr.vararg else ()
            items = [(expr.vararg, index) for index in spread]
            return [*receiver, *expr.args, *items, *(value for _, value in expr.kws)]
        if expr.op in ("binop", "inplace_binop"):
            return [expr.lhs, expr.rhs]
        if expr.op in ("getitem", "static_getitem"):
            return [expr.value, expr.index if expr.op == "getitem" else expr.index_var]
        return [expr.value]

    def _emit(self, answer: Emitted, operands: list[Any]) -> Any:
        values = [
            self.builder.extract_value(self.loadvar(operand[0].name), operand[1])
            if isinstance(operand, tuple)
            else self.loadvar(operand.name)
            for operand in operands
        ]
        return answer.emit(self.context, self.builder, *values)
