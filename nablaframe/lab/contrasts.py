"""What is captured at an MLP, and the arithmetic on it: the block-0 control, the selection, and the contrasts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from nablaframe.lab.check import Check
from nablaframe.lab.prompts import Prompt
from nablaframe.lab.vectors import Vector, largest_gap

CONTROL_BLOCK, COMPARED_BLOCK = 0, 2
SELECTED = 3
SAME = 1e-5  # Float32 sums in another order differ by less. A contrast this small has no direction.


@dataclass(frozen=True)
class Boundaries:
    """One MLP, with a row for each position. Signs are kept."""

    z: Sequence[Vector]
    h: Sequence[Vector]
    delta: Sequence[Vector]

    @property
    def last(self) -> Vector:
        return (*self.z[-1], *self.h[-1], *self.delta[-1])

    @property
    def whole(self) -> Vector:
        return tuple(value for row in (*self.z, *self.h, *self.delta) for value in row)


@dataclass(frozen=True)
class Capture:
    prompt: Prompt
    blocks: dict[int, Boundaries]
    checks: tuple[Check, ...]

    @property
    def compared(self) -> Vector:
        return self.blocks[COMPARED_BLOCK].h[-1]


@dataclass(frozen=True)
class Contrast:
    unit: int
    pair: str
    first: float
    second: float
    difference: float
    direction: int


def spread(vectors: Sequence[Vector]) -> float:
    """The largest difference in any coordinate between any two."""
    return max(largest_gap(u, v) for u, v in combinations(vectors, 2))


def mean_contrasts(activations: Sequence[Vector]) -> list[float]:
    """For each unit. The activations come pair by pair: first context, second context."""
    pairs = list(zip(activations[::2], activations[1::2], strict=True))
    return [fmean(first[unit] - second[unit] for first, second in pairs) for unit in range(len(activations[0]))]


def select(means: Sequence[float]) -> list[int]:
    """The units whose contrasts are largest in size. A tie goes to the smaller index."""
    return sorted(range(len(means)), key=lambda unit: (-abs(means[unit]), unit))[:SELECTED]


def contrast(unit: int, pair: str, first: Vector, second: Vector) -> Contrast:
    difference = first[unit] - second[unit]
    return Contrast(unit, pair, first[unit], second[unit], difference, (difference > SAME) - (difference < -SAME))


def worst(checks: Sequence[Check]) -> list[Check]:
    """Each check once, with its largest error."""
    names = dict.fromkeys(check.what for check in checks)
    return [max((check for check in checks if check.what == name), key=lambda check: check.error) for name in names]
