"""Angles, for the tasks that swing."""

import math


def wrapped(angle: float) -> float:
    """Return the same direction between -pi and pi."""
    return (angle + math.pi) % math.tau - math.pi
