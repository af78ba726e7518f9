"""A TransformerLens bridge behind our interface. Hooks see NumPy arrays, and are on the bridge only during a pass."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from nablaframe.errors import UserError
from nablaframe.model.interface import Floats, Hook, Ints, Shapes, no_hook, residual_after
from nablaframe.randomness import stream

IN_A_BLOCK = (
    *("hook_resid_pre", "hook_attn_out", "hook_resid_mid", "hook_mlp_out", "hook_resid_post"),
    *("attn.hook_q", "attn.hook_k", "attn.hook_v", "attn.hook_attn_scores", "attn.hook_pattern", "attn.hook_z"),
    *("ln1.hook_normalized", "ln2.hook_normalized", "mlp.hook_pre", "mlp.hook_pre_linear", "mlp.hook_post"),
)
OUTSIDE = ("hook_embed", "hook_pos_embed", "ln_final.hook_normalized")
SQUARE = ("hook_attn_scores", "hook_pattern")
PROBE_LENGTH = 5


@dataclass(frozen=True)
class Dimensions:
    vocabulary: int
    context: int
    layers: int


def probe_tokens(config: Dimensions) -> Ints:
    """Two windows that differ only in their last token."""
    tokens = np.tile(stream("probe").randint(config.vocabulary, size=min(PROBE_LENGTH, config.context)), (2, 1))
    tokens[1, -1] = (tokens[0, -1] + 1) % config.vocabulary
    return tokens


def agree(found: Floats, expected: Floats, dtype: Any) -> bool:
    """Within what rounding does to a model of this type, as a share of the values' range."""
    return bool(np.abs(found - expected).max() <= max(1e-3, 32 * torch.finfo(dtype).eps) * np.ptp(expected))


class Bridged:
    """Architectures differ, so what a bridge can do is found by trying it on a few tokens."""

    def __init__(self, bridge: Any, config: Dimensions) -> None:
        self.bridge, self.config = bridge, config
        weight = next(each for each in bridge.parameters() if each.is_floating_point())
        self.device, self.dtype = weight.device, weight.dtype
        names = [*OUTSIDE, *(f"blocks.{block}.{name}" for block in range(config.layers) for name in IN_A_BLOCK)]
        known = bridge.hook_dict
        self._points = {name: known[name] for name in names if name in known}
        self._units: dict[str, tuple[int, ...]] = {}
        tokens = probe_tokens(config)
        logits, seen = self._survey(tokens)
        if not all(residual_after(block) in seen for block in range(config.layers)) or logits.ndim != 3:
            raise UserError.at("model", "it is not a stack of blocks over one residual stream.")
        if not np.isfinite(logits).all():
            raise UserError.at("model", "its logits are not finite.", "Check its weights, or try it in float32.")
        if not agree(logits[0, :-1], logits[1, :-1], self.dtype):
            raise UserError.at("model", "a token changes the logits before it.", "Give a causal language model.")
        self._keep(self._editable(tokens, seen))
        self.resume = self._resume if self._resumes(seen, logits) else None

    def hook_points(self, length: int) -> Shapes:
        return {name: self._shape(name, length) for name in self._points} | {"logits": (length, self.config.vocabulary)}

    def __call__(self, tokens: Any, hook: Hook = no_hook, /) -> Floats:
        with ExitStack() as undo:
            self._attach(hook, np.shape(tokens), undo)
            return hook("logits", self._forward(tokens, undo))

    def _resume(self, x: Any, block: int, hook: Hook, /) -> Floats:
        """The bridge's own `start_at_layer` still runs the earlier blocks. Here they only hand on the residual."""
        residual = torch.tensor(np.asarray(x), dtype=self.dtype, device=self.device)
        output = (residual, None) if self._in_tuples else residual
        with ExitStack() as undo:
            for skipped in list(self.bridge.blocks)[:block]:
                vars(skipped)["forward"] = lambda *_, **__: output
                undo.callback(vars(skipped).pop, "forward")
            self._attach(hook, residual.shape[:2], undo)
            return hook("logits", self._forward(np.ones(residual.shape[:2], int), undo))

    def _forward(self, tokens: Any, undo: ExitStack) -> Floats:
        model = self.bridge.original_model
        if model.training:
            for part in {*model.modules(), *self.bridge.modules()}:
                undo.callback(setattr, part, "training", part.training)
                part.training = False
        with torch.no_grad():
            ids = torch.tensor(np.asarray(tokens), dtype=torch.long, device=self.device)
            return _array(self.bridge(ids, use_cache=False), copy=False)

    def _attach(self, hook: Hook, size: tuple[int, ...], undo: ExitStack) -> None:
        wanted = set() if hook is no_hook else set(getattr(hook, "points", self._points))
        wanted |= {name.replace("resid_mid", "resid_post") for name in wanted}
        missed: list[Any] = []

        def visit(name: str, tensor: Any) -> Any:
            if missed and name.endswith("hook_resid_post"):
                tensor = tensor + missed.pop()
            value = _array(tensor, copy=True).reshape(size[0], *self._shape(name, size[1]))
            value.flags.writeable = False  # As on JAX. A hook that wrote into it would seem to have changed nothing.
            if (result := hook(name, value)) is value:
                return tensor if name.endswith("hook_resid_post") else None
            edited = torch.tensor(np.asarray(result), dtype=tensor.dtype, device=tensor.device).reshape(tensor.shape)
            if name.endswith("hook_resid_mid"):  # TransformerLens hands it to the MLP alone, and not to the skip path.
                missed.append((edited - tensor).reshape(*size, -1))
            return edited

        self._watch(wanted & self._points.keys(), visit, undo)

    def _watch(self, names: Iterable[str], visit: Callable[[str, Any], Any], undo: ExitStack) -> None:
        for name in names:
            point = self._points[name]
            handle = point.add_hook(partial(lambda name, tensor, hook: visit(name, tensor), name))
            undo.callback(point.fwd_hooks.remove, handle)
            undo.callback(handle.hook.remove)

    def _shape(self, name: str, length: int) -> tuple[int, ...]:
        return (*self._units[name], length, length) if name.endswith(SQUARE) else (length, *self._units[name])

    def _keep(self, names: Iterable[str]) -> None:
        self._points = {name: self._points[name] for name in names}

    def _survey(self, tokens: Ints) -> tuple[Floats, dict[str, Floats]]:
        """Keeps the hook points that are passed once, with a value for each token, in the order in which they are."""
        visits, outputs = defaultdict[str, list[Floats]](list), []
        with ExitStack() as undo:
            self._watch(self._points, lambda name, tensor: visits[name].append(_array(tensor, copy=True)), undo)
            for block in list(getattr(self.bridge, "blocks", []))[:1]:
                undo.enter_context(block.register_forward_hook(lambda _, __, output: outputs.append(output)))
            logits = self._forward(tokens, undo)
        self._in_tuples = not all(map(torch.is_tensor, outputs))
        (windows, length), seen = tokens.shape, {}
        for name, (value, *again) in visits.items():
            if value.shape[:-1] == (tokens.size,):  # Some MLPs take their tokens as one list.
                value = value.reshape(windows, length, -1)
            square = name.endswith(SQUARE)
            self._units[name] = value.shape[1:2] if square else value.shape[2:]
            if not again and value.shape == (windows, *self._shape(name, length)):
                seen[name] = value
        for name in [name for name in seen if name.endswith("hook_resid_mid")]:
            written, after = (seen.get(name.replace("resid_mid", other)) for other in ("mlp_out", "resid_post"))
            if written is None or after is None or not agree(seen[name] + written, after, self.dtype):
                del seen[name]  # An edit here could not be carried along the skip path.
        self._keep(seen)
        return logits, seen

    def _editable(self, tokens: Ints, names: Iterable[str]) -> list[str]:
        """Some hook points only watch. Each kind gets NaN in a window of its own, which must reach the logits."""
        kinds = [*OUTSIDE, *IN_A_BLOCK]
        rows = {name: kinds.index(name.split(".", 2)[2] if name.startswith("blocks.") else name) for name in names}

        def poison(name: str, value: Any) -> Any:
            if name in rows:
                value = value.copy()
                value[rows[name]] = np.nan
            return value

        with warnings.catch_warnings(action="ignore"):
            logits = self(np.tile(tokens[:1], (len(kinds), 1)), poison)
        reached = [np.isnan(window).any() for window in logits]
        return [name for name, row in rows.items() if reached[row]]

    def _resumes(self, seen: dict[str, Floats], logits: Floats) -> bool:
        """Not where blocks share more than the residual, or a user's hook after them needs whole windows."""
        layers = self.config.layers
        starts = {block: seen[residual_after(block - 1)] for block in (1, max(1, layers - 1), layers)}
        starts[layers] = starts[layers].reshape(-1, 1, starts[layers].shape[-1])
        try:
            found = [self._resume(x, block, no_hook).reshape(logits.shape) for block, x in starts.items()]
        except (LookupError, TypeError, ValueError, AttributeError, RuntimeError):
            return False
        return all(agree(each, logits, torch.float32) for each in found)


def _array(tensor: Any, *, copy: bool) -> Floats:
    """A copy is safe from the model's later writes in place."""
    array: Floats = tensor.to("cpu", torch.promote_types(tensor.dtype, torch.float32), copy=copy).numpy()
    return array
