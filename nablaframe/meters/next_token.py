"""The loss and the prediction at every position. For GPT-2, no more logits are made at once than stay in cache."""

from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from nablaframe.model import GPT, Edit, Model, run_in_chunks
from nablaframe.model.interface import Floats, Ints, residual_after

TOKENS_AT_ONCE = 256


def next_token(model: Model, ids: Ints, edits: Sequence[Edit]) -> Iterator[tuple[Floats, Ints]]:
    """Each as [window, position], a few windows at a time. A window's last token is only a target."""
    if not isinstance(model, GPT) or model.config.vocabulary < TOKENS_AT_ONCE:
        for part in run_in_chunks(model, ids, edits, ["loss", "prediction"]):
            yield part["loss"][:, :-1], part["prediction"][:, :-1].astype(np.int64)
        return
    last, first = residual_after(model.config.layers - 1), 0
    for part in run_in_chunks(model, ids, edits, [last]):
        rows = model.ln_f(jnp.asarray(part[last][:, :-1], device=model.wte.device))
        targets, first = ids[first : first + len(rows), 1:], first + len(rows)
        loss, prediction = _reduced(rows.reshape(targets.size, -1), model.wte, targets.ravel())
        yield np.asarray(loss).reshape(targets.shape), np.asarray(prediction).reshape(targets.shape)


@jax.jit
def _reduced(
    rows: Float[Array, "row width"], embedding: Float[Array, "vocabulary width"], targets: Int[Array, " row"]
) -> tuple[Array, Array]:
    places = jnp.arange(TOKENS_AT_ONCE)

    def part(first: Array) -> tuple[Array, Array, Array]:
        start = jnp.minimum(first, len(embedding) - TOKENS_AT_ONCE)  # The last part overlaps the one before.
        logits = rows @ jax.lax.dynamic_slice_in_dim(embedding, start, TOKENS_AT_ONCE).T
        logits += jnp.where(start + places < first, -jnp.inf, 0)
        top = logits.max(1, keepdims=True)
        best = jnp.where(logits == top, places.astype(jnp.float32), TOKENS_AT_ONCE).min(1)  # argmax isn't vectorized.
        return top[:, 0], jnp.exp(logits - top).sum(1), start + best.astype(start.dtype)

    tops, sums, bests = jax.lax.map(part, jnp.arange(0, len(embedding), TOKENS_AT_ONCE))
    loss = jax.nn.logsumexp(tops, 0, b=sums) - (rows * embedding[targets]).sum(1)
    return loss, bests[tops.argmax(0), jnp.arange(len(rows))]
