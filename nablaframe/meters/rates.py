"""A share of instances, with its interval."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from nablaframe.errors import UserError
from nablaframe.model.interface import Bools

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rate:
    """`low` and `high` are Wilson's 95% interval, which treats the instances as independent."""

    rate: float
    low: float
    high: float
    instances: int

    @classmethod
    def of(cls, hits: Bools) -> "Rate":
        if not (n := hits.size):
            raise UserError.at("rate", "there is no instance to count.")
        p, pull = float(hits.mean()), Z * Z / n
        centre, reach = (p + pull / 2) / (1 + pull), math.sqrt(pull * (p * (1 - p) + pull / 4)) / (1 + pull)
        return cls(p, min(p, max(0.0, centre - reach)), max(p, min(1.0, centre + reach)), n)
