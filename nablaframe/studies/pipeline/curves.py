"""Curves read from a two-hop run's timeline."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nablaframe.meters.query_patch import QUERY
from nablaframe.model.interface import Bools, Floats

Timeline = Sequence[Mapping[str, Any]]


def swap_by_block(timeline: Timeline) -> Floats:
    """[checkpoint, block], for the patch of both query positions."""
    return np.array([[row["swap"] for row in each["patches"] if tuple(row["at"]) == QUERY] for each in timeline])


def answers_without_swap(timeline: Timeline, swaps: Floats, bar: Mapping[str, Any]) -> Bools:
    """The checkpoints of the earlier route: accurate, though none of `swaps` ([checkpoint, block]) moves the answer."""
    accurate = np.array([each["accuracy"] for each in timeline]) >= bar["accuracy"]
    return np.asarray(accurate & (swaps.max(1) <= bar["swap_before"]))


def swaps_later(timeline: Timeline, swaps: Floats, bar: Mapping[str, Any]) -> bool:
    early = np.flatnonzero(answers_without_swap(timeline, swaps, bar))
    return bool(len(early) and swaps[early[0] :].max() >= bar["swap_after"])


def early_checkpoint(timeline: Timeline, bar: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The middle checkpoint of the earlier route, if the run has one."""
    early = np.flatnonzero(answers_without_swap(timeline, swap_by_block(timeline), bar))
    return timeline[early[(len(early) - 1) // 2]] if len(early) else None
