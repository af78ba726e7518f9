"""The meters of the dial and the plateau, on stand-in models whose rule is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from nablaframe.meters.identity import relative_write
from nablaframe.meters.recency import OUTSIDE, earliness, exchange
from nablaframe.zoo.induction import TASK, period

WINDOWS = TASK.windows("score", 16)


class Rule:
    """Answers with a function of the tokens so far."""

    config = TASK.model

    def __init__(self, answer):
        self.answer = answer

    def hook_points(self, length):
        return {"logits": (length, 64)}

    def __call__(self, tokens, hook):
        answers = [[self.answer(row[: at + 1]) if at >= 32 else 0 for at in range(len(row))] for row in tokens.tolist()]
        return hook("logits", np.eye(64)[answers])


def by_last_seen(seen):
    return list(dict.fromkeys(reversed(seen)))[::-1]


def test_the_exchange_tells_recency_from_lookup():
    recency = exchange(Rule(lambda seen: by_last_seen(seen)[0]), WINDOWS, 4)
    lookup = exchange(Rule(lambda seen: seen[seen.index(seen[-1]) + 1]), WINDOWS[period(WINDOWS) < 28], 4)
    assert (recency.clean.rate, recency.unseen.rate, recency.successor.rate) == (1, 1, 0)
    assert (lookup.clean.rate, lookup.unseen.rate, lookup.successor.rate) == (1, 0, 1)


def test_earliness_counts_steps_until_the_answers_turn():
    assert (earliness(Rule(lambda seen: by_last_seen(seen)[0]), WINDOWS) == 0).all()
    assert (earliness(Rule(lambda seen: by_last_seen(seen)[2]), WINDOWS) == 2).all()
    assert (earliness(Rule(lambda seen: seen[-1]), WINDOWS) == period(WINDOWS)[:, None] - 1).all()
    assert (earliness(Rule(lambda seen: min({*range(64)} - {*seen})), WINDOWS) == OUTSIDE).all()


class OneBlock:
    """Token t enters as (4t + 9, 1), and the block adds (7, 3t)."""

    config = SimpleNamespace(vocabulary=3, context=1, layers=1)

    def hook_points(self, length):
        return dict.fromkeys(["blocks.0.hook_resid_pre", "blocks.0.hook_resid_post"], (length, 2))

    def __call__(self, tokens, hook):
        x = hook("blocks.0.hook_resid_pre", tokens[..., None] * [4.0, 0] + [9, 1])
        return hook("blocks.0.hook_resid_post", x + tokens[..., None] * [0, 3.0] + [7, 0])


def test_the_relative_write_leaves_constants_out():
    assert relative_write(OneBlock(), np.array([[0], [1], [2]]), 0, 0) == pytest.approx(3 / 4)
