"""The next-token loss and its gradient, fast. Tests hold it to the obvious gradient, for every part of the dial."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from nablaframe.model.dial import Dial
from nablaframe.model.gpt import GPT, Config, LayerNorm, Linear
from nablaframe.training.kernels import Columns, attend, attend_short, gelu, product, unit_rms

Windows = Int[Array, "window position"]

MICRO_BATCH_TOKENS = 1000  # About what keeps a layer's activations in a core's cache.
SHORT_WINDOW = 4


class Folded(NamedTuple):
    """The same function as the model, with less to do for each token.

    Under layer norm, whatever writes to the residual is centred, so a norm needs no mean. A norm's gain and bias are
    part of the layer that reads it. Each block is four layers: into attention, out of it, into the MLP, out of it.
    """

    tokens: Float[Array, "vocabulary width"]
    places: Float[Array, "context width"]
    blocks: tuple[tuple[Linear, ...], ...]
    unembed: Linear
    slopes: tuple[Float[Array, " width"], ...]
    """Of the element-wise norms, if the model has them, in the order of computation."""


def loss_and_gradient(model: GPT, windows: Windows) -> tuple[Float[Array, ""], GPT]:
    batch, length = windows.shape
    size = max(n for n in range(1, batch + 1) if batch % n == 0 and (n == 1 or n * (length - 1) <= MICRO_BATCH_TOKENS))
    folded, unfold = jax.vjp(_fold, model)
    transposed = jax.lax.optimization_barrier(jax.tree.map(jnp.transpose, folded))

    def accumulate(total: tuple[Array, Folded], part: Windows) -> tuple[tuple[Array, Folded], None]:
        share = jax.value_and_grad(lambda weights: _loss(model.config, weights, transposed, part) * (size / batch))
        return jax.tree.map(jnp.add, total, share(folded)), None

    zero = jnp.zeros(()), jax.tree.map(jnp.zeros_like, folded)
    (loss, gradient), _ = jax.lax.scan(accumulate, zero, windows.reshape(-1, size, length))
    return loss, unfold(gradient)[0]


def _fold(model: GPT) -> Folded:
    dial = Dial.of(model.config)

    def centred(weight: Array) -> Array:
        return weight - weight.mean(-1, keepdims=True) if dial.norm == "layer" else weight

    def writing(layer: Linear) -> Linear:
        return Linear(centred(layer.weight), centred(layer.bias))

    def reading(norm: LayerNorm, layer: Linear) -> Linear:
        if dial.norm == "none":
            return layer
        return Linear(norm.weight[:, None] * layer.weight, norm.bias @ layer.weight + layer.bias)

    def into(mlp: Any) -> Any:
        return (
            jax.tree.map(lambda *both: jnp.hstack(both), mlp.c_fc, mlp.c_gate) if dial.mlp == "bilinear" else mlp.c_fc
        )

    blocks = tuple(
        (reading(b.ln_1, b.attn.c_attn), writing(b.attn.c_proj), reading(b.ln_2, into(b.mlp)), writing(b.mlp.c_proj))
        for b in model.h
    )
    unembed = reading(model.ln_f, Linear(model.wte.T, jnp.zeros(len(model.wte))))
    norms: list[Any] = [*(norm for b in model.h for norm in (b.ln_1, b.ln_2)), model.ln_f]
    slopes = tuple(norm.slope for norm in norms) if dial.norm == "element-wise" else ()
    return Folded(centred(model.wte), centred(model.wpe), blocks, unembed, slopes)


def _loss(config: Config, weights: Folded, transposed: Folded, windows: Windows) -> Float[Array, ""]:
    tokens, targets = windows[:, :-1], windows[:, 1:]
    batch, length = tokens.shape
    if length <= SHORT_WINDOW:
        tokens, targets, attention = tokens.T, targets.T, attend_short
        places = jnp.repeat(weights.places[:length].T, batch, axis=1)
    else:
        attention, places = attend, jnp.tile(weights.places[:length].T, (1, batch))

    def one_hot(ids: Windows) -> Columns:
        return jax.nn.one_hot(ids.reshape(-1), config.vocabulary, axis=0)

    dial, slopes = Dial.of(config), iter(weights.slopes)

    def norm(x: Columns) -> Columns:
        if dial.norm == "element-wise":
            return jnp.tanh(next(slopes)[:, None] * x)
        return unit_rms(x, config.epsilon) if dial.norm == "layer" else x

    def activate(x: Columns) -> Columns:
        return jnp.multiply(*jnp.split(x, 2)) if dial.mlp == "bilinear" else gelu(x)

    x = product(weights.tokens, transposed.tokens, one_hot(tokens)) + places
    for block, flipped in zip(weights.blocks, transposed.blocks, strict=True):
        into_attention, out_of_attention, into_mlp, out_of_mlp = zip(block, flipped, strict=True)
        stacked = _linear(*into_attention, norm(x)).reshape(3, config.heads, -1, *tokens.shape)
        x += _linear(*out_of_attention, attention(stacked).reshape(x.shape))
        x += _linear(*out_of_mlp, activate(_linear(*into_mlp, norm(x))))
    logits = _linear(weights.unembed, transposed.unembed, norm(x))
    return (jax.nn.logsumexp(logits, 0) - (logits * one_hot(targets)).sum(0)).mean()


def _linear(layer: Linear, flipped: Linear, x: Columns) -> Columns:
    return product(layer.weight, flipped.weight, x) + layer.bias[:, None]
