"""Three constructions with chosen weights: a small MLP, a triangle of features, and an orthogonal pair."""

from dataclasses import dataclass
from math import sqrt

from nablaframe.lab.vectors import Matrix, Vector, add, dot, matvec, relu, scale, squared_error, transpose


@dataclass(frozen=True)
class MLP:
    w_in: Matrix
    b_in: Vector
    w_out: Matrix
    b_out: Vector
    x: Vector
    score: Vector
    """The score is this vector's dot product with the new residual."""


@dataclass(frozen=True)
class Trace:
    zeroed: int | None
    """Counted from 1, as the lab counts the toy's units."""
    z: Vector
    h: Vector
    contributions: Matrix
    """For each unit, its activation times its output column."""
    delta: Vector
    y: Vector
    s: float


@dataclass(frozen=True)
class Dictionary:
    columns: Matrix
    """One direction for each feature."""
    inputs: Matrix
    """The feature strengths that the lab tries."""

    @property
    def dot_products(self) -> Matrix:
        return tuple(matvec(self.columns, column) for column in self.columns)


@dataclass(frozen=True)
class Recovery:
    a: Vector
    r: Vector
    readout: Vector
    reconstruction: Vector
    squared_error: float


TOY = MLP(
    w_in=((1, 1, 0), (0, -1, 1), (1, 0, -1), (-1, 1, 1)),
    b_in=(0, -1, 1, 1),
    w_out=((1, 0, -1, 1), (0, 1, 0, -2), (1, -1, 2, 0)),
    b_out=(0, 0.5, 0),
    x=(2, 0, 1),
    score=(1, 0, 1),
)
TRIANGLE = Dictionary(
    columns=((1, 0), (-0.5, sqrt(3) / 2), (-0.5, -sqrt(3) / 2)),
    inputs=((0, 2, 0), (1, 0, 1), (1, 2, 0), (1, 1, 1)),
)
ORTHOGONAL = Dictionary(columns=((sqrt(0.5), sqrt(0.5)), (sqrt(0.5), -sqrt(0.5))), inputs=((2, 1),))


def trace(mlp: MLP, zeroed: int | None = None) -> Trace:
    """The pass from x to y, with one unit's activation replaced by zero after the ReLU."""
    if zeroed is not None and not 1 <= zeroed <= len(mlp.b_in):
        raise ValueError(f"there is no unit {zeroed}: they run from 1 to {len(mlp.b_in)}")
    z = add(matvec(mlp.w_in, mlp.x), mlp.b_in)
    h = tuple(0.0 if unit == zeroed else value for unit, value in enumerate(relu(z), start=1))
    delta = add(matvec(mlp.w_out, h), mlp.b_out)
    contributions = tuple(map(scale, h, transpose(mlp.w_out)))
    y = add(mlp.x, delta)
    return Trace(zeroed, z, h, contributions, delta, y, dot(mlp.score, y))


def recover(dictionary: Dictionary, a: Vector) -> Recovery:
    """Encodes the strengths as r = Da, and reads them back as ReLU(Dᵀr)."""
    r = matvec(transpose(dictionary.columns), a)
    readout = matvec(dictionary.columns, r)
    return Recovery(a, r, readout, relu(readout), squared_error(relu(readout), a))
