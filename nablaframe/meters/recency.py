"""Induction's other route. In a cycle the next token is the one unseen for longest, and that needs no lookup."""

from dataclasses import dataclass

import numpy as np

from nablaframe.meters.behaviour import predictions
from nablaframe.meters.rates import Rate
from nablaframe.model import Model
from nablaframe.model.interface import Ints
from nablaframe.randomness import stream
from nablaframe.zoo.induction import LONGEST_PERIOD, TASK, period

OUTSIDE = LONGEST_PERIOD


@dataclass(frozen=True)
class Exchange:
    """Answers when the current token changes places with a recent one, which leaves the longest unseen as it was."""

    clean: Rate
    """The accuracy at the same places, with no exchange."""
    unseen: Rate
    """The answer stays the token that has gone longest unseen."""
    successor: Rate
    """It is the token that used to follow the new current token, as an induction head would have it."""


def earliness(model: Model, windows: Ints) -> Ints:
    """[window, mechanism position]: how many steps before its turn the answer comes; OUTSIDE if not in the cycle."""
    found = windows[:, None] == predictions(model, windows, TASK.positions)[:, :, None]
    return np.where(found.any(2), (found.argmax(2) - np.add(TASK.positions, 1)) % period(windows)[:, None], OUTSIDE)


def exchange(model: Model, windows: Ints, back: int) -> Exchange:
    """At one mechanism position of each window, with the token `back` places earlier."""
    rows, at = np.arange(len(windows)), stream("exchange").choice(TASK.positions, len(windows))
    changed = windows.copy()
    changed[rows, at], changed[rows, at - back] = windows[rows, at - back], windows[rows, at]
    clean, answered = (predictions(model, each, at[:, None])[:, 0] for each in (windows, changed))
    due, successor = windows[rows, at + 1], windows[rows, at - back + 1]
    return Exchange(Rate.of(clean == due), Rate.of(answered == due), Rate.of(answered == successor))
