"""Several animats that forage together."""
