"""Searches and learners."""
