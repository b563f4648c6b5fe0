"""Times each feature through each interface, beside the fastest peer where there is one.

    python benchmarks/speed.py [SECTION ...]

All is on one pinned core unless a row says otherwise, and each time is the best of several.
"""

import os
import sys
import tempfile

from timing import CORES, pin

pin()  # Before numpy and JAX start their threads.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Commands start as they do for users.

from against_jax import headline, race, shapes, swarms  # noqa: E402
from overheads import commands, overheads  # noqa: E402
from throughput import arrays, bridge, learners, loops, unmatched  # noqa: E402

from evoyard.jit import machine  # noqa: E402

SECTIONS = {
    section.__name__: section
    for section in (
        *(race, headline, shapes, swarms),
        *(unmatched, learners, bridge, arrays, loops),
        *(commands, overheads),
    )
}

if __name__ == "__main__":
    processor, bits = machine.processor()[0], 32 * machine.vector_floats()
    print(f"{processor}, {bits}-bit vectors, {len(CORES)} cores")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section]()
