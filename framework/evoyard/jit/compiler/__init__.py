"""numba, taught Evoyard's dialect of Python: 32-bit numbers, SIMD packs, and no allocation.

numba reads the bytecode, infers types and emits LLVM IR. The modules here decide what each
operation means (`rules`, filled by `arithmetic`, `approximations`, `indexing`, `library`,
`records` and `loops`), then join the functions of one kernel and optimize them as a whole
(`linking`).
"""

from evoyard.jit.compiler import approximations, arithmetic, indexing, library, loops, records
from evoyard.jit.compiler.entry import compile_kernel

__all__ = [
    "approximations",
    "arithmetic",
    "compile_kernel",
    "indexing",
    "library",
    "loops",
    "records",
]
