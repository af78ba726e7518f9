"""Lenses: read the residual after a block as if it were the last one."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nablaframe.model import GPT, run
from nablaframe.model.interface import Floats, Ints, residual_after


def lens(model: GPT, tokens: Ints, at: Sequence[int] | None = None, maps: Floats | None = None) -> Floats:
    """Logits as [block, window, position, token]: the logit lens, or the J-lens if `maps` are `jacobians`."""
    hooks = [residual_after(block) for block in range(model.config.layers)]
    found = run(model, tokens, read=hooks, at=at)
    residuals = [found[hook] if maps is None else found[hook] @ maps[block].T for block, hook in enumerate(hooks)]
    return np.stack([model.resume(jnp.asarray(residual), model.config.layers) for residual in residuals])


def jacobians(model: GPT, tokens: Ints) -> Floats:
    """[block, last, this]: how the last residual moves with the residual after each block.

    Summed over later positions, and averaged over source positions and windows. That is the derivative of the mean
    last residual by one vector that is added at every position, so it takes one backward pass a dimension.
    """
    return np.asarray(_jacobians(model, tokens))


@jax.jit
def _jacobians(model: GPT, tokens: Ints) -> jax.Array:
    layers, width = model.config.layers, model.config.width
    blocks = {residual_after(block): block for block in range(layers)}

    def mean_last(shifts: jax.Array) -> jax.Array:
        shifted = []

        def hook(name: str, value: Any) -> Any:
            if name not in blocks:
                return value
            shifted.append(value + shifts[blocks[name]])
            return shifted[-1]

        model(jnp.asarray(tokens), hook)
        return jnp.mean(shifted[-1], axis=(0, 1))

    _, backward = jax.vjp(mean_last, jnp.zeros((layers, width)))
    return jnp.swapaxes(jax.lax.map(lambda row: backward(row)[0], jnp.eye(width)), 0, 1)


def ranks(logits: Floats, tokens: Ints) -> Ints:
    """Where each of `tokens` stands among the logits; the top one is 1."""
    own = np.take_along_axis(logits, np.broadcast_to(tokens, logits.shape[:-1])[..., None], -1)
    return np.asarray((logits > own).sum(-1) + 1)
