"""Weight sparsity: each matrix of each block keeps only its largest weights. Embeddings and vectors stay dense."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from nablaframe.model.dial import Dial
from nablaframe.model.gpt import GPT

THINNING = 0.5  # The share of training over which the density falls, linearly, from 1 to the dial's.
MAGNITUDE_BITS = 31


def prune(model: GPT, progress: float | Array = 1.0) -> GPT:
    """The model as sparse as it should be after this share of its training. A dense model is returned as it is."""
    if (density := Dial.of(model.config).density) == 1:
        return model
    kept = density + (1 - density) * jnp.maximum(0, 1 - progress / THINNING)

    def thin(leaf: Array) -> Array:
        return keep_largest(leaf, jnp.round(kept * leaf.size).astype(jnp.int32)) if leaf.ndim == 2 else leaf

    return replace(model, h=jax.tree.map(thin, model.h))


@jax.jit
def keep_largest(matrix: Float[Array, "inputs outputs"], count: Int[Array, ""]) -> Float[Array, "inputs outputs"]:
    """Zeroes all but the `count` weights of largest magnitude. Those that tie with the last one stay too."""
    # Magnitudes order as their bits do, so the cut is found a bit at a time. A sort would cost more than the step.
    bits = jax.lax.bitcast_convert_type(jnp.abs(matrix), jnp.int32)

    def raise_cut(index: Array, cut: Array) -> Array:
        higher = cut | 1 << MAGNITUDE_BITS - 1 - index
        return jnp.where((bits >= higher).sum() >= count, higher, cut)

    return jnp.where(bits >= jax.lax.fori_loop(0, MAGNITUDE_BITS, raise_cut, jnp.int32(0)), matrix, 0)
