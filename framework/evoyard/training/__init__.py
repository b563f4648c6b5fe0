"""The training loop, and the two ways in which it advances: by a search, or by a learner."""
