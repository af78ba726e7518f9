"""Labelled positions: what naming reads, and where a donor patch finds its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from nablaframe.errors import UserError
from nablaframe.model.interface import Ints
from nablaframe.zoo import Task, token_at
from nablaframe.zoo.task import PARTS, Part

TOKENS = {f"token(p{offset:+d})" if offset else "token(p)": token_at(offset) for offset in (0, -1, -2, -3, 1)}

Windows: TypeAlias = Ints | Sequence[Sequence[int]]
"""Token ids, a row for each window. Rows may differ in length."""


def padded(windows: Windows, name: str, shortest: int = 1) -> tuple[Ints, Ints]:
    """As [window, position], with each one's length. Padding goes on the right, where no real token attends to it."""
    rows = [np.asarray(window) for window in windows]
    if not rows or any(row.ndim != 1 or len(row) < shortest or row.dtype.kind not in "iu" for row in rows):
        raise UserError.at(name, f"it should be lists of token ids, each of at least {shortest}.")
    lengths = np.array([len(row) for row in rows])
    ids = np.zeros((len(rows), lengths.max()), np.int32)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return ids, lengths


@dataclass(frozen=True, eq=False)
class Sample:
    tokens: Ints
    """[window, position], as the model reads them."""
    positions: Sequence[int] | Ints
    """The same in every window, or a row for each."""
    labels: Mapping[str, Ints]
    """Each description's value as [window, one of `positions`]; -1 where it has none."""

    def __post_init__(self) -> None:
        shape = len(self.tokens), np.shape(self.positions)[-1]
        for name, values in self.labels.items():
            if np.shape(values) != shape or np.asarray(values).dtype.kind not in "iu":
                raise UserError.at(name, f"its labels should be integers of shape {shape}, not {np.shape(values)}.")

    def values(self, description: str) -> Ints:
        """One for each row, in the order of windows and then positions."""
        if description not in self.labels:
            raise UserError.at(description, "the sample has no such labels.", f"It has: {', '.join(self.labels)}.")
        return np.ravel(self.labels[description])


Samples = Mapping[Part, Sample]
"""One to fit thresholds and means on, one to choose units on, one to score."""


def task_samples(task: Task, count: int, positions: Sequence[int] | None = None) -> Samples:
    """Held-out windows, labelled with the planted variables and nearby tokens; by default at the task's positions."""
    at, variables = list(task.positions if positions is None else positions), {**task.variables}
    variables |= {name: variable for name, variable in TOKENS.items() if name not in variables}
    windows = {part: task.windows(part, count) for part in PARTS}
    return {
        part: Sample(each[:, :-1], at, {name: variable(each)[:, at] for name, variable in variables.items()})
        for part, each in windows.items()
    }
