"""The windows that the viewer offers, and the page's edits as JAX makes them, for the page to be held against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.meters.attribution import attribute
from nablaframe.meters.steering import edit_units, swap_sets
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Edit, Replace, ZeroAtRandom, ZeroBelow, run
from nablaframe.model.interface import Floats, attention_output, mlp_output, residual_after
from nablaframe.viewer.subject import Subject
from nablaframe.zoo import Task

EXAMPLES = 8
EDITS = ("none", "patch", "freeze", "head", "mlp", "weak", "random", "swap")


@dataclass(frozen=True)
class Swap:
    units: str
    variable: str
    old: int
    new: int
    at: int


@dataclass(frozen=True)
class Example:
    """A window, with the settings at which each edit opens on it. The page's address uses the same names."""

    window: Sequence[int]
    """With its last token, which the model doesn't read."""
    position: int
    source: Sequence[int]
    """The other window of a patch or a freeze, as the model reads it."""
    patch_at: Sequence[int]
    head_block: int
    head: int
    swap: Swap | None
    patch_block: int = 0
    freeze_block: int = 0
    mlp_block: int = 0
    draw: int = 0
    frozen: int | None = None
    """A block that goes on writing what it wrote without the edit."""

    @classmethod
    def of(cls, task: Task, subject: Subject, window: Sequence[int], other: Sequence[int], position: int) -> "Example":
        """The head is the one that adds most to the answer."""
        parts = attribute(subject.model, np.array([window[:-1]]), [position], np.array([[window[position + 1]]])).parts
        _, block, _, head = max((name for name in parts if ".head." in name), key=lambda n: parts[n][0, 0]).split(".")
        swap = _any_swap(task, subject, window, position)
        return cls(window, position, other[:-1], [position], int(block), int(head), swap)


def _any_swap(task: Task, subject: Subject, window: Sequence[int], position: int) -> Swap | None:
    """Of the last planted variable that has sets, or failing that of any description, for its next value."""
    if not (names := subject.names):
        return None
    variable = next((name for name in reversed(subject.variables) if name in task.variables), subject.variables[0])
    values = names.value[names.among(variable)].tolist()
    held = task.values(variable, np.array([window]), [position])[0, 0] if variable in task.variables else None
    old = values.index(held) if held in values else 0
    return Swap(list(subject.namings)[-1], variable, values[old], values[(old + 1) % len(values)], position)


def logits_under(kind: str, subject: Subject, example: Example) -> Floats:
    """[position, token], under one of `EDITS`."""
    tokens, edits = example.window[:-1], _edits(kind, subject, example)
    held = [] if example.frozen is None else _held(subject, example.frozen, tokens)
    return np.asarray(run(subject.model, [tokens], [*edits, *held])["logits"][0])


def _edits(kind: str, subject: Subject, example: Example) -> Sequence[Edit]:
    match kind:
        case "patch":
            hook, at = residual_after(example.patch_block), example.patch_at
            return [Replace(hook, run(subject.model, [example.source], read=[hook], at=at)[hook], at=at)]
        case "freeze":
            return _held(subject, example.freeze_block, example.source)
        case "head":
            return [Replace(f"blocks.{example.head_block}.attn.hook_z", 0, units=[example.head])]
        case "mlp":
            return [Replace(mlp_output(example.mlp_block), 0)]
        case "weak":
            return [ZeroBelow(hook, each.weak) for hook, each in subject.thresholds.items()]
        case "random":
            return [ZeroAtRandom(hook, each.share, example.draw) for hook, each in subject.thresholds.items()]
        case "swap" if example.swap:
            return [_swapped(subject, example.window[:-1], example.swap)]
    return []


def _held(subject: Subject, block: int, tokens: Sequence[int]) -> Sequence[Edit]:
    writes: Mapping[str, Floats] = run(subject.model, [tokens], read=[attention_output(block), mlp_output(block)])
    return [Replace(hook, value) for hook, value in writes.items()]


def _swapped(subject: Subject, tokens: Sequence[int], swap: Swap) -> Edit:
    sets = subject.namings[swap.units].sets(swap.variable)
    at, old, new, hook = np.array([swap.at]), np.array([swap.old]), np.array([swap.new]), sets.units.site.reads
    swaps = Swaps(np.array([tokens]), at, old, new, at, old, new)
    codes = sets.units.encode(run(subject.model, swaps.tokens, read=[hook], at=swap.at)[hook][:, 0])
    return edit_units(sets.units, swaps, swap_sets(sets, swaps, codes))
