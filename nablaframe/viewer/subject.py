"""A model with the tools that the viewer reads it through. The page gets the same tools, as tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nablaframe.checks.removal import Thresholds, calibrate_model
from nablaframe.dictionaries import Dictionary
from nablaframe.errors import UserError
from nablaframe.meters.lenses import jacobians
from nablaframe.meters.naming import Names, Naming, name_units
from nablaframe.meters.samples import task_samples
from nablaframe.meters.steering import SET, members
from nablaframe.meters.units import Neurons, Units
from nablaframe.model import GPT, run
from nablaframe.model.interface import Floats, Ints, neurons_of
from nablaframe.zoo import Task
from nablaframe.zoo.counts import affordable, available
from nablaframe.zoo.task import Part

Tensors = dict[str, NDArray[Any]]

JACOBIAN_WINDOWS, REMOVAL_WINDOWS = 64, 512
WINDOWS_ONE_ROW, WINDOWS_MANY_ROWS = 2048, 256
ROUNDING = 5e-6  # Above float32's error in an activation.


def held_out(task: Task, part: Part, count: int) -> Ints:
    return task.windows(part, available(task, count))


@dataclass(frozen=True, eq=False)
class Subject:
    model: GPT
    saes: Mapping[int, Dictionary]
    """By the block after which each reads."""
    namings: Mapping[str, Naming]
    """By `neurons.BLOCK` and `latents.BLOCK`. Empty if no value is frequent enough to be a name."""
    maps: Floats
    """The J-lens's, rounded to float16 as they are stored."""
    thresholds: Mapping[str, Thresholds]

    @classmethod
    def measure(cls, task: Task, model: GPT, saes: Mapping[int, Dictionary]) -> "Subject":
        units: dict[str, Units] = {f"neurons.{block}": Neurons(block) for block in range(model.config.layers)}
        units |= {f"latents.{block}": saes[block] for block in sorted(saes)}
        samples = task_samples(task, affordable(task, WINDOWS_MANY_ROWS if task.positions[1:] else WINDOWS_ONE_ROW))
        try:
            Names.of(list(samples.values()))
        except UserError:
            namings = {}
        else:
            namings = dict(zip(units, name_units(model, samples, list(units.values())), strict=True))
        maps = jacobians(model, task.windows("fit", affordable(task, JACOBIAN_WINDOWS))[:, :-1]).astype(np.float16)
        thresholds = _thresholds(model, task.windows("fit", affordable(task, REMOVAL_WINDOWS)))
        return cls(model, saes, namings, maps, thresholds)

    @property
    def names(self) -> Names | None:
        """They depend on the task alone, so all units share them."""
        return next((naming.names for naming in self.namings.values()), None)

    @property
    def variables(self) -> list[str]:
        """The descriptions that have some value with a set."""
        names = self.names
        return [names.descriptions[index] for index in np.unique(names.description)] if names else []

    def tools(self) -> Tensors:
        tensors: Tensors = {
            "lens.jacobians": self.maps,
            "removal.weak": np.array([each.weak for each in self.thresholds.values()], np.float32),
            "removal.share": np.array([each.share for each in self.thresholds.values()], np.float32),
        }
        for units, naming in self.namings.items():
            tensors |= {f"{units}.{part}": tensor for part, tensor in _naming_tensors(naming, self.variables).items()}
        return tensors


def _thresholds(model: GPT, windows: Ints) -> dict[str, Thresholds]:
    """The removal check's, made safe against another machine's rounding.

    A window's first tokens recur, so in block 0 a threshold can be the very activation that it later meets. The check
    keeps such an activation, and the page must too.
    """
    found, hook = calibrate_model(model, windows), neurons_of(0)
    weak, sizes = found[hook].weak, np.abs(run(model, windows[:, :-1], read=[hook])[hook])
    recurs = (np.abs(sizes - weak) <= ROUNDING / 10).sum((0, 1)) > 1
    return found | {hook: replace(found[hook], weak=weak - np.float32(ROUNDING) * recurs)}


def _naming_tensors(naming: Naming, variables: list[str]) -> Tensors:
    """Each unit's name and its F1; and each name's set, as [name, member], with -1 where it has fewer members."""
    within = np.concatenate([members(sets, sets.values) for sets in map(naming.sets, variables)])
    units = np.argsort(~within, axis=1, kind="stable")[:, :SET]
    return {
        "name": naming.best.astype(np.int32),
        "f1": naming.score.astype(np.float32),
        "members": np.where(np.take_along_axis(within, units, 1), units, -1).astype(np.int32),
        "means": np.take_along_axis(naming.means, units, 1).astype(np.float32),
    }
