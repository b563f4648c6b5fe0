"""What runs and studies keep on disk. Nothing is pickled, and each file has a format version."""
