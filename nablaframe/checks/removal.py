"""The removal check: a removal of "unimportant" activations, beside random removals of the same mass."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias, final

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.behaviour import losses
from nablaframe.meters.masses import Chooser, Taken, Thresholds, calibrate, calibrate_model, chosen, counted, weigh
from nablaframe.meters.next_token import next_token
from nablaframe.meters.samples import Windows, padded
from nablaframe.model import Edit, Model, ZeroAbove, ZeroAtRandom, ZeroBelow, run_in_chunks, wrap
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.model.places import Span, resolve_positions
from nablaframe.training.progress import progress

__all__ = ["RemovalCheck", "Thresholds", "calibrate", "calibrate_model", "removal_check"]

Scorer: TypeAlias = Callable[[Floats, Ints], Floats]
"""From logits as [window, position, token], and the true next tokens, to a cost for each. Higher is worse."""

Zeroing: TypeAlias = Callable[[Floats, Span], Floats]


@dataclass(frozen=True)
class Effect:
    loss: float
    """The change, in nats or in the scorer's unit."""
    changed: float
    """The share of predictions."""
    mass: float
    """The share really removed. Later layers see earlier removals, so it can differ from the calibrated one."""


@dataclass(frozen=True)
class RemovalCheck:
    base_loss: float
    weak: Effect
    """Of the removal under test."""
    strongest: Effect
    same_count: Effect
    same_mass: list[Effect]
    draws_costlier: int
    """How many of the random removals of the same mass cost more than the weak one."""
    draws_cheaper: int

    @property
    def verdict(self) -> Literal["cheaper than random", "costlier than random", "inconclusive", "not applicable"]:
        """It takes a side only outside all of the draws, and doesn't apply to a removal that takes nothing."""
        if not self.weak.mass:
            return "not applicable"
        if self.draws_costlier == len(self.same_mass):
            return "cheaper than random"
        return "costlier than random" if self.draws_cheaper == len(self.same_mass) else "inconclusive"


def removal_check(
    model: Any,
    calibration: Windows,
    windows: Windows,
    positions: Sequence[int] | None = None,
    percentile: float = 75,
    draws: int = 20,
    *,
    start_token: bool = False,
    removal: Mapping[str, Chooser] | None = None,
    score: Scorer | None = None,
) -> RemovalCheck:
    """Zeroes activations at every position, and reads the next-token loss at `positions`; by default, at all.

    Thresholds come from `calibration`, and effects from `windows`. A window's last token is only ever a target. With
    `start_token`, its first is neither edited nor counted. `removal` takes the place of every MLP's weak activations.
    """
    if draws < 1 or removal == {}:
        raise UserError.at("removal_check", "it needs at least one draw, and a hook point to remove from.")
    model = wrap(model)
    scoring = _Scoring(model, windows, positions, start_token, score)
    tested: dict[str, Zeroing]
    if removal is None:
        thresholds = calibrate_model(model, calibration, percentile, start_token)
        taken = {hook: Taken(percentile / 100, each.share, each.strongest) for hook, each in thresholds.items()}
        tested = {hook: ZeroBelow(hook, each.weak).apply for hook, each in thresholds.items()}
    else:
        taken = weigh(model, calibration, removal, start_token)
        tested = {hook: partial(_zero_chosen, hook, chooser) for hook, chooser in removal.items()}
    removals: list[Mapping[str, Zeroing]] = [
        tested,
        {hook: ZeroAbove(hook, each.strongest).apply for hook, each in taken.items()},
        {hook: ZeroAtRandom(hook, each.count, seed=draws).apply for hook, each in taken.items()},
        *({hook: ZeroAtRandom(hook, each.share, seed=n).apply for hook, each in taken.items()} for n in range(draws)),
    ]
    effects: list[Effect] = []
    with progress("Removals", len(removals)) as report:
        base_loss, before, _ = scoring.under({})
        for loss, after, mass in map(scoring.under, removals):
            effects.append(Effect(loss - base_loss, float((after != before).mean()), mass))
            report(len(effects), loss)
    weak, strongest, same_count, *same_mass = effects
    costlier, cheaper = (sum(sign * draw.loss > sign * weak.loss for draw in same_mass) for sign in (1, -1))
    return RemovalCheck(base_loss, weak, strongest, same_count, same_mass, costlier, cheaper)


def _zero_chosen(hook: str, chooser: Chooser, x: Floats, span: Span) -> Floats:
    return np.asarray(x * ~chosen(hook, chooser, x.reshape(-1, x.shape[2])).reshape(x.shape))


@final
@dataclass(frozen=True, eq=False)
class _Weighed(Edit):
    """A removal that sums the mass as it passes, so that no activation need be read back."""

    zeroing: Zeroing
    real: Bools
    sums: list[tuple[float, float]]
    """What arrived and what was kept, in each chunk."""

    def _arrays(self) -> dict[str, Floats]:
        return {}

    def _change(self, x: Floats, span: Span, slots: Ints) -> Floats:
        kept, spared = self.zeroing(x, span), ~self.real[span.rows]
        kept[spared] = x[spared]

        def mass(values: Floats) -> float:
            sizes = np.abs(values)
            sizes[spared] = 0
            return float(sizes.sum())

        self.sums.append((mass(x), mass(kept)))
        return kept


class _Scoring:
    def __init__(
        self, model: Model, windows: Windows, positions: Sequence[int] | None, start_token: bool, score: Scorer | None
    ) -> None:
        self.model, self.score = model, score
        self.ids, lengths = padded(windows, "windows", 2 + start_token)
        self.real = counted(lengths, start_token)
        self.at = resolve_positions(positions, 1, self.real.shape[1], "positions")[0]
        self.scored = self.real[:, self.at]
        if not self.scored.any():
            raise UserError.at("positions", "no window has a token to predict there.")
        # The pass can reduce its own logits, if it has room to read the last target too.
        self.reduced = score is None and self.ids.shape[1] <= model.config.context
        if self.reduced:
            self.real = np.pad(self.real, ((0, 0), (0, 1)))

    def under(self, removal: Mapping[str, Zeroing]) -> tuple[float, Ints, float]:
        """The loss, the predictions, and the share of mass removed."""
        edits = [_Weighed(hook, zeroing, self.real, []) for hook, zeroing in removal.items()]
        loss, first, predicted = 0.0, 0, np.zeros(self.scored.shape, np.int64)
        for costs, predictions in self._chunks(edits):
            rows, first = slice(first, first + len(costs)), first + len(costs)
            loss += float(np.where(self.scored[rows], costs, 0).sum(dtype=np.float64))
            predicted[rows] = predictions
        if not np.isfinite(loss):
            raise UserError.at("removal_check", "a loss is not finite.", "Run the model in float32.")
        chunks = list(zip(*(edit.sums for edit in edits), strict=True))
        arrived, kept = (sum(sum(each[part] for each in chunk) for chunk in chunks) for part in (0, 1))
        return loss / int(self.scored.sum()), predicted[self.scored], 1 - kept / arrived if arrived else 0.0

    def _chunks(self, edits: Sequence[Edit]) -> Iterator[tuple[Floats, Ints]]:
        if self.reduced:
            for loss, prediction in next_token(self.model, self.ids, edits):
                yield loss[:, self.at], prediction[:, self.at]
            return
        first = 0
        for part in run_in_chunks(self.model, self.ids[:, :-1], edits):
            logits = part["logits"][:, self.at]
            targets, first = self.ids[first : first + len(logits), self.at + 1], first + len(logits)
            costs = np.asarray((self.score or losses)(logits, targets))
            if costs.shape != targets.shape:
                raise UserError.at("score", f"it returned shape {costs.shape}.", f"Return shape {targets.shape}.")
            yield costs, logits.argmax(-1)
