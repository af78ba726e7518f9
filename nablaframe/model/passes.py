"""Run tokens with edits, and return hook points. Every meter and check is written over these functions."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nablaframe.errors import UserError
from nablaframe.model.edits import Edit
from nablaframe.model.gpt import GPT
from nablaframe.model.interface import Floats, Ints, Model
from nablaframe.model.places import Positions, Span, by_position, resolve_positions

Reading = dict[str, Floats]

UNEDITED = ":unedited"
"""Append it to a name in `read` for the value as it arrives at the hook point, before the edits there."""

CHUNK_VALUES = 2**19  # The widest activation of a chunk holds about this many, and so stays in cache.
RESUMED_WIDER = 4  # A resumed pass covers few positions, so it takes more windows at a time.


@dataclass(frozen=True)
class Request:
    edits: Sequence[Edit] = ()
    read: Sequence[str] = ("logits",)
    at: Positions = None


def run(
    model: Model, tokens: ArrayLike, edits: Sequence[Edit] = (), read: Sequence[str] = ("logits",), at: Positions = None
) -> Reading:
    """The hook points in `read`, at the positions `at`, as [window, position, …]; patterns as [window, head, …]."""
    return _joined(run_in_chunks(model, tokens, edits, read, at))


def run_in_chunks(
    model: Model, tokens: ArrayLike, edits: Sequence[Edit] = (), read: Sequence[str] = ("logits",), at: Positions = None
) -> Iterator[Reading]:
    """The same a few windows at a time, for a caller who reduces as it goes."""
    ids, request = _tokens(model, tokens), Request(edits, read, at)
    _check(model, ids, request)
    for span in _spans(model, ids):
        yield _Pass(request, span, narrow_at=_last_mixing(model)).through(model, ids[span.rows])


def sweep(model: Model, tokens: ArrayLike, requests: Sequence[Request]) -> list[Reading]:
    """Several requests on the same tokens, sharing one clean pass. Only a chunk's activations are held at a time."""
    ids = _tokens(model, tokens)
    for request in requests:
        _check(model, ids, request)
    chunks = (_Clean(model, ids[span.rows], span) for span in _spans(model, ids, RESUMED_WIDER))
    readings = [[clean.resume(request) for request in requests] for clean in chunks]
    return [_joined(parts) for parts in zip(*readings, strict=True)]


class Cached:
    """A clean pass kept in memory, so that an edit costs only the blocks and positions that come after it."""

    def __init__(self, model: Model, tokens: ArrayLike) -> None:
        self._model, self._ids = model, _tokens(model, tokens)
        self._chunks = [_Clean(model, self._ids[span.rows], span) for span in _spans(model, self._ids, RESUMED_WIDER)]

    def run(self, edits: Sequence[Edit] = (), read: Sequence[str] = ("logits",), at: Positions = None) -> Reading:
        request = Request(edits, read, at)
        _check(self._model, self._ids, request)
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


class _Clean:
    """One span's clean residuals, keys and values. Only our own model can start from the middle."""

    def __init__(self, model: Model, ids: Ints, span: Span) -> None:
        self.model, self.ids, self.span = model, ids, span
        ends = ("blocks.0.hook_resid_pre", "hook_resid_post", "hook_k", "hook_v")
        names = [name for name in model.hook_points(span.length) if name.endswith(ends)]
        self.kept = run(model, ids, read=names) if isinstance(model, GPT) else {}

    def resume(self, request: Request) -> Reading:
        hooks = [edit.hook for edit in request.edits] + [name.removesuffix(UNEDITED) for name in request.read]
        if not isinstance(self.model, GPT) or any(hook.endswith("embed") for hook in hooks):
            return _Pass(request, self.span).through(self.model, self.ids)
        # A pass can start at the output of a block, which spares the block itself when the residual is patched.
        block = min(_first_block_after(hook, self.model.config.layers) for hook in hooks)
        entry = f"blocks.{block - 1}.hook_resid_post" if block else "blocks.0.hook_resid_pre"
        start = min(int(self.span.locate(at).min()) for at in [request.at, *(edit.at for edit in request.edits)])
        whole_rows = any(hook.endswith(("hook_pattern", "hook_attn_scores")) for hook in hooks)
        stop = self.span.length if whole_rows else max(start, int(self.span.locate(request.at).max())) + 1
        past = {name: kept[:, :start] for name, kept in self.kept.items() if start and name.endswith(("_k", "_v"))}
        resume = self.model.resume

        def rest(x: Any, hook: _Pass) -> Any:
            return resume(hook(entry, x) if block else x, block, hook)

        return _Pass(request, replace(self.span, start=start), past).through(rest, self.kept[entry][:, start:stop])


def _last_mixing(model: Model) -> str:
    return f"blocks.{model.config.layers - 1}.hook_resid_mid" if isinstance(model, GPT) else ""


def _first_block_after(hook: str, layers: int) -> int:
    return int(hook.split(".")[1]) + hook.endswith("hook_resid_post") if hook.startswith("blocks.") else layers


def _tokens(model: Model, tokens: ArrayLike) -> Ints:
    ids, config = np.asarray(tokens), model.config
    if ids.ndim != 2 or ids.dtype.kind not in "iu" or not ids.size:
        raise UserError.at("tokens", f"got {ids.dtype} of shape {ids.shape}.", "Give integers as [window, position].")
    if ids.shape[1] > config.context:
        raise UserError.at("tokens", f"a window has {ids.shape[1]} tokens; the model reads at most {config.context}.")
    if ids.min() < 0 or ids.max() >= config.vocabulary:
        raise UserError.at("tokens", f"some are outside the vocabulary, 0 to {config.vocabulary - 1}.")
    return ids


def _check(model: Model, ids: Ints, request: Request) -> None:
    if isinstance(request.read, str) or not request.read:
        raise UserError.at("read", "it should be a list of one or more hook points.")
    shapes = model.hook_points(ids.shape[1])
    for name in [*(name.removesuffix(UNEDITED) for name in request.read), *(edit.hook for edit in request.edits)]:
        if name not in shapes:
            nearest = ", ".join(difflib.get_close_matches(name, shapes, cutoff=0))
            raise UserError.at(name, "the model has no such hook point.", f"The nearest are: {nearest}.")
    resolve_positions(request.at, *ids.shape)
    for edit in request.edits:
        edit.check(shapes[edit.hook], len(ids))


def _spans(model: Model, ids: Ints, wider: int = 1) -> Iterator[Span]:
    windows, length = ids.shape
    widest = max(int(np.prod(shape)) for shape in model.hook_points(length).values())
    size = wider << max(0, (CHUNK_VALUES // widest).bit_length() - 1)  # A power of two divides the usual counts.
    return (Span(windows, length, slice(first, first + size)) for first in range(0, windows, size))


def _joined(parts: Iterable[Reading]) -> Reading:
    chunks = list(parts)
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
