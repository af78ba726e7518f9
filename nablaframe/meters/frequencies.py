"""Modular addition's frequencies: the few that the embedding uses, and how much of the logits they explain."""

import numpy as np

from nablaframe.model import GPT, Model, run
from nablaframe.model.interface import Ints
from nablaframe.zoo.modular_addition import MODULUS, TASK


def key_frequencies(model: GPT, share: float) -> list[int]:
    """The fewest that hold `share` of the number embeddings' non-constant energy, strongest first."""
    energy = (np.abs(np.fft.rfft(np.asarray(model.wte)[:MODULUS], axis=0)[1:]) ** 2).sum(1)
    order = np.argsort(-energy)
    enough = np.searchsorted(np.cumsum(energy[order]), share * energy.sum()) + 1
    return [int(index) + 1 for index in order[:enough]]


def cosine_fit(model: Model, windows: Ints, frequencies: list[int]) -> float:
    """R² of each window's centred logits for c, fitted by cosines of a + b − c at these frequencies."""
    logits = run(model, windows[:, :-1], at=TASK.positions)["logits"][:, 0, :MODULUS]
    centred = (logits - logits.mean(-1, keepdims=True)).ravel().astype(np.float64)
    offsets = TASK.values("sum", windows) - np.arange(MODULUS)
    cosines = np.cos(2 * np.pi / MODULUS * offsets.reshape(-1, 1) * np.array(frequencies))
    residual = centred - cosines @ np.linalg.lstsq(cosines, centred)[0]
    return float(1 - (residual**2).sum() / (centred**2).sum())
