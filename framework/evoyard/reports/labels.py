"""Makes names fit a figure."""

import re
import textwrap
from collections.abc import Sequence

SEPARATOR = re.compile(r"(, | \+ | (?=\S+=))")


def distinct(names: Sequence[str]) -> list[str]:
    """Leave out of each name the parts that all of them have."""
    parts = [SEPARATOR.split(name) for name in names]
    shared = set.intersection(*(set(own[::2]) for own in parts))
    labels = []
    for own in parts:
        pairs = zip(["", *own[1::2]], own[::2], strict=True)
        kept = [text for pair in pairs if pair[1] not in shared for text in pair]
        labels.append("".join(kept[1:]))
    return labels if all(labels) and len(set(labels)) == len(labels) else list(names)


def fitted(label: str, width: int) -> str:
    """Break a label into lines of so many characters, as text that matplotlib leaves alone."""
    return textwrap.fill(label, width).replace("$", r"\$")
