"""Naming: which description and value does a unit's activity pick out best, by F1?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from nablaframe.errors import UserError
from nablaframe.meters.rates import Rate
from nablaframe.meters.samples import Sample, Samples
from nablaframe.meters.units import Neurons, Units
from nablaframe.model import Model, run
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.zoo.task import PARTS, UNDEFINED, Part

NAMED = 0.5  # The F1 from which a unit has a name.
OCCURRENCES = 5  # That a value needs in each sample, to be scored.
PERCENTILES = (50, 75, 90, 95, 99)


@dataclass(frozen=True, eq=False)
class Names:
    """Every description and value that a unit could be named for."""

    descriptions: tuple[str, ...]
    description: Ints
    """For each name, an index into `descriptions`."""
    value: Ints

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Names":
        """A description is left out if it never varies, or only repeats an earlier one."""
        kept: dict[str, Ints] = {}
        for name in samples[0].labels:
            labels = samples[0].values(name)
            if np.ptp(labels) and not any(np.array_equal(labels, samples[0].values(other)) for other in kept):
                counts = [np.unique(sample.values(name), return_counts=True) for sample in samples]
                frequent = [set(values[count >= OCCURRENCES]) - {UNDEFINED} for values, count in counts]
                kept[name] = np.array(sorted(set.intersection(*frequent)), np.int64)
        if not (sizes := [len(values) for values in kept.values()]) or not sum(sizes):
            raise UserError.at("labels", f"none varies and has a value {OCCURRENCES} times in each sample.")
        return cls(tuple(kept), np.repeat(np.arange(len(kept)), sizes), np.concatenate(list(kept.values())))

    def among(self, description: str) -> Ints:
        """The names that have this description, in the order of their values."""
        known = description in self.descriptions
        found = np.flatnonzero(known and self.description == self.descriptions.index(description))
        if not len(found):
            remedy = f"It must vary, differ from the earlier ones, and have a value {OCCURRENCES} times in each sample."
            raise UserError.at(description, f"it is not among the scored: {', '.join(self.descriptions)}.", remedy)
        return found

    def holds(self, sample: Sample) -> scipy.sparse.csr_array:
        """[name, row]: 1 where the name is true."""
        names, rows = [], []
        for index, description in enumerate(self.descriptions):
            own, labels = np.flatnonzero(self.description == index), sample.values(description)
            rows.append(np.flatnonzero(np.isin(labels, self.value[own])))
            names.append(own[np.searchsorted(self.value[own], labels[rows[-1]])])
        places = np.concatenate(names), np.concatenate(rows)
        return scipy.sparse.csr_array((np.ones(len(places[0]), np.float32), places), (len(self.value), len(labels)))


@dataclass(frozen=True, eq=False)
class Sets:
    """For each value of one variable, the units that pick it out best."""

    units: Units
    values: Ints
    f1: Floats
    """[value, unit], on the sample for choosing."""
    means: Floats
    """[value, unit]: the mean activation where the value holds, on the sample for fitting."""
    firing: Floats
    """The share of those rows in which each unit is active."""

    def best(self, values: Ints, k: int) -> Bools:
        """[instance, unit]: the k units with the highest F1 for each instance's value."""
        ranks = np.argsort(np.argsort(-self.f1, axis=1, kind="stable"), axis=1)
        return np.asarray((ranks < k)[self.index(values)])

    def index(self, values: Ints) -> Ints:
        if len(unknown := np.setdiff1d(values, self.values)):
            problem = f"{unknown[:5].tolist()} occur fewer than {OCCURRENCES} times in a sample, so they have no set."
            raise UserError.at("values", problem, "Name the units on more windows, or swap other values.")
        return np.searchsorted(self.values, values)


@dataclass(frozen=True, eq=False)
class Naming:
    units: Units
    names: Names
    best: Ints
    """Each unit's best name on the sample for choosing."""
    score: Floats
    """That name's F1 on the sample for scoring."""
    f1: Floats
    means: Floats
    firing: Floats

    def named(self, variable: str) -> Rate:
        """The share of the variable's values that some unit is named for."""
        return Rate.of(np.isin(self.names.among(variable), self.best[self.score >= NAMED]))

    def sets(self, variable: str) -> Sets:
        own = self.names.among(variable)
        return Sets(self.units, self.names.value[own], self.f1[own], self.means[own], self.firing)


def name_units(model: Model, samples: Samples, bases: Sequence[Units]) -> list[Naming]:
    """A naming for each dictionary or MLP, from one pass over each sample."""
    for units in bases:
        units.check(model)
    names, hooks = Names.of([samples[part] for part in PARTS]), sorted({units.site.reads for units in bases})
    holds = {part: names.holds(samples[part]) for part in PARTS}
    found = {part: run(model, samples[part].tokens, read=hooks, at=samples[part].positions) for part in PARTS}
    return [_name(units, names, holds, {part: found[part][units.site.reads] for part in PARTS}) for units in bases]


def f1_scores(holds: scipy.sparse.csr_array, active: Bools) -> Floats:
    """[name, unit], from [name, row] and [row, unit]."""
    both = holds @ active.astype(np.float32)
    return np.asarray(2 * both / np.maximum(holds.sum(1)[:, None] + np.count_nonzero(active, axis=0), 1))


def _name(
    units: Units, names: Names, holds: Mapping[Part, scipy.sparse.csr_array], rows: Mapping[Part, Floats]
) -> Naming:
    def activations(part: Part) -> Floats:
        return units.encode(rows[part].reshape(-1, rows[part].shape[-1]))

    fitting = activations("fit")
    fitted = isinstance(units, Neurons) and units.active_above == "threshold"
    threshold = _best_percentiles(fitting, holds["fit"]) if fitted else np.float32(0)
    chosen, scored = (f1_scores(holds[part], activations(part) > threshold) for part in PARTS[1:])
    best, means = chosen.argmax(0), holds["fit"] @ fitting / holds["fit"].sum(1)[:, None]
    return Naming(units, names, best, scored[best, np.arange(len(best))], chosen, means, (fitting > threshold).mean(0))


def _best_percentiles(activations: Floats, holds: scipy.sparse.csr_array) -> Floats:
    candidates = np.percentile(np.sort(activations.T), PERCENTILES, axis=1).astype(np.float32)
    choice = np.argmax([f1_scores(holds, activations > each).max(0) for each in candidates], axis=0)
    return np.asarray(candidates[choice, np.arange(len(choice))])
