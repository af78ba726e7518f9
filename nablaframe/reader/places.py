"""Where a trained model holds each planted variable: the truth that a reader's third answer is held to.

The probe is linear discriminant analysis. With more values than dimensions the meters' ridge regression misses what a
linear map can read, such as modular addition's sum, and a reader who saw it would be marked wrong.
"""

from collections.abc import Sequence

import numpy as np

from nablaframe.meters.probes import PENALTY
from nablaframe.model import GPT, run
from nablaframe.model.interface import Floats, Ints, residual_after
from nablaframe.reader.key import NOWHERE
from nablaframe.zoo import Task
from nablaframe.zoo.counts import available
from nablaframe.zoo.task import UNDEFINED, Part

READ = 0.9  # The accuracy from which a variable sits after a block.
ROWS: dict[Part, int] = {"fit": 2048, "score": 512}


def probe_blocks(task: Task, model: GPT) -> dict[str, list[float]]:
    """For each variable that has values at the task's positions: its held-out accuracy there, after each block."""
    hooks = [residual_after(block) for block in range(task.model.layers)]
    parts = [task.windows(part, available(task, -(-rows // len(task.positions)))) for part, rows in ROWS.items()]
    fitting, scoring = (run(model, windows[:, :-1], read=hooks, at=task.positions) for windows in parts)
    found = {}
    for name in task.variables:
        taught, asked = (task.values(name, windows) for windows in parts)
        fit, score = taught != UNDEFINED, asked != UNDEFINED
        if fit.any() and score.any():
            guesses = (_classify(fitting[hook][fit], taught[fit], scoring[hook][score]) for hook in hooks)
            found[name] = [float((guess == asked[score]).mean()) for guess in guesses]
    return found


def first_block(accuracies: Sequence[float]) -> int | str:
    return next((block for block, accuracy in enumerate(accuracies) if accuracy >= READ), NOWHERE)


def _classify(rows: Floats, values: Ints, others: Floats) -> Ints:
    """The likeliest value for each of `others`, if each value's rows are normal and all share one covariance."""
    known, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    means = np.array([rows[values == value].mean(0, np.float64) for value in known])
    scatter = (rows - means[which]).T @ (rows - means[which]) / len(rows)
    penalty = PENALTY * max(np.diag(scatter).mean(), 1e-12)
    weights = np.linalg.solve(scatter + penalty * np.eye(len(scatter)), means.T)
    return np.asarray(known[(others @ weights - (means.T * weights).sum(0) / 2 + np.log(counts)).argmax(1)])
