"""The twin check: a causal meter and its null, on the model and on random weights, plain and with blocks frozen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from nablaframe.meters.edges import Edge, Experiment, measure_edge
from nablaframe.model import Model

__all__ = ["Edge", "Experiment", "Meter", "TwinCheck", "twin_check"]

Meter = Callable[[Model, str], Experiment]
"""From a model and its role, "trained" or "twin", to the experiment on it. Whatever it fits, it fits on that model."""

Verdict = Literal["learned", "twin too", "inconclusive"]


@dataclass(frozen=True)
class TwinCheck:
    trained: Edge
    twin: Edge
    verdict: Verdict
    """`twin too` if the twin beats its null; `learned` if only the model does; `inconclusive` if neither does."""


def twin_check(model: Model, make_twin: Callable[[], Model], meter: Meter) -> TwinCheck:
    """`make_twin` is called only once the model has been measured, so it may free or reuse the model's memory."""
    trained = measure_edge(model, meter(model, "trained"))
    del model
    twin = make_twin()
    untrained = measure_edge(twin, meter(twin, "twin"))
    if untrained.label != "absent":
        return TwinCheck(trained, untrained, "twin too")
    return TwinCheck(trained, untrained, "inconclusive" if trained.label == "absent" else "learned")
