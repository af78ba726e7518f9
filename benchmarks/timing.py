"""Timing for the side-by-side benchmarks."""

import time
from collections.abc import Callable, Mapping


def best_of(rounds: int, rivals: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Each rival's least CPU time, in seconds. They take turns, after one call to warm up."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, work in rivals.items():
            started = time.process_time()
            work()
            times[name].append(time.process_time() - started)
    return {name: min(taken[1:]) for name, taken in times.items()}
