"""Steering: swap the units that are named for one value to another's, and count the predictions that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nablaframe.meters.naming import Sets
from nablaframe.meters.rates import Rate
from nablaframe.meters.swaps import Swaps
from nablaframe.meters.units import Units
from nablaframe.model import Add, Cached, Edit, wrap
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.randomness import Random, stream

SET = 4  # Units in a value's set.
SPARED = 8  # A null leaves alone this many of each value's best units.
ALWAYS_ON = 0.9  # And any unit that is active in this share of rows, which acts as a bias.


@dataclass(frozen=True)
class Steering:
    follows: Rate
    null: Rate


def edit_units(units: Units, swaps: Swaps, change: Floats) -> Edit:
    """A change, as [instance, unit], is added at the site, so a dictionary's error term stays as it was."""
    return Add(units.site.writes, units.write(change)[:, None], at=swaps.at[:, None])


class Bench:
    """Instances with their clean pass, on which many edits can be tried."""

    def __init__(self, model: Any, swaps: Swaps) -> None:
        self.model, self.swaps = wrap(model), swaps
        self.cached = Cached(self.model, swaps.tokens)

    def read(self, hook: str, at: Ints, edits: Sequence[Edit] = ()) -> Floats:
        """[instance, …], at one position of each."""
        return self.cached.run(edits, [hook], at[:, None])[hook][:, 0]

    def codes(self, units: Units) -> Floats:
        """[instance, unit], where the variable is edited."""
        units.check(self.model)
        return units.encode(self.read(units.site.reads, self.swaps.at))

    def predictions(self, edits: Sequence[Edit] = ()) -> Ints:
        return np.asarray(self.read("logits", self.swaps.read_at, edits).argmax(-1))

    def follows(self, units: Units, change: Floats) -> Rate:
        return Rate.of(self.predictions([edit_units(units, self.swaps, change)]) == self.swaps.new_answer)


def steer(bench: Bench, sets: Sets) -> Steering:
    """By `swap_sets`, beside its null."""
    codes = bench.codes(sets.units)
    return Steering(
        *(bench.follows(sets.units, rule(sets, bench.swaps, codes)) for rule in (swap_sets, swap_at_random))
    )


def members(sets: Sets, values: Ints) -> Bools:
    """[instance, unit]: each value's set. A unit that is never active with a value is not in its set."""
    return np.asarray(sets.best(values, SET) & (sets.f1[sets.index(values)] > 0))


def swap_sets(sets: Sets, swaps: Swaps, codes: Floats) -> Floats:
    """The change that subtracts the old value's set, and adds the new one's at its mean where that value holds."""
    return np.asarray(members(sets, swaps.new) * sets.means[sets.index(swaps.new)] - members(sets, swaps.old) * codes)


def swap_at_random(sets: Sets, swaps: Swaps, codes: Floats) -> Floats:
    """Its null: four random active units go out, and four inactive ones come in at the new set's amounts."""
    random, free = stream("null"), (sets.firing > 0) & (sets.firing < ALWAYS_ON)
    change, rows = np.zeros_like(codes), np.arange(len(codes))[:, None]
    leaving, real = _draw(random, (codes > 0) & (sets.firing < ALWAYS_ON) & ~sets.best(swaps.old, SPARED))
    change[rows, leaving] -= codes[rows, leaving] * real
    coming, real = _draw(random, (codes <= 0) & free & ~sets.best(swaps.new, SPARED))
    amounts = members(sets, swaps.new) * sets.means[sets.index(swaps.new)]
    change[rows, coming] += amounts[rows, np.argsort(-np.abs(amounts))[:, :SET]] * real
    return change


def best_of_both(sets: Sets, swaps: Swaps, k: int) -> Bools:
    """[instance, unit]: the k best units for the old value, and the k best for the new."""
    return sets.best(swaps.old, k) | sets.best(swaps.new, k)


def to_means(sets: Sets, swaps: Swaps, codes: Floats, chosen: Bools) -> Floats:
    """The change that sets the chosen units to their means where the new value holds."""
    return np.asarray(chosen * (sets.means[sets.index(swaps.new)] - codes))


def as_many_at_random(chosen: Bools) -> Bools:
    """The null of a choice of units."""
    return np.take_along_axis(chosen, stream("null").random_sample(chosen.shape).argsort(), 1)


def _draw(random: Random, allowed: Bools) -> tuple[Ints, Bools]:
    """A set's worth of units for each instance, and which of them are allowed: there may be too few."""
    drawn = np.argsort(np.where(allowed, random.random_sample(allowed.shape), 2))[:, :SET]
    return drawn, np.take_along_axis(allowed, drawn, 1)
