"""Writes a policy as a program that needs no Evoyard, from the same source that trained it."""
