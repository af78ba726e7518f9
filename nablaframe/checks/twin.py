"""The twin check: a causal meter and its null, on the model and on random weights, plain and with blocks frozen."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from nablaframe.meters.edges import Edge, Experiment, measure_edge
from nablaframe.model import Model, wrap

__all__ = ["Edge", "Experiment", "Meter", "TwinCheck", "twin_check"]

Meter = Callable[[Model, str], Experiment]
"""From a model and its role, "trained" or "twin", to the experiment on it. Whatever it fits, it fits on that model."""

Verdict = Literal["learned", "twin too", "inconclusive"]


@dataclass(frozen=True)
class TwinCheck:
    trained: Edge
    twin: Edge
    verdict: Verdict
    """`twin too` if the twin beats its null; `learned` if only the model does, and by clearly more than the twin."""

    @classmethod
    def of(cls, trained: Edge, twin: Edge) -> "TwinCheck":
        if twin.label != "absent":
            return cls(trained, twin, "twin too")
        # That one just beats its null and the other just fails to is no difference between them.
        rates = trained.follows, trained.null, twin.follows, twin.null
        apart = trained.excess - twin.excess > math.hypot(*((rate.high - rate.low) / 2 for rate in rates))
        return cls(trained, twin, "learned" if apart and trained.label != "absent" else "inconclusive")


def twin_check(model: Any, make_twin: Callable[[], Any], meter: Meter) -> TwinCheck:
    """`make_twin` is called only once the model has been measured, so it may free or reuse the model's memory."""
    model = wrap(model)
    trained = measure_edge(model, meter(model, "trained"))
    del model
    twin = wrap(make_twin())
    return TwinCheck.of(trained, measure_edge(twin, meter(twin, "twin")))
