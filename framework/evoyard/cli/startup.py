"""Imports the host for a command, which is most of a short command's time."""

import gc
from importlib import import_module


def import_host() -> None:
    """Import what lasts as long as the process, and keep the garbage collector away from it.

    Most of the time that this saves is at the exit. Plugins are imported afterwards, so what they
    leave open is still closed.
    """
    gc.disable()
    try:
        import_module("evoyard.api.runs")
        import_module("evoyard.cli.summaries")
    finally:
        gc.freeze()
        gc.enable()
