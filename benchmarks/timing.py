"""How the benchmarks time and print."""

import os
import time
from contextlib import contextmanager

CORES = sorted(os.sched_getaffinity(0))


def fastest(function, seconds=1.0, least=3):
    """The shortest of several timings, after one call to warm up."""
    function()
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < deadline:
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return min(times)


def pin():
    """Keep this thread, and all threads and processes that it starts, on one core."""
    os.sched_setaffinity(0, CORES[-1:])


@contextmanager
def all_cores():
    os.sched_setaffinity(0, CORES)
    try:
        yield
    finally:
        pin()


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(title, *header):
    print(f"\n### {title}\n")
    row(*header)
    row(*["---"] * len(header))
