"""Swaps along class-mean directions, which need no dictionary and so can be fitted on any model in one pass."""

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.edges import Experiment, answer_edge
from nablaframe.meters.samples import Sample
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Add, Model, run
from nablaframe.model.interface import Bools, Floats
from nablaframe.randomness import stream


def mean_swap(model: Model, fit: Sample, variable: str, swaps: Swaps, edit: str, read: str) -> Experiment:
    """Adds the new value's mean less the old one's at `edit`. The null adds a random direction of the same norm.

    It follows where `read` ends nearer the new value's mean there than the old one's; or, if `read` is "logits", where
    the new answer outscores the old. Both hook points' means are taken on `fit`.
    """
    labels, hooks = fit.values(variable), [hook for hook in (edit, read) if hook != "logits"]
    values = np.union1d(swaps.old, swaps.new)
    if len(lacking := np.setdiff1d(values, labels)):
        raise UserError.at(variable, f"the sample never holds {lacking[:5].tolist()}.", "Fit on more windows.")
    means, old, new = {}, np.searchsorted(values, swaps.old), np.searchsorted(values, swaps.new)
    for hook, found in run(model, fit.tokens, read=hooks, at=fit.positions).items():
        if found.ndim != 3:
            raise UserError.at(hook, "a class mean needs one vector a position, and this hook point has heads.")
        rows = found.reshape(len(labels), -1)
        means[hook] = np.stack([rows[labels == value].mean(0, np.float64) for value in values])

    directions = means[edit][new] - means[edit][old]
    noise = stream("null directions").standard_normal(directions.shape)
    noise *= (np.linalg.norm(directions, axis=1) / np.linalg.norm(noise, axis=1))[:, None]
    swap, null = ([Add(edit, each[:, None].astype(np.float32), at=swaps.at[:, None])] for each in (directions, noise))
    if read == "logits":
        return answer_edge(swaps, swap, null)

    def follows(rows: Floats) -> Bools:
        to_new, to_old = (np.linalg.norm(rows[:, 0] - means[read][each], axis=1) for each in (new, old))
        return np.asarray(to_new < to_old)

    return Experiment(swaps.tokens, swap, null, read, swaps.read_at[:, None], follows)
