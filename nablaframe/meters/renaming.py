"""What becomes of neurons' names between two checkpoints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.meters.naming import NAMED, Naming
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.randomness import stream


@dataclass(frozen=True, eq=False)
class BestNames:
    """Each neuron's best name at one checkpoint, as [block, neuron]."""

    description: Ints
    value: Ints
    f1: Floats

    @classmethod
    def of(cls, namings: Sequence[Naming]) -> "BestNames":
        return cls(
            np.stack([each.names.description[each.best] for each in namings]),
            np.stack([each.names.value[each.best] for each in namings]),
            np.stack([each.score for each in namings]),
        )

    @property
    def named(self) -> Bools:
        return self.f1 >= NAMED


@dataclass(frozen=True)
class Persistence:
    named_before: int
    lost: int
    """Of those, the neurons that have no name afterwards."""
    unrelated: int
    """And those whose new name has another description and another value."""
    shuffled: float
    """The median of that count, with the later names permuted among the neurons that are named at both times."""


@dataclass(frozen=True)
class Reuse:
    recruits: int
    """The neurons that end up named for the description."""
    named_before: float | None
    """The share of them that had any name before."""
    base_rate: float | None
    """The share that had one in their blocks, with a block weighted by its recruits."""


def persistence(before: BestNames, after: BestNames, shuffles: int) -> Persistence:
    both, random = before.named & after.named, stream("shuffles")

    def unrelated(order: Ints) -> int:
        other_description = before.description[both] != after.description[both][order]
        return int((other_description & (before.value[both] != after.value[both][order])).sum())

    shuffled = float(np.median([unrelated(random.permutation(both.sum())) for _ in range(shuffles)]))
    lost = int((before.named & ~after.named).sum())
    return Persistence(int(before.named.sum()), lost, unrelated(np.arange(both.sum())), shuffled)


def reuse(before: BestNames, after: BestNames, description: int) -> Reuse:
    recruits = after.named & (after.description == description)
    if not recruits.any():
        return Reuse(0, None, None)
    base_rate = float(np.average(before.named.mean(1), weights=recruits.sum(1)))
    return Reuse(int(recruits.sum()), float(before.named[recruits].mean()), base_rate)
