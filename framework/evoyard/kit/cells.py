"""A set of grid cells that a task can keep in its state."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from evoyard.arrays import Array
from evoyard.kit.numbers import count_bits, where, wrap

# Up to this many words, visiting them all is faster than addressing one on each SIMD lane.
SCANNED_WORDS = 16


class CellSet:
    """A set of the integers from 0 to `cells` - 1, used like Python's `set`."""

    def __init__(self, cells: int) -> None:
        self.words = np.zeros((cells + 31) // 32, np.int32)

    @classmethod
    def of(cls, words: Array) -> Self:
        """Return the set that has some words as its own."""
        cells = cls(0)
        cells.words = words
        return cells

    def __contains__(self, cell: int) -> bool:
        place, word = cell >> 5, 0
        if len(self.words) <= SCANNED_WORDS:
            for index in range(len(self.words)):
                word = where(place == index, int(self.words[index]), word)
        elif 0 <= place < len(self.words):
            word = int(self.words[place])
        return word & (1 << (cell & 31)) != 0

    def __len__(self) -> int:
        count = 0
        for index in range(len(self.words)):
            count += count_bits(self.words[index])
        return count

    def __iter__(self) -> Iterator[int]:
        """List the cells in order. This is for plain Python, such as `draw`."""
        bits = np.unpackbits(self.words.astype("<i4").view(np.uint8), bitorder="little")
        return iter(np.flatnonzero(bits).tolist())

    def add(self, cell: int) -> None:
        """Put a cell in the set."""
        self._change(cell, -1)

    def discard(self, cell: int) -> None:
        """Take a cell out of the set, if it is there."""
        self._change(cell, 0)

    def _change(self, cell: int, fill: int) -> None:
        place, bit = cell >> 5, 1 << (cell & 31)
        if len(self.words) <= SCANNED_WORDS:
            for index in range(len(self.words)):
                word = int(self.words[index])
                self.words[index] = where(place == index, wrap(word & ~bit | fill & bit), word)
        elif 0 <= place < len(self.words):
            self.words[place] = wrap(int(self.words[place]) & ~bit | fill & bit)
