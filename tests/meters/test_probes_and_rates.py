from dataclasses import replace

import numpy as np
import pytest

from nablaframe.meters.behaviour import divergence, losses
from nablaframe.meters.formation import formation, holds_from
from nablaframe.meters.probes import Ridge, Site, probe
from nablaframe.meters.rates import Rate
from nablaframe.model import initialize
from nablaframe.zoo import induction, token_at


def test_wilson_interval_is_newcombes_worked_example():
    rate = Rate.of(np.arange(263) < 81)
    assert (rate.low, rate.high) == pytest.approx((0.2553, 0.3662), abs=5e-5)
    assert Rate.of(np.zeros(20, bool)).high == pytest.approx(0.1611, abs=5e-5)


def test_loss_and_divergence_by_hand():
    logits = np.log([[0.5, 0.25, 0.25]]) + 1000
    assert losses(logits, np.array([1])) == pytest.approx(np.log(4))
    assert divergence(logits, np.log([[0.25, 0.5, 0.25]])) == pytest.approx(0.25 * np.log(2))


def test_ridge_from_sums_is_ridge_from_rows():
    random = np.random.default_rng(0)
    rows, values, ridge = random.standard_normal((90, 5)) + 3, random.integers(4, size=90), Ridge(5, 4)
    ridge.add(rows[:50], values[:50])
    ridge.add(rows[50:], values[50:])
    penalty = np.sqrt(0.01 * 90 * rows.var(0).mean()) * np.eye(5, 6)
    stacked = np.vstack([np.hstack([rows, np.ones((90, 1))]), penalty])
    expected = np.linalg.lstsq(stacked, np.vstack([np.eye(4)[values], np.zeros((5, 4))]))[0]
    np.testing.assert_allclose(np.vstack(ridge.solve()), expected, atol=1e-10)


def test_a_probe_reads_what_is_there_and_not_what_is_not():
    task = replace(induction.TASK, variables={"now": token_at(0), "before": token_at(-1)})
    sites = [Site(name, "hook_embed", (0, 1, 2, 3)) for name in task.variables]
    now, before = probe(initialize(task.model, seed=0), task, sites, 512, 256).values()
    assert now == 1 and before < 0.04


def test_formation_runs_from_before_the_steepest_rise_until_it_levels():
    # The largest gain is the last, but per step it is slow.
    steps, curve = [0, 10, 20, 30, 40, 50, 550], [0, 0.02, 0.3, 0.5, 0.55, 0.56, 1]
    assert formation(steps, curve, 0.1) == (10, 40)
    assert holds_from(steps[:4], [True, False, True, True]) == 20
    assert holds_from(steps[:2], [True, False]) is None
