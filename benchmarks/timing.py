"""Timing for the side-by-side benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
NABLAFRAME = (sys.executable, "-m", "nablaframe")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def cost(command: Sequence[str | Path], folder: Path = ROOT, rounds: int = 3) -> Cost:
    """Of the quickest of several runs, each in a new process. Linux only."""
    costs = []
    for _ in range(rounds):
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert process.stderr
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command} failed: {message.decode()}")
        costs.append(Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3))
    return min(costs)


def first_build(command: Sequence[str | Path], folder: Path = ROOT, rounds: int = 3) -> Cost:
    """Each run has an empty folder to write to, and no compiled templates."""
    with tempfile.TemporaryDirectory() as scratch:
        places = (f"{scratch}/{round_}" for round_ in range(rounds))
        return min(cost(["env", f"XDG_CACHE_HOME={at}", *command, "--out", f"{at}/dist"], folder, 1) for at in places)


def best_of(rounds: int, rivals: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Each rival's least CPU time, in seconds. They take turns, after one call to warm up."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, work in rivals.items():
            started = time.process_time()
            work()
            times[name].append(time.process_time() - started)
    return {name: min(taken[1:]) for name, taken in times.items()}
