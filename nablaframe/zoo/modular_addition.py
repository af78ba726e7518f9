"""Modular addition: `a b = c`, where c is a + b mod 113. Training sees 30% of the pairs."""

import functools

import numpy as np

from nablaframe.model.gpt import Config
from nablaframe.model.interface import Ints
from nablaframe.randomness import Random, stream
from nablaframe.zoo.task import Control, Recipe, Task, everywhere

MODULUS = EQUALS = 113
TRAINING_PAIRS = 3831


def equations(a: Ints, b: Ints) -> Ints:
    return np.stack([a, b, np.full_like(a, EQUALS), (a + b) % MODULUS], axis=1)


@functools.cache
def _split() -> Ints:
    """Every pair, the training pairs first. One split serves all seeds."""
    return equations(*np.divmod(stream("split").permutation(MODULUS**2), MODULUS))


def training_pairs() -> Ints:
    return _split()[:TRAINING_PAIRS]


def sample(random: Random, count: int) -> Ints:
    return training_pairs()[random.randint(TRAINING_PAIRS, size=count)]


TASK = Task(
    name="modular-addition",
    model=Config(vocabulary=MODULUS + 1, context=3, layers=1, width=32, neurons=128),
    recipe=Recipe(steps=10_000, batch=512, warm_up=10, weight_decay=1.0, early_every=100, early_until=3000),
    sample=sample,
    positions=(2,),
    variables={
        "a": everywhere(lambda windows: windows[:, 0]),
        "b": everywhere(lambda windows: windows[:, 1]),
        "sum": everywhere(lambda windows: windows[:, 3]),
    },
    control=Control(positions=(0,)),
    held_out=lambda: _split()[TRAINING_PAIRS:],
    token_names={EQUALS: "="},
)
