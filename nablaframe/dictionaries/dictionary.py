"""A trained dictionary, which knows its site and its model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nablaframe.errors import UserError
from nablaframe.model import Model, run
from nablaframe.model.interface import Floats, mlp_output, residual_after

FINGERPRINT_TOKENS, FINGERPRINT_VALUES = 8, 16
FINGERPRINT_TOLERANCE = 0.005  # Of its norm: above another processor's rounding, below a few steps of training.


@dataclass(frozen=True)
class Site:
    """The hook point that a dictionary encodes, and the one that it reconstructs."""

    reads: str
    writes: str


def sae(block: int) -> Site:
    return Site(residual_after(block), residual_after(block))


def transcoder(block: int) -> Site:
    return Site(f"blocks.{block}.ln2.hook_normalized", mlp_output(block))


def fingerprint(model: Model, hook: str) -> tuple[float, ...]:
    """A few values that the model computes there. Unlike a hash of weights, they are the same in every back end."""
    tokens = np.arange(min(FINGERPRINT_TOKENS, model.config.context))[None] % model.config.vocabulary
    return tuple(run(model, tokens, read=[hook], at=-1)[hook].ravel()[:FINGERPRINT_VALUES].tolist())


@dataclass(frozen=True, eq=False)
class Dictionary:
    """It works in the model's own units: any scaling that training used is folded into the weights."""

    site: Site
    encoder: Floats
    """[input, latent]"""
    encoder_bias: Floats
    decoder: Floats
    """[latent, output]"""
    decoder_bias: Floats
    k: int | None = None
    """At most this many latents are active in a row."""
    threshold: Floats | None = None
    """A JumpReLU's. Without it, a latent is active above zero."""
    fingerprint: tuple[float, ...] = ()
    """Of the model that it was trained on; empty if something else trained it."""
    training: Mapping[str, Any] = field(default_factory=dict)

    def pre_activations(self, rows: Floats) -> Floats:
        if rows.shape[-1] != len(self.encoder):
            problem = f"its dictionary reads rows of {len(self.encoder)} values, not {rows.shape[-1]}."
            raise UserError.at(self.site.reads, problem)
        products = rows.reshape(-1, rows.shape[-1]).astype(np.float32, copy=False) @ self.encoder
        products += self.encoder_bias
        return products.reshape(*rows.shape[:-1], -1)

    def encode(self, rows: Floats) -> Floats:
        """[…, input] to […, latent]."""
        values = self.pre_activations(rows)
        if self.threshold is not None:
            values *= values > self.threshold
        if self.k is None or self.k >= len(self.decoder):
            return np.maximum(values, 0)
        codes, top = np.zeros_like(values), np.argpartition(values, -self.k)[..., -self.k :]
        np.put_along_axis(codes, top, np.maximum(np.take_along_axis(values, top, -1), 0), -1)
        return codes

    def write(self, change: Floats) -> Floats:
        """What a change of the latents adds at the site."""
        return (change.reshape(-1, len(self.decoder)) @ self.decoder).reshape(*change.shape[:-1], -1)

    def decode(self, codes: Floats) -> Floats:
        return self.write(codes) + self.decoder_bias

    def check(self, model: Model, site: Site | None = None) -> None:
        """Refuse another model than its own, or another site."""
        if site not in (None, self.site):
            raise UserError.at(site, f"this dictionary was trained at {self.site}.", "Use one trained at that site.")
        shapes = model.hook_points(1)
        for hook, width in (self.site.reads, len(self.encoder)), (self.site.writes, len(self.decoder_bias)):
            if shapes.get(hook) != (1, width):
                remedy = "Use the model that it was trained on."
                raise UserError.at(hook, f"the dictionary needs this hook point, {width} values wide.", remedy)
        if self.fingerprint:
            distance = np.linalg.norm(np.subtract(fingerprint(model, self.site.writes), self.fingerprint))
            if not distance <= FINGERPRINT_TOLERANCE * np.linalg.norm(self.fingerprint):
                remedy = "Train one on this model. To read a checkpoint through it on purpose, use `carried_to`."
                raise UserError.at(self.site.writes, "this dictionary was trained on another model.", remedy)

    def carried_to(self, model: Model) -> "Dictionary":
        """The same dictionary, accepted on another model."""
        return replace(self, fingerprint=fingerprint(model, self.site.writes))
