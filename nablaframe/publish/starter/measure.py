"""Estimates pi from points in the unit square, drawn at random or from a shifted Halton sequence.

After a change here, run `python measure.py` and then `nablaframe seal`.
"""

import math
import random

from nablaframe import record

SEEDS = range(8)
BUDGETS = (16, 64, 256, 1024, 4096)


def halton(index: int, base: int) -> float:
    """The digits of `index` in this base, mirrored about the point."""
    value, scale = 0.0, 1.0
    while index:
        index, digit = divmod(index, base)
        scale /= base
        value += digit * scale
    return value


def draw(method: str, seed: int, count: int) -> list[tuple[float, float]]:
    rng = random.Random(seed)
    if method == "random":
        return [(rng.random(), rng.random()) for _ in range(count)]
    right, up = rng.random(), rng.random()
    return [((halton(i, 2) + right) % 1, (halton(i, 3) + up) % 1) for i in range(count)]


def trial(method: str, seed: int, count: int) -> dict[str, object]:
    estimate = 4 * sum(x * x + y * y <= 1 for x, y in draw(method, seed, count)) / count
    error = abs(estimate - math.pi) / math.pi
    return {"method": method, "seed": seed, "points": count, "estimate": estimate, "error": error}


if __name__ == "__main__":
    trials = [trial(method, seed, count) for method in ("random", "halton") for seed in SEEDS for count in BUDGETS]
    record("results", {"budget": max(BUDGETS), "trials": trials})
