"""Moutarde's foraging animat."""
