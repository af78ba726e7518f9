"""The parts that a `Dial` swaps in. Each keeps the hook points of the part that it replaces."""

from typing import final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from nablaframe.model.gpt import Linear, Residual
from nablaframe.model.interface import Hook, no_hook


@final
class NoNorm(eqx.Module):
    def __call__(self, x: Residual, hook: Hook = no_hook) -> Residual:
        return hook("hook_normalized", x)


@final
class ElementwiseNorm(eqx.Module):
    """Bounds each dimension by itself, so that none depends on another's size: weight × tanh(slope × x) + bias."""

    weight: Float[Array, " width"]
    bias: Float[Array, " width"]
    slope: Float[Array, " width"]

    def __call__(self, x: Residual, hook: Hook = no_hook) -> Residual:
        return jnp.multiply(hook("hook_normalized", jnp.tanh(self.slope * x)), self.weight) + self.bias


@final
class BilinearMLP(eqx.Module):
    """A neuron is the product of two linear readings. `hook_pre` is the first of them."""

    c_fc: Linear
    c_gate: Linear
    c_proj: Linear

    def __call__(self, x: Residual, hook: Hook = no_hook) -> Residual:
        return self.c_proj(hook("hook_post", jnp.multiply(hook("hook_pre", self.c_fc(x)), self.c_gate(x))))
