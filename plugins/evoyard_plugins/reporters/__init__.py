"""Reporters, which watch a run."""
