"""Imports rich, which draws from the global `random`, and puts that generator back."""

import random
from importlib import import_module

_state = random.getstate()
import_module("rich.style")
random.setstate(_state)
