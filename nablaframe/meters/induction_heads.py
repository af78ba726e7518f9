"""Induction's mechanism: the heads that look at what came next last time, and a patch of the token that they copy."""

import numpy as np

from nablaframe.meters.patching import Patch, patch
from nablaframe.model import Model, run_in_chunks
from nablaframe.model.interface import Bools, Floats, Ints, residual_after
from nablaframe.randomness import stream
from nablaframe.zoo.induction import TASK, VOCABULARY, periodic
from nablaframe.zoo.task import absent


def attention_to_targets(model: Model, windows: Ints) -> Floats:
    """[block, head]: the mean attention, from a mechanism position, to the tokens that followed its own token."""
    hooks = [f"blocks.{block}.attn.hook_pattern" for block in range(model.config.layers)]
    tokens, total, first = windows[:, :-1], np.zeros(()), 0
    for part in run_in_chunks(model, tokens, read=hooks, at=TASK.positions):
        patterns = np.stack([part[hook] for hook in hooks])
        chunk = tokens[first : first + patterns.shape[1]]
        targets = chunk[:, TASK.positions, None] == chunk[:, None, :-1]
        total, first = total + np.einsum("bwhqk,wqk->bh", patterns[..., 1:], targets), first + len(chunk)
    return np.asarray(total / (len(windows) * len(TASK.positions)))


def changed_at(position: int, period: int, count: int) -> tuple[Ints, Ints]:
    """Windows of one period, and the same with a new token at `position` and at the answer one period later."""
    random = stream("induction patch", position)
    clean = periodic(random, np.full(count, period))
    changed = clean.copy()
    changed[:, [position, position + period]] = absent(random, clean, VOCABULARY)[:, None]
    return clean, changed


def induction_patch(model: Model, position: int, period: int, count: int) -> list[Bools]:
    """For each block: whether patching the residual after it makes the model copy the new token, one period later."""
    clean, changed = changed_at(position, period, count)
    source = changed[:, :-1]
    patches = [Patch(source, residual_after(block), [position]) for block in range(model.config.layers)]
    found = patch(model, clean[:, :-1], patches, [position + period - 1])
    return [logits[:, 0].argmax(-1) == changed[:, position] for logits in found.logits]
