"""The donor check: edits inside a component, beside the component's own output for the new value, and its ablation."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.behaviour import losses
from nablaframe.meters.donors import choose_donors, write_rows
from nablaframe.meters.edges import count
from nablaframe.meters.rates import Rate
from nablaframe.meters.samples import Sample
from nablaframe.meters.steering import Bench
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Edit, Replace, run
from nablaframe.model.interface import Bools, Floats, Ints

__all__ = ["Bench", "DonorCheck", "Sample", "Swaps", "donor_check"]

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Outcome:
    follows: Rate
    past_donor: bool
    """Whether its interval lies wholly above the donor patch's: it then does what the component never does."""
    norm_percentile: float
    """Where the edited output's median norm stands among the donors' rows, from 0 to 100."""


@dataclass(frozen=True)
class Ablation:
    changed: Rate
    """The predictions that change."""
    loss: float
    """The change in the old answer's loss, in nats."""


@dataclass(frozen=True)
class DonorCheck(Generic[Key]):
    unedited: Rate
    """How often the new answer comes with no edit at all."""
    donor: Rate
    ablation: Ablation
    edits: dict[Key, Outcome]

    @property
    def verdict(self) -> Literal["past the donor", "within the donor", "inconclusive"]:
        """Inconclusive if neither the donor patch nor any edit brings the new answer more often than no edit does."""
        if any(edit.past_donor and edit.follows.low > self.unedited.high for edit in self.edits.values()):
            return "past the donor"
        rates = self.donor, *(edit.follows for edit in self.edits.values())
        return "within the donor" if any(rate.low > self.unedited.high for rate in rates) else "inconclusive"


def donor_check(
    bench: Bench,
    hook: str,
    donors: Sample,
    variable: str,
    edits: Mapping[Key, Sequence[Edit]],
    follows: Callable[[Floats], Bools] | None = None,
    matched: Ints | None = None,
) -> DonorCheck[Key]:
    """`hook` is the output of the component that the `edits` act in. It is patched and ablated where they act.

    By default an instance follows if its new answer is predicted. `follows` can judge [instance, token] logits instead.
    `matched` is each instance's own window with the new value in it, as its donor. A donor from another window also
    overwrites what the component writes about the context, and so can steer too little.
    """
    swaps, found = bench.swaps, run(bench.model, donors.tokens, read=[hook], at=donors.positions)[hook]
    if found.ndim != 3:
        raise UserError.at(hook, "a donor patch needs one vector a position, and this hook point has heads.")
    rows = found.reshape(-1, found.shape[2])
    norms = np.linalg.norm(rows, axis=1)

    def rate(logits: Floats) -> Rate:
        return count(follows(logits) if follows else logits.argmax(-1) == swaps.new_answer, len(logits))

    def outcome(edit: Sequence[Edit]) -> Outcome:
        after = bench.cached.run(edit, [hook, "logits"], np.stack([swaps.at, swaps.read_at], 1))
        followed, norm = rate(after["logits"][:, 1]), np.median(np.linalg.norm(after[hook][:, 0], axis=1))
        return Outcome(followed, followed.low > donor.high, float(100 * (norms < norm).mean()))

    if matched is None:
        patch = write_rows(hook, swaps, rows[choose_donors(donors, variable, swaps)])
    elif np.shape(matched) == np.shape(swaps.tokens):
        patch = write_rows(hook, swaps, run(bench.model, matched, read=[hook], at=swaps.at[:, None])[hook][:, 0])
    else:
        raise UserError.at("matched", f"it has shape {np.shape(matched)}, and the swaps' tokens {swaps.tokens.shape}.")
    ablate = Replace(hook, rows.mean(0, np.float64), at=swaps.at[:, None])
    clean, patched, ablated = (bench.read("logits", swaps.read_at, each) for each in ([], [patch], [ablate]))
    donor, loss = rate(patched), (losses(ablated, swaps.old_answer) - losses(clean, swaps.old_answer)).mean()
    ablation = Ablation(Rate.of(ablated.argmax(-1) != clean.argmax(-1)), float(loss))
    return DonorCheck(rate(clean), donor, ablation, {key: outcome(edit) for key, edit in edits.items()})
