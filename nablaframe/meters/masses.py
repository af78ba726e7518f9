"""How much of each neuron's mass, the sum of its magnitudes, a removal takes; and thresholds that take as much."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.samples import Windows, padded
from nablaframe.model import Model, run_in_chunks
from nablaframe.model.interface import Bools, Floats, Ints, neurons_of

MOST_TOKENS = 2**15  # That thresholds are fitted on. More would move a percentile by under a quarter of a point.
HELD_VALUES = 2**27  # Activations in memory at once. A model with more takes a pass for each few of its MLPs.
SORTED_AT_ONCE = 512  # Neurons.

Chooser: TypeAlias = Callable[[Floats], Bools]
"""From activations as [row, unit] to those that a removal zeroes."""


@dataclass(frozen=True)
class Thresholds:
    """One number for each neuron."""

    weak: Floats
    """The magnitude at the percentile."""
    share: Floats
    """The share of the neuron's mass that lies below `weak`."""
    strongest: Floats
    """The magnitude above which lies as nearly that share as can be."""


@dataclass(frozen=True)
class Taken:
    """What a removal takes from one hook point, as a whole or from each unit."""

    count: float
    share: Floats
    strongest: Floats


def calibrate(activations: Floats, percentile: float) -> Thresholds:
    """From activations as [row, neuron]."""
    if not 0 < percentile < 100:
        raise UserError.at("percentile", f"{percentile} is not between 0 and 100.")
    parts = []
    for rising in _sorted_sizes(activations):
        weak = rising[:, int(rising.shape[1] * percentile / 100)].copy()
        weak_mass = rising.sum(1, where=rising < weak[:, None], dtype=np.float64)
        total = np.maximum(rising.sum(1, dtype=np.float64), np.finfo(np.float64).tiny)
        parts.append((weak, weak_mass / total, _strongest(rising, weak_mass)))
    return Thresholds(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def calibrate_model(
    model: Model, windows: Windows, percentile: float = 75, start_token: bool = False
) -> dict[str, Thresholds]:
    """For every MLP, from every token that the model reads of the windows."""
    hooks = [neurons_of(block) for block in range(model.config.layers)]
    return {hook: calibrate(rows, percentile) for hook, rows in _activations(model, windows, hooks, start_token)}


def weigh(model: Model, windows: Windows, removal: Mapping[str, Chooser], start_token: bool) -> dict[str, Taken]:
    """Shares are of the whole hook point: unit by unit, a removal of whole neurons would be its own control."""
    found = {}
    for hook, rows in _activations(model, windows, list(removal), start_token):
        zeroed, sizes = chosen(hook, removal[hook], rows), np.abs(rows)
        share = sizes.sum(where=zeroed, dtype=np.float64) / max(sizes.sum(dtype=np.float64), np.finfo(float).tiny)
        cuts = [_strongest(rising, share * rising.sum(1, dtype=np.float64)) for rising in _sorted_sizes(rows)]
        found[hook] = Taken(float(zeroed.mean()), np.asarray(share), np.concatenate(cuts))
    return found


def chosen(hook: str, chooser: Chooser, rows: Floats) -> Bools:
    zeroed = np.asarray(chooser(rows))
    if zeroed.dtype != bool or zeroed.shape not in (rows.shape, rows.shape[1:]):
        problem = f"its removal returned {zeroed.dtype} of shape {zeroed.shape}."
        raise UserError.at(hook, problem, f"Return what to zero, as truth values shaped {rows.shape} or as one row.")
    return np.broadcast_to(zeroed, rows.shape)


def counted(lengths: Ints, start_token: bool) -> Bools:
    """[window, position]: the tokens that have a next one, but for a start token."""
    positions = np.arange(lengths.max() - 1)
    return np.asarray((positions >= start_token) & (positions < lengths[:, None] - 1))


def _sorted_sizes(activations: Floats) -> Iterator[Floats]:
    for first in range(0, activations.shape[1], SORTED_AT_ONCE):
        yield np.sort(np.abs(activations[:, first : first + SORTED_AT_ONCE]).T, axis=1)


def _strongest(rising: Floats, mass: Floats) -> Floats:
    falling = rising[:, ::-1]
    mass_above = np.cumsum(falling, axis=1, dtype=np.float64) - falling
    return np.asarray(falling[np.arange(len(falling)), np.abs(mass_above - mass[:, None]).argmin(1)])


def _activations(
    model: Model, windows: Windows, hooks: Sequence[str], start_token: bool
) -> Iterator[tuple[str, Floats]]:
    """Each hook point's [row, unit], from windows that are spread evenly through those given."""
    ids, lengths = padded(windows, "calibration", 2 + start_token)
    real = counted(lengths, start_token)
    every = -(-int(real.sum()) // MOST_TOKENS)
    ids, real = ids[::every, :-1], real[::every]
    first_reading = next(run_in_chunks(model, ids[:1, :1], read=hooks))
    if with_heads := [hook for hook in hooks if first_reading[hook].ndim != 3]:
        raise UserError.at(with_heads[0], "a removal needs one vector a position, and this hook point has heads.")
    widths, rows = {hook: first_reading[hook].shape[2] for hook in hooks}, int(real.sum())
    at_once = max(1, HELD_VALUES // (rows * max(widths.values())))
    for group in (hooks[first : first + at_once] for first in range(0, len(hooks), at_once)):
        held, window = {hook: np.empty((rows, widths[hook]), np.float32) for hook in group}, 0
        for part in run_in_chunks(model, ids, read=group):
            row, own = int(real[:window].sum()), real[window : window + len(part[group[0]])]
            for hook in group:
                held[hook][row : row + own.sum()] = part[hook][own]
            window += len(own)
        yield from ((hook, held.pop(hook)) for hook in group)
