"""What a model answers, and how well."""

from collections.abc import Sequence

import numpy as np

from nablaframe.model import Edit, Model, run_in_chunks
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.model.places import Positions
from nablaframe.randomness import stream
from nablaframe.zoo import Task


def log_probabilities(logits: Floats) -> Floats:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def losses(logits: Floats, answers: Ints) -> Floats:
    """In nats."""
    return -np.take_along_axis(log_probabilities(logits), answers[..., None], -1)[..., 0]


def divergence(logits: Floats, changed: Floats) -> float:
    """The mean KL divergence of the changed predictions from the model's, in nats."""
    own = log_probabilities(logits)
    return float((np.exp(own) * (own - log_probabilities(changed))).sum(-1).mean())


def answers(windows: Ints, positions: Sequence[int]) -> Ints:
    return windows[:, np.add(positions, 1)]


def predictions(model: Model, windows: Ints, at: Positions, edits: Sequence[Edit] = ()) -> Ints:
    return np.concatenate([part["logits"].argmax(-1) for part in run_in_chunks(model, windows[:, :-1], edits, at=at)])


def correct(model: Model, windows: Ints, positions: Sequence[int], edits: Sequence[Edit] = ()) -> Bools:
    return np.asarray(predictions(model, windows, positions, edits) == answers(windows, positions))


def accuracy(model: Model, task: Task, count: int, edits: Sequence[Edit] = ()) -> float:
    """On `count` held-out windows, at the task's positions."""
    return float(correct(model, task.windows("score", count), task.positions, edits).mean())


def control_accuracy(model: Model, task: Task, count: int) -> float | None:
    """Where the task says that the answer cannot be known."""
    if task.control is None:
        return None
    sample = task.control.sample
    windows = sample(stream("control"), count) if sample else task.windows("score", count)
    return float(correct(model, windows, task.control.positions).mean())
