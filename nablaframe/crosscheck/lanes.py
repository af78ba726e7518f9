"""A lane is one way of computing a model. Here is ours, on any JAX device."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import jax

from nablaframe.errors import UserError
from nablaframe.meters.lenses import jacobians, lens
from nablaframe.model import GPT, Model
from nablaframe.model.interface import Floats, Ints
from nablaframe.model.source import jax_device, require_torch
from nablaframe.model.weights import named_arrays
from nablaframe.training.gradient import loss_and_gradient


class Lane(Protocol):
    @property
    def model(self) -> Model: ...

    def gradients(self, windows: Ints) -> Mapping[str, Floats]:
        """Of the mean next-token loss, by tensor."""

    def j_lens(self, tokens: Ints) -> tuple[Floats, Floats]:
        """The maps as [block, last, this], and the logits as [block, window, position, token]."""


@dataclass(frozen=True)
class JaxLane:
    model: GPT

    @classmethod
    def on(cls, device: str, model: GPT) -> "JaxLane":
        """JAX computes where the weights are."""
        return cls(jax.device_put(model, jax_device(device)))

    def gradients(self, windows: Ints) -> Mapping[str, Floats]:
        """The trainer's own, with its folded norms and hand-written backward passes."""
        return named_arrays(jax.jit(loss_and_gradient)(self.model, windows)[1])

    def j_lens(self, tokens: Ints) -> tuple[Floats, Floats]:
        maps = jacobians(self.model, tokens)
        return maps, lens(self.model, tokens, maps=maps)


def other_lane(model: GPT, device: str | None) -> Lane:
    """PyTorch, or else our model on a device other than the first CPU."""
    if device is None:
        require_torch("The comparison with PyTorch")
        from nablaframe.crosscheck.pytorch import TorchLane

        return TorchLane(model)
    if jax_device(device) == jax_device("cpu"):
        raise UserError.at(device, "it is the reference itself.", "Name another device, or none for PyTorch.")
    return JaxLane.on(device, model)
