"""A user's text as three disjoint sets of windows. Only an even sample of a long file is ever held."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from nablaframe.errors import UserError
from nablaframe.model.interface import Ints
from nablaframe.randomness import stream
from nablaframe.zoo import Task
from nablaframe.zoo.corpus import read_chunks
from nablaframe.zoo.counts import available
from nablaframe.zoo.task import PARTS, Part

PIECE, MOST_HELD = 2**11, 2**21  # Characters.
TASK_WINDOWS = 2048


class Encoder(Protocol):
    @property
    def start(self) -> int | None: ...

    def encode(self, text: str) -> list[int]: ...


@dataclass(frozen=True)
class Numbers:
    """For a model with no tokenizer: each word is a token's number or its name, and each line starts a window."""

    vocabulary: int
    names: Mapping[int, str]
    start: None = None

    def encode(self, text: str) -> list[int]:
        named, words = {name: token for token, name in self.names.items()}, text.split()
        ids = [named.get(word, int(word) if word.isdecimal() and len(word) < 10 else -1) for word in words]
        if unknown := [word for word, token in zip(words, ids, strict=True) if not 0 <= token < self.vocabulary]:
            remedy = f"The model has no tokenizer: write tokens as numbers from 0 to {self.vocabulary - 1}."
            raise UserError.at("", f"{unknown[0][:40]!r} is not a token.", remedy)
        return ids


@dataclass(frozen=True, eq=False)
class Text:
    windows: Mapping[Part, Ints]
    """With the start token, if there is one."""
    start: int | None

    @property
    def length(self) -> int:
        return int(self.windows["fit"].shape[1])

    @property
    def first(self) -> int:
        """The first position that holds text."""
        return int(self.start is not None)


def with_start(rows: Ints, start: int | None) -> Ints:
    return rows if start is None else np.pad(rows, ((0, 0), (1, 0)), constant_values=start)


def task_text(task: Task) -> Text:
    count = available(task, TASK_WINDOWS)
    return Text({part: task.windows(part, count) for part in PARTS}, None)


def read_text(path: Path, encoder: Encoder, length: int, needed: int) -> Text:
    """At least `needed` windows of `length` tokens for each part. A window that recurs is kept once."""
    size, rows = length - (encoder.start is not None), []
    for piece in _spread(_pieces(path, by_line=isinstance(encoder, Numbers))):
        try:
            ids = encoder.encode(piece)
        except UserError as error:
            raise UserError.at(path, str(error)) from error
        rows += [ids[first : first + size] for first in range(0, len(ids) - size + 1, size)]
    distinct = np.unique(np.array(rows, np.int32).reshape(-1, size), axis=0)
    if len(distinct) < (least := needed * len(PARTS)):
        problem = f"it gives {len(distinct):,} different windows of {size} tokens, and the checks need {least:,}."
        remedy = f"{least:,} lines of {size} tokens" if isinstance(encoder, Numbers) else f"{least * size:,} words"
        raise UserError.at(path, problem, f"Give about {remedy}, or lower --instances.")
    shuffled = with_start(stream("text windows").permutation(distinct), encoder.start)
    return Text({part: shuffled[index :: len(PARTS)] for index, part in enumerate(PARTS)}, encoder.start)


def _pieces(path: Path, by_line: bool) -> Iterator[str]:
    for chunk in read_chunks(path, "Reading"):
        if by_line:
            yield from filter(str.strip, chunk.splitlines())
        else:
            yield from (chunk[first : first + PIECE] for first in range(0, len(chunk), PIECE))


def _spread(pieces: Iterable[str]) -> list[str]:
    """Every one, every second, every fourth…: as many as fit, without knowing how many will come."""
    kept, held, every = list[str](), 0, 1
    for index, piece in enumerate(pieces):
        if index % every == 0:
            kept.append(piece)
            held += len(piece)
        if held > MOST_HELD:
            kept, every = kept[::2], 2 * every
            held = sum(map(len, kept))
    return kept
