"""The layers of the training step, each with its own backward rule.

Activations are feature-major: one column per token. XLA's fast CPU matrix product never takes a transposed left
operand, and in this layout none of a layer's three products needs one, once the weights have been transposed.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Columns = Float[Array, "feature token"]
Stacked = Float[Array, "3 head head_width window position"]
Saved = tuple[Array, ...]

GELU_SCALE, GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


@jax.custom_vjp
def product(weight: Float[Array, "inputs outputs"], transposed: Float[Array, "outputs inputs"], x: Columns) -> Columns:
    """`weight.T @ x`. The gradient goes to `weight` alone."""
    return transposed @ x


product.defvjp(
    lambda weight, transposed, x: (transposed @ x, (weight, x)),
    lambda saved, g: (saved[1] @ g.T, None, saved[0] @ g),
)


def _unit_rms(x: Columns, epsilon: float) -> tuple[Columns, Saved]:
    scale = jax.lax.rsqrt((x * x).mean(0) + epsilon)
    return x * scale, (x * scale, scale)


def _unit_rms_backward(epsilon: float, saved: Saved, g: Columns) -> Saved:
    y, scale = saved
    return (scale * (g - y * (g * y).mean(0)),)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def unit_rms(x: Columns, epsilon: float) -> Columns:
    return _unit_rms(x, epsilon)[0]


unit_rms.defvjp(_unit_rms, _unit_rms_backward)


def _gelu_tanh(x: Columns) -> Columns:
    return jnp.tanh(GELU_SCALE * x * (1 + GELU_CUBIC * x * x))


def _gelu_backward(x: Columns, g: Columns) -> Saved:
    tanh = _gelu_tanh(x)
    return (0.5 * g * (1 + tanh + GELU_SCALE * x * (1 - tanh * tanh) * (1 + 3 * GELU_CUBIC * x * x)),)


@jax.custom_vjp
def gelu(x: Columns) -> Columns:
    return 0.5 * x * (1 + _gelu_tanh(x))


gelu.defvjp(lambda x: (gelu(x), x), _gelu_backward)


def _causal_softmax(scores: Float[Array, "... key query"]) -> Array:
    masked = scores + np.where(np.tri(scores.shape[-1], dtype=bool).T, 0, -np.inf).astype(np.float32)
    weights = jnp.exp(masked - masked.max(-2, keepdims=True))
    return weights * (1 / weights.sum(-2, keepdims=True))


def _attend(stacked: Stacked) -> tuple[Array, Saved]:
    q, k, v = (part.swapaxes(1, 2) for part in stacked)
    # The barrier keeps the transpose a copy; folded into the product, it would send that down the slow path.
    pattern = _causal_softmax(jax.lax.optimization_barrier(k.mT) @ q * q.shape[2] ** -0.5)
    return (v @ pattern).swapaxes(1, 2), (q, k, v, pattern)


def _attend_backward(saved: Saved, g: Array) -> Saved:
    q, k, v, pattern = saved
    g = g.swapaxes(1, 2)
    by_pattern = jax.lax.optimization_barrier(v.mT) @ g
    by_scores = pattern * (by_pattern - (by_pattern * pattern).sum(-2, keepdims=True)) * q.shape[2] ** -0.5
    return (jnp.stack([part.swapaxes(1, 2) for part in (k @ by_scores, q @ by_scores.mT, g @ pattern.mT)]),)


@jax.custom_vjp
def attend(stacked: Stacked) -> Float[Array, "head head_width window position"]:
    """Causal attention, from stacked queries, keys and values."""
    return _attend(stacked)[0]


attend.defvjp(_attend, _attend_backward)


def attend_short(stacked: Float[Array, "3 head head_width position window"]) -> Array:
    """The same for windows of a few tokens, whose matrices are too small to multiply: vectors run over the windows."""
    q, k, v = stacked
    mixed = []
    for query in range(q.shape[2]):
        keys = range(query + 1)
        scores = [(q[:, :, query] * k[:, :, key]).sum(1, keepdims=True) * q.shape[1] ** -0.5 for key in keys]
        top = jax.lax.stop_gradient(functools.reduce(jnp.maximum, scores))
        weights = [jnp.exp(score - top) for score in scores]
        mixed.append(sum(weights[key] * v[:, :, key] for key in keys) / sum(weights))
    return jnp.stack(mixed, axis=2)
