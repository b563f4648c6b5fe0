"""Controllers: from an observation and a memory to outputs."""
