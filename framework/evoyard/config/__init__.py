"""From what users write (`draft`) to what a run needs (`schema`), by way of `resolving`."""
