"""Run tokens with edits, and return hook points. Every meter and check is written over these functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nablaframe.model.edits import Edit
from nablaframe.model.gpt import GPT
from nablaframe.model.interface import Floats, Ints, Model, resumption
from nablaframe.model.places import Positions, Span, by_position, resolve_positions
from nablaframe.model.readout import is_late, is_wide, read_out, rows_of_logits
from nablaframe.model.requests import UNEDITED, Reading, Request, checked_tokens

__all__ = ["UNEDITED", "Cached", "Reading", "Request", "run", "run_in_chunks", "sweep"]

CHUNK_VALUES = 2**19  # The widest activation of a chunk holds about this many, and so stays in cache.
RESUMED_WIDER = 4  # A resumed pass covers few positions, so it takes more windows at a time.
LANGUAGE_ROWS = 2**10  # A language model's weights fit in no cache, so each is used on this many tokens once fetched.
FIRST_RESIDUAL = "blocks.0.hook_resid_pre"


def run(
    model: Model, tokens: ArrayLike, edits: Sequence[Edit] = (), read: Sequence[str] = ("logits",), at: Positions = None
) -> Reading:
    """The hook points in `read`, at the positions `at`, as [window, position, …]; patterns as [window, head, …]."""
    return _joined(run_in_chunks(model, tokens, edits, read, at))


def run_in_chunks(
    model: Model, tokens: ArrayLike, edits: Sequence[Edit] = (), read: Sequence[str] = ("logits",), at: Positions = None
) -> Iterator[Reading]:
    """The same a few windows at a time, for a caller who reduces as it goes."""
    ids, request = checked_tokens(model, tokens), Request(edits, read, at)
    request.check(model, ids)
    for span in _spans(model, ids, logits=_logits_held(request, ids)):
        yield read_out(model, ids[span.rows], span, request, partial(_whole_pass, model, ids[span.rows], span))


def sweep(model: Model, tokens: ArrayLike, requests: Sequence[Request]) -> list[Reading]:
    """Several requests on the same tokens, sharing one clean pass. Only a chunk's activations are held at a time."""
    ids = checked_tokens(model, tokens)
    for request in requests:
        request.check(model, ids)
    chunks = (_Clean(model, ids[span.rows], span) for span in _spans(model, ids, RESUMED_WIDER))
    readings = [[clean.resume(request) for request in requests] for clean in chunks]
    return [_joined(parts) for parts in zip(*readings, strict=True)]


class Cached:
    """A clean pass kept in memory, so that an edit costs only the blocks and positions that come after it."""

    def __init__(self, model: Model, tokens: ArrayLike) -> None:
        self._model, self._ids = model, checked_tokens(model, tokens)
        self._chunks = [_Clean(model, self._ids[span.rows], span) for span in _spans(model, self._ids, RESUMED_WIDER)]

    def run(self, edits: Sequence[Edit] = (), read: Sequence[str] = ("logits",), at: Positions = None) -> Reading:
        request = Request(edits, read, at)
        request.check(self._model, self._ids)
        return _joined(clean.resume(request) for clean in self._chunks)


class _Finished(Exception):
    """Everything asked for has been read, so the rest of the model needn't run."""


@dataclass
class _Pass:
    """The hook of one pass over one span."""

    request: Request
    span: Span
    past: Mapping[str, Floats] = field(default_factory=dict)
    """The keys and values of the positions before the span."""
    narrow_at: str = ""
    """The hook point after which no position reads another, so that those before the first one read can be dropped."""
    found: Reading = field(default_factory=dict)

    @property
    def points(self) -> list[str]:
        return self.request.points

    def through(self, function: Any, *inputs: Any) -> Reading:
        try:
            function(*inputs, self)
        except _Finished:
            return self.found
        raise AssertionError(f"the model never reached all of {self.request.read}")

    def __call__(self, name: str, value: Any) -> Any:
        self._read(name + UNEDITED, name, value)
        for edit in self.request.edits:
            if edit.hook == name:
                value = edit.apply(np.asarray(value), self.span)
        self._read(name, name, value)
        if len(self.found) == len(set(self.request.read)):
            raise _Finished
        if name == self.narrow_at and (dropped := int(self.span.locate(self.request.at).min())):
            value, self.span = np.asarray(value)[:, dropped:], replace(self.span, start=self.span.start + dropped)
        return np.concatenate([self.past[name], value], axis=1) if name in self.past else value

    def _read(self, key: str, name: str, value: Any) -> None:
        if key in self.request.read and self.request.at is None:
            self.found[key] = np.asarray(value)
        elif key in self.request.read:
            places = self.span.locate(self.request.at)
            picked = by_position(name, np.asarray(value))[np.arange(len(places))[:, None], places]
            self.found[key] = by_position(name, picked)


def _whole_pass(model: Model, ids: Ints, span: Span, request: Request) -> Reading:
    return _Pass(request, span, narrow_at=_last_mixing(model)).through(model, ids)


class _Clean:
    """One span's clean residuals. Our own model can also start from a position, given the keys and values before it."""

    def __init__(self, model: Model, ids: Ints, span: Span) -> None:
        self.model, self.ids, self.span = model, ids, span
        ends = ("hook_resid_post", "hook_k", "hook_v", FIRST_RESIDUAL) if isinstance(model, GPT) else "hook_resid_post"
        names = [name for name in model.hook_points(span.length) if name.endswith(ends)]
        self.kept = run(model, ids, read=names) if resumption(model) else {}

    def resume(self, request: Request) -> Reading:
        return read_out(self.model, self.ids, self.span, request, self._resume)

    def _resume(self, request: Request) -> Reading:
        hooks, resume = request.points, resumption(self.model)
        # A pass can start at the output of a block, which spares the block itself when the residual is patched.
        block = min(_first_block_after(hook, self.model.config.layers) for hook in hooks)
        entry = f"blocks.{block - 1}.hook_resid_post" if block else FIRST_RESIDUAL
        if not resume or entry not in self.kept or any(hook.endswith("embed") for hook in hooks):
            return _Pass(request, self.span).through(self.model, self.ids)
        start, stop = self._positions(request) if isinstance(self.model, GPT) else (0, self.span.length)
        past = {name: kept[:, :start] for name, kept in self.kept.items() if start and name.endswith(("_k", "_v"))}

        def rest(x: Any, hook: _Pass) -> Any:
            return resume(hook(entry, x) if block else x, block, hook)

        hook = _Pass(request, replace(self.span, start=start), past, _last_mixing(self.model))
        return hook.through(rest, self.kept[entry][:, start:stop])

    def _positions(self, request: Request) -> tuple[int, int]:
        start = min(int(self.span.locate(at).min()) for at in [request.at, *(edit.at for edit in request.edits)])
        whole_rows = any(hook.endswith(("hook_pattern", "hook_attn_scores")) for hook in request.points)
        return start, self.span.length if whole_rows else max(start, int(self.span.locate(request.at).max())) + 1


def _last_mixing(model: Model) -> str:
    return f"blocks.{model.config.layers - 1}.hook_resid_mid" if isinstance(model, GPT) else ""


def _first_block_after(hook: str, layers: int) -> int:
    return int(hook.split(".")[1]) + hook.endswith("hook_resid_post") if hook.startswith("blocks.") else layers


def _logits_held(request: Request, ids: Ints) -> int:
    """For how many positions of a window."""
    if is_late(request):
        return int(ids.shape[1])
    return resolve_positions(request.at, *ids.shape).shape[1] if "logits" in request.read else 0


def _spans(model: Model, ids: Ints, wider: int = 1, logits: int = 0) -> Iterator[Span]:
    windows, length = ids.shape
    if is_wide(model):
        size = max(1, min(LANGUAGE_ROWS // length, rows_of_logits(model) // logits if logits else windows))
    else:
        widest = max(int(np.prod(shape)) for shape in model.hook_points(length).values())
        size = wider << max(0, (CHUNK_VALUES // widest).bit_length() - 1)  # A power of two divides the usual counts.
    return (Span(windows, length, slice(first, first + size)) for first in range(0, windows, size))


def _joined(parts: Iterable[Reading]) -> Reading:
    chunks = list(parts)
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
