"""The end of a pass. A language model's logits outweigh all else, so they are made a few rows at a time, where read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nablaframe.model.interface import Floats, Ints, Model, no_hook, residual_after, resumption
from nablaframe.model.places import Span
from nablaframe.model.requests import SUMMARIES, Reading, Request

WIDE_VOCABULARY = 2**12
LOGIT_VALUES = 2**25  # The most that are made at once. Each batch of rows reads the whole unembedding.
CACHED_VALUES = 2**17


def is_wide(model: Model) -> bool:
    return model.config.vocabulary >= WIDE_VOCABULARY


def rows_of_logits(model: Model) -> int:
    return 1 << max(0, (LOGIT_VALUES // model.config.vocabulary).bit_length() - 1)


def is_late(request: Request) -> bool:
    """Whether it needs more of the final norm or the logits than to read the latter, and so makes them everywhere."""
    others = replace(request, read=[name for name in request.read if name != "logits"])
    return any(name.startswith(("ln_final", "logits")) for name in others.points)


def read_out(model: Model, ids: Ints, span: Span, request: Request, compute: Callable[[Request], Reading]) -> Reading:
    """Answers `request` on the span's `ids`, given a way to `compute` hook points there."""
    own = [name for name in request.read if name in SUMMARIES or (name == "logits" and is_wide(model))]
    if not own:
        return compute(request)
    rest = replace(request, read=[name for name in request.read if name not in own])
    resume, layers = None if is_late(request) else resumption(model), model.config.layers
    source = residual_after(layers - 1) if resume else "logits"
    found = compute(replace(rest, read=[*rest.read, source]))

    places = span.locate(request.at)
    targets = np.take_along_axis(np.roll(ids, -1, axis=1), places, axis=1).ravel()
    rows, size = found[source].reshape(places.size, 1, -1), rows_of_logits(model)
    parts: list[dict[str, Any]] = []
    for first in range(0, len(rows), size):
        some = rows[first : first + size]
        logits = np.asarray(resume(some, layers, no_hook) if resume else some)[:, 0]
        parts.append(_summaries(logits, targets[first : first + size], own))
    for name in own:
        whole = parts[0][name] if len(parts) == 1 else np.concatenate([part[name] for part in parts])
        found[name] = whole.reshape(*places.shape, *whole.shape[1:])
    if "loss" in own:
        found["loss"][places == span.length - 1] = np.nan
    return {name: found[name] for name in request.read}


def _summaries(logits: Floats, targets: Ints, names: list[str]) -> dict[str, Any]:
    if set(names) == {"logits"}:
        return {"logits": logits}
    prediction, loss = np.empty(len(logits), np.int64), np.empty(len(logits), logits.dtype)
    step = max(1, CACHED_VALUES // logits.shape[1])
    for first in range(0, len(logits), step):
        rows = slice(first, first + step)
        prediction[rows] = logits[rows].argmax(1)
        if "loss" in names:
            shifted = logits[rows] - np.take_along_axis(logits[rows], prediction[rows, None], 1)
            target = np.take_along_axis(shifted, targets[rows, None], 1)[:, 0]
            loss[rows] = np.log(np.exp(shifted, out=shifted).sum(1)) - target
    every = {"logits": logits, "loss": loss, "prediction": prediction}
    return {name: every[name] for name in names}
