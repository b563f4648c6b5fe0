"""`python -m evoyard` is the `evoyard` command."""

from evoyard.cli import main

main(prog_name="evoyard")
