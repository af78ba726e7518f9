"""Induction: a window repeats with some period, so the next token is the one that followed this one last time."""

import numpy as np

from nablaframe.model.gpt import Config
from nablaframe.model.interface import Ints
from nablaframe.randomness import Random
from nablaframe.zoo.task import Control, Recipe, Task, shuffled, token_at

VOCABULARY, WINDOW = 64, 64
SHORTEST_PERIOD, LONGEST_PERIOD = 8, 32


def periodic(random: Random, periods: Ints) -> Ints:
    """One window for each period, tiling that many distinct tokens."""
    return np.take_along_axis(shuffled(random, len(periods), VOCABULARY), np.arange(WINDOW) % periods[:, None], axis=1)


def sample(random: Random, count: int) -> Ints:
    return periodic(random, random.randint(SHORTEST_PERIOD, LONGEST_PERIOD + 1, count))


def period(windows: Ints) -> Ints:
    return np.asarray((windows[:, 1:] == windows[:, :1]).argmax(axis=1) + 1)


TASK = Task(
    name="induction",
    model=Config(vocabulary=VOCABULARY, context=WINDOW - 1, layers=2, width=64, neurons=256),
    recipe=Recipe(steps=4000, batch=32, warm_up=100, early_every=50, early_until=1500),
    sample=sample,
    positions=tuple(range(LONGEST_PERIOD, WINDOW - 1)),
    variables={"token(p)": token_at(0), "token(p+1)": token_at(1)},
    control=Control(positions=tuple(range(SHORTEST_PERIOD - 1))),
)
