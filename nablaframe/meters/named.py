"""Meters that read one number from a model on held-out windows, by the names that the command line takes."""

from collections.abc import Callable

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.behaviour import accuracy, answers, losses
from nablaframe.meters.probes import Site, probe
from nablaframe.meters.query_patch import query_patch
from nablaframe.model import GPT, run_in_chunks
from nablaframe.model.interface import residual_after
from nablaframe.zoo import Task, two_hop
from nablaframe.zoo.counts import available

Meter = Callable[[GPT], float]

WINDOWS = 1024
TOKENS = 2**16  # Long windows get fewer.


def named_meter(name: str, task: Task) -> Meter:
    count = available(task, min(WINDOWS, max(1, TOKENS // task.model.context)))
    windows = task.windows("score", count)

    def loss(model: GPT) -> float:
        right, found = answers(windows, task.positions), list[float]()
        for part in run_in_chunks(model, windows[:, :-1], at=task.positions):
            found += losses(part["logits"], right[len(found) : len(found) + len(part["logits"])]).mean(1).tolist()
        return float(np.mean(found))

    def best_probe(variable: str) -> Meter:
        sites = [Site(variable, residual_after(block), task.positions) for block in range(task.model.layers)]
        return lambda model: max(probe(model, task, sites, count, count).values())

    meters: dict[str, Meter] = {"loss": loss, "accuracy": lambda model: accuracy(model, task, count)}
    meters |= {f"probe:{variable}": best_probe(variable) for variable in task.variables}
    if task.name.startswith(two_hop.TASK.name) and task.positions == two_hop.TASK.positions:
        meters["swap"] = lambda model: max(row.swap for row in query_patch(model, windows))
    if name not in meters:
        raise UserError.at(name, f"{task.name} has no such meter.", f"It has: {', '.join(meters)}.")
    return meters[name]
