"""What a pass is asked for, and the refusal of what doesn't fit the model."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nablaframe.errors import UserError
from nablaframe.model.edits import Edit
from nablaframe.model.interface import Floats, Ints, Model
from nablaframe.model.places import Positions, resolve_positions

Reading = dict[str, Floats]

UNEDITED = ":unedited"
"""Append it to a name in `read` for the value as it arrives at the hook point, before the edits there."""

SUMMARIES = ("loss", "prediction")
"""What can be read in place of the logits: the next token's loss in nats (NaN at the end), and the likeliest token."""


@dataclass(frozen=True)
class Request:
    edits: Sequence[Edit] = ()
    read: Sequence[str] = ("logits",)
    at: Positions = None

    @property
    def points(self) -> list[str]:
        """The hook points that it reads or edits."""
        read = [name.removesuffix(UNEDITED) for name in self.read if name not in SUMMARIES]
        return read + [edit.hook for edit in self.edits]

    def check(self, model: Model, ids: Ints) -> None:
        if isinstance(self.read, str) or not self.read:
            raise UserError.at("read", "it should be a list of one or more hook points.")
        shapes = model.hook_points(ids.shape[1])
        for name in self.points:
            if name not in shapes:
                nearest = ", ".join(difflib.get_close_matches(name, shapes, cutoff=0))
                raise UserError.at(name, "the model has no such hook point.", f"The nearest are: {nearest}.")
        resolve_positions(self.at, *ids.shape)
        for edit in self.edits:
            edit.check(shapes[edit.hook], len(ids))


def checked_tokens(model: Model, tokens: ArrayLike) -> Ints:
    remedy = "Give integers as [window, position]."
    try:
        ids, config = np.asarray(tokens), model.config
    except ValueError as error:
        raise UserError.at(
            "tokens", "the windows differ in length.", "Pad on the right, and read with `at`."
        ) from error
    if ids.ndim != 2 or ids.dtype.kind not in "iu" or not ids.size:
        raise UserError.at("tokens", f"got {ids.dtype} of shape {ids.shape}.", remedy)
    if ids.shape[1] > config.context:
        raise UserError.at("tokens", f"a window has {ids.shape[1]} tokens; the model reads at most {config.context}.")
    if ids.min() < 0 or ids.max() >= config.vocabulary:
        raise UserError.at("tokens", f"some are outside the vocabulary, 0 to {config.vocabulary - 1}.")
    return ids
