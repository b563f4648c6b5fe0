"""Runs episodes: many at once on SIMD lanes for scoring, and one at a time for learning."""
