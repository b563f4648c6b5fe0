"""Users' own problems: Gymnasium environments and plain functions."""
