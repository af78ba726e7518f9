"""What can be named and steered: a dictionary's latents, or an MLP's neurons."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from nablaframe.dictionaries.dictionary import Dictionary, Site
from nablaframe.errors import UserError
from nablaframe.model import Model
from nablaframe.model.interface import Floats, neurons_of


@dataclass(frozen=True)
class Neurons:
    """A block's neurons, with the methods of a dictionary."""

    block: int
    active_above: Literal["threshold", "zero"] = "threshold"
    """Each neuron's own best percentile, as neurons are usually read; or zero, as latents are."""

    @property
    def site(self) -> Site:
        return Site(neurons_of(self.block), neurons_of(self.block))

    def encode(self, rows: Floats) -> Floats:
        return rows

    def write(self, change: Floats) -> Floats:
        return change

    def check(self, model: Model) -> None:
        if self.site.reads not in model.hook_points(1):
            raise UserError.at(self, f"the model has no such MLP; its blocks are 0 to {model.config.layers - 1}.")
        if self.active_above not in ("threshold", "zero"):
            raise UserError.at(self, "active_above should be 'threshold' or 'zero'.")


Units: TypeAlias = Dictionary | Neurons
