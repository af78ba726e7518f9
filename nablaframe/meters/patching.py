"""Activation patching: copy a hook point's value from a run on other tokens into the clean run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.errors import UserError
from nablaframe.model import Model, Replace, Request, run, sweep
from nablaframe.model.interface import Floats, Ints
from nablaframe.model.places import by_position

WINDOWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Patch:
    source: Ints
    """Tokens shaped like the clean ones. Patches that share this array share its pass."""
    hook: str
    at: Sequence[int]


@dataclass(frozen=True)
class Patched:
    clean: Floats
    logits: list[Floats]
    """One [window, position, token] array for each patch."""


def patch(model: Model, clean: Ints, patches: Sequence[Patch], at: Sequence[int]) -> Patched:
    """The logits at the positions `at`, clean and under each patch alone."""
    for each in patches:
        if each.source.shape != clean.shape:
            raise UserError.at(each.hook, f"the source has shape {each.source.shape}; the clean tokens, {clean.shape}.")
    chunks = [slice(first, first + WINDOWS_AT_ONCE) for first in range(0, len(clean), WINDOWS_AT_ONCE)]
    parts = [sweep(model, clean[rows], _requests(model, patches, rows, at)) for rows in chunks]
    logits = [np.concatenate([reading["logits"] for reading in readings]) for readings in zip(*parts, strict=True)]
    return Patched(logits[0], logits[1:])


def _requests(model: Model, patches: Sequence[Patch], rows: slice, at: Sequence[int]) -> list[Request]:
    places = sorted({position for each in patches for position in each.at})
    values = {}
    for key, source in {id(each.source): each.source for each in patches}.items():
        hooks = list({each.hook for each in patches if each.source is source})
        values[key] = run(model, source[rows], read=hooks, at=places)

    def edit(each: Patch) -> Replace:
        value = by_position(each.hook, values[id(each.source)][each.hook])[:, np.searchsorted(places, each.at)]
        return Replace(each.hook, by_position(each.hook, value), at=each.at)

    return [Request(at=at), *(Request([edit(each)], at=at) for each in patches)]
