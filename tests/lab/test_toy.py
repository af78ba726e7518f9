import dataclasses
import json
import random
import subprocess
import sys
from math import sqrt
from pathlib import Path

import numpy as np
import pytest

from nablaframe.cli import main
from nablaframe.lab import answers, vectors
from nablaframe.lab.toy import MLP, ORTHOGONAL, TOY, TRIANGLE, recover, trace


def test_the_baseline_is_the_hand_trace():
    result = trace(TOY)
    assert result.z == result.h == (2, 0, 2, 0)
    assert result.contributions == ((2, 0, 2), (0, 0, 0), (-2, 0, 4), (0, 0, 0))
    assert (result.delta, result.y, result.s) == ((0, 0.5, 6), (2, 0.5, 7), 9)


@pytest.mark.parametrize(("unit", "y", "s"), [(1, (0, 0.5, 5), 5), (3, (4, 0.5, 3), 7), (2, (2, 0.5, 7), 9)])
def test_zeroing_a_unit_starts_from_the_baseline_and_leaves_it(unit, y, s):
    result = trace(TOY, unit)
    assert (result.z, result.y, result.s, trace(TOY).s) == ((2, 0, 2, 0), y, s, 9)


@pytest.mark.parametrize(
    ("dictionary", "a", "r", "readout", "reconstruction", "error"),
    [
        (TRIANGLE, (0, 2, 0), (-1, sqrt(3)), (-1, 2, -1), (0, 2, 0), 0),
        (TRIANGLE, (1, 0, 1), (0.5, -sqrt(3) / 2), (0.5, -1, 0.5), (0.5, 0, 0.5), 0.5),
        (TRIANGLE, (1, 2, 0), (0, sqrt(3)), (0, 1.5, -1.5), (0, 1.5, 0), 1.25),
        (TRIANGLE, (1, 1, 1), (0, 0), (0, 0, 0), (0, 0, 0), 3),
        (ORTHOGONAL, (2, 1), (3 / sqrt(2), 1 / sqrt(2)), (2, 1), (2, 1), 0),
    ],
)
def test_recoveries_are_the_algebra(dictionary, a, r, readout, reconstruction, error):
    got = recover(dictionary, a)
    expected = pytest.approx((*r, *readout, *reconstruction, error), abs=1e-12)
    assert (*got.r, *got.readout, *got.reconstruction, got.squared_error) == expected


def test_any_mlp_agrees_with_numpy():
    rng = np.random.default_rng(0)
    for _ in range(20):
        width, units = rng.integers(1, 6, 2)
        w_in, b_in, w_out = rng.normal(size=(units, width)), rng.normal(size=units), rng.normal(size=(width, units))
        b_out, x, score = rng.normal(size=(3, width))
        unit = random.Random(int(units)).randint(1, units)
        y = x + w_out @ (np.maximum(w_in @ x + b_in, 0) * (np.arange(1, units + 1) != unit)) + b_out
        got = trace(MLP(*(array.tolist() for array in (w_in, b_in, w_out, b_out, x, score))), unit)
        assert (*got.y, got.s) == pytest.approx((*y, score @ y))


@pytest.mark.parametrize(
    "call",
    [
        lambda: vectors.dot((1, 2), (1,)),
        lambda: vectors.add((1,), (1, 2)),
        lambda: vectors.squared_error((1, 2), (1, 2, 3)),
        lambda: vectors.matvec(((1, 2), (1, 2, 3)), (1, 2)),
        lambda: vectors.transpose(((1, 2), (1,))),
        lambda: recover(TRIANGLE, (1, 2)),
        lambda: trace(TOY, 0),
    ],
)
def test_shapes_that_do_not_fit_are_refused(call):
    with pytest.raises(ValueError, match=r"length|no unit"):
        call()


def test_the_command_needs_no_installed_package():
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-S", "-m", "nablaframe", "lab", "toy"], cwd=root, capture_output=True)
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["mlp"]["shapes"]["contributions"]) == (0, True, [4, 3])
    assert [case["s"] for case in report["mlp"]["interventions"]] == [5, 7, 9]


def test_a_wrong_weight_fails_the_command(monkeypatch, capsys):
    monkeypatch.setattr(answers, "TOY", dataclasses.replace(TOY, b_out=(0, 0.5 + 1e-9, 0)))
    assert main(["lab", "toy"]) == 1
    failed = [check["what"] for check in json.loads(capsys.readouterr().out)["checks"] if not check["passed"]]
    assert failed[:2] == ["baseline: delta", "baseline: y"]
