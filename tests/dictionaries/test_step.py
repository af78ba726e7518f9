"""The hand-written step against the obvious dense loss, differentiated by JAX and stepped by Optax."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from nablaframe.dictionaries import Recipe, kernels, transcoder
from nablaframe.dictionaries.jacobian import jacobian_penalty
from nablaframe.dictionaries.step import Code, Coder, Directions, Parameter
from nablaframe.dictionaries.trainer import gather
from nablaframe.model import Config, initialize
from nablaframe.randomness import stream

ROWS, WIDTH = 40, 12
RECIPE = Recipe(k=3, rows=ROWS, auxiliary_k=5)


def largest(values, k):
    return jnp.where(values >= jnp.sort(values)[:, -k, None], jax.nn.relu(values), 0)


def coder_of(seed, latents=96, used=96):
    random = stream("test", seed)
    coder = Coder(Directions(random, latents, WIDTH), used, RECIPE)
    for parameter in parameters(coder):
        parameter.value += 0.1 * random.standard_normal(parameter.value.shape)
    return coder


def parameters(coder):
    return coder.directions.encoder, coder.encoder_bias, coder.directions.decoder, coder.decoder_bias


@pytest.mark.parametrize(("latents", "k"), [(1024, 16), (100, 16), (7, 3), (512, 100), (5, 9)])
@pytest.mark.parametrize("shift", [0, -2.5, 1e4])
@pytest.mark.parametrize("ties", [False, True])
def test_top_k_is_exact(latents, k, shift, ties):
    random = stream("top k")
    products = random.standard_normal((50, latents)).astype(np.float32)
    products, bias = products.round() if ties else products, np.full(latents, shift, np.float32)
    among = np.arange(0, latents, 2, dtype=np.int32)
    everything, some = Code.empty(50, k), Code.empty(50, k)
    kernels.top_k(products, bias, everything.ids, everything.values)
    kernels.top_k_among(products, bias, among, some.ids, some.values)
    for code, columns in (everything, np.arange(latents)), (some, among):
        expected = np.sort(np.pad(np.maximum(products + bias, 0)[:, columns], [(0, 0), (k, 0)]))[:, -k:]
        np.testing.assert_array_equal(np.sort(code.values), expected)
        for row, ids, values in zip(products + bias, code.ids, code.values, strict=True):
            np.testing.assert_array_equal(row[ids[values > 0]], values[values > 0])
            assert len(set(ids[values > 0]) & set(columns)) == (values > 0).sum()


@pytest.mark.parametrize(("dead", "used"), [(0, 96), (3, 96), (40, 96), (20, 48)])
def test_gradient_is_that_of_the_dense_loss(dead, used):
    coder = coder_of(0, used=used)
    coder.silent[:dead] = RECIPE.dead_after
    inputs, targets = stream("rows").standard_normal((2, ROWS, WIDTH)).astype(np.float32)

    def loss(weights):
        encoder, bias, decoder, offset = weights
        values = inputs @ encoder[:used].T + bias
        left = targets - largest(values, RECIPE.k) @ decoder[:used] - offset
        spare = largest(jnp.where(jnp.arange(used) < dead, values, -1), RECIPE.auxiliary_k) @ decoder[:used]
        return (left**2).mean() + ((spare - jax.lax.stop_gradient(left)) ** 2).mean() / 32, (left**2).mean()

    gradients, error = jax.jit(jax.grad(loss, has_aux=True))([each.value for each in parameters(coder)])
    assert coder.add_gradient(inputs, targets) == pytest.approx(float(error), rel=1e-5)
    for parameter, expected in zip(parameters(coder), gradients, strict=True):
        np.testing.assert_allclose(parameter.gradient, expected, atol=1e-6)


def test_a_latent_is_dead_after_its_silent_steps_and_revives_by_firing():
    coder = coder_of(0)
    coder.encoder_bias.value[:2] = -100, 100
    coder.silent[:2] = 7
    coder.add_gradient(*np.ones((2, ROWS, WIDTH), np.float32))
    assert coder.silent[:2].tolist() == [8, 0]


def test_jacobian_penalty_has_the_gradient_of_the_model_s_own_jacobian():
    model = initialize(Config(vocabulary=9, context=8, layers=1, width=WIDTH, neurons=20), seed=0)
    model = jax.tree.map(lambda leaf: leaf + 0.2 * stream("noise").standard_normal(leaf.shape).astype("f"), model)
    site, block = transcoder(0), model.h[0]
    pools = gather(model, stream("tokens").randint(9, size=(5, 8)), [site.reads, site.writes])
    inputs, outputs, coders = pools[site.reads], pools[site.writes], [coder_of(1), coder_of(2)]
    for coder, pool in zip(coders, (inputs, outputs), strict=True):
        coder.add_gradient(pool.rows, pool.rows)
        coder.directions.encoder.gradient[:] = coder.directions.decoder.gradient[:] = 0
    jacobian_penalty(block, inputs, outputs)(coders, inputs.rows)

    def mlp(row):
        scaled = (row * inputs.scale + inputs.mean) * block.ln_2.weight + block.ln_2.bias
        return block.mlp(scaled[None, None])[0, 0] / outputs.scale

    def penalty(decoder, encoder):
        whole = jax.vmap(jax.jacobian(mlp))(inputs.rows)
        return jnp.abs(jnp.einsum("rjo,roi,rki->rjk", encoder[after.ids], whole, decoder[before.ids])).mean()

    before, after = (coder.code for coder in coders)
    assert before.values.all() and after.values.all()
    learners = coders[0].directions.decoder, coders[1].directions.encoder
    expected = jax.jit(jax.grad(penalty, (0, 1)))(*(each.value for each in learners))
    for learner, gradient in zip(learners, expected, strict=True):
        np.testing.assert_allclose(learner.gradient, gradient, atol=1e-6)


def test_adam_and_its_schedule_are_optax_s():
    recipe, random = Recipe(steps=20, warm_up=4, rate=0.1), stream("adam")
    rates = [0.025, 0.05, 0.075, *[0.1] * 12, *(0.1 * left / 6 for left in range(5, 0, -1))]
    optimizer = optax.adam(lambda step: jnp.array(rates)[step])
    ours = Parameter(random.standard_normal(30))
    theirs = jnp.array(ours.value)
    state = optimizer.init(theirs)
    for step in range(recipe.steps):
        ours.gradient += (gradient := random.standard_normal(30).astype(np.float32))
        ours.update(recipe.rate_at(step), step)
        change, state = optimizer.update(gradient, state)
        theirs += change
    np.testing.assert_allclose(ours.value, theirs, atol=1e-4)
