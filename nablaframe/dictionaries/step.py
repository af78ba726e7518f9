"""One step of training: the gradient of a TopK dictionary's loss, and Adam. Every kind is made of these parts."""

import math
from dataclasses import dataclass

import jax
import numpy as np

from nablaframe.dictionaries import kernels
from nablaframe.errors import UserError
from nablaframe.model.interface import Floats, Ints
from nablaframe.randomness import Random

CHUNK_VALUES = 2**19  # The pre-activations of a chunk of rows stay in cache between the product and the search.
# The encoder starts as this multiple of the decoder. At 1, Adam's small steps never undo a transcoder's random start.
INITIAL_ENCODER = 0.1

_product, _transposed = jax.jit(jax.numpy.matmul), jax.jit(jax.numpy.transpose)


@dataclass(frozen=True)
class Recipe:
    """Adam, with a linear warm-up and a linear fall to zero over the last `fall` of the steps."""

    k: int = 16
    expansion: int = 8
    steps: int = 3000
    rows: int = 4096
    rate: float = 5e-4
    warm_up: int = 100
    fall: float = 0.3
    dead_after: int = 100
    auxiliary_k: int = 64
    auxiliary_weight: float = 1 / 32
    seed: int = 0

    def __post_init__(self) -> None:
        counts = self.k, self.expansion, self.steps, self.rows, self.warm_up, self.dead_after, self.auxiliary_k
        if min(counts) < 1 or self.rate <= 0 or not 0 < self.fall <= 1:
            raise UserError.at(self, "it needs counts of at least 1, a positive rate, and 0 < fall <= 1.")

    @classmethod
    def short(cls, steps: int) -> "Recipe":
        """For a command that trains while its user waits. So few steps need a higher rate than the release's."""
        return cls(steps=steps, rows=1024, rate=2e-3, warm_up=1 + steps // 20)

    def rate_at(self, step: int) -> float:
        return self.rate * min(1, (step + 1) / self.warm_up, (self.steps - step) / (self.fall * self.steps))


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line. NumPy's needn't, and then every vector that the loops touch straddles two."""
    spare = np.zeros(math.prod(shape) + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + math.prod(shape)].reshape(shape)


class Parameter:
    """An array with its gradient and Adam's moments."""

    def __init__(self, value: Floats) -> None:
        self.value, self.gradient, self._first, self._second = (aligned(*value.shape) for _ in range(4))
        self.value[:] = value

    def update(self, rate: float, step: int) -> None:
        kernels.adam(self.value.ravel(), self.gradient.ravel(), self._first.ravel(), self._second.ravel(), rate, step)


class Directions:
    """An encoder and a decoder, one row a latent. The decoder's rows stay at unit norm."""

    def __init__(self, random: Random, latents: int, width: int) -> None:
        drawn = random.standard_normal((latents, width))
        drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
        self.encoder, self.decoder = Parameter(INITIAL_ENCODER * drawn), Parameter(drawn)

    def update(self, rate: float, step: int) -> None:
        rows, gradient = self.decoder.value, self.decoder.gradient
        gradient -= rows * np.einsum("ij,ij->i", rows, gradient)[:, None]
        self.encoder.update(rate, step)
        self.decoder.update(rate, step)
        rows *= np.einsum("ij,ij->i", rows, rows)[:, None] ** -0.5


@dataclass(frozen=True)
class Code:
    ids: Ints
    values: Floats

    @classmethod
    def empty(cls, rows: int, slots: int) -> "Code":
        return cls(np.zeros((rows, slots), np.int32), np.zeros((rows, slots), np.float32))


class Coder:
    """A dictionary in training: the first `latents` of some directions, with biases of its own."""

    def __init__(self, directions: Directions, latents: int, recipe: Recipe) -> None:
        self.directions, self.latents, self._recipe = directions, latents, recipe
        self.encoder_bias = Parameter(np.zeros(latents))
        self.decoder_bias = Parameter(np.zeros(directions.decoder.value.shape[1]))
        self.silent = np.zeros(latents, np.int64)
        """For how many steps each latent has not fired."""
        self.code = Code.empty(recipe.rows, recipe.k)
        self._error = aligned(recipe.rows, len(self.decoder_bias.value))

    def add_gradient(self, inputs: Floats, targets: Floats) -> float:
        """Of the mean squared error, which it returns, and of the dead latents' fit to what error is left."""
        spare = self._encode(inputs)
        error = np.subtract(self.decoder_bias.value, targets, out=self._error)
        self._backward(self.code, inputs, error, 2 / error.size)
        self.decoder_bias.gradient += np.einsum("ij->j", error) * (2 / error.size)
        loss = float(np.vdot(error, error)) / error.size
        if spare.ids.size:
            self._backward(spare, inputs, error, self._recipe.auxiliary_weight * 2 / error.size)
        return loss

    def update(self, rate: float, step: int) -> None:
        self.encoder_bias.update(rate, step)
        self.decoder_bias.update(rate, step)

    def _encode(self, inputs: Floats) -> Code:
        """Fills `code`, and returns the code of the dead latents."""
        dead = np.flatnonzero(self.silent >= self._recipe.dead_after).astype(np.int32)
        spare = Code.empty(len(inputs), min(len(dead), self._recipe.auxiliary_k))
        encoder, bias = _transposed(self.directions.encoder.value[: self.latents]), self.encoder_bias.value
        size = max(256, CHUNK_VALUES // self.latents)
        for rows in (slice(first, first + size) for first in range(0, len(inputs), size)):
            products = np.asarray(_product(inputs[rows], encoder))
            kernels.top_k(products, bias, self.code.ids[rows], self.code.values[rows])
            if len(dead):
                kernels.top_k_among(products, bias, dead, spare.ids[rows], spare.values[rows])
        self.silent += 1
        self.silent[np.bincount(self.code.ids.ravel(), self.code.values.ravel(), self.latents) > 0] = 0
        return spare

    def _backward(self, code: Code, inputs: Floats, error: Floats, scale: float) -> None:
        """Adds the decoded code to `error`, and the gradient of its squared norm, halved, times `scale`."""
        encoder, decoder, slopes = self.directions.encoder, self.directions.decoder, np.empty_like(code.values)
        kernels.decode(code.ids, code.values, decoder.value, error, slopes)
        kernels.scatter(code.ids, code.values, error, scale, decoder.gradient, np.zeros_like(self.encoder_bias.value))
        kernels.scatter(code.ids, slopes, inputs, scale, encoder.gradient, self.encoder_bias.gradient)
