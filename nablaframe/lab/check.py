"""A check states its error and its tolerance, and not only whether it passed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Check:
    what: str
    error: float
    """The largest absolute difference, or a count of things that should not be there."""
    tolerance: float
    passed: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "passed", self.error <= self.tolerance)
