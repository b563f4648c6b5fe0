"""Heads: from outputs to an action."""
