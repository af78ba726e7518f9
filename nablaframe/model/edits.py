"""Edits to a forward pass. An edit is data: it prints, compares, hashes, and survives a trip through JSON."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike

from nablaframe.errors import UserError
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.model.places import Positions, Span, by_position, resolve_positions


@dataclass(frozen=True, eq=False)
class Edit(ABC):
    """A change to the value at `hook`: at every position, or only `at` some; to every unit, or only some `units`.

    A unit is a neuron, a head or a residual dimension. An edit's arrays are either one number, or shaped as one
    position of the hook point, or shaped as what reading the hook point `at` those positions returns.
    """

    hook: str
    _: KW_ONLY
    at: Positions = None
    units: Sequence[int] | None = None

    @abstractmethod
    def _change(self, x: Floats, span: Span, slots: Ints) -> Floats:
        """`x` is [window, slot, …]; `slots` says which of the positions in `at` each slot is."""

    def _arrays(self) -> dict[str, Floats]:
        own = [f.name for f in fields(self) if f.name not in ("hook", "at", "units", "seed")]
        return {name: np.asarray(getattr(self, name), np.float32) for name in own}

    def check(self, shape: tuple[int, ...], windows: int) -> None:
        """Refuse an edit that doesn't fit a hook point whose shape, for one window, is `shape`."""
        length, *unit = by_position(self.hook, np.broadcast_to(0, (1, *shape))).shape[1:]
        slots = resolve_positions(self.at, windows, length, self.hook).shape[1]
        whole = by_position(self.hook, np.broadcast_to(0, (windows, slots, *unit))).shape
        for name, array in self._arrays().items():
            if array.shape not in ((), tuple(unit), whole, (1, *whole[1:])):
                remedy = f"Give one number, shape {tuple(unit)} for all positions alike, or shape {whole}."
                raise UserError.at(self.hook, f"the edit's {name} has shape {array.shape}.", remedy)
        if self.units is not None and not all(0 <= index < unit[0] for index in self.units):
            raise UserError.at(self.hook, f"its units run from 0 to {unit[0] - 1}; the edit names {list(self.units)}.")

    def apply(self, value: Floats, span: Span) -> Floats:
        x = by_position(self.hook, value)
        if self.at is None:
            edited = self._change_units(x, span, np.arange(span.start, span.start + x.shape[1]))
        else:
            places = span.locate(self.at)
            edited, inside = x.copy(), (places >= 0) & (places < x.shape[1])
            rows = np.broadcast_to(np.arange(len(x))[:, None], places.shape)
            changed = self._change_units(x[rows, places * inside], span, np.arange(places.shape[1]))
            edited[rows[inside], places[inside]] = changed[inside]
        return by_position(self.hook, edited)

    def _change_units(self, x: Floats, span: Span, slots: Ints) -> Floats:
        changed = self._change(x, span, slots)
        if self.units is None:
            return changed
        chosen = np.isin(np.arange(x.shape[2]), self.units)
        return np.where(chosen.reshape(-1, *[1] * (x.ndim - 3)), changed, x)

    def _part(self, array: ArrayLike, x: Floats, span: Span, slots: Ints) -> Floats:
        """The part of one of the edit's arrays that goes with `x`."""
        whole = np.asarray(array, x.dtype)
        if whole.ndim < x.ndim:
            return whole
        return by_position(self.hook, whole if len(whole) == 1 else whole[span.rows])[:, slots]

    def _only(self, x: Floats, kept: Bools) -> Floats:
        if self.hook.endswith("hook_attn_scores"):  # A masked score stays masked.
            kept = kept | (x <= np.finfo(x.dtype).min)
        return np.asarray(x * kept)

    def to_json(self) -> dict[str, Any]:
        plain = {f.name: np.asarray(getattr(self, f.name)).tolist() for f in fields(self)}
        return {"kind": type(self).__name__, **plain, **{name: a.tolist() for name, a in self._arrays().items()}}

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.to_json(), sort_keys=True).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Edit) and self.digest() == other.digest()

    def __hash__(self) -> int:
        return hash(self.digest())


@final
@dataclass(frozen=True, eq=False)
class Replace(Edit):
    value: ArrayLike

    def _change(self, x: Floats, span: Span, slots: Ints) -> Floats:
        return np.broadcast_to(self._part(self.value, x, span, slots), x.shape)


@final
@dataclass(frozen=True, eq=False)
class Add(Edit):
    value: ArrayLike

    def _change(self, x: Floats, span: Span, slots: Ints) -> Floats:
        return x + self._part(self.value, x, span, slots)


@final
@dataclass(frozen=True, eq=False)
class ZeroBelow(Edit):
    """Zeroes the activations whose magnitude is below `threshold`."""

    threshold: ArrayLike

    def _change(self, x: Floats, span: Span, slots: Ints) -> Floats:
        return self._only(x, np.abs(x) >= self._part(self.threshold, x, span, slots))


@final
@dataclass(frozen=True, eq=False)
class ZeroAbove(Edit):
    """Zeroes the activations whose magnitude is above `threshold`."""

    threshold: ArrayLike

    def _change(self, x: Floats, span: Span, slots: Ints) -> Floats:
        return self._only(x, np.abs(x) <= self._part(self.threshold, x, span, slots))


@final
@dataclass(frozen=True, eq=False)
class ZeroAtRandom(Edit):
    """Zeroes each activation with `probability`. The draws depend on seed, hook and place, never on batching."""

    probability: ArrayLike
    seed: int

    def _change(self, x: Floats, span: Span, slots: Ints) -> Floats:
        # Sixteen bits an activation, straight from a generator whose stream NumPy keeps fixed.
        size, count = x[0, 0].size, span.length if self.at is None else len(slots)
        words = -(-count * size // 4)
        bits = np.random.PCG64([self.seed, *self.hook.encode()]).advance(span.rows.start * words)
        draws = bits.random_raw((len(x), words)).view(np.uint16)[:, slots[0] * size : (slots[-1] + 1) * size]
        cut = (self._part(self.probability, x, span, slots) * 2**16).astype(np.int32)
        return self._only(x, draws.reshape(x.shape) >= cut)


def edit_from_json(record: Mapping[str, Any]) -> Edit:
    kinds: dict[str, type[Edit]] = {kind.__name__: kind for kind in (Replace, Add, ZeroBelow, ZeroAbove, ZeroAtRandom)}
    try:
        return kinds[record["kind"]](**{key: value for key, value in record.items() if key != "kind"})
    except (KeyError, TypeError) as error:
        raise UserError.at("edit", f"it is not one of {', '.join(kinds)} with that kind's fields ({error}).") from error
