"""One line of a gate: a measured value against its bound."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    what: str
    value: float
    relation: Literal["≥", "≤"]
    bound: float
    unit: Literal["share", "nats", "count"]
    met: bool


def at_least(what: str, value: float, bound: float, unit: Literal["share", "nats", "count"] = "share") -> Check:
    return Check(what, value, "≥", bound, unit, bool(value >= bound))


def at_most(what: str, value: float, bound: float, unit: Literal["share", "nats", "count"] = "share") -> Check:
    return Check(what, value, "≤", bound, unit, bool(value <= bound))
