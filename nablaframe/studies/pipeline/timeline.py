"""What is measured at each checkpoint of a run, on held-out windows."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from nablaframe.meters.behaviour import accuracy, control_accuracy, correct
from nablaframe.meters.crystallization import crystallize, divergences, tables
from nablaframe.meters.probes import Site, probe
from nablaframe.meters.query_patch import QUERY, query_patch
from nablaframe.meters.shortcut import shortcut
from nablaframe.model import GPT
from nablaframe.model.interface import mlp_output, residual_after
from nablaframe.zoo import Task, modular_addition

Measures = dict[str, Any]

ACCURACY_WINDOWS = 2048
RATE_WINDOWS = 512
INDUCTION_WINDOWS = 128  # Each has 31 mechanism positions.
PROBE_WINDOWS = 1024


def measure_checkpoint(model: GPT, task: Task) -> Measures:
    return MEASURES[task.name](model, task)


def probe_rows(model: GPT, task: Task, variables: list[str], positions: list[int], fit: int) -> list[Measures]:
    """A probe for each variable, after each block, at each of the positions by itself."""
    places = [(name, block, at) for name in variables for block in range(model.config.layers) for at in positions]
    found = probe(model, task, [Site(name, residual_after(block), (at,)) for name, block, at in places], fit)
    return [
        {"variable": name, "block": block, "position": at, "accuracy": score}
        for (name, block, at), score in zip(places, found.values(), strict=True)
    ]


def _induction(model: GPT, task: Task) -> Measures:
    sites = [Site("token(p+1)", residual_after(block), task.positions) for block in range(model.config.layers)]
    found = probe(model, task, sites, INDUCTION_WINDOWS, INDUCTION_WINDOWS)
    return {
        "accuracy": accuracy(model, task, INDUCTION_WINDOWS),
        "control": control_accuracy(model, task, INDUCTION_WINDOWS),
        "probes": [
            {"variable": site.variable, "block": block, "accuracy": found[site]} for block, site in enumerate(sites)
        ],
    }


def _modular_addition(model: GPT, task: Task) -> Measures:
    crystals = crystallize(
        model, task, [mlp_output(0)], [tables("sum"), tables()], task.windows("fit", ACCURACY_WINDOWS)
    )
    as_sum, as_mean = divergences(model, crystals, task.windows("score", RATE_WINDOWS))
    return {
        "accuracy": accuracy(model, task, ACCURACY_WINDOWS),
        "control": control_accuracy(model, task, RATE_WINDOWS),
        "training_accuracy": float(
            correct(model, modular_addition.training_pairs()[:RATE_WINDOWS], task.positions).mean()
        ),
        "write_as_sum": as_sum,
        "write_as_mean": as_mean,
    }


def _two_hop(model: GPT, task: Task) -> Measures:
    sites = [QUERY, QUERY[:1], QUERY[1:]]
    return {
        **asdict(shortcut(model, task.windows("score", ACCURACY_WINDOWS))),
        "control": control_accuracy(model, task, RATE_WINDOWS),
        "patches": [asdict(row) for row in query_patch(model, task.windows("score", RATE_WINDOWS), sites)],
        "probes": probe_rows(model, task, ["b", "c"], list(QUERY), PROBE_WINDOWS),
    }


MEASURES: dict[str, Callable[[GPT, Task], Measures]] = {
    "induction": _induction,
    "modular-addition": _modular_addition,
    "two-hop": _two_hop,
    "two-hop-decoys": _two_hop,
}
