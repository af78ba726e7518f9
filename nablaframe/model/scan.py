"""Patching the residual after every block at every position, with all the patches of a window computed together.

A patch at position p changes only the positions from p on. The tails of two patches, one long and one short, fill
one pack of a fixed size, so that nothing is padded and no shape depends on p. A row attends to its own tail, and to the
clean keys before it.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from nablaframe.errors import UserError
from nablaframe.model.gpt import GPT, Block, Linear
from nablaframe.model.interface import Floats, Ints, residual_after
from nablaframe.model.passes import run_in_chunks
from nablaframe.model.places import resolve_positions
from nablaframe.model.requests import Reading, checked_tokens

ROWS = 1500  # At a time, which keeps their activations in cache.
ENDS = np.array([0, -1])

Rows = Float[Array, "window pack row width"]


class Packs(NamedTuple):
    """Both are [pack, row]. The first tail runs backwards, so that the position read is at each end of a pack."""

    patched: Ints
    position: Ints

    @classmethod
    def of(cls, length: int) -> "Packs":
        early, row = np.arange((length + 1) // 2)[:, None], np.arange(length + 1)
        first = row < length - early
        return cls(np.where(first, early, length - 1 - early), np.where(first, length - 1 - row, row - 1))


def scan(model: GPT, clean: ArrayLike, source: ArrayLike, at: int = -1) -> Floats:
    """The logits at `at`, as [block, position, window, token], for each position up to `at`.

    Each is what the clean tokens give when the residual after that block, at that position, is the source's.
    """
    if not isinstance(model, GPT):
        raise UserError.at("scan", "it needs our own model.", "On another back end, use `meters.patching.patch`.")
    both = checked_tokens(model, clean), checked_tokens(model, source)
    if both[0].shape != both[1].shape:
        raise UserError.at("scan", f"the source has shape {both[1].shape}; the clean tokens, {both[0].shape}.")
    length, layers = int(resolve_positions(at, *both[0].shape)[0, 0]) + 1, model.config.layers
    read = [residual_after(block) for block in range(layers)]
    read += [f"blocks.{block}.attn.hook_{part}" for block in range(1, layers) for part in "qkv"]
    packs, logits = Packs.of(length), np.empty((layers, length, len(both[0]), model.config.vocabulary), np.float32)
    step = max(1, ROWS // (length + 1))
    groups = [Packs(*(each[first : first + step] for each in packs)) for first in range(0, len(packs.patched), step)]
    size, done = max(1, ROWS // groups[0].patched.size), 0
    for own, other in zip(*(run_in_chunks(model, ids[:, :length], read=read) for ids in both), strict=True):
        for first in range(0, len(own[read[0]]), size):
            rows = slice(first, first + size)
            values = {name: np.concatenate([own[name][rows], other[name][rows]], axis=1) for name in read}
            count = len(values[read[0]])
            for group in groups:
                for block in range(layers):
                    found = np.asarray(_patched(model, values, group, block))
                    logits[block, group.patched[:, ENDS].ravel(), done : done + count] = found.swapaxes(0, 1)
            done += count
    return logits


def _patched(model: GPT, values: Reading, packs: Packs, block: int) -> Array:
    """`values` has each hook point's clean positions, and then the source's."""
    layers, length = model.config.layers, packs.position.shape[1] - 1
    taken = packs.position + length * (packs.position == packs.patched)
    x: Array | Floats = values[residual_after(block)][:, taken if block < layers - 2 else taken[:, ENDS]]
    for index in range(block + 1, layers):
        q, k, v = (values[f"blocks.{index}.attn.hook_{part}"] for part in "qkv")
        x = _block(model.h[index], x, q, k, v, packs, taken, first=index == block + 1, last=index == layers - 1)
    logits: Array = _logits(model, x)
    return logits


@partial(jax.jit, static_argnames=("first", "last"))
def _block(
    block: Block, x: Rows, q: Array, k: Array, v: Array, packs: Packs, taken: Ints, first: bool, last: bool
) -> Rows:
    """Rows enter the first block as they were in one of the two passes. Only the ends leave the last."""
    length, asked = taken.shape[1] - 1, ENDS if last else slice(None)
    if first:
        q, own_k, own_v = q[:, taken[:, asked]], k[:, taken], v[:, taken]
    else:
        normed = block.ln_1(x)
        layers = map(Linear, jnp.split(block.attn.c_attn.weight, 3, 1), jnp.split(block.attn.c_attn.bias, 3))
        q, own_k, own_v = (
            layer(rows).reshape(*rows.shape[:3], *k.shape[2:])
            for layer, rows in zip(layers, (normed[:, :, asked], normed, normed), strict=True)
        )
        x = x[:, :, asked]
    patched, position = (each[:, asked, None] for each in packs)
    # The middle patch of an odd length shares a pack with itself, so a tail is known by its side.
    side = jnp.arange(length + 1) < length - packs.patched[:, :1]
    own = (side[:, asked, None] == side[:, None]) & (packs.position[:, None] <= position)
    scale = q.shape[-1] ** -0.5
    scores = (
        jnp.where(jnp.arange(length) < patched, jnp.einsum("wprhd,wkhd->whprk", q, k[:, :length]) * scale, -jnp.inf),
        jnp.where(own, jnp.einsum("wprhd,wpkhd->whprk", q, own_k) * scale, -jnp.inf),
    )
    before, within = jnp.split(jax.nn.softmax(jnp.concatenate(scores, -1)), [length], -1)
    z = jnp.einsum("whprk,wkhd->wprhd", before, v[:, :length]) + jnp.einsum("whprk,wpkhd->wprhd", within, own_v)
    flat = x.reshape(len(x), -1, x.shape[-1])
    flat += block.attn.c_proj(z.reshape(flat.shape))
    return (flat + block.mlp(block.ln_2(flat))).reshape(x.shape)


@jax.jit
def _logits(model: GPT, x: Rows) -> Array:
    return model.resume(x.reshape(len(x), -1, x.shape[-1]), model.config.layers)
