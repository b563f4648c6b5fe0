"""The functions that `evoyard` exports. The command line is a thin layer over them."""
