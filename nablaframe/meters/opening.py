"""Opening up a latent: which upstream latents, at which positions, does it take to make it?"""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from nablaframe.dictionaries.dictionary import Dictionary
from nablaframe.errors import UserError
from nablaframe.model import Add, Cached, Model
from nablaframe.model.interface import Floats, Ints

STEPS = 5  # Of integrated gradients, each at the middle of its stretch.
WINDOWS_AT_ONCE = 32
COUNTS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768)


@dataclass(frozen=True, eq=False)
class Opened:
    attributions: Floats
    """[window, position, upstream latent]: its share of the target's pre-activation, by integrated gradients."""
    inputs: Ints
    """For each window, the first of `COUNTS` best-ranked inputs that restores the target; failing that, all of them."""


def open_up(
    model: Model, tokens: Ints, upstream: Dictionary, to: Dictionary, at: Ints, latents: Ints, within: float = 0.1
) -> Opened:
    """Opens up, in each window, one of `latents` of the dictionary `to`, at one of the positions `at`.

    The baseline has every upstream latent subtracted, and keeps the dictionary's bias and error term. Inputs are then
    put back until the target's pre-activation is `within` a share of its clean value. JAX must trace the model.
    """
    upstream.check(model)
    to.check(model)
    order = list(model.hook_points(tokens.shape[1]))
    if order.index(to.site.reads) <= order.index(upstream.site.writes):
        raise UserError.at(to.site.reads, f"it doesn't come after {upstream.site.writes}.")
    chunks = [slice(first, first + WINDOWS_AT_ONCE) for first in range(0, len(tokens), WINDOWS_AT_ONCE)]
    parts = [_open(model, tokens[rows], upstream, to, at[rows], latents[rows], within) for rows in chunks]
    return Opened(
        np.concatenate([part.attributions for part in parts]), np.concatenate([part.inputs for part in parts])
    )


def _open(
    model: Model, tokens: Ints, upstream: Dictionary, to: Dictionary, at: Ints, latents: Ints, within: float
) -> Opened:
    cached, reader, (source, target) = (
        Cached(model, tokens),
        to.encoder.T[latents],
        (upstream.site.writes, to.site.reads),
    )
    codes = upstream.encode(cached.run(read=[upstream.site.reads])[upstream.site.reads])
    codes *= (np.arange(tokens.shape[1]) <= at[:, None] % tokens.shape[1])[..., None]
    whole = upstream.write(codes)
    shares = (np.arange(STEPS, dtype=np.float32) + 0.5) / STEPS
    slope = np.mean([_gradient(model, tokens, source, (share - 1) * whole, target, at, reader) for share in shares], 0)
    attributions = codes * (slope @ upstream.decoder.T)

    def value(removed: Floats) -> Floats:
        rows = cached.run([Add(source, -removed)], [target], at[:, None])[target][:, 0]
        return np.asarray((rows * reader).sum(1) + to.encoder_bias[latents])

    window, position, latent = np.nonzero(codes)
    # By magnitude: with inhibitors ranked last, the others overshoot, and nothing short of all inputs restores it.
    by_rank = np.lexsort((-np.abs(attributions[window, position, latent]), window))
    window, position, latent = window[by_rank], position[by_rank], latent[by_rank]
    ranks = np.arange(len(window)) - np.searchsorted(window, window)
    clean, inputs = value(np.zeros_like(whole)), np.bincount(window, minlength=len(tokens))
    for earlier, count in zip((0, *COUNTS), COUNTS, strict=False):
        if (inputs <= count).all():
            break
        back = (earlier <= ranks) & (ranks < count)
        places = window[back], position[back]
        np.subtract.at(whole, places, codes[*places, latent[back]][:, None] * upstream.decoder[latent[back]])
        inputs = np.where(np.abs(value(whole) - clean) <= within * np.abs(clean), np.minimum(inputs, count), inputs)
    return Opened(attributions, inputs)


@eqx.filter_jit
def _gradient(model: Model, tokens: Ints, source: str, shift: Floats, target: str, at: Ints, reader: Floats) -> Any:
    def total(added: jax.Array) -> jax.Array:
        seen = {}

        def hook(name: str, value: Any) -> Any:
            seen[name] = value + added if name == source else value
            return seen[name]

        model(tokens, hook)
        return jnp.sum(seen[target][jnp.arange(len(tokens)), at] * reader)

    return jax.grad(total)(shift)
