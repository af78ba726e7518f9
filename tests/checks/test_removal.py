from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest

from nablaframe.checks.removal import calibrate, removal_check
from nablaframe.errors import UserError
from nablaframe.meters import masses, next_token
from nablaframe.meters.behaviour import losses
from nablaframe.model import Config, ZeroBelow, initialize, run

NEURONS = "blocks.0.mlp.hook_post"


def test_thresholds_by_hand():
    found = calibrate(np.array([[1, -2, 3, 4, -5, 6, 7, 8], [0] * 8], np.float32).T, 75)
    assert found.weak.tolist() == [7, 0]
    assert found.share.tolist() == [21 / 36, 0]
    assert found.strongest.tolist() == [5, 0]  # 6 + 7 + 8 is the weak mass, 21.


class Copier:
    """Neuron t fires for token t: at 1 for the current token, at 0.1 for the one before. One of these is read out."""

    config = SimpleNamespace(vocabulary=8, context=9, layers=1)

    def __init__(self, reads_weak):
        self.reads_weak = reads_weak

    def hook_points(self, length):
        return {NEURONS: (length, 8), "logits": (length, 8)}

    def __call__(self, tokens, hook):
        now = np.eye(8, dtype=np.float32)[tokens]
        neurons = hook(NEURONS, now + 0.1 * np.roll(now, 1, axis=-1))
        is_weak = (neurons > 0) & (neurons < 0.5)
        return hook("logits", 20.0 * (np.roll(is_weak, -1, axis=-1) if self.reads_weak else neurons > 0.5))


@pytest.mark.parametrize("reads_weak", [False, True])
def test_the_check_tells_whether_weak_activations_matter(reads_weak):
    windows = np.repeat(np.arange(400)[:, None] % 8, 10, axis=1)
    found = removal_check(Copier(reads_weak), windows[:80], windows, range(9), percentile=90, draws=5)
    assert found.weak.mass == pytest.approx(1 / 11) and found.same_count.mass == pytest.approx(0.9, abs=0.02)
    assert found.weak.loss == pytest.approx(np.log(8) * reads_weak, abs=1e-6)
    assert found.weak.changed == 7 / 8 * reads_weak
    for draw in found.same_mass:
        assert draw.mass == pytest.approx(1 / 11, abs=0.02) and draw.loss == pytest.approx(np.log(8) / 11, abs=0.04)
    assert len({draw.loss for draw in found.same_mass}) > 1
    assert (found.draws_cheaper, found.draws_costlier) == ((5, 0) if reads_weak else (0, 5))
    assert found.verdict == ("costlier than random" if reads_weak else "cheaper than random")


@pytest.fixture(scope="module")
def gpt():
    return initialize(Config(vocabulary=11, context=9, layers=2, width=8, neurons=12), seed=0)


def texts(seed, lengths):
    random = np.random.RandomState(seed)
    return [[10, *random.randint(10, size=length - 1)] for length in lengths]


@pytest.mark.parametrize("longest", [9, 10])  # Only the first leaves the pass room to reduce its own logits.
def test_texts_of_different_lengths_give_what_they_give_one_at_a_time(gpt, longest):
    fitting, scored = texts(0, [longest, 4, 6, 3] * 4), texts(1, [longest, 3, 5])
    found = removal_check(gpt, fitting, scored, draws=1, start_token=True)

    hooks, whole = [NEURONS, "blocks.1.mlp.hook_post"], lambda text: np.array([[*text, *[7] * 9][:9]])
    own = {
        hook: np.concatenate([run(gpt, whole(text), read=[hook])[hook][0, 1 : len(text) - 1] for text in fitting])
        for hook in hooks
    }
    cuts = {hook: np.sort(abs(rows), axis=0)[len(rows) * 3 // 4] for hook, rows in own.items()}
    clean, edited, arrived, kept = [], [], 0, 0
    for text in scored:
        at = list(range(1, len(text) - 1))
        edits = [ZeroBelow(hook, cut, at=at) for hook, cut in cuts.items()]
        after = run(gpt, whole(text), edits, ["logits", *hooks, *(f"{hook}:unedited" for hook in hooks)], at)
        clean += list(losses(run(gpt, whole(text), at=at)["logits"], np.array([text[2:]]))[0])
        edited += list(losses(after["logits"], np.array([text[2:]]))[0])
        arrived += sum(abs(after[f"{hook}:unedited"]).sum() for hook in hooks)
        kept += sum(abs(after[hook]).sum() for hook in hooks)
    expected = np.mean(clean), np.mean(edited) - np.mean(clean), 1 - kept / arrived
    assert (found.base_loss, found.weak.loss, found.weak.mass) == pytest.approx(expected, abs=1e-5)


def test_logits_reduced_a_part_at_a_time_give_the_same_losses_and_predictions(gpt, monkeypatch):
    monkeypatch.setattr(next_token, "TOKENS_AT_ONCE", 4)  # It doesn't divide the vocabulary.
    ids = np.array(texts(2, [9] * 3))
    ((loss, prediction),), logits = next_token.next_token(gpt, ids, []), run(gpt, ids)["logits"][:, :-1]
    np.testing.assert_allclose(loss, losses(logits, ids[:, 1:]), atol=1e-5)
    assert (prediction == logits.argmax(-1)).all() and np.ptp(prediction) > 4


def test_thresholds_do_not_depend_on_how_much_is_held_at_once(gpt, monkeypatch):
    windows = np.array(texts(0, [10] * 16))
    together = masses.calibrate_model(gpt, windows)
    monkeypatch.setattr(masses, "HELD_VALUES", 1)
    monkeypatch.setattr(masses, "SORTED_AT_ONCE", 5)
    for hook, apart in masses.calibrate_model(gpt, windows).items():
        np.testing.assert_allclose(astuple(apart), astuple(together[hook]), rtol=1e-12)


def test_ten_times_the_calibration_text_takes_no_more_memory(monkeypatch):
    monkeypatch.setattr(masses, "MOST_TOKENS", 900)
    monkeypatch.setattr(masses, "calibrate", lambda rows, percentile: len(rows))
    windows = np.repeat(np.arange(1000)[:, None] % 8, 10, axis=1)
    assert [masses.calibrate_model(Copier(False), some)[NEURONS] for some in (windows[:100], windows)] == [900, 900]


def test_a_removal_and_a_scorer_of_ones_own():
    windows = np.repeat(np.arange(400)[:, None] % 8, 10, axis=1)

    def wrong(logits, targets):
        return np.take_along_axis(logits, targets[..., None], -1)[..., 0] < 10

    two_neurons = {NEURONS: lambda rows: np.arange(8) < 2}
    found = removal_check(Copier(False), windows[:80], windows, draws=5, removal=two_neurons, score=wrong)
    assert (found.base_loss, found.weak.loss, found.weak.mass) == pytest.approx((0, 1 / 4, 1 / 4))
    for draw in (*found.same_mass, found.same_count):
        assert (draw.loss, draw.mass) == pytest.approx((1 / 4, 1 / 4), abs=0.03)
    assert found.verdict == "inconclusive"
    nothing = {NEURONS: lambda rows: rows == 0}
    assert removal_check(Copier(False), windows, windows, draws=1, removal=nothing).verdict == "not applicable"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"removal": {NEURONS: lambda rows: rows}}, "Return what to zero"),
        ({"removal": {"blocks.0.mlp.post": lambda rows: rows > 0}}, "no such hook point"),
        ({"score": lambda logits, targets: logits.mean()}, r"Return shape \(4, 9\)"),
        ({"positions": [9]}, "position 9 is outside"),
        ({"draws": 0}, "at least one draw"),
    ],
)
def test_mistakes_are_named(mistake, message):
    windows = np.zeros((4, 10), int)
    with pytest.raises(UserError, match=message):
        removal_check(Copier(False), windows, windows, **mistake)
