import equinox as eqx
import jax
import numpy as np
import pytest

from nablaframe.meters.attribution import attribute
from nablaframe.meters.crystallization import crystallize, divergences, fourier, tables
from nablaframe.meters.frequencies import key_frequencies
from nablaframe.meters.induction_heads import attention_to_targets
from nablaframe.meters.lenses import jacobians, lens, ranks
from nablaframe.model import Add, Config, initialize, run
from nablaframe.zoo import induction, modular_addition

RANDOM = np.random.default_rng(0)
MODEL = jax.tree.map(
    lambda w: w + 0.3 * RANDOM.standard_normal(w.shape, np.float32),
    initialize(Config(vocabulary=11, context=5, layers=2, width=8, neurons=12, heads=2), seed=0),
)
TOKENS = RANDOM.integers(11, size=(3, 5))
FIRST, LAST = "blocks.0.hook_resid_post", "blocks.1.hook_resid_post"


def test_the_jacobian_is_the_summed_effect_of_nudging_each_position():
    def nudged(position, step):
        return run(MODEL, TOKENS, [Add(FIRST, step, at=position)], read=[LAST])[LAST].sum(1).mean(0)

    columns = [np.mean([nudged(p, step) - nudged(p, -step) for p in range(5)], 0) / 0.01 for step in 0.005 * np.eye(8)]
    first, last = jacobians(MODEL, TOKENS)
    np.testing.assert_allclose(first, np.transpose(columns), atol=2e-2)
    np.testing.assert_allclose(last, np.eye(8), atol=1e-6)


def test_a_lens_is_the_model_with_later_blocks_skipped():
    short = eqx.tree_at(lambda model: model.h, MODEL, MODEL.h[:1])
    np.testing.assert_allclose(lens(MODEL, TOKENS), [short(TOKENS), MODEL(TOKENS)], atol=1e-5)
    maps = RANDOM.standard_normal((2, 8, 8)).astype(np.float32)
    mapped = np.einsum("lt,wpt->wpl", maps[0], run(MODEL, TOKENS, read=[FIRST])[FIRST])
    np.testing.assert_allclose(lens(MODEL, TOKENS, maps=maps)[0], MODEL.resume(mapped, 2), atol=1e-4)
    assert ranks(np.array([[1.0, 3, 2], [1, 3, 2]]), np.array([1, 0])).tolist() == [1, 3]


def test_attributions_add_up_and_a_silenced_head_gets_none():
    weight = MODEL.h[1].attn.c_proj.weight
    model = eqx.tree_at(lambda model: model.h[1].attn.c_proj.weight, MODEL, weight.at[4:].set(0))
    split = attribute(model, TOKENS, [2, 4], TOKENS[:, :2])
    assert split.gap < 1e-5 < np.abs(split.parts["blocks.1.head.0"]).min()
    assert not split.parts["blocks.1.head.1"].any()


def test_crystals_find_the_variable_that_a_site_holds():
    task, waves = modular_addition.TASK, np.cos(2 * np.pi / 113 * np.arange(114)[:, None] * [7, 30] * 1.0) * [2, 1]
    model = eqx.tree_at(lambda model: model.wte, initialize(task.model, seed=0), jax.numpy.tile(waves, 16))
    assert key_frequencies(model, 0.75) == [7] and key_frequencies(model, 0.9) == [7, 30]

    at_b = modular_addition.Task(
        "at b", task.model, task.recipe, task.sample, (1,), task.variables, held_out=task.held_out
    )
    forms = [tables("b"), tables("a", "b"), fourier("b", [7, 30], 113), fourier("b", [7], 113), tables("a"), tables()]
    crystals = crystallize(model, at_b, ["hook_embed"], forms, task.windows("fit", 2048))
    found = divergences(model, crystals, task.windows("score", 256))
    assert max(found[:3]) < 1e-6 and min(found[3:]) > 0.1


def test_uniform_attention_gives_the_targets_their_share():
    model = initialize(induction.TASK.model, seed=0)
    model = eqx.tree_at(lambda model: model.h[0].attn.c_attn.weight, model, replace_fn=jax.numpy.zeros_like)
    windows = induction.periodic(np.random.RandomState(0), np.array([10, 10]))
    expected = np.mean([(position // 10) / (position + 1) for position in range(32, 63)])
    assert attention_to_targets(model, windows)[0] == pytest.approx(expected, rel=1e-5)
