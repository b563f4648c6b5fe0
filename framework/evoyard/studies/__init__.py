"""Many runs and one defensible figure: `plan`, `running`, `results`, `statistics`, `tables`."""
