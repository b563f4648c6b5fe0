"""Reads from a kernel's optimized LLVM IR whether its loops use SIMD lanes, and if not, why."""

import re

from evoyard.jit.compiler.metadata import PARALLEL_HINT


def scalar_reason(text: str) -> str | None:
    """Return the likely reason that some loop stayed scalar, or None if none did."""
    if " alloca " in text:  # Lanes would share it, so they must not run in parallel.
        return "it makes an array at each step. Keep the array in the state, or use a tuple"
    if calls := re.findall(
        r"call [^@\n]*@(?:llvm\.(pow|a?sinh?|a?cosh?|a?tanh?|log\w*|exp\d*)\.|(?!llvm\.)(\w+))",
        text,
    ):
        return f"it calls the C library's {''.join(calls[0])}, which works on one number at a time"
    loops = [set(re.findall(r"!llvm\.loop (!\d+)", jump)) for jump in _closing_jumps(text)]
    scalar = [loop for loop in loops if not loop & _marked(text, "llvm.loop.isvectorized")]
    if not scalar:
        return None
    if any(not loop & _marked(text, PARALLEL_HINT) for loop in loops):
        return (
            "it has a loop whose length is not a constant: a `while`, a `break`, or a range over "
            "an option that is not of type `Size`"
        )
    return "LLVM expects no gain, which happens when most of the work is reading or writing tables"


def _marked(text: str, hint: str) -> set[str]:
    """Return the metadata nodes of the loops that carry a hint."""
    found = re.search(rf'(?m)^(!\d+) = !\{{!"{hint}"', text)
    return set(re.findall(rf"(?m)^(!\d+) = distinct !\{{.*{found[1]}\b", text)) if found else set()


def _closing_jumps(text: str) -> list[str]:
    """Return the text of each block that jumps back to the head of a loop."""
    body = text[text.index("\ndefine ") :].partition("\n}")[0]
    entry, *rest = re.split(r'(?m)^"?([^\s":]+)"?:.*$', body)
    blocks = dict(zip(rest[::2], rest[1::2], strict=True))
    jumps, finished, path = [], set(), set()

    def visit(name: str, block: str) -> None:
        path.add(name)
        for target in re.findall(r'label %"?([^\s",\]]+)', block):
            if target in path:
                jumps.append(block)
            elif target not in finished:
                visit(target, blocks[target])
        path.remove(name)
        finished.add(name)

    first = ("", entry) if "label %" in entry or not blocks else next(iter(blocks.items()))
    visit(*first)
    return jumps
