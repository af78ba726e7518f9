"""Two-hop's query patch: does the state at the query carry the intermediate, or the answer?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nablaframe.meters.patching import Patch, patch
from nablaframe.model import Model
from nablaframe.model.interface import Ints, residual_after
from nablaframe.randomness import stream
from nablaframe.zoo.task import absent
from nablaframe.zoo.two_hop import ASK_AT, ENTITIES, OBJECTS, QUERY_AT, SUBJECTS, intermediate, object_of

QUERY = (QUERY_AT, ASK_AT)


@dataclass(frozen=True)
class QueryPatch:
    """The source has a → k and k → d′, where k is another subject of the window and d′ is new to it."""

    block: int
    at: Sequence[int]
    swap: float
    """The answer became k's object in the clean window: the patch carried the intermediate."""
    transplant: float
    """The answer became d′: the patch carried the answer."""
    control: float
    """The prediction stayed, when the source had only k → d′."""


def other_subject(windows: Ints) -> Ints:
    """The first subject that is neither a nor b."""
    subjects = windows[:, SUBJECTS]
    other = (subjects != windows[:, [QUERY_AT]]) & (subjects != intermediate(windows)[:, None])
    return np.asarray(subjects[np.arange(len(windows)), other.argmax(1)])


def rewritten(windows: Ints, subject: Ints, new_object: Ints) -> Ints:
    changed = windows.copy()
    changed[:, OBJECTS][windows[:, SUBJECTS] == subject[:, None]] = new_object
    return changed


def query_patch(model: Model, windows: Ints, sites: Sequence[Sequence[int]] = (QUERY,)) -> list[QueryPatch]:
    """The patch of the residual at each set of positions in `sites`, after each block."""
    k, new = other_subject(windows), absent(stream("query patch"), windows, ENTITIES)
    control = rewritten(windows, k, new)[:, :-1]
    source = rewritten(control, windows[:, QUERY_AT], k)
    places = [(block, at) for block in range(model.config.layers) for at in sites]
    patches = [Patch(tokens, residual_after(block), at) for block, at in places for tokens in (source, control)]
    found = patch(model, windows[:, :-1], patches, [ASK_AT])
    before, *after = (logits[:, 0].argmax(-1) for logits in [found.clean, *found.logits])
    swapped = object_of(windows, k)
    return [
        QueryPatch(
            block, at, float((moved == swapped).mean()), float((moved == new).mean()), float((kept == before).mean())
        )
        for (block, at), moved, kept in zip(places, after[::2], after[1::2], strict=True)
    ]
