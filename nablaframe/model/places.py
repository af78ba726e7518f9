"""Where in a batch of windows a value is read or edited."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from nablaframe.errors import UserError
from nablaframe.model.interface import Ints

Positions: TypeAlias = int | Sequence[int] | Ints | None
"""Every position, one, several, or a row of positions for each window. Negative ones count from the end."""

Values = TypeVar("Values", bound=NDArray[Any])


def by_position(hook: str, value: Values) -> Values:
    """A view with positions on axis 1, or back: attention's square arrays have their heads there."""
    return value.swapaxes(1, 2) if hook.endswith(("hook_pattern", "hook_attn_scores")) else value


def resolve_positions(at: Positions, windows: int, length: int, where: str = "at") -> Ints:
    """The positions as [window, slot]."""
    given = np.atleast_2d(np.arange(length) if at is None else at)
    if given.ndim > 2 or len(given) not in (1, windows) or not given.size or given.dtype.kind not in "iu":
        remedy = f"Give whole numbers: one, a list, or an array with a row for each of the {windows} windows."
        raise UserError.at(where, f"positions of shape {given.shape} and type {given.dtype} don't fit.", remedy)
    if given.min() < -length or given.max() >= length:
        outside = given.max() if given.max() >= length else given.min()
        raise UserError.at(where, f"position {outside} is outside a window of {length} tokens.")
    return np.broadcast_to(given % length, (windows, given.shape[1]))


@dataclass(frozen=True)
class Span:
    """The part of a batch that is being computed: some of its windows, from one position on."""

    windows: int
    length: int
    rows: slice
    start: int = 0

    def locate(self, at: Positions) -> Ints:
        """The positions as [window, slot] indices into this part."""
        given = np.atleast_2d(np.arange(self.length) if at is None else at)
        return np.asarray(np.broadcast_to(given, (self.windows, given.shape[1]))[self.rows] % self.length - self.start)
