"""Jacobian SAEs: one on an MLP's input and one on its output, trained so that few of their latents interact."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np

from nablaframe.dictionaries import kernels
from nablaframe.dictionaries.dictionary import Dictionary, Site, transcoder
from nablaframe.dictionaries.step import Coder, Recipe, aligned
from nablaframe.dictionaries.trainer import DEFAULT, Pool, fit, gather, plain_part
from nablaframe.model import GPT
from nablaframe.model.dial import require_plain
from nablaframe.model.gpt import Block
from nablaframe.model.interface import Floats, Ints

PENALTY_ROWS = 512  # Of a step's rows, which are random. A row's Jacobian costs many times its reconstruction.


def train_jacobian(model: GPT, tokens: Ints, block: int, recipe: Recipe = DEFAULT) -> list[Dictionary]:
    """The input's SAE and the output's. Their loss adds the mean absolute Jacobian between their active latents."""
    require_plain(model.config, "a Jacobian SAE")
    hooks = transcoder(block).reads, transcoder(block).writes
    pools = gather(model, tokens, hooks)
    parts = [plain_part(Site(hook, hook), pools, recipe) for hook in hooks]
    return fit(model, parts, recipe, jacobian_penalty(model.h[block], *(pools[hook] for hook in hooks)))


def jacobian_penalty(block: Block, inputs: Pool, outputs: Pool) -> partial[None]:
    """The MLP is restated to go from one pool's units to the other's."""
    gain, first = np.asarray(block.ln_2.weight), np.asarray(block.mlp.c_fc.weight)
    bias = (inputs.mean * gain + np.asarray(block.ln_2.bias)) @ first + np.asarray(block.mlp.c_fc.bias)
    second = np.asarray(block.mlp.c_proj.weight) / outputs.scale
    return partial(_add_gradient, inputs.scale * gain[:, None] * first, bias, second)


def _add_gradient(first: Floats, bias: Floats, second: Floats, coders: Sequence[Coder], inputs: Floats) -> None:
    before, after = coders
    decoder, encoder = before.directions.decoder, after.directions.encoder
    sides, gradients = (aligned(2, before.latents, len(bias)) for _ in range(2))
    sides[0], sides[1] = decoder.value @ first, encoder.value @ second.T
    rows = slice(PENALTY_ROWS)
    gates, ins, outs = np.asarray(_gelu_slopes(inputs[rows], first, bias)), before.code, after.code
    kernels.jacobian(ins.ids[rows], ins.values[rows], outs.ids[rows], outs.values[rows], gates, sides, gradients)
    entries = ins.ids[rows].size * outs.ids.shape[1]
    decoder.gradient += gradients[0] @ first.T / entries
    encoder.gradient += gradients[1] @ second / entries


@jax.jit
def _gelu_slopes(inputs: Floats, weight: Floats, bias: Floats) -> jax.Array:
    slopes: jax.Array = jax.grad(lambda x: jax.nn.gelu(x).sum())(inputs @ weight + bias)
    return slopes
