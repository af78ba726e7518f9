"""The removal check: a removal of "unimportant" activations, beside random removals of the same mass."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.behaviour import answers, losses
from nablaframe.model import Edit, Model, ZeroAbove, ZeroAtRandom, ZeroBelow, run, run_in_chunks
from nablaframe.model.interface import Floats, Ints, neurons_of
from nablaframe.model.passes import UNEDITED


@dataclass(frozen=True)
class Thresholds:
    """One number for each neuron. Mass is the sum of magnitudes."""

    weak: Floats
    """The magnitude at the percentile."""
    share: Floats
    """The share of the neuron's mass that lies below `weak`."""
    strongest: Floats
    """The magnitude above which lies as nearly that share as can be."""


@dataclass(frozen=True)
class Effect:
    loss: float
    """The change, in nats."""
    changed: float
    """The share of predictions."""
    mass: float
    """The share really removed. Later layers see earlier removals, so it can differ from the calibrated one."""


@dataclass(frozen=True)
class RemovalCheck:
    base_loss: float
    weak: Effect
    strongest: Effect
    same_count: Effect
    same_mass: list[Effect]
    draws_costlier: int
    """How many of the random removals of the same mass cost more than the weak one."""
    draws_cheaper: int


def calibrate(activations: Floats, percentile: float) -> Thresholds:
    """From activations as [row, neuron]."""
    if not 0 < percentile < 100:
        raise UserError.at("percentile", f"{percentile} is not between 0 and 100.")
    rising = np.sort(np.abs(activations).T, axis=1)
    weak = rising[:, int(rising.shape[1] * percentile / 100)]
    weak_mass = rising.sum(1, where=rising < weak[:, None], dtype=np.float64)
    falling = rising[:, ::-1]
    mass_above = np.cumsum(falling, axis=1, dtype=np.float64) - falling
    cut = np.abs(mass_above - weak_mass[:, None]).argmin(1)
    total = np.maximum(rising.sum(1, dtype=np.float64), np.finfo(np.float64).tiny)
    return Thresholds(weak, weak_mass / total, falling[np.arange(len(falling)), cut])


def calibrate_model(model: Model, windows: Ints, percentile: float = 75) -> dict[str, Thresholds]:
    """For every MLP, from all positions of the windows."""
    found = run(model, windows[:, :-1], read=[neurons_of(block) for block in range(model.config.layers)])
    return {hook: calibrate(values.reshape(-1, values.shape[-1]), percentile) for hook, values in found.items()}


def removal_check(
    model: Model, calibration: Ints, windows: Ints, positions: Sequence[int], percentile: float = 75, draws: int = 20
) -> RemovalCheck:
    """Zeroes activations in every MLP, at every position, and reads the next-token loss at `positions`.

    Thresholds come from `calibration`, and effects from `windows`. A window's last token is only ever a target.
    """
    thresholds = calibrate_model(model, calibration, percentile)
    base_loss, before, _ = _score(model, windows, positions, {})

    def effect(edits: Mapping[str, Edit]) -> Effect:
        loss, after, mass = _score(model, windows, positions, edits)
        return Effect(loss - base_loss, float((after != before).mean()), mass)

    weak = effect({hook: ZeroBelow(hook, each.weak) for hook, each in thresholds.items()})
    same_mass = [
        effect({hook: ZeroAtRandom(hook, each.share, seed=draw) for hook, each in thresholds.items()})
        for draw in range(draws)
    ]
    return RemovalCheck(
        base_loss,
        weak,
        strongest=effect({hook: ZeroAbove(hook, each.strongest) for hook, each in thresholds.items()}),
        same_count=effect({hook: ZeroAtRandom(hook, percentile / 100, seed=draws) for hook in thresholds}),
        same_mass=same_mass,
        draws_costlier=sum(draw.loss > weak.loss for draw in same_mass),
        draws_cheaper=sum(draw.loss < weak.loss for draw in same_mass),
    )


def _score(
    model: Model, windows: Ints, positions: Sequence[int], edits: Mapping[str, Edit]
) -> tuple[float, Ints, float]:
    """The loss, the predictions, and the share of mass removed."""
    read = ["logits", *edits, *(hook + UNEDITED for hook in edits)]
    targets, predicted = answers(windows, positions), np.zeros((len(windows), len(positions)), np.int64)
    loss = arrived = kept = 0.0
    first = 0
    for part in run_in_chunks(model, windows[:, :-1], list(edits.values()), read):
        logits = part["logits"][:, list(positions)]
        rows, first = slice(first, first + len(logits)), first + len(logits)
        loss += float(losses(logits, targets[rows]).sum())
        predicted[rows] = logits.argmax(-1)
        arrived += sum(float(np.abs(part[hook + UNEDITED]).sum()) for hook in edits)
        kept += sum(float(np.abs(part[hook]).sum()) for hook in edits)
    return loss / targets.size, predicted, 1 - kept / arrived if arrived else 0.0
