"""Modular addition's tuned neurons: those whose activation is a wave of one frequency."""

import numpy as np

from nablaframe.model import Model, run
from nablaframe.model.interface import Floats, Ints, neurons_of
from nablaframe.zoo.modular_addition import MODULUS, TASK


def explained_by_frequency(model: Model, windows: Ints) -> Floats:
    """[frequency − 1, neuron]: R² at `=`, of that frequency's sines and cosines of a, b, a + b and a − b."""
    hook, (a, b) = neurons_of(0), windows[:, :2].T
    rows = run(model, windows[:, :-1], read=[hook], at=TASK.positions)[hook][:, 0].astype(np.float64)
    rows -= rows.mean(0)
    phases, explained = 2 * np.pi / MODULUS * np.stack([a, b, a + b, a - b], 1), []
    for frequency in range(1, MODULUS // 2 + 1):
        waves = np.hstack([np.cos(frequency * phases), np.sin(frequency * phases)])
        explained.append(np.square(np.linalg.qr(waves - waves.mean(0))[0].T @ rows).sum(0))
    return np.asarray(explained / np.maximum(np.square(rows).sum(0), np.finfo(np.float32).tiny))
