"""What a task declares: its model, recipe, sampler, planted variables and positions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from nablaframe.errors import UserError
from nablaframe.model.gpt import Config
from nablaframe.model.interface import Ints
from nablaframe.randomness import Random, stream

Sampler = Callable[[Random, int], Ints]
"""Draws `count` windows, one a row. The model reads all of a window but its last token."""

Variable = Callable[[Ints], Ints]
"""From windows to the variable's value at each position that the model reads; UNDEFINED where it has none."""

Part = Literal["fit", "choose", "score"]

PARTS: tuple[Part, ...] = ("fit", "choose", "score")
UNDEFINED = -1
CHECKPOINT_EVERY = 250


@dataclass(frozen=True)
class Recipe:
    """AdamW, with a linear warm-up to `peak_rate`, a cosine down to `final_rate`, and decay on matrices only."""

    steps: int
    batch: int
    warm_up: int
    weight_decay: float = 0.1
    peak_rate: float = 1e-3
    final_rate: float = 1e-4
    early_every: int = CHECKPOINT_EVERY
    early_until: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.warm_up < self.steps or min(self.batch, self.early_every) < 1:
            raise UserError.at(self, "it needs 0 <= warm_up < steps, and a batch and early_every of at least 1.")

    @property
    def checkpoints(self) -> list[int]:
        early = range(0, min(self.early_until, self.steps) + 1, self.early_every)
        late = (step for step in range(0, self.steps, CHECKPOINT_EVERY) if step > self.early_until)
        return sorted({*early, *late, self.steps})


@dataclass(frozen=True)
class Control:
    """Where the answer cannot be known: other positions, other windows, or both."""

    positions: tuple[int, ...]
    sample: Sampler | None = None


@dataclass(frozen=True)
class Task:
    name: str
    model: Config
    recipe: Recipe
    sample: Sampler
    positions: tuple[int, ...]
    """Where the next token is the task's answer."""
    variables: Mapping[str, Variable] = field(default_factory=dict)
    control: Control | None = None
    held_out: Callable[[], Ints] | None = None
    """Every window that training never draws, for a task with so few that fresh draws would repeat trained ones."""
    token_names: Mapping[int, str] = field(default_factory=dict)
    source: Mapping[str, object] = field(default_factory=dict)
    """What it was read from, such as a text's hash. Its keys join a run's identity."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """What a run's folder keeps for other tools, such as a tokenizer."""

    def batch(self, seed: int, step: int) -> Ints:
        return self._checked(self.sample(stream("batch", seed, step), self.recipe.batch), self.recipe.batch)

    def windows(self, part: Part, count: int) -> Ints:
        """Held-out windows, the same for every seed: one set to fit on, one to choose units on, one to score."""
        if self.held_out is None:
            return self._checked(self.sample(stream("held out", part), count), count)
        pool = self.held_out()
        share = stream("held out").permutation(len(pool))[PARTS.index(part) :: len(PARTS)]
        if count > len(share):
            raise UserError.at(self.name, f"it has {len(share)} held-out windows to {part} on, not {count}.")
        return self._checked(pool[share[:count]], count)

    def values(self, variable: str, windows: Ints, at: Sequence[int] | None = None) -> Ints:
        """A planted variable in each window, at the task's positions unless others are given."""
        if variable not in self.variables:
            raise UserError.at(self.name, f"it plants no {variable!r}.", f"It has: {', '.join(self.variables)}.")
        return self.variables[variable](windows)[:, list(self.positions if at is None else at)]

    def _checked(self, drawn: Ints, count: int) -> Ints:
        windows, shape = np.asarray(drawn), (count, self.model.context + 1)
        if windows.shape != shape or windows.dtype.kind not in "iu":
            found = f"{windows.dtype} of shape {windows.shape}"
            raise UserError.at(self.name, f"its sampler gave {found}.", f"Return integers of shape {shape}.")
        if windows.min() < 0 or windows.max() >= self.model.vocabulary:
            raise UserError.at(self.name, f"its sampler gave tokens outside 0 to {self.model.vocabulary - 1}.")
        return windows.astype(np.int32)


def token_at(offset: int) -> Variable:
    """The token `offset` places after each position."""

    def variable(windows: Ints) -> Ints:
        source = np.arange(windows.shape[1] - 1) + offset
        inside = (source >= 0) & (source < windows.shape[1])
        return np.where(inside, windows[:, source * inside], UNDEFINED)

    return variable


def everywhere(value: Callable[[Ints], Ints]) -> Variable:
    """A variable with one value a window, which a meter may look for at any position."""
    return lambda windows: np.repeat(value(windows)[:, None], windows.shape[1] - 1, axis=1)


def shuffled(random: Random, count: int, size: int) -> Ints:
    """`count` permutations of 0 to `size` - 1."""
    return np.argsort(random.random_sample((count, size)), axis=1, kind="stable")


def absent(random: Random, windows: Ints, among: int) -> Ints:
    """For each window, one of the first `among` tokens that it doesn't hold."""
    held = (windows[:, :, None] == np.arange(among)).any(axis=1)
    return np.asarray(np.where(held, -1, random.random_sample(held.shape)).argmax(axis=1))
