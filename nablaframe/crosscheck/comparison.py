"""What is computed on each lane, and how far the lanes differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import jax
import numpy as np

from nablaframe.crosscheck.lanes import Lane
from nablaframe.model import GPT, Add, Edit, Replace, ZeroAbove, ZeroAtRandom, ZeroBelow, initialize, run
from nablaframe.model.interface import Floats, Ints, Model
from nablaframe.model.places import by_position
from nablaframe.randomness import stream
from nablaframe.zoo import Task

WINDOWS = 4
BOUNDS = {"hook points": 1e-4, "edits": 1e-4, "gradients": 1e-3, "J-lens": 1e-4}

Arrays = dict[str, Mapping[str, Floats]]
"""By what is compared, and then by case."""


@dataclass(frozen=True)
class Difference:
    what: str
    cases: int
    largest: float
    """The largest absolute difference in any case, as a share of the largest magnitude in that case."""
    where: str
    bound: float
    met: bool


class Reference:
    """One lane's answers on a task's held-out windows, for other lanes to be held to."""

    def __init__(self, lane: Lane, task: Task) -> None:
        self._windows = task.windows("score", WINDOWS)
        self._hooks = list(lane.model.hook_points(task.model.context))
        self._edits = list(_edits(lane.model, self._windows[:, :-1]))
        self._expected = self._compute(lane)

    def compare(self, lane: Lane, bounds: Mapping[str, float] = BOUNDS) -> list[Difference]:
        differences = []
        for what, found in self._compute(lane).items():
            gaps = {case: _gap(expected, found[case]) for case, expected in self._expected[what].items()}
            where = max(gaps, key=gaps.__getitem__)
            differences.append(
                Difference(what, len(gaps), gaps[where], where, bounds[what], gaps[where] <= bounds[what])
            )
        return differences

    def _compute(self, lane: Lane) -> Arrays:
        model, tokens = lane.model, self._windows[:, :-1]
        maps, logits = lane.j_lens(tokens)
        return {
            # Each lane masks later keys' scores with a number of its own. The patterns show that they are masked.
            "hook points": {
                hook: np.tril(value) if hook.endswith("hook_attn_scores") else value
                for hook, value in run(model, tokens, read=self._hooks).items()
            },
            "edits": {f"{type(e).__name__} at {e.hook}": run(model, tokens, [e])["logits"] for e in self._edits},
            "gradients": lane.gradients(self._windows),
            "J-lens": {
                f"{part} after block {block}": value
                for part, values in (("map", maps), ("logits", logits))
                for block, value in enumerate(values)
            },
        }


def untrained(task: Task) -> GPT:
    """With noise on every tensor: gains of 1 and biases of 0 would hide their misuse."""
    random = stream("cross-check")
    model: GPT = jax.tree.map(
        lambda weight: weight + 0.05 * random.standard_normal(weight.shape), initialize(task.model, seed=0)
    )
    return model


def _edits(model: Model, tokens: Ints) -> Iterator[Edit]:
    """Each kind at each hook point, at the middle and last positions. Only the last query has no masked score."""
    length = tokens.shape[1]
    for hook in model.hook_points(length):
        at = [length - 1] if hook.endswith("hook_attn_scores") else sorted({length // 2, length - 1})
        value = run(model, tokens, read=[hook], at=at)[hook]
        threshold = _clear_threshold(value)
        yield Replace(hook, value[::-1], at=at, units=list(range(0, by_position(hook, value).shape[2], 2)))
        yield Add(hook, 0.5 * value.std() * stream("cross-check", hook).standard_normal(value.shape), at=at)
        yield ZeroBelow(hook, threshold, at=at)
        yield ZeroAbove(hook, threshold, at=at)
        yield ZeroAtRandom(hook, 0.25, seed=0, at=at)


def _clear_threshold(value: Floats) -> float:
    """In a wide gap between magnitudes, so that rounding puts none on its other side."""
    rising = np.unique(np.append(np.abs(value), [0, 1 + np.abs(value).max()]))
    upper = rising[(len(rising) - 2) // 2 : max(2, len(rising) * 19 // 20)]
    widest = np.diff(upper).argmax()
    return float(upper[widest : widest + 2].mean())


def _gap(expected: Floats, found: Floats) -> float:
    if found.shape != expected.shape or not (np.isfinite(found).all() and np.isfinite(expected).all()):
        return np.inf
    return float(np.abs(found - expected).max() / (np.abs(expected).max() or 1))
