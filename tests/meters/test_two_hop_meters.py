"""The query patch and the shortcut, on models written by hand whose mechanism is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from nablaframe.meters.query_patch import query_patch
from nablaframe.meters.shortcut import answers_allowed, ceiling, shortcut
from nablaframe.zoo.two_hop import TASK

WINDOWS = TASK.windows("score", 300)


class TwoLookups:
    """Block 0 writes b at the last position, and block 1 looks that up. Blind, it starts from the first chain."""

    config = SimpleNamespace(vocabulary=51, context=26, layers=2)

    def __init__(self, blind=False):
        self.blind = blind

    def hook_points(self, length):
        return dict.fromkeys(
            ["blocks.0.hook_resid_pre", "blocks.0.hook_resid_post", "blocks.1.hook_resid_post", "logits"], (length, 51)
        )

    def __call__(self, tokens, hook):
        x = hook("blocks.0.hook_resid_pre", np.eye(51)[tokens])
        facts = np.einsum("wfs,wfo->wso", x[:, 0:24:4], x[:, 2:24:4])
        state = x[:, 0:24:4].sum(1) if self.blind else x[:, 24]
        for block in range(2):
            x = x.copy()
            x[:, 25] = np.einsum("ws,wso->wo", state, facts)
            x = hook(f"blocks.{block}.hook_resid_post", x)
            state = x[:, 25]
        return hook("logits", x)


def test_the_patch_swaps_where_b_is_and_transplants_where_c_is():
    first, second = query_patch(TwoLookups(), WINDOWS)
    assert (first.swap, first.transplant, first.control) == (1, 0, 1)
    assert (second.swap, second.transplant, second.control) == (0, 1, 1)


def test_erasing_the_query_tells_the_two_routes_apart():
    real, blind = shortcut(TwoLookups(), WINDOWS), shortcut(TwoLookups(blind=True), WINDOWS)
    assert real.accuracy == real.three_chains == 1 and real.erased < 0.06
    assert blind.erased == blind.accuracy > 0.6
    assert blind.one_answer > blind.several_answers + 0.2
    assert blind.three_chains == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize(
    ("facts", "allowed", "best"),
    [
        ([(1, 2), (2, 3), (4, 5), (6, 7), (8, 8), (9, 10)], 1, 1),
        ([(1, 2), (2, 3), (4, 2), (6, 7), (7, 8), (9, 10)], 2, 2 / 3),  # Two chains share the end 3.
        ([(1, 2), (2, 3), (3, 4), (6, 7), (7, 6), (9, 10)], 2, 1 / 2),  # A loop is no chain.
        ([(1, 2), (2, 3), (4, 5), (5, 6), (7, 6), (9, 10)], 1, 1),  # The answer is never another fact's object.
    ],
)
def test_chains_counted_by_hand(facts, allowed, best):
    window = np.array([[token for x, y in facts for token in (x, 48, y, 49)] + [1, 50, 3]])
    assert (answers_allowed(window)[0], ceiling(window)[0]) == (allowed, pytest.approx(best))
