"""Runs work in other processes: on this machine (`pool`), or on a Dask cluster (`cluster`)."""
