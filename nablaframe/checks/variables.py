"""Variables that any text has. A token is planted in a passage, and the passage starts again, up to that token.

    the nation must choose RIVER between two roads the nation must choose
                           source                                  copy

At the source it is the current token. At the end it is the token to copy, which nothing but copying can predict.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nablaframe.checks.text import Text, with_start
from nablaframe.meters.samples import Sample, Samples
from nablaframe.meters.swaps import Swaps
from nablaframe.model.interface import Ints
from nablaframe.randomness import stream
from nablaframe.zoo.task import PARTS, Part

PASSAGE, SOURCE, MOST_WINDOWS = 12, 6, 1024
VALUES, COMMONEST = 16, 1000  # The planted tokens are drawn from the text's commonest.
LABEL = "value"


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    samples: Samples
    """Labelled with `LABEL`, where the variable is edited."""
    swaps: Swaps
    matched: Ints | None = None
    """The swaps' windows with the new value in place of the old, where that can be had."""

    def in_place(self) -> "Variable":
        """Read where it is edited, so that later tokens needn't run."""
        end = 1 + max(int(np.max(at)) for at in (self.swaps.at, *(each.positions for each in self.samples.values())))
        samples = {part: replace(each, tokens=each.tokens[:, :end]) for part, each in self.samples.items()}
        swaps = replace(self.swaps, tokens=self.swaps.tokens[:, :end], read_at=self.swaps.at)
        return Variable(self.name, samples, swaps)


class NotApplicable(Exception):
    """Its text is a sentence that says why."""


def planted_tokens(text: Text, instances: int) -> tuple[Variable, Variable]:
    """The current token at the source, and the copied token at the end. Both decide the prediction at the end."""
    source, end = text.first + SOURCE, text.first + PASSAGE + SOURCE - 1
    if text.length - 1 <= end:
        raise NotApplicable(f"The model reads fewer than the {end + 1} tokens that a repeated passage takes.")
    passages = {part: _passages(text.windows[part][:, text.first :]) for part in PARTS}
    values = _values(passages)
    old = np.resize(values, instances)
    windows = {part: with_start(_plant(passages[part], old, part), text.start) for part in PARTS}
    allowed = ~(windows["score"][:, :, None] == values).any(1)
    new = values[np.where(allowed, stream("swaps").random_sample(allowed.shape), -1).argmax(1)]
    matched = windows["score"].copy()
    matched[:, source] = new

    def variable(name: str, at: int) -> Variable:
        samples = {part: Sample(windows[part], [at], {LABEL: old[:, None]}) for part in PARTS}
        swaps = Swaps(windows["score"], np.full(instances, at), old, new, np.full(instances, end), old, new)
        return Variable(name, samples, swaps, matched)

    return variable("the current token", source), variable("the copied token", end)


def _passages(windows: Ints) -> Ints:
    """Those in which the token before the source occurs once, so that it is clear what to copy."""
    passages = sliding_window_view(windows[:MOST_WINDOWS], PASSAGE, axis=1).reshape(-1, PASSAGE)
    return np.asarray(passages[(passages == passages[:, [SOURCE - 1]]).sum(1) == 1])


def _values(passages: dict[Part, Ints]) -> Ints:
    """A planted token must be missing from its passage, so the commonest of all are passed over."""
    tokens, counts = np.unique(passages["fit"], return_counts=True)
    common = stream("planted tokens").permutation(tokens[np.argsort(-counts, kind="stable")[:COMMONEST]])
    values = []
    for token in common:
        if all(2 * (each == token).any(1).sum() < len(each) for each in passages.values()):
            values.append(token)
        if len(values) == VALUES:
            return np.sort(values)
    raise NotApplicable(f"The text has fewer than {VALUES} tokens that most of its passages lack.")


def _plant(passages: Ints, values: Ints, part: Part) -> Ints:
    """A passage is used again only when the text has run out."""
    order, rows, place = stream("passages", part).permutation(len(passages)), [], 0
    for value in values:
        while value in (passage := passages[order[place % len(order)]]):
            place += 1
        rows.append([*passage[:SOURCE], value, *passage[SOURCE + 1 :], *passage[:SOURCE]])
        place += 1
    return np.array(rows, np.int32)
