"""The envelope of a name: the checkpoints at which it holds, read through the final dictionary."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from nablaframe.dictionaries.dictionary import Dictionary
from nablaframe.meters.naming import Names, Sets, f1_scores
from nablaframe.meters.rates import Rate
from nablaframe.meters.samples import Sample
from nablaframe.meters.steering import Bench, swap_sets
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Model


@dataclass(frozen=True)
class Reading:
    step: int
    f1: float
    """Of each value's best unit, averaged over the values."""
    follows: Rate


def read_name(checkpoints: Iterable[tuple[int, Model]], sets: Sets, swaps: Swaps) -> list[Reading]:
    """The sets, and the amounts that steering adds, are the final model's at every checkpoint."""
    sample = Sample(swaps.tokens, [0], {"old": swaps.old[:, None]})
    names = Names.of([sample])
    holds, best, readings = names.holds(sample), sets.f1.argmax(1)[sets.index(names.value)], []
    for step, model in checkpoints:
        units = sets.units.carried_to(model) if isinstance(sets.units, Dictionary) else sets.units
        bench = Bench(model, swaps)
        codes = bench.codes(units)
        f1 = float(f1_scores(holds, codes[:, best] > 0).diagonal().mean())
        readings.append(Reading(step, f1, bench.follows(units, swap_sets(replace(sets, units=units), swaps, codes))))
    return readings


def envelope(readings: Iterable[Reading], least: float) -> list[int]:
    """The steps at which both the F1 and the steering reach `least`."""
    return [each.step for each in readings if min(each.f1, each.follows.rate) >= least]
