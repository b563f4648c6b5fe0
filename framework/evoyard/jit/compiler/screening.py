"""Reads a function's bytecode, and refuses early, with advice, what the dialect does not have."""

import dis
import inspect
import random
from typing import Any

import numpy as np
from numba.core import interpreter, ir
from numba.core.compiler_machinery import FunctionPass, register_pass

from evoyard.jit.compiler.constants import type_of
from evoyard.jit.compiler.rules import DialectError

OWN_DICE = "it draws from a global generator. Draw from the `rng` of `reset`, kept in the state"


class _Interpreter(interpreter.Interpreter):
    def _remove_unused_temporaries(self) -> None:
        """Keep them all: numba removes one that `if x := ...` still needs."""


@register_pass(mutates_CFG=True, analysis_only=False)
class ReadBytecode(FunctionPass):
    """Makes numba's IR."""

    _name = "evoyard_read_bytecode"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        """Translate a function."""
        _screen(state.func_id.code)
        state.func_ir = _Interpreter(state.func_id).interpret(state.bc)
        return True


def _screen(code: Any) -> None:
    for step in dis.get_instructions(code):
        location = ir.Loc(
            code.co_filename, (step.positions and step.positions.lineno) or code.co_firstlineno
        )
        if step.opname in ("CHECK_EXC_MATCH", "BEFORE_WITH", "POP_EXCEPT"):
            raise DialectError("compiled code has no `try` or `with`. Test with `if`", location)
        if inspect.iscode(step.argval) and step.argval.co_flags & inspect.CO_GENERATOR:
            raise DialectError("compiled code has no generators. Write a `for` loop", location)


def screen_globals(code: Any) -> None:
    """Refuse the globals that a function's IR cannot use, by name."""
    for block in code.blocks.values():
        for assignment in block.find_insts(ir.Assign):
            source = assignment.value
            if isinstance(source, ir.Global | ir.FreeVar) and source.value is not ir.UNDEFINED:
                if is_global_dice(source.value):
                    raise DialectError(OWN_DICE, source.loc)
                try:
                    type_of(source.value)
                except DialectError as error:
                    raise DialectError(f"`{source.name}`: {error.cause}", source.loc) from None


def is_global_dice(value: Any) -> bool:
    """Say whether a value is one of the `random` modules, a generator, or a method of one."""
    owner = getattr(value, "__self__", value)
    generators = random.Random, np.random.RandomState, np.random.Generator
    return value is random or value is np.random or isinstance(owner, generators)
