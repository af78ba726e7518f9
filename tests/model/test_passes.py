import json
import tracemalloc

import numpy as np
import pytest

from nablaframe.errors import UserError
from nablaframe.model import (
    Add,
    Cached,
    Config,
    Replace,
    Request,
    ZeroAbove,
    ZeroAtRandom,
    ZeroBelow,
    edit_from_json,
    initialize,
    passes,
    run,
    sweep,
)
from nablaframe.model.passes import UNEDITED

MODEL = initialize(Config(vocabulary=11, context=7, layers=2, width=8, neurons=12, heads=2), seed=0)
TOKENS = np.random.default_rng(0).integers(11, size=(6, 7))
HOOKS = list(MODEL.hook_points(7))
NEURONS, PATTERN, RESIDUAL = "blocks.0.mlp.hook_post", "blocks.1.attn.hook_pattern", "blocks.0.hook_resid_post"


def test_declared_hook_points_are_those_the_model_calls():
    seen = {}
    MODEL(TOKENS, lambda name, value: seen.setdefault(name, value))
    assert [(name, value.shape[1:]) for name, value in seen.items()] == list(MODEL.hook_points(7).items())


@pytest.mark.parametrize("at", [None, [2, 5], np.arange(6)[:, None]], ids=["everywhere", "some", "per window"])
def test_writing_back_what_was_read_changes_no_bit(at):
    clean = run(MODEL, TOKENS)["logits"]
    for hook, value in run(MODEL, TOKENS, read=HOOKS, at=at).items():
        assert run(MODEL, TOKENS, [Replace(hook, value, at=at)])["logits"].tobytes() == clean.tobytes(), hook


def test_an_edit_anywhere_reaches_later_positions_only():
    clean = run(MODEL, TOKENS)["logits"]
    for hook, value in run(MODEL, TOKENS, read=HOOKS, at=3).items():
        noise = np.random.default_rng(1).standard_normal(value.shape)
        logits = run(MODEL, TOKENS, [Add(hook, noise, at=3)])["logits"]
        assert not np.allclose(logits[:, 3], clean[:, 3]), hook
        # An edited pattern may look ahead, but only from its own row.
        np.testing.assert_array_equal(logits[:, :3], clean[:, :3], err_msg=hook)


def test_each_kind_of_edit_does_what_it_says():
    x = run(MODEL, TOKENS, read=[NEURONS])[NEURONS]
    some = x.copy()
    some[:, -1, [0, 4]] = 9
    expected = {
        Replace(NEURONS, 9, at=-1, units=[0, 4]): some,
        Add(NEURONS, np.arange(12)): x + np.arange(12, dtype=np.float32),
        ZeroBelow(NEURONS, 0.1): np.where(abs(x) < 0.1, 0, x),
        ZeroAbove(NEURONS, 0.1): np.where(abs(x) > 0.1, 0, x),
    }
    for edit, value in expected.items():
        found = run(MODEL, TOKENS, [edit], read=[NEURONS, NEURONS + UNEDITED])
        np.testing.assert_array_equal(found[NEURONS], value)
        np.testing.assert_array_equal(found[NEURONS + UNEDITED], x)


def test_units_of_a_pattern_are_heads():
    pattern = run(MODEL, TOKENS, [Replace(PATTERN, 0, units=[1], at=[4])], read=[PATTERN])[PATTERN]
    sums = np.ones((6, 2, 7))
    sums[:, 1, 4] = 0
    np.testing.assert_allclose(pattern.sum(-1), sums, atol=1e-6)


def test_random_zeros_have_their_rate_whatever_the_chunks(monkeypatch):
    tokens, rates = np.tile(TOKENS, (100, 1)), np.linspace(0, 1, 12)

    def zeroed(seed):
        return run(MODEL, tokens, [ZeroAtRandom(NEURONS, rates, seed)], read=[NEURONS])[NEURONS] == 0

    whole = zeroed(0)
    np.testing.assert_allclose(whole.mean((0, 1)), rates, atol=0.03)
    assert (zeroed(1) != whole).any()
    monkeypatch.setattr(passes, "CHUNK_VALUES", 7 * 12 * 64)
    np.testing.assert_array_equal(zeroed(0), whole)


@pytest.mark.parametrize("seed", range(40))
def test_a_resumed_pass_gives_the_logits_of_a_full_one(seed):
    random = np.random.default_rng(seed)
    places = [None, 3, [3, 5], random.integers(3, 6, (6, 1))]
    edits = []
    for hook in random.choice(HOOKS, 2).tolist():
        at = places[random.integers(4)]
        noise = random.standard_normal(run(MODEL, TOKENS, read=[hook], at=at)[hook].shape)
        edits.append(
            ZeroAtRandom(hook, 0.5, seed, at=at) if seed % 2 and "scores" not in hook else Add(hook, noise, at=at)
        )
    at = places[random.integers(4)]
    whole = run(MODEL, TOKENS, edits)["logits"]
    expected = whole if at is None else np.take_along_axis(whole, np.atleast_2d(at)[..., None], 1)
    for found in (
        run(MODEL, TOKENS, edits, at=at),
        Cached(MODEL, TOKENS).run(edits, at=at),
        *sweep(MODEL, TOKENS, [Request(edits, at=at)]),
    ):
        np.testing.assert_allclose(found["logits"], expected, atol=1e-5)


def test_a_sweep_holds_one_chunk_at_a_time(monkeypatch):
    monkeypatch.setattr(passes, "CHUNK_VALUES", 7 * 12 * 32)

    def peak(copies):
        tokens = np.tile(TOKENS[:4], (copies, 1))
        tracemalloc.start()
        logits = sweep(MODEL, tokens, [Request([Replace(RESIDUAL, 0, at=6)], at=6)])[0]["logits"]
        used = tracemalloc.get_traced_memory()[1] - 2 * logits.nbytes
        tracemalloc.stop()
        return used

    peak(64)
    assert peak(640) < 1.5 * peak(64)


def test_edits_are_data():
    edits = [
        Replace(RESIDUAL, np.ones(8), at=2),
        Replace(RESIDUAL, np.ones(8), at=3),
        ZeroAtRandom(NEURONS, 0.3, 7, units=[1]),
    ]
    assert len({edit.digest() for edit in edits}) == 3
    assert [edit_from_json(json.loads(json.dumps(edit.to_json()))) for edit in edits] == edits


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"read": ["blocks.1.hook_resid_pots"]}, r"nearest are: blocks\.1\.hook_resid_post"),
        ({"edits": [Add("blocks.0.mlp.post", 1)]}, r"nearest are: blocks\.0\.mlp\.hook_post"),
        ({"edits": [Replace(RESIDUAL, np.ones(7))]}, r"has shape \(7,\)"),
        ({"edits": [Replace(RESIDUAL, np.ones((6, 8)), at=2)]}, r"shape \(6, 1, 8\)"),
        ({"edits": [Replace(RESIDUAL, 0, units=[8])]}, "units run from 0 to 7"),
        ({"edits": [Replace(RESIDUAL, 0, at=7)]}, "position 7 is outside"),
        ({"read": "logits"}, "a list"),
        ({"tokens": [[11]]}, "outside the vocabulary"),
        ({"tokens": [[0] * 8]}, "at most 7"),
        ({"tokens": [0, 1]}, r"\[window, position\]"),
    ],
)
def test_mistakes_are_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        run(MODEL, **{"tokens": TOKENS, **arguments})


def test_zeroing_attention_scores_keeps_the_future_masked():
    scores = "blocks.1.attn.hook_attn_scores"
    evenly = np.tri(7) / np.arange(1, 8)[:, None]
    for edit in (ZeroAbove(scores, 0), ZeroAtRandom(scores, 1, seed=0), ZeroBelow(scores, 1e9)):
        assert np.allclose(run(MODEL, TOKENS, [edit], [PATTERN])[PATTERN], evenly)
