"""Instances of a swap: a variable holds one value somewhere, and we ask the model to act as if it held another."""

from dataclasses import dataclass, fields

import numpy as np

from nablaframe.errors import UserError
from nablaframe.model.interface import Bools, Ints
from nablaframe.randomness import stream
from nablaframe.zoo import induction, modular_addition, two_hop
from nablaframe.zoo.task import absent


@dataclass(frozen=True, eq=False)
class Swaps:
    """One instance a window. Every field but `tokens` has one number for each."""

    tokens: Ints
    at: Ints
    """Where the variable is edited."""
    old: Ints
    new: Ints
    read_at: Ints
    """Where the prediction is read."""
    old_answer: Ints
    new_answer: Ints
    """What the model predicts there if it follows."""

    def __post_init__(self) -> None:
        for name in [field.name for field in fields(self)][1:]:
            given = getattr(self, name)
            if not isinstance(given, np.ndarray) or given.shape != (len(self.tokens),) or given.dtype.kind not in "iu":
                raise UserError.at(name, f"it should be an array of {len(self.tokens)} integers, one for each window.")

    def __getitem__(self, rows: slice | Ints | Bools) -> "Swaps":
        return Swaps(*(getattr(self, field.name)[rows] for field in fields(self)))

    def in_order(self) -> "Swaps":
        """By position, so that a cached pass can resume each chunk of windows as late as possible."""
        return self[np.argsort(self.at, kind="stable")]


def intermediate_swaps(count: int) -> Swaps:
    """Two-hop's b at `⇒`, for another subject in the window than a and b."""
    windows = two_hop.TASK.windows("score", count)
    b, subjects = two_hop.intermediate(windows), windows[:, two_hop.SUBJECTS]
    others = subjects[(subjects != b[:, None]) & (subjects != windows[:, [two_hop.QUERY_AT]])].reshape(count, -1)
    new, at = (
        others[np.arange(count), stream("swaps").randint(others.shape[1], size=count)],
        np.full(count, two_hop.ASK_AT),
    )
    return Swaps(windows[:, :-1], at, b, new, at, windows[:, two_hop.ANSWER_AT], two_hop.object_of(windows, new))


def answer_swaps(count: int) -> Swaps:
    """Two-hop's c at `⇒`, for an entity that is absent from the window."""
    windows = two_hop.TASK.windows("score", count)
    at = np.full(count, two_hop.ASK_AT)
    return _token_swaps(windows, at, at, two_hop.ENTITIES)


def copied_token_swaps(count: int) -> Swaps:
    """Induction's next token at a mechanism position, for one that is absent from the window."""
    at = stream("swap positions").choice(induction.TASK.positions, count)
    return _token_swaps(induction.TASK.windows("score", count), at, at, induction.VOCABULARY)


def source_token_swaps(count: int) -> Swaps:
    """Induction's token at s, where 1 ≤ s ≤ P, read at the mechanism position s + P − 1 that copies it."""
    windows, positions = induction.TASK.windows("score", 3 * count), induction.TASK.positions
    periods = induction.period(windows)
    first, last = np.maximum(1, positions[0] + 1 - periods), np.minimum(periods, positions[-1] + 1 - periods)
    rows = np.flatnonzero(first <= last)[:count]
    at = stream("swap positions").randint(first[rows], last[rows] + 1)
    return _token_swaps(windows[rows], at, at + periods[rows] - 1, induction.VOCABULARY)


def term_swaps(variable: str, count: int) -> Swaps:
    """Modular addition's a, b or sum at `=`, for any other value."""
    task, modulus = modular_addition.TASK, modular_addition.MODULUS
    windows, shift = task.windows("score", count), stream("swaps").randint(1, modulus, count)
    old, total, at = task.values(variable, windows)[:, 0], windows[:, -1], np.full(count, task.positions[0])
    return Swaps(windows[:, :-1], at, old, (old + shift) % modulus, at, total, (total + shift) % modulus)


def _token_swaps(windows: Ints, at: Ints, read_at: Ints, among: int) -> Swaps:
    old, new = windows[np.arange(len(windows)), read_at + 1], absent(stream("swaps"), windows, among)
    return Swaps(windows[:, :-1], at, old, new, read_at, old, new)
