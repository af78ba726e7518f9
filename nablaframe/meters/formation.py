"""When, in training, a curve rises."""

from collections.abc import Sequence

import numpy as np


def formation(steps: Sequence[int], curve: Sequence[float], levelled: float) -> tuple[int, int]:
    """From the checkpoint before the steepest rise, to the first after which it rises at under `levelled` of that."""
    slopes = np.diff(curve) / np.diff(steps)
    start = int(slopes.argmax())
    flat = (index for index in range(start + 1, len(slopes)) if slopes[index] < levelled * slopes[start])
    return steps[start], steps[next(flat, -1)]


def holds_from(steps: Sequence[int], holds: Sequence[bool]) -> int | None:
    """The first step from which something holds at every later checkpoint."""
    lapses = [index for index, held in enumerate(holds) if not held]
    first = lapses[-1] + 1 if lapses else 0
    return steps[first] if first < len(steps) else None
