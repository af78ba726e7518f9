"""The donor patch: a component's own output, taken from a row where the variable holds the new value."""

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.samples import Sample
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Edit, Replace
from nablaframe.model.interface import Floats, Ints
from nablaframe.randomness import stream


def choose_donors(donors: Sample, variable: str, swaps: Swaps) -> Ints:
    """For each instance, a random row of the sample in which the variable holds its new value."""
    labels = donors.values(variable)
    order = np.argsort(labels, kind="stable")
    first, stop = np.searchsorted(labels[order], swaps.new), np.searchsorted(labels[order], swaps.new, "right")
    if len(lacking := np.unique(swaps.new[first == stop])):
        raise UserError.at(variable, f"no donor holds {lacking[:5].tolist()}.", "Give more donors, or other swaps.")
    return np.asarray(order[stream("donors").randint(first, stop)])


def write_rows(hook: str, swaps: Swaps, rows: Floats) -> Edit:
    """Puts one row for each instance in the place of the hook point's own, where the variable is edited."""
    return Replace(hook, rows[:, None], at=swaps.at[:, None])
