import numpy as np
import pytest

from nablaframe.errors import UserError
from nablaframe.model import Config, Replace, initialize, run
from nablaframe.model import scan as scanning

CLEAN, SOURCE = np.random.default_rng(0).integers(11, size=(2, 2, 6))


def small(layers):
    return initialize(Config(vocabulary=11, context=6, layers=layers, width=8, neurons=12, heads=2), seed=0)


@pytest.mark.parametrize(("layers", "at", "rows"), [(4, 4, 1500), (2, -1, 7)], ids=["odd", "even, a pack at a time"])
def test_a_scan_gives_what_whole_passes_give(layers, at, rows, monkeypatch):
    model = small(layers)
    monkeypatch.setattr(scanning, "ROWS", rows)
    found = scanning.scan(model, CLEAN, SOURCE, at)
    assert found.shape == (layers, at % 6 + 1, 2, 11)
    for block, position in np.ndindex(found.shape[:2]):
        hook = f"blocks.{block}.hook_resid_post"
        edit = Replace(hook, run(model, SOURCE, read=[hook], at=position)[hook], at=position)
        np.testing.assert_allclose(found[block, position], run(model, CLEAN, [edit])["logits"][:, at], atol=1e-6)


def test_a_source_of_another_shape_is_refused():
    with pytest.raises(UserError, match="the source has shape"):
        scanning.scan(small(1), CLEAN, SOURCE[:1])
