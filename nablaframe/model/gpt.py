"""GPT-2, with TransformerLens's hook points standing where their values are computed.

Each stretch between two hook points is compiled by itself. An edit therefore compiles nothing, and cannot change how
the arithmetic around it is fused: one that changes no value leaves the logits equal bit for bit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast, final

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from nablaframe.errors import UserError
from nablaframe.model.interface import Hook, Shapes, no_hook, within

Residual = Float[Array, "window position width"]
Heads = Float[Array, "window position head head_width"]
Pattern = Float[Array, "window head query key"]
Function = TypeVar("Function", bound=Callable[..., object])


def _compiled(function: Function) -> Function:
    """`jax.jit`, keeping the signature."""
    return cast(Function, jax.jit(function))


@dataclass(frozen=True)
class Config:
    vocabulary: int
    context: int
    layers: int
    width: int
    neurons: int
    heads: int = 4
    epsilon: float = 1e-5

    def __post_init__(self) -> None:
        if min(self.vocabulary, self.context, self.layers, self.width, self.neurons, self.heads) < 1:
            raise UserError.at(self, "every size must be at least 1.")
        if self.width % self.heads:
            raise UserError.at(self, "the width must be a multiple of the number of heads.")


@final
class Linear(eqx.Module):
    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]

    @_compiled
    def __call__(self, x: Float[Array, "window position ..."]) -> Float[Array, "window position outputs"]:
        return (x.reshape(-1, len(self.weight)) @ self.weight + self.bias).reshape(*x.shape[:2], -1)


@final
class LayerNorm(eqx.Module):
    weight: Float[Array, " width"]
    bias: Float[Array, " width"]
    epsilon: float = eqx.field(static=True)

    def __call__(self, x: Residual, hook: Hook = no_hook) -> Residual:
        return _rescale(hook("hook_normalized", _normalize(x, self.epsilon)), self.weight, self.bias)


@final
class Attention(eqx.Module):
    c_attn: Linear
    c_proj: Linear
    heads: int = eqx.field(static=True)

    def __call__(self, x: Residual, hook: Hook) -> Residual:
        q, k, v = self._project(x)
        q, k, v = hook("hook_q", q), hook("hook_k", k), hook("hook_v", v)
        pattern = hook("hook_pattern", _softmax(hook("hook_attn_scores", _scores(q, k))))
        return self.c_proj(hook("hook_z", _mix(pattern, v)))

    @_compiled
    def _project(self, x: Residual) -> tuple[Heads, ...]:
        return jnp.unstack(self.c_attn(x).reshape(*x.shape[:2], 3, self.heads, -1), axis=2)


@final
class MLP(eqx.Module):
    c_fc: Linear
    c_proj: Linear

    def __call__(self, x: Residual, hook: Hook = no_hook) -> Residual:
        return self.c_proj(hook("hook_post", _gelu(hook("hook_pre", self.c_fc(x)))))


@final
class Block(eqx.Module):
    ln_1: LayerNorm
    attn: Attention
    ln_2: LayerNorm
    mlp: MLP

    def __call__(self, x: Residual, hook: Hook) -> Residual:
        x = hook("hook_resid_pre", x)
        attended = hook("hook_attn_out", self.attn(self.ln_1(x, within(hook, "ln1")), within(hook, "attn")))
        x = hook("hook_resid_mid", jnp.add(x, attended))
        written = hook("hook_mlp_out", self.mlp(self.ln_2(x, within(hook, "ln2")), within(hook, "mlp")))
        return hook("hook_resid_post", jnp.add(x, written))


@final
class GPT(eqx.Module):
    """Its fields carry the names of Hugging Face's tensors.

    Under a `Dial`, other parts stand in for the norms and MLPs: code that reads their fields calls `require_plain`.
    """

    wte: Float[Array, "vocabulary width"]
    wpe: Float[Array, "context width"]
    h: tuple[Block, ...]
    ln_f: LayerNorm
    config: Config = eqx.field(static=True)

    def __call__(self, tokens: Int[Array, "window position"], hook: Hook = no_hook) -> Array:
        embedded, placed = self._embed(tokens)
        return self.resume(jnp.add(hook("hook_embed", embedded), hook("hook_pos_embed", placed)), 0, hook)

    def resume(self, x: Residual, block: int, hook: Hook = no_hook) -> Float[Array, "window position vocabulary"]:
        """The logits, given the residual that enters `block`."""
        for index in range(block, len(self.h)):
            x = self.h[index](x, within(hook, f"blocks.{index}"))
        return hook("logits", _unembed(self.ln_f(x, within(hook, "ln_final")), self.wte))

    @_compiled
    def _embed(self, tokens: Int[Array, "window position"]) -> tuple[Residual, Residual]:
        embedded = self.wte[tokens]
        return embedded, jnp.broadcast_to(self.wpe[: tokens.shape[1]], embedded.shape)

    def hook_points(self, length: int) -> Shapes:
        c = self.config
        residual, heads = (length, c.width), (length, c.heads, c.width // c.heads)
        block = {
            **dict.fromkeys(["hook_resid_pre", "ln1.hook_normalized"], residual),
            **dict.fromkeys(["attn.hook_q", "attn.hook_k", "attn.hook_v"], heads),
            **dict.fromkeys(["attn.hook_attn_scores", "attn.hook_pattern"], (c.heads, length, length)),
            "attn.hook_z": heads,
            **dict.fromkeys(["hook_attn_out", "hook_resid_mid", "ln2.hook_normalized"], residual),
            **dict.fromkeys(["mlp.hook_pre", "mlp.hook_post"], (length, c.neurons)),
            **dict.fromkeys(["hook_mlp_out", "hook_resid_post"], residual),
        }
        return {
            **dict.fromkeys(["hook_embed", "hook_pos_embed"], residual),
            **{f"blocks.{index}.{name}": shape for index in range(c.layers) for name, shape in block.items()},
            "ln_final.hook_normalized": residual,
            "logits": (length, c.vocabulary),
        }


@_compiled
def _normalize(x: Residual, epsilon: float) -> Residual:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred * centred).mean(-1, keepdims=True) + epsilon)


@_compiled
def _rescale(x: Residual, gain: Array, bias: Array) -> Residual:
    return x * gain + bias


@_compiled
def _scores(q: Heads, k: Heads) -> Pattern:
    """The queries are the last positions of the keys: a resumed pass brings earlier keys from its cache."""
    queries, keys = q.shape[1], k.shape[1]
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5
    return jnp.where(jnp.tri(queries, keys, keys - queries, dtype=bool), scores, -jnp.inf)


@_compiled
def _mix(pattern: Pattern, v: Heads) -> Heads:
    return jnp.einsum("bhqk,bkhd->bqhd", pattern, v)


@_compiled
def _unembed(x: Residual, embedding: Array) -> Array:
    return (x.reshape(-1, x.shape[-1]) @ embedding.T).reshape(*x.shape[:2], -1)


_softmax = _compiled(jax.nn.softmax)
_gelu = _compiled(jax.nn.gelu)
