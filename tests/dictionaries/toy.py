"""A model built by hand, whose every answer is known.

Its residual is three one-hot fields: the token, the previous token, and an answer. Block 1 does nothing. Block 2's MLP
has one neuron for each token, and writes the token plus one as the answer.
"""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from nablaframe.dictionaries import Dictionary, sae
from nablaframe.meters.naming import name_units
from nablaframe.meters.samples import Sample
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Config
from nablaframe.randomness import stream
from nablaframe.zoo.task import PARTS

VALUES, AT = 16, 2
WIDTH = 3 * VALUES
TOKEN, PREVIOUS, ANSWER = (slice(first, first + VALUES) for first in range(0, WIDTH, VALUES))


@dataclass(frozen=True)
class Toy:
    sees: float = 1
    """At 0 the token never enters the residual, so there is nothing to find."""
    computes: float = 1
    """At 0 the MLP writes nothing."""
    bypass: float = 0
    """How strongly the logits get the answer straight from the token."""
    config = Config(vocabulary=VALUES, context=3, layers=3, width=WIDTH, neurons=VALUES)

    def hook_points(self, length):
        sizes = {"mlp.hook_post": VALUES, "hook_mlp_out": WIDTH, "hook_resid_post": WIDTH}
        shapes = {f"blocks.{block}.{name}": (length, size) for block in range(3) for name, size in sizes.items()}
        return shapes | {"logits": (length, VALUES)}

    def __call__(self, tokens, hook):
        # NumPy compiles nothing; JAX is needed only for gradients.
        xp = np if isinstance(tokens, np.ndarray) else jnp
        hot = xp.eye(VALUES, dtype="float32")[tokens]
        x = xp.concatenate([self.sees * hot, xp.roll(hot, 1, 1), 0 * hot], -1)
        for block in range(3):
            neurons = hook(f"blocks.{block}.mlp.hook_post", x[..., TOKEN] * (block == 2))
            written = xp.concatenate([0 * hot, 0 * hot, self.computes * xp.roll(neurons, 1, -1)], -1)
            x = hook(f"blocks.{block}.hook_resid_post", x + hook(f"blocks.{block}.hook_mlp_out", written))
        return hook("logits", 8 * x[..., ANSWER] + self.bypass * xp.roll(x[..., TOKEN], 1, -1) + x[..., PREVIOUS] / 8)


def identity(block):
    """One latent for each dimension of the residual."""
    eye, zero = np.eye(WIDTH, dtype=np.float32), np.zeros(WIDTH, np.float32)
    return Dictionary(sae(block), eye, zero, eye, zero)


def tokens(name, count=512):
    return stream(name).randint(VALUES, size=(count, 3))


def sample(name):
    drawn = tokens(name)
    return Sample(drawn, [AT], {"token": drawn[:, 2:], "previous": drawn[:, 1:2]})


SAMPLES = {part: sample(part) for part in PARTS}


def swaps(count=256):
    """The new answer is neither the old one nor the previous token, which a blind model would give."""
    drawn = tokens("swaps", 2 * count)
    old, new = drawn[:, AT], stream("new").randint(VALUES, size=len(drawn))
    at = np.full(len(drawn), AT)
    every = Swaps(drawn, at, old, new, at, (old + 1) % VALUES, (new + 1) % VALUES)
    return every[(new != old) & (every.new_answer != drawn[:, 1])][:count]


def token_sets(model, units):
    return name_units(model, SAMPLES, [units])[0].sets("token")


def answer_sets(model, units):
    labelled = {part: Sample(s.tokens, [AT], {"answer": (s.tokens[:, 2:] + 1) % VALUES}) for part, s in SAMPLES.items()}
    return name_units(model, labelled, [units])[0].sets("answer")
