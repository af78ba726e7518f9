"""Crystallization: replace a component's output by a function of planted variables alone, and see what is lost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.meters.behaviour import divergence
from nablaframe.model import Edit, Model, Replace, Request, run, sweep
from nablaframe.model.interface import Floats, Ints
from nablaframe.zoo import Task

Form = Callable[[Task, Ints], Floats]
"""From windows to the terms that the function may combine, as [window, task position, term]."""


def tables(*variables: str) -> Form:
    """A table of means for one variable, or a sum of tables for several. With none, the mean ablation."""

    def terms(task: Task, windows: Ints) -> Floats:
        constant = np.ones((len(windows), len(task.positions), 1))
        values = np.arange(task.model.vocabulary)
        return np.concatenate([constant, *(task.values(name, windows)[..., None] == values for name in variables)], -1)

    return terms


def fourier(variable: str, frequencies: Sequence[int], modulus: int) -> Form:
    """A constant, and a sine and a cosine of the variable at each frequency."""

    def terms(task: Task, windows: Ints) -> Floats:
        angles = 2 * np.pi / modulus * task.values(variable, windows)[..., None] * np.array(frequencies)
        return np.concatenate([np.ones_like(angles[..., :1]), np.cos(angles), np.sin(angles)], -1)

    return terms


@dataclass(frozen=True)
class Crystal:
    task: Task
    form: Form
    coefficients: Mapping[str, Floats]
    """By hook point, as [term, unit]."""

    def edits(self, windows: Ints) -> list[Edit]:
        terms = self.form(self.task, windows)
        return [Replace(hook, terms @ fitted, at=self.task.positions) for hook, fitted in self.coefficients.items()]


def crystallize(model: Model, task: Task, hooks: Sequence[str], forms: Sequence[Form], windows: Ints) -> list[Crystal]:
    """Fits each form to the hook points' values at the task's positions, by least squares."""
    found = run(model, windows[:, :-1], read=hooks, at=task.positions)
    crystals = []
    for form in forms:
        terms = form(task, windows).reshape(len(windows) * len(task.positions), -1)
        inverse = np.linalg.pinv(terms.T @ terms, rcond=1e-10, hermitian=True)
        fitted = {hook: inverse @ (terms.T @ found[hook].reshape(len(terms), -1)) for hook in hooks}
        crystals.append(Crystal(task, form, fitted))
    return crystals


def divergences(model: Model, crystals: Sequence[Crystal], windows: Ints) -> list[float]:
    """For each crystal, the KL from the model at the task's positions, in nats."""
    at = crystals[0].task.positions
    requests = [Request(at=at), *(Request(crystal.edits(windows), at=at) for crystal in crystals)]
    clean, *changed = sweep(model, windows[:, :-1], requests)
    return [divergence(clean["logits"], reading["logits"]) for reading in changed]
