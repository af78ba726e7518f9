"""Training under the dial: the fast gradient of each part, and the manual's example."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

from nablaframe.cli import main
from nablaframe.errors import UserError
from nablaframe.meters.behaviour import accuracy
from nablaframe.model import Config, initialize, load
from nablaframe.model.dial import Dial
from nablaframe.model.weights import named_arrays, weights_hash
from nablaframe.training.gradient import loss_and_gradient
from nablaframe.training.run import Run
from nablaframe.training.trainer import train
from nablaframe.zoo import load_task

MANUAL = (Path(__file__).parents[2] / "docs" / "dial.md").read_text()


@pytest.mark.parametrize(
    ("context", "layers", "parts"),
    [(6, 2, {"norm": "element-wise", "mlp": "bilinear"}), (3, 1, {"norm": "none"})],
    ids=str,
)
def test_each_parts_fast_gradient_is_the_obvious_one(context, layers, parts):
    random = np.random.default_rng(0)
    start = initialize(Dial(vocabulary=10, context=context, layers=layers, width=16, neurons=32, **parts), seed=0)
    # Gains and slopes start alike, at 1, where a wrong fold or order would go unseen.
    model = jax.tree.map(lambda w: np.asarray(w) + 0.2 * random.standard_normal(w.shape, np.float32), start)
    windows = random.integers(10, size=(4, context + 1))

    def obvious(model):
        return optax.softmax_cross_entropy_with_integer_labels(model(windows[:, :-1]), windows[:, 1:]).mean()

    loss, gradient = jax.jit(loss_and_gradient)(model, windows)
    expected_loss, expected = jax.jit(jax.value_and_grad(obvious))(model)
    assert float(loss) == pytest.approx(float(expected_loss), rel=1e-5)
    fast = named_arrays(gradient)
    for tensor, value in named_arrays(expected).items():
        np.testing.assert_allclose(fast[tensor], value, atol=1e-4 * np.abs(value).max(), err_msg=tensor)


def test_the_manuals_task_trains_resumes_replays_and_is_measured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, measuring = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
    Path("sparse_counting.py").write_text(source)
    task, folder = load_task("sparse_counting.py"), Path("runs/sparse-counting/seed-0")
    train(task, 0, folder, steps=70)
    for line in re.findall(r"```sh\n(.*?)```", MANUAL, re.S)[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0

    model = load(folder)
    assert model.config == task.model and accuracy(model, task, 64) == 1
    assert (np.asarray(model.h[0].mlp.c_gate.weight) != 0).mean() == task.model.density
    assert weights_hash(Run(folder).checkpoint(task.recipe.steps)) == weights_hash(model)
    assert not (folder / "model.safetensors").exists()
    assert json.loads((folder / "run.json").read_text())["model"]["mlp"] == "bilinear"
    scope = {}
    exec(measuring, scope)
    assert len(scope["found"].same_mass) == 3

    plain = Config(vocabulary=10, context=6, layers=1, width=16, neurons=32)
    for other in plain, replace(task.model, density=1.0):
        with pytest.raises(UserError, match="this run has another model"):
            train(replace(task, model=other), 0, folder)
