"""Counting models of a text, for a trained model to stand beside. Each gives probabilities as [previous, next]."""

import numpy as np

from nablaframe.model.interface import Floats, Ints


def unigram(tokens: Ints, vocabulary: int) -> Floats:
    """With one added to every count."""
    counts = np.bincount(tokens, minlength=vocabulary) + 1
    return np.broadcast_to(counts / counts.sum(), (vocabulary, vocabulary))


def bigram(tokens: Ints, vocabulary: int, discount: float) -> Floats:
    """Interpolated Kneser-Ney: what is discounted goes to each word by how many words it follows, plus one."""
    pairs = tokens[:-1].astype(np.int64) * vocabulary + tokens[1:]
    counts = np.bincount(pairs, minlength=vocabulary**2).reshape(vocabulary, vocabulary)
    contexts = np.count_nonzero(counts, axis=0) + 1
    kept = np.maximum(counts - discount, 0) / np.maximum(counts.sum(1, keepdims=True), 1)
    return np.asarray(kept + (1 - kept.sum(1, keepdims=True)) * (contexts / contexts.sum()))
