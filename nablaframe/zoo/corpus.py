"""A text file as tokens: some to train on, and windows that training never sees.

The file is streamed twice, to count its words and to encode them, and only the tokens stay: two bytes each.
"""

import functools
import hashlib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tqdm import tqdm

from nablaframe.errors import UserError
from nablaframe.model.interface import Bools, Ints
from nablaframe.randomness import stream
from nablaframe.zoo.task import PARTS
from nablaframe.zoo.words import UNKNOWN_ID, fit_tokenizer

PASSAGE = 2048  # Words, as white space parts them.
HELD_OUT_EVERY = 10  # Passages.
MOST_HELD_OUT = 6144  # Windows.
SHARED_RUN = 32  # Tokens.
MOST_UNKNOWN = 0.5  # Of the held-out tokens.
CHUNK = 2**20  # Characters or tokens at a time.
TOKEN = np.dtype(np.uint16)


@dataclass(frozen=True, eq=False)
class Corpus:
    sha256: str
    """Of its words in Unicode's NFC, each followed by one space."""
    tokenizer: Any
    """Fitted to the training passages alone."""
    training: Ints
    """Those passages, end to end."""
    held_out: Ints
    """[window, position]. No two overlap, and none occurs in `training`."""


def read_corpus(path: Path, vocabulary: int, window: int) -> Corpus:
    if not 2 <= vocabulary <= 2**16 or window > PASSAGE:
        raise UserError.at(path, f"a text takes a vocabulary of 2 to {2**16:,} and a context under {PASSAGE:,}.")
    tokenizer = fit_tokenizer((words for words, is_held in _passages(path, "counting") if not is_held), vocabulary)

    @functools.lru_cache(CHUNK)
    def encode(word: str) -> bytes:
        return np.array(tokenizer.encode(word).ids, TOKEN).tobytes()

    digest, trained, held = hashlib.sha256(), bytearray(), bytearray()
    for words, is_held in _passages(path, "encoding"):
        digest.update(" ".join(words).encode() + b" ")
        tokens = b"".join(map(encode, words))
        if is_held:
            held += tokens[: len(tokens) - len(tokens) % (window * TOKEN.itemsize)]
        else:
            trained += tokens
    training, windows = np.frombuffer(trained, TOKEN), np.frombuffer(held, TOKEN).reshape(-1, window)
    return Corpus(digest.hexdigest(), tokenizer, training, _unseen(path, windows, training))


def _passages(path: Path, title: str) -> Iterator[tuple[list[str], bool]]:
    """Each passage's words, and whether it is held out. Line ends are white space like any other."""
    words: list[str] = []
    index = 0
    for chunk in read_chunks(path, title):
        words += unicodedata.normalize("NFC", chunk).split()
        whole = len(words) - len(words) % PASSAGE if chunk else len(words)
        for first in range(0, whole, PASSAGE):
            yield words[first : first + PASSAGE], index % HELD_OUT_EVERY == 1
            index += 1
        del words[:whole]


def read_chunks(path: Path, title: str) -> Iterator[str]:
    """The text, cut between words; and then an empty string."""
    line, rest = 1, ""
    with (
        path.open(encoding="utf-8-sig", errors="surrogateescape") as file,
        tqdm(desc=f"{title} {path.name}", total=path.stat().st_size, unit="B", unit_scale=True, delay=3) as bar,
    ):
        while read := file.read(CHUNK):
            try:  # Bytes that are not UTF-8 came in as lone surrogates. UTF-16 and binary files have zeros.
                bar.update(len(read.replace("\0", "\ud800").encode()))
            except UnicodeEncodeError as error:
                line += read.count("\n", 0, error.start)
                raise UserError.at(f"{path}:{line}", "it is not UTF-8 text.", "Save it as UTF-8.") from None
            line += read.count("\n")
            text = rest + read
            rest = "" if text[-1].isspace() else text.rsplit(maxsplit=1)[-1]
            if len(rest) >= CHUNK:
                raise UserError.at(f"{path}:{line}", f"it runs for {CHUNK:,} characters without a space.")
            if whole := text.removesuffix(rest):
                yield whole
    yield from (rest, "") if rest else ("",)


def _unseen(path: Path, windows: Ints, training: Ints) -> Ints:
    """Those worth scoring on, or a reason why there are too few."""
    if len(windows) < len(PARTS) or len(training) < windows.shape[1]:
        problem = f"it is too short to hold out {len(PARTS)} windows of {windows.shape[1]} tokens."
        remedy = f"Give a text of at least {2 * PASSAGE:,} words, parted by spaces."
        raise UserError.at(path, problem, remedy)
    windows = windows[:: -(-len(windows) // MOST_HELD_OUT)]
    if (unknown := float((windows == UNKNOWN_ID).mean())) > MOST_UNKNOWN:
        problem = f"{unknown:.0%} of its held-out tokens are outside the vocabulary."
        raise UserError.at(path, problem, "Give more text, with spaces between its words, or a larger vocabulary.")
    windows = windows[~_repeats(windows, training)]
    windows = windows[np.sort(np.unique(windows, axis=0, return_index=True)[1])]
    if len(windows) < len(PARTS):
        problem = "its held-out passages repeat the rest, so a score on them would be one on the training text."
        raise UserError.at(path, problem, "Remove the duplicates.")
    return windows


def _repeats(windows: Ints, training: Ints) -> Bools:
    """Which windows hold, anywhere, one of the runs into which `training` is cut.

    A stretch that both share covers such a run if it is one token short of two runs long, as every window is.
    """
    length = min(SHARED_RUN, (windows.shape[1] + 1) // 2)
    weights = stream("runs of tokens").randint(2**64, size=length, dtype=np.uint64)
    hashes = np.array([runs @ weights for runs in sliding_window_view(windows, length, axis=1)])
    known, places = np.unique(hashes, return_inverse=True)
    trained, cut = np.zeros(len(known), bool), training[: len(training) // length * length].reshape(-1, length)
    for first in range(0, len(cut), CHUNK // length):
        found = np.sort(cut[first : first + CHUNK // length] @ weights)
        at = np.searchsorted(known, found) % len(known)
        trained[at[known[at] == found]] = True
    return np.asarray(trained[places.reshape(hashes.shape)].any(1))
