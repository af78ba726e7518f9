"""Vectors and matrices as tuples, so that no case can change another's. Shapes that don't fit raise ValueError."""

import math

Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]
"""Its rows."""


def _paired(u: Vector, v: Vector) -> list[tuple[float, float]]:
    if len(u) != len(v):
        raise ValueError(f"a vector of length {len(u)} does not fit one of length {len(v)}")
    return list(zip(u, v, strict=True))


def dot(u: Vector, v: Vector) -> float:
    return math.fsum(a * b for a, b in _paired(u, v))


def add(u: Vector, v: Vector) -> Vector:
    return tuple(a + b for a, b in _paired(u, v))


def scale(factor: float, v: Vector) -> Vector:
    return tuple(factor * a + 0.0 for a in v)  # adding zero turns −0.0 into 0.0


def relu(v: Vector) -> Vector:
    return tuple(max(0.0, a) for a in v)


def squared_error(u: Vector, v: Vector) -> float:
    return math.fsum((a - b) ** 2 for a, b in _paired(u, v))


def largest_gap(u: Vector, v: Vector) -> float:
    return max(abs(a - b) for a, b in _paired(u, v))


def matvec(matrix: Matrix, v: Vector) -> Vector:
    return tuple(dot(row, v) for row in matrix)


def transpose(matrix: Matrix) -> Matrix:
    if len({len(row) for row in matrix}) > 1:
        raise ValueError(f"rows of lengths {[len(row) for row in matrix]} are no matrix")
    return tuple(zip(*matrix, strict=True))
