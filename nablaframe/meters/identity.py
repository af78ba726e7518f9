"""How far a block is from the identity."""

import numpy as np

from nablaframe.model import Model, run
from nablaframe.model.interface import Ints, residual_after


def relative_write(model: Model, tokens: Ints, block: int, at: int) -> float:
    """The norm of what the block adds at one position, over that of what enters it.

    Both are taken about their means over the windows, since a constant hides no difference between two of them.
    """
    hooks = f"blocks.{block}.hook_resid_pre", residual_after(block)
    found = run(model, tokens, read=hooks, at=at)
    before, after = (found[hook] - found[hook].mean(0, np.float64) for hook in hooks)
    return float(np.linalg.norm(after - before) / np.linalg.norm(before))
