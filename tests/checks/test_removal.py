from types import SimpleNamespace

import numpy as np
import pytest

from nablaframe.checks.removal import calibrate, removal_check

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
