"""Two-hop's shortcut: ignore the query, and answer with the end of any two-step chain in the window."""

from dataclasses import dataclass

import numpy as np

from nablaframe.meters.behaviour import correct
from nablaframe.meters.patching import Patch, patch
from nablaframe.model import Model
from nablaframe.model.interface import Bools, Floats, Ints
from nablaframe.randomness import stream
from nablaframe.zoo import two_hop_decoys
from nablaframe.zoo.task import absent
from nablaframe.zoo.two_hop import ANSWER_AT, ASK_AT, ENTITIES, OBJECTS, QUERY_AT, SUBJECTS

THREE_CHAIN_WINDOWS = 512


@dataclass(frozen=True)
class Shortcut:
    """Accuracies. A kind of window that the task never draws has None."""

    accuracy: float
    erased: float
    """With the query replaced by an entity that is absent from the window."""
    one_answer: float | None
    several_answers: float | None
    three_chains: float


def chains_ending(windows: Ints) -> Ints:
    """For each fact, how many chains that the sampler could have asked about end at its object.

    Such a chain has three distinct entities, and its end is the object of no other fact.
    """
    subjects, objects = windows[:, SUBJECTS], windows[:, OBJECTS]
    proper = subjects != objects
    linked = (objects[:, :, None] == subjects[:, None]) & (subjects[:, :, None] != objects[:, None])
    alone = (objects[:, :, None] == objects[:, None]).sum(1) == 1
    return np.asarray((linked & proper[:, :, None]).sum(1) * (proper & alone))


def answers_allowed(windows: Ints) -> Ints:
    return np.asarray((chains_ending(windows) > 0).sum(1))


def ceiling(windows: Ints) -> Floats:
    """Each window's best chance without the query. Every chain is as likely, so pick the end that most share."""
    chains = chains_ending(windows)
    return np.asarray(chains.max(1) / chains.sum(1))


def shortcut(model: Model, windows: Ints) -> Shortcut:
    erased = windows[:, :-1].copy()
    erased[:, QUERY_AT] = absent(stream("erased query"), windows, ENTITIES)
    # Patching the query's embedding is the same as rerunning the erased window, at a tenth of the cost.
    found = patch(model, windows[:, :-1], [Patch(erased, "blocks.0.hook_resid_pre", [QUERY_AT])], [ASK_AT])
    right, right_erased = (logits[:, 0].argmax(-1) == windows[:, ANSWER_AT] for logits in (found.clean, *found.logits))
    single = answers_allowed(windows) == 1
    decoys = two_hop_decoys.sample(stream("three chains"), THREE_CHAIN_WINDOWS)
    return Shortcut(
        accuracy=float(right.mean()),
        erased=float(right_erased.mean()),
        one_answer=_share(right[single]),
        several_answers=_share(right[~single]),
        three_chains=float(correct(model, decoys, [ASK_AT]).mean()),
    )


def _share(hits: Bools) -> float | None:
    return float(hits.mean()) if hits.size else None
