"""Loops, which lanes may leave at different times."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from llvmlite import ir

from evoyard.jit import machine
from evoyard.jit.compiler.machinery.branches import Exits, add_exits, attempt, one_of, under
from evoyard.jit.compiler.machinery.emitter import I1, I32, I64, emitter
from evoyard.jit.compiler.machinery.numbers import (
    BOOL,
    HIGHEST,
    INT,
    REAL,
    Number,
    anywhere,
    filler,
    form_of,
    is_known,
    is_same,
    kinds_of,
    lift,
    opposite,
    select,
    span_of,
    type_of,
    varies,
)
from evoyard.jit.compiler.machinery.values import ABSENT, NEVER, is_number, join, now, transform

AGAIN, DONE = "again", "done"
"""The targets of a pass that goes on to the next, and of the last pass of a counted loop."""
SPELT_OUT = 4  # Loops of so few passes are not worth having.
UNROLLED_WORK = 1500  # LLVM unrolls loops up to this, which lets small arrays stay in registers.
UNROLLED_IN_PACKS = 200  # Where a number fills several registers, few can stay in them.
BULKY_PASS = 80
UNWATCHED_WORK = 10**6  # Longer loops look out for Ctrl-C.
SHORT_COUNT, USUAL_COUNT = 4096, 32
ONCE = I64(1)


@dataclass(eq=False)
class Carried(Number):
    """A number that changes from one pass of a loop to the next."""

    loop: object = None


@dataclass
class Survey:
    """What earlier attempts at a loop have found out, so that the next has no surprises."""

    diverges: bool = False
    numbers: dict[Hashable, tuple[int, frozenset[type], bool]] = field(default_factory=dict)


Body = Callable[[Any, dict[Any, Any]], Exits]
"""Compiles one pass, from its number and the variables."""


class Loop:
    """Compiles a loop that runs at least once.

    Which numbers change, and in what form, shows only at the end of a pass. So the pass is compiled
    again until the variables at its start can hold those at its end.
    """

    def __init__(self, body: Body, count: Any = None, survey: Survey | None = None) -> None:
        self._body, self._count, self._survey = body, count, survey or Survey()
        self.since = now()
        self.attempts, self.has_surprised = 0, False

    def pass_on(self, variables: dict[Any, Any]) -> dict[Any, Any]:
        """Return the variables as the next pass gets them."""
        return variables

    def run(self, first: dict[Any, Any]) -> Exits:
        """Compile the loop over its first variables, and return where it ends."""
        start = {name: self._guess(name, value) for name, value in first.items()}
        while True:
            take_back, self.has_surprised = emitter().undo(), False
            start, exits = self._attempt(first, start)
            if not self.has_surprised:
                return exits
            take_back()
            self.attempts += 1
            for name, value in start.items():
                if isinstance(value, Carried):
                    self._survey.numbers[name] = value.form, value.kinds, varies(value)

    def _carried(self, form: int, kinds: frozenset[type], varying: bool) -> Carried:
        return Carried(type_of(form, varying)(ir.Undefined), form, kinds, loop=self)

    def _guess(self, name: Hashable, value: Any) -> Any:
        if not is_number(value):
            return value
        varying = varies(value) or (form_of(value) == REAL and emitter().width > 1)
        form, kinds, varied = self._survey.numbers.get(name, (BOOL, frozenset(), False))
        return self._carried(max(form, form_of(value)), kinds | kinds_of(value), varying or varied)

    def _is_ours(self, number: Any) -> bool:
        return isinstance(number, Carried) and number.loop is self

    def _widen(self, before: Any, after: Any) -> Any:
        if after is ABSENT or is_same(before, after):
            return before
        if before is ABSENT and (is_known(after) or after.serial < self.since):
            self.has_surprised = True
            return after
        both = (after,) if before is ABSENT else (before, after)
        facts = form_of(*both), kinds_of(*both), varies(*both)
        if self._is_ours(before) and facts == (before.form, before.kinds, varies(before)):
            return before
        self.has_surprised = True
        return self._carried(*facts)

    def _feed(self, start: Any, given: Any) -> dict[Number, Any]:
        """Return LLVM's value for each carried number, from the variables that enter a pass."""
        values = {}

        def note(carried: Any, number: Any) -> Any:
            if self._is_ours(carried) and number is not ABSENT:
                values[carried] = lift(number, carried.form, varies(carried))
            return carried

        join(start, given, note)
        return values

    def _attempt(self, first: Any, start: Any) -> tuple[Any, Exits]:
        out = emitter()
        builder, entering, phis = out.builder, self._feed(start, first), []
        everyone = lift(out.mask & out.live, BOOL, True) if self._survey.diverges else None
        porch = builder.block
        before, head = (out.function.append_basic_block() for _ in range(2))
        builder.position_at_end(before)
        builder.branch(head)
        builder.position_at_end(head)

        def phi(value: Any) -> Any:
            node = ir.PhiInstr(head, value.type, "")
            node.add_incoming(value, before)
            head.instructions.insert(0, node)
            builder.position_at_end(builder.block)
            return node

        def afresh(number: Carried) -> Carried:
            if number.loop is not self:
                return number
            value = entering.get(number) or lift(0, number.form, varies(number))
            phis.append(Carried(phi(value), number.form, number.kinds, loop=self))
            return phis[-1]

        start = transform(start, afresh, Carried, self.since)
        most = HIGHEST if self._count is None else max(1, span_of(self._count)[1])
        index = Number(phi(I32(0)), INT, span=(0, most - 1))
        active: Any = Number(phi(everyone), BOOL) if everyone else True
        lanes = {"mask": active, "looping": active} if everyone else {}
        work, loops = out.work, out.loops
        with out.having(scope=object(), counters=(*out.counters, index.value), **lanes):
            exits = attempt(partial(self._body, index, start))
            exits = {} if exits is NEVER else exits
            again, following = exits.pop(AGAIN, (False, start))
            following = under(again, partial(self.pass_on, following))
        if varies(again) and not everyone:
            self._survey.diverges = self.has_surprised = True
        widened = start if following is NEVER else join(start, following, self._widen)
        if self.has_surprised:
            return widened, {}

        latched: list[tuple[Any, Any]] = []
        if everyone:
            exits = {
                target: self._hold(active & when, value, phi, latched)
                for target, (when, value) in exits.items()
            }
            latched.append((active.value, lift(again := active & again, BOOL, True)))
        values = {} if following is NEVER else self._feed(start, following)
        latched += [(number.value, values.get(number, number.value)) for number in phis]
        latched.append((index.value, lift(index + 1, INT)))
        goes_on = lift(anywhere(again), BOOL)
        work, last = out.work - work, builder.block
        builder.position_at_end(porch)
        runs_whole = exits.keys() == {DONE}
        is_bounded = runs_whole and self._check_ahead(index, before, work)
        builder.branch(before)
        builder.position_at_end(last)
        hints = self._account(work, is_bounded, out.loops == loops, runs_whole)
        out.loops += self._count is None or not is_known(self._count)
        for node, value in latched:
            node.add_incoming(value, builder.block)
        after = out.function.append_basic_block()
        builder.cbranch(goes_on, head, after).set_metadata("llvm.loop", _hints(hints))
        builder.position_at_end(after)
        return start, exits

    def _hold(self, leaving: Any, value: Any, phi: Any, latched: list[Any]) -> tuple[Any, Any]:
        """Keep, for each lane, what it had in the pass in which it left by some exit."""

        def held(number: Any, usual: Any) -> Number:
            earlier = Number(phi(lift(usual, form_of(number), True)), form_of(number))
            kept = select(leaving, number, earlier)
            latched.append((earlier.value, kept.value))
            return Number(kept.value, kept.form, kinds_of(number), span_of(number))

        keep = cache(lambda number: held(number, filler(number)))
        return held(True, False), transform(value, keep, Number, self.since)

    def _check_ahead(self, index: Number, first: Any, work: int) -> bool:
        """Check before the loop that its counter stays within arrays, so that it can use SIMD.

        Say whether there were any such checks. A long loop has then been paid for.
        """
        out = emitter()
        inside = {id(block) for block in out.function.blocks[out.function.blocks.index(first) :]}
        limits = [
            limit
            for limit in out.limits
            if limit.counter is index.value and id(getattr(limit.bound, "parent", 0)) not in inside
        ]
        if not limits or varies(self._count):
            return False
        count = lift(self._count, INT)
        for limit in limits:
            _, failed, _ = limit.branch.operands
            passed = out.function.append_basic_block()
            out.builder.cbranch(out.builder.icmp_signed(">", count, limit.bound), failed, passed)
            out.builder.position_at_end(passed)
            limit.branch.operands[0] = I1(False)
        if span_of(self._count)[1] * work > UNWATCHED_WORK:
            spend(work, out.builder.sext(count, I64))
        return True

    def _account(
        self, work: int, is_bounded: bool, is_innermost: bool, runs_whole: bool
    ) -> list[str]:
        """Count the loop's work, see that a long one can be interrupted, and return LLVM's hint."""
        out, count = emitter(), self._count
        most = HIGHEST if count is None else span_of(count)[1]
        is_fixed = count is not None and is_known(count)
        out.hazards += not is_fixed
        if most * work <= UNWATCHED_WORK:
            out.work += work * (most - 1)
        elif is_bounded or out.trusted:
            out.work += work * (most if is_fixed else USUAL_COUNT)
        elif is_innermost and count is not None and not varies(count):
            # LLVM makes two loops of this, and is then free to vectorize the short one.
            under(count > SHORT_COUNT, partial(spend, work))
            out.work += work * USUAL_COUNT
        else:
            spend(work)
        if out.width > 1:
            registers = out.width // machine.vector_floats()
            budget = UNROLLED_WORK if registers < 2 else UNROLLED_IN_PACKS // registers
            # LLVM would print a warning if it could not count the passes.
            is_small = is_fixed and runs_whole and most * work <= budget
            is_bulky = registers > 1 and work * registers > BULKY_PASS
            way = "full" if is_small else "disable" if is_bulky else "runtime.disable"
            return [f'!"llvm.loop.unroll.{way}"']
        return ['!"llvm.loop.interleave.count", i32 1']  # Most are too short for more.


def _hints(hints: list[str]) -> Any:
    """Return a loop's metadata. It has to refer to itself, which llvmlite has no means for."""
    module = emitter().module
    node = ir.MDValue(module, [], name=str(len(module.metadata)))
    inner = "".join(f", !{{{hint}}}" for hint in hints)
    node.descr = lambda text: text.append(f"distinct !{{{node.get_reference()}{inner}}}")
    return node


def spend(work: int, times: Any = ONCE) -> None:
    """Count down the kernel's fuel, and let Python see to its signals whenever that runs out."""
    if not (out := emitter()).has_frame:
        return
    builder, fuel = out.builder, out.word(machine.FUEL)
    left = builder.sub(builder.load(fuel, typ=I64), builder.mul(I64(work), times))
    builder.store(left, fuel)
    with builder.if_then(builder.icmp_signed("<", left, I64(0)), likely=False):
        builder.store(I64(machine.FULL_TANK), fuel)
        poll = builder.load(out.word(machine.POLL), typ=ir.FunctionType(I32, [I32]).as_pointer())
        out.leave_if(builder.icmp_signed("<", builder.call(poll, [I32(0)]), I32(0)))


def counted(count: Any, body: Body, first: Any, run: Callable[[Body], Exits]) -> Exits:
    """Compile up to `count` passes. `run` makes a loop of the body that it is given."""

    def one_pass(index: Any, variables: dict[Any, Any]) -> Exits:
        exits = body(index, variables)
        if AGAIN in exits:
            is_only = len(exits) == 1
            when, variables = exits.pop(AGAIN)
            more = index + 1 < count
            ends: Exits = {DONE: (opposite(more), variables), AGAIN: (more, variables)}
            add_exits(exits, True if is_only else when, ends)
        return exits

    exits: Exits = {}
    starts = count > 0
    add_exits(exits, opposite(starts), {DONE: (True, first)})
    add_exits(exits, starts, under(starts, partial(run, one_pass)))
    return exits


def repeat(count: Any, step: Callable[[Any, Any], Any], total: Any = None) -> Any:
    """Compile `total = step(index, total)` for each index below a count, and return the total."""
    if is_known(count) and count <= SPELT_OUT:
        for index in range(count):
            total = step(index, total)
        return total

    def body(index: Any, variables: dict[Any, Any]) -> Exits:
        return {AGAIN: (True, {0: step(index, variables[0])})}

    first = {0: total}
    exits = counted(count, body, first, lambda one_pass: Loop(one_pass, count).run(first))
    return one_of(exits.values())[0]


def over(
    shape: Sequence[Any], step: Callable[[tuple[Any, ...], Any], Any], total: Any = None
) -> Any:
    """Like `repeat`, for each index of a shape in row-major order."""

    def from_axis(index: tuple[Any, ...], total: Any) -> Any:
        if len(index) == len(shape):
            return step(index, total)
        return repeat(shape[len(index)], lambda i, total: from_axis((*index, i), total), total)

    return from_axis((), total)
