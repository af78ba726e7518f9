"""Edges: does a swap upstream show downstream, beyond its null, and does anything between compute it?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nablaframe.errors import UserError
from nablaframe.meters.naming import Sets
from nablaframe.meters.rates import Rate
from nablaframe.meters.steering import edit_units, members, swap_at_random, swap_sets
from nablaframe.meters.swaps import Swaps
from nablaframe.model import Edit, Model, Replace, Request, run, sweep
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.model.places import Positions

CARRIED = 0.5  # The share of its rate that a carried edge keeps when frozen.
WINDOWS_AT_ONCE = 256
WRITES = ("hook_attn_out", "hook_mlp_out")

Label = Literal["carried", "computed", "absent"]
Downstream = Literal["value", "answer"]
"""Whether the downstream sets stand for the swapped variable itself, or for the answer that follows from it."""


class NeverActive(UserError):
    """The downstream latents give nothing to measure."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """A swap, its null, and how to tell from a later hook point whether it was followed."""

    tokens: Ints
    swap: Sequence[Edit]
    null: Sequence[Edit]
    read: str
    at: Positions
    follows: Callable[[Floats], Bools]
    """From `read` at those positions, as [window, position, …], to one truth value for each instance."""


@dataclass(frozen=True)
class Edge:
    follows: Rate
    null: Rate
    frozen: Rate
    """With every attention and MLP between held at its clean output, at the positions that are read."""
    frozen_null: Rate
    excess: float
    """Of `follows` over `null`."""
    label: Label
    """Absent unless the intervals of `follows` and `null` are apart. Carried if freezing leaves half of the rate."""


def measure_edge(model: Model, experiment: Experiment) -> Edge:
    tokens, read, at = experiment.tokens, experiment.read, experiment.at
    between = _writes_between(model, experiment)
    clean = run(model, tokens, read=between, at=at) if between else {}
    freeze = [Replace(hook, value, at=at) for hook, value in clean.items()]
    requests = [
        Request([*held, *edits], [read], at) for held in ([], freeze) for edits in (experiment.swap, experiment.null)
    ]
    rates = (count(experiment.follows(found[read]), len(tokens)) for found in sweep(model, tokens, requests))
    follows, null, frozen, frozen_null = rates
    label: Label = "carried" if frozen.rate >= CARRIED * follows.rate else "computed"
    return Edge(
        follows, null, frozen, frozen_null, follows.rate - null.rate, label if follows.low > null.high else "absent"
    )


def count(hits: Bools, windows: int) -> Rate:
    """The rate of what a user's scorer returned."""
    given = np.asarray(hits)
    if given.dtype != bool or given.shape[:1] != (windows,):
        problem = f"it returned {given.dtype} of shape {given.shape}."
        raise UserError.at("follows", problem, f"Return a truth value for each of the {windows} windows.")
    return Rate.of(given)


def _writes_between(model: Model, experiment: Experiment) -> list[str]:
    tokens, swap = np.asarray(experiment.tokens), experiment.swap
    if not swap:
        raise UserError.at("swap", "it has no edit.")
    run(model, tokens[:1], read=[experiment.read, *(edit.hook for edit in swap)])  # It names a misspelt hook point.
    order = list(model.hook_points(tokens.shape[1]))
    start, stop = max(order.index(edit.hook) for edit in swap), order.index(experiment.read)
    if stop <= start:
        raise UserError.at(experiment.read, f"it doesn't come after {order[start]}, where the swap is made.")
    # An edit inside an attention or MLP reaches the residual through that write, which must therefore stay free.
    inside = any(f".{part}." in order[start] for part in ("ln1", "attn", "ln2", "mlp"))
    return [hook for hook in order[start + 1 : stop] if hook.endswith(WRITES)][inside:]


def prefers_new(swaps: Swaps, logits: Floats) -> Bools:
    """From [instance, token] logits: whether the new answer outscores the old."""
    rows = np.arange(len(logits))
    return np.asarray(logits[rows, swaps.new_answer] > logits[rows, swaps.old_answer])


def answer_edge(swaps: Swaps, swap: Sequence[Edit], null: Sequence[Edit]) -> Experiment:
    """It follows where the new answer outscores the old."""
    at = swaps.read_at[:, None]
    return Experiment(swaps.tokens, swap, null, "logits", at, lambda logits: prefers_new(swaps, logits[:, 0]))


def downstream_sets(sets: Sets, swaps: Swaps, downstream: Downstream) -> tuple[Bools, Bools]:
    """The set that is true of the clean window, and the one that should follow."""
    old, new = (swaps.old, swaps.new) if downstream == "value" else (swaps.old_answer, swaps.new_answer)
    return members(sets, old), members(sets, new)


def where_active(model: Model, sets: Sets, candidates: Swaps, downstream: Downstream, instances: int) -> Swaps:
    """The first candidates in whose clean pass the downstream set is active."""
    sets.units.check(model)
    hook, active = sets.units.site.reads, np.zeros(0, bool)
    while active.sum() < instances and len(active) < len(candidates.tokens):
        some = candidates[len(active) : len(active) + WINDOWS_AT_ONCE]
        codes = sets.units.encode(run(model, some.tokens, read=[hook], at=some.read_at[:, None])[hook][:, 0])
        active = np.append(active, (downstream_sets(sets, some, downstream)[0] & (codes > 0)).any(1))
    if not active.any():
        raise NeverActive.at(hook, "no candidate has its downstream set active, so there is no edge to measure.")
    return candidates[np.flatnonzero(active)[:instances]].in_order()


def latent_swap(model: Model, sets: Sets, swaps: Swaps) -> tuple[list[Edit], list[Edit]]:
    """The swap of the old value's set for the new one's, and its null."""
    hook = sets.units.site.reads
    codes = sets.units.encode(run(model, swaps.tokens, read=[hook], at=swaps.at[:, None])[hook][:, 0])
    swap, null = ([edit_units(sets.units, swaps, rule(sets, swaps, codes))] for rule in (swap_sets, swap_at_random))
    return swap, null


def latent_edge(
    model: Model, upstream: Sets, to: Sets, candidates: Swaps, downstream: Downstream, instances: int = 512
) -> Experiment:
    """Swaps the upstream sets. It follows where the downstream set for the new value outweighs that for the old."""
    upstream.units.check(model)
    swaps = where_active(model, to, candidates, downstream, instances)
    old, new = downstream_sets(to, swaps, downstream)

    def follows(rows: Floats) -> Bools:
        after = to.units.encode(rows[:, 0])
        return np.asarray((after * new).sum(1) > (after * old).sum(1))

    swap, null = latent_swap(model, upstream, swaps)
    return Experiment(swaps.tokens, swap, null, to.units.site.reads, swaps.read_at[:, None], follows)
