"""Direct logit attribution: what each component's write adds to one token's logit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.model import GPT, run
from nablaframe.model.dial import require_plain
from nablaframe.model.interface import Floats, Ints, mlp_output, residual_after


@dataclass(frozen=True)
class Attribution:
    """Each array is [window, position]. Logits are centred, since a shift of them all changes no prediction."""

    parts: dict[str, Floats]
    """`embedding`, `blocks.N.head.H`, `blocks.N.mlp`, and `biases` (of attention's outputs and the final norm)."""
    logit: Floats

    @property
    def gap(self) -> float:
        """The largest distance between the parts' sum and the logit."""
        return float(np.abs(sum(self.parts.values()) - self.logit).max())


def attribute(model: GPT, tokens: Ints, at: Sequence[int], targets: Ints) -> Attribution:
    """Splits the logit of `targets` ([window, position]), holding the final norm's scale at its real value."""
    require_plain(model.config, "direct logit attribution")
    config, blocks = model.config, range(model.config.layers)
    first, last = "blocks.0.hook_resid_pre", residual_after(config.layers - 1)
    heads = [f"blocks.{block}.attn.hook_z" for block in blocks]
    found = run(model, tokens, read=[first, last, *heads, *map(mlp_output, blocks), "logits"], at=at)
    unembed = np.asarray(model.wte - model.wte.mean(0))[targets]
    direction = unembed * np.asarray(model.ln_f.weight)
    direction = (direction - direction.mean(-1, keepdims=True)) / np.sqrt(
        found[last].var(-1, keepdims=True) + config.epsilon
    )
    parts = {"embedding": (found[first] * direction).sum(-1)}
    biases = unembed @ np.asarray(model.ln_f.bias)
    for block, z in zip(blocks, heads, strict=True):
        projection = model.h[block].attn.c_proj
        by_head = (found[z] * (direction @ np.asarray(projection.weight).T).reshape(found[z].shape)).sum(-1)
        parts |= {f"blocks.{block}.head.{head}": by_head[..., head] for head in range(config.heads)}
        parts[f"blocks.{block}.mlp"] = (found[mlp_output(block)] * direction).sum(-1)
        biases = biases + direction @ np.asarray(projection.bias)
    logits = found["logits"]
    own = np.take_along_axis(logits, targets[..., None], -1)[..., 0]
    return Attribution({**parts, "biases": biases}, own - logits.mean(-1))
