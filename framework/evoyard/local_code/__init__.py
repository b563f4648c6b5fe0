"""The Python files that a config names, which behave as they would under `python`.

`scanning` finds the files that belong to one, `copies` chooses between a run's copy and the
original, `loading` runs it, and `references` lets options and other processes refer to its members.
"""

from evoyard.local_code.loading import is_local, load_file
from evoyard.local_code.references import IN_MEMORY, CodeReference, free_name, references_of
from evoyard.local_code.scanning import with_helpers

__all__ = [
    "IN_MEMORY",
    "CodeReference",
    "free_name",
    "is_local",
    "load_file",
    "references_of",
    "with_helpers",
]
