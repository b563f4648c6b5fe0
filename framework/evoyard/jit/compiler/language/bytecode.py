"""Reads a function's bytecode into blocks of statements, with numba.

This is the only module that knows how versions of Python differ, and numba knows that for it.
"""

# ruff: noqa: N802  (numba finds a method by its instruction's name.)

import dis
import operator
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from graphlib import TopologicalSorter
from itertools import takewhile
from types import CellType, CodeType, FunctionType
from typing import Any

from numba.core import analysis, bytecode, byteflow, interpreter, ir, ir_utils

from evoyard.jit.compiler.machinery.emitter import RefusalError, emitter

NO_HANDLERS = "compiled code has no `try` or `with`. Test with `if`"
REFUSED = {
    **dict.fromkeys(["CHECK_EXC_MATCH", "BEFORE_WITH", "POP_EXCEPT", "PUSH_EXC_INFO"], NO_HANDLERS),
    **dict.fromkeys(
        ["STORE_GLOBAL", "DELETE_GLOBAL"], "it changes a global. Keep what changes in the state"
    ),
    "IMPORT_NAME": "it imports inside a function. Import at the top of the file",
    "LOAD_BUILD_CLASS": "it defines a class inside a function. Define it at the top of the file",
    "SET_ADD": "compiled code has no set comprehension. Use a tuple, or an array of truth values",
    "SEND": "compiled code has no `yield from`. Write a `for` loop",
    **dict.fromkeys(
        ["MATCH_CLASS", "MATCH_MAPPING", "MATCH_SEQUENCE"],
        "a `case` can only be a value in compiled code. Test with `if`",
    ),
}


@dataclass(frozen=True)
class Program:
    """A function's blocks, by their labels, and what is known of the paths among them."""

    blocks: dict[int, Any]
    order: dict[int, int]
    """Each block comes after those that lead to it, unless they close a loop."""
    dominators: dict[int, set[int]]
    loops: dict[int, set[int]]
    """The blocks of each loop, by its first."""
    live: dict[int, set[str]]
    assigned: dict[int, set[str]]
    cells: set[str]
    """The variables that local functions can see."""
    intermediate: set[str]
    """Results that are only an operand of an operator. They need not be rounded or checked yet."""


def spread(items: Any, before: int, after: int) -> tuple[Any, ...]:
    """Return the values for `a, *rest, z = items`."""
    items = tuple(items)
    end = len(items) - after
    return (*items[:before], list(items[before:end]), *items[end:])


def united(members: Any, more: Any) -> Any:
    """Return the set for `{*members, *more}`."""
    return set((*members, *more))  # noqa: C405


def _trace_starred(_: Any, state: Any, instruction: Any) -> None:
    items = state.pop()
    targets = [state.make_temp() for _ in range(sum(divmod(instruction.arg, 256)) + 1)]
    state.append(instruction, items=items, targets=targets)
    for target in reversed(targets):
        state.push(target)


def _trace_super(_: Any, state: Any, instruction: Any) -> None:
    receiver, owner, _ = state.pop(), state.pop(), state.pop()
    state.append(instruction, owner=owner, receiver=receiver, result=(result := state.make_temp()))
    stack = [state.make_null(), result] if instruction.arg & 1 else [result]
    for entry in stack[::-1] if "CALL_KW" in dis.opmap else stack:  # Python 3.13 swapped them.
        state.push(entry)


for _name, _trace in {"op_UNPACK_EX": _trace_starred, "op_LOAD_SUPER_ATTR": _trace_super}.items():
    if not hasattr(byteflow.TraceRunner, _name):  # numba offers no way to pass a subclass.
        setattr(byteflow.TraceRunner, _name, _trace)


class _Flow(byteflow.Flow):
    """numba's trace of the stack. It keeps the stack at the ends of each block."""

    def _prune_phis(self, runner: Any) -> None:
        self.states = {state.pc_initial: state for state in runner.finished}


class _Reader(interpreter.Interpreter):
    """numba's reader, without the rewriting that serves numba's own types."""

    def interpret(self, steps: Any) -> dict[int, Any]:
        self.bytecode, self._flow = steps, _Flow(steps)
        self._flow.run()
        self.dfa, self.cfa = byteflow.AdaptDFA(self._flow), byteflow.AdaptCFA(self._flow)
        self.scopes = [ir.Scope(None, self.loc)]
        self.current_block: Any = None
        self.dfainfo = None
        self.syntax_blocks: list[Any] = []
        aliases = _comprehension_variables(self.func_id.code)
        self.cells: set[str] = set()
        for step, operands in self._iter_inst():
            self._aliases = aliases.get(step.offset - bytecode._FIXED_OFFSET, {})
            self._dispatch(step, operands)
        return self.blocks

    def store(self, value: Any, name: str, redefine: bool = False) -> Any:
        target = self.get(name)
        self.current_block.append(ir.Assign(value, target, self.loc))
        self.definitions[name].append(value)
        return target

    def get(self, name: str) -> Any:
        depth = self._flow.states[self.current_block_offset]._phis.get(name)
        name = self._aliases.get(name, name) if depth is None else f"$stack{depth}"
        return self.scopes[0].get_or_define(name, self.loc)

    def _insert_outgoing_phis(self) -> None:
        """Hand the stack on to the next block, in one variable for each depth."""
        block, state = self.current_block, self._flow.states[self.current_block_offset]
        stack = max((edge.stack for edge in state.outgoing_edges), key=len, default=())
        last = [block.body.pop()] if block.is_terminated else []
        moved = {
            f"$stack{depth}": self.store(self.get(name), f"$moved{depth}")
            for depth, name in enumerate(stack)
            if state._phis.get(name) != depth
        }
        for name, value in moved.items():
            self.store(value, name)
        block.body += last

    def init_first_block(self) -> None:
        """The caller sets the arguments."""

    def _remove_unused_temporaries(self) -> None:
        """Keep them all: numba removes one that `if x := ...` still needs."""

    def _call(self, function: Any, *arguments: Any, result: str) -> Any:
        callee = self.store(ir.Const(function, self.loc), f"{result}.callee")
        return self.store(ir.Expr.call(callee, arguments, (), self.loc), result)

    def op_LOAD_CONST(self, inst: Any, res: str) -> None:
        self.store(ir.Const(self.code_consts[inst.arg], self.loc), res)

    def op_LOAD_GLOBAL(self, inst: Any, idx: int, res: str) -> None:
        self.store(ir.Global(self.code_names[idx], ir.UNDEFINED, self.loc), res)

    def op_LOAD_DEREF(self, inst: Any, res: str) -> None:
        self.store(self.get(self.func_id.code._varname_from_oparg(inst.arg)), res)

    def op_LOAD_CLOSURE(self, inst: Any, res: str) -> None:
        self.store(ir.Const(None, self.loc), res)  # A closure's variables are found by name.

    def op_LOAD_FAST(self, inst: Any, res: str, **_: Any) -> None:
        name = self.code_locals[inst.arg]
        if name in (*self.code_cellvars, *self.code_freevars) and name not in self._aliases:
            return self.op_LOAD_CLOSURE(inst, res)
        return self.op_LOAD_DEREF(inst, res)

    def op_LOAD_FAST_AND_CLEAR(self, inst: Any, res: str) -> None:
        """A comprehension puts a variable aside, whether or not it has a value."""
        self.store(ir.Expr.cast(self.get(self.code_locals[inst.arg]), self.loc), res)

    def op_MAKE_FUNCTION(self, inst: Any, annotations: str | None, **parts: Any) -> None:
        unwanted, body = {annotations}, self.current_block.body
        for statement in body[::-1]:
            if isinstance(statement, ir.Assign) and statement.target.name in unwanted:
                unwanted |= {v.name for v in statement.list_vars() if v.is_temp}
                body[:] = [other for other in body if other is not statement]
        super().op_MAKE_FUNCTION(inst, annotations=None, **parts)
        made = body[-1].value
        made.closure = tuple(self._aliases.get(name, name) for name in made.code.co_freevars)
        self.cells |= {*made.closure} - {*self.code_freevars}

    def op_TO_BOOL(self, inst: Any, val: str, res: str) -> None:
        self._call(bool, self.get(val), result=res)

    def op_BUILD_STRING(self, inst: Any, strings: list[str], tmps: list[str]) -> None:
        self._call(format, result=tmps[-1])

    def op_BUILD_CONST_KEY_MAP(
        self, inst: Any, keys: str, keytmps: list[str], values: list[str], res: str
    ) -> None:
        for index, key in enumerate(keytmps):
            self.store(ir.Expr.static_getitem(self.get(keys), index, None, self.loc), key)
        self.op_BUILD_MAP(inst, list(zip(keytmps, values, strict=True)), len(values), res)

    # Nothing else can refer to a dict or a set that is being built, so a new one takes its place.
    def op_MAP_ADD(self, inst: Any, target: str, key: str, value: str, res: str, **_: Any) -> None:
        self.op_BUILD_MAP(inst, [(key, value)], 1, res)
        self.op_DICT_UPDATE(inst, target, res)

    def op_DICT_UPDATE(self, inst: Any, target: str, value: str, **_: Any) -> None:
        self._call(operator.or_, self.get(target), self.get(value), result=target)

    def op_SET_UPDATE(self, inst: Any, target: str, value: str, **_: Any) -> None:
        self._call(united, self.get(target), self.get(value), result=target)

    def op_LIST_EXTEND(self, inst: Any, target: str, value: str, extendvar: str, res: str) -> None:
        self._call(operator.iadd, self.get(target), self.get(value), result=res)

    def op_UNPACK_EX(self, inst: Any, items: str, targets: list[str]) -> None:
        after, before = (
            self.store(ir.Const(count, self.loc), f"{targets[0]}.{side}")
            for side, count in enumerate(divmod(inst.arg, 256))
        )
        values = self._call(spread, self.get(items), before, after, result=f"{targets[0]}.all")
        for index, target in enumerate(targets):
            self.store(ir.Expr.static_getitem(values, index, None, self.loc), target)

    def op_LOAD_SUPER_ATTR(self, inst: Any, owner: str, receiver: str, result: str) -> None:
        above = self._call(super, self.get(owner), self.get(receiver), result=f"{result}.super")
        self.store(ir.Expr.getattr(above, self.code_names[inst.arg >> 2], self.loc), result)


def read(code: CodeType) -> Program:
    """Return a function's blocks."""
    return _read(code, id(code))  # Equal code may be from another file.


@lru_cache(maxsize=1024)
def _read(code: CodeType, _: int) -> Program:
    _screen(code)
    cells = tuple(CellType() for _ in code.co_freevars)
    identity = bytecode.FunctionIdentity.from_function(FunctionType(code, {}, closure=cells))
    try:
        blocks = (reader := _Reader(identity)).interpret(_instructions(identity))
    except Exception as error:  # numba has no one way to say that it cannot read something.
        place = getattr(error, "loc", None)
        emitter().calls[-1].line = place.line if place else code.co_firstlineno
        raise RefusalError("this syntax does not compile. Write it in simpler steps") from error
    _skip_jumps(blocks)
    blocks = {label: blocks[label] for label in analysis.compute_cfg_from_blocks(blocks).nodes()}
    ir_utils.merge_adjacent_blocks(blocks)
    heads = _split_at_items(blocks)
    graph = analysis.compute_cfg_from_blocks(blocks)
    uses = analysis.compute_use_defs(blocks)
    given = {
        min(blocks): uses.defmap[min(blocks)]
        | {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    }
    live = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap | given)
    # `super()` reads these two without naming them.
    always = {"__class__", *code.co_varnames[:1]} if "__class__" in code.co_freevars else set()
    return Program(
        blocks,
        _order(blocks, graph.dominators()),
        graph.dominators(),
        {head: {head} for head in heads} | {n: loop.body for n, loop in graph.loops().items()},
        {label: names | reader.cells | always for label, names in live.items()},
        uses.defmap,
        reader.cells,
        _intermediate(blocks),
    )


def _skip_jumps(blocks: dict[int, Any]) -> None:
    """Branch past blocks that only jump on, so that all of a loop's `break`s are one exit."""

    def goal(label: int) -> int:
        first = blocks[label].body[0]
        return goal(first.target) if isinstance(first, ir.Jump) and first.target > label else label

    for last in (block.terminator for block in blocks.values()):
        if isinstance(last, ir.Branch):
            last.truebr, last.falsebr = goal(last.truebr), goal(last.falsebr)


def _order(blocks: dict[int, Any], dominators: dict[int, set[int]]) -> dict[int, int]:
    """Rank the blocks. numba's own `topo_order` may put one before another that leads to it."""
    sorter: TopologicalSorter[int] = TopologicalSorter({min(blocks): ()})
    for label, block in sorted(blocks.items()):
        for target in set(block.terminator.get_targets()) - dominators[label]:
            sorter.add(target, label)
    return {label: rank for rank, label in enumerate(sorter.static_order())}


def _split_at_items(blocks: dict[int, Any]) -> list[int]:
    """Start a block where a `for` gets its item, even if it never gets a second. List those."""
    heads = []
    for label in list(blocks):
        block = blocks[label]
        for at, statement in enumerate(block.body):
            if getattr(getattr(statement, "value", None), "op", None) == "iternext":
                heads.append(max(blocks) + 1 if at else label)
                if at:
                    blocks[heads[-1]] = head = ir.Block(block.scope, statement.loc)
                    head.body, block.body[at:] = block.body[at:], [ir.Jump(heads[-1], head.loc)]
                break
    return heads


def _comprehension_variables(code: CodeType) -> dict[int, dict[str, str]]:
    """Name, for each offset, the variables of the comprehensions that Python has inlined there.

    Each has a handler that restores the function's variables of the same names.
    """
    steps, entries = list(dis.get_instructions(code)), dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]

    def around(offset: int) -> dict[str, str]:
        handler = next((e.target for e in entries if e.start <= offset < e.end), None)
        if handler is None:
            return {}
        tidying = takewhile(
            lambda s: s.opname != "RERAISE", (s for s in steps if s.offset >= handler)
        )
        stored = [s.argval for s in tidying if s.opname.startswith("STORE_FAST")]
        names = [n for each in stored for n in (each if isinstance(each, tuple) else [each])]
        return around(handler) | {name: f"{name}.{handler}" for name in names}

    return {
        at: found for e in entries for found in [around(e.start)] for at in range(e.start, e.end)
    }


def _instructions(identity: Any) -> Any:
    """Return a function's bytecode, in the forms that numba can follow."""
    steps, code = bytecode.ByteCode(identity), identity.code
    steps.exception_entries = ()  # Without `try`, they only tidy up after an error.
    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    steps.co_varnames = (*code.co_varnames, *cells, *code.co_freevars)
    for step in steps.table.values():
        if step.opname == "DICT_MERGE":
            step.opname = "DICT_UPDATE"
        elif step.opname.startswith(("FORMAT_", "CONVERT_VALUE")):
            has_spec = step.opname == "FORMAT_WITH_SPEC" or bool((step.arg or 0) & 4)
            step.opname, step.arg = ("BUILD_STRING", 2) if has_spec else ("FORMAT_VALUE", 0)
    return steps


def _screen(code: CodeType) -> None:
    for step in dis.get_instructions(code):
        cause = REFUSED.get(step.opname)
        if step.opname == "STORE_DEREF" and step.argval in code.co_freevars:
            cause = "compiled code has no `nonlocal`. Return the new value"
        if cause and step.positions and step.positions.lineno:
            emitter().calls[-1].line = step.positions.lineno
            raise RefusalError(cause)


def _intermediate(blocks: dict[int, Any]) -> set[str]:
    statements = [statement for block in blocks.values() for statement in block.body]
    mentions = Counter(v.name for statement in statements for v in statement.list_vars())
    return {
        operand.name
        for statement in statements
        if isinstance(expression := getattr(statement, "value", None), ir.Expr)
        and expression.op in ("binop", "inplace_binop")
        for operand in (expression.lhs, expression.rhs)
        if operand.name.startswith("$binop") and mentions[operand.name] == 2
    }
