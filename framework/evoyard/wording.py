"""Numbers as people read them."""

import math
from collections.abc import Mapping


def figure(value: float | None) -> str:
    """Write a score to about four digits."""
    if value is None or math.isnan(value):
        return "-"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value + 0.0:.4g}"


def figures(values: Mapping[str, float]) -> str:
    """Write some scores or metrics, each after its name."""
    return ", ".join(f"{name} {figure(value)}" for name, value in values.items())


def amount(value: float) -> str:
    """Write a count with a metric prefix."""
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= 0.9995 * size:
            return f"{value / size:.3g} {prefix}" if value < 999.5e9 else f"{value:.3g}"
    return f"{value:.0f}"


def duration(seconds: float) -> str:
    """Write a time."""
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
