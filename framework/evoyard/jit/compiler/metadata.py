"""The hints that loops carry to LLVM. llvmlite cannot build them: they refer to themselves."""

from dataclasses import dataclass

UNROLL_HINT = "llvm.loop.unroll.full"
PARALLEL_HINT = "llvm.loop.parallel_accesses"
SPARE_LANES = "evoyard.spare_lanes"
"""A constant for how far past its end a lane loop may run, set once it is known to vectorize."""


@dataclass(frozen=True)
class Node:
    """Stands for one node of `DEFINITIONS` in an instruction's metadata."""

    number: int

    def get_reference(self) -> str:
        """Return the node's name in LLVM's text."""
        return f"!{self.number}"


INNER_LOOP, LANE_LOOP, LANE_ACCESS = Node(9000), Node(9001), Node(9002)
# Inner loops are short: with several vectors to a pass, most items would be left over.
DEFINITIONS = f"""
!9000 = distinct !{{!9000, !{{!"{UNROLL_HINT}"}}, !{{!"llvm.loop.interleave.count", i32 1}}}}
!9001 = distinct !{{!9001, !{{!"{PARALLEL_HINT}", !9002}},
    !{{!"llvm.loop.interleave.count", i32 1}}, !{{!"llvm.loop.unroll.disable"}}}}
!9002 = distinct !{{}}
"""
