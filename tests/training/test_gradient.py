import jax
import numpy as np
import optax
import pytest

from nablaframe.model.weights import initialize, named_arrays
from nablaframe.training.gradient import loss_and_gradient
from nablaframe.zoo import load_task


def obvious_loss(model, windows):
    return optax.softmax_cross_entropy_with_integer_labels(model(windows[:, :-1]), windows[:, 1:]).mean()


@pytest.mark.parametrize("name", ["induction", "two-hop", "modular-addition"])
def test_fast_gradient_is_the_obvious_one(name):
    task, random = load_task(name), np.random.default_rng(0)
    # Gains and biases start at 1 and 0, where a wrong fold would go unseen.
    model = jax.tree.map(
        lambda w: w + 0.05 * random.standard_normal(w.shape, np.float32), initialize(task.model, seed=0)
    )
    windows = task.batch(0, 0)
    loss, gradient = jax.jit(loss_and_gradient)(model, windows)
    expected_loss, expected = jax.jit(jax.value_and_grad(obvious_loss))(model, windows)
    assert float(loss) == pytest.approx(float(expected_loss), rel=1e-5)
    fast = named_arrays(gradient)
    for tensor, value in named_arrays(expected).items():
        np.testing.assert_allclose(fast[tensor], value, atol=1e-4 * np.abs(value).max(), err_msg=tensor)
