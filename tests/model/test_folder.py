import json

import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy

from nablaframe.errors import UserError
from nablaframe.model import Config, initialize, load, save, twin
from nablaframe.model.weights import named_arrays, weights_hash

CONFIG = Config(vocabulary=11, context=7, layers=2, width=8, neurons=12, heads=2)
MODEL = initialize(CONFIG, seed=0)


@pytest.fixture
def folder(tmp_path):
    save(MODEL, tmp_path)
    return tmp_path


def test_a_saved_model_loads_as_it_was(folder):
    assert load(folder).config == CONFIG
    assert weights_hash(load(folder)) == weights_hash(MODEL)


@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_half_precision_bare_names_and_mask_buffers_load(folder, dtype):
    stored = {name: array.astype(dtype) for name, array in named_arrays(MODEL).items()}
    extras = {"h.0.attn.bias": np.ones((1, 1, 7, 7), bool), "lm_head.weight": stored["wte.weight"]}
    safetensors.numpy.save_file(stored | extras, folder / "model.safetensors")
    for name, array in named_arrays(load(folder)).items():
        assert array.dtype == np.float32
        np.testing.assert_array_equal(array, stored[name].astype(np.float32))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"activation_function": "relu", "scale_attn_weights": False}, "(?s)activation_function.*scale_attn_weights"),
        ({"n_layer": 3}, "h.2"),
        ({"n_layer": 1}, "no place for h.1"),
        ({"n_embd": "8"}, "n_embd"),
    ],
)
def test_a_configuration_that_does_not_fit_is_refused_by_name(folder, change, message):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(UserError, match=message):
        load(folder)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_file_cut_short_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(UserError, match=name):
        load(folder)


def test_initialization_follows_the_method():
    arrays = named_arrays(initialize(Config(vocabulary=99, context=99, layers=1, width=128, neurons=512), seed=3))
    for name, deviation in {"wte": 0.02, "wpe": 0.01, "h.0.mlp.c_fc": 128**-0.5, "h.0.mlp.c_proj": 512**-0.5}.items():
        weight = arrays[f"{name}.weight"] / deviation
        assert weight.std() == pytest.approx(0.9866, abs=0.02)  # That of a normal cut at three deviations.
        assert 2.9 < np.abs(weight).max() <= 3
    assert (arrays["ln_f.weight"] == 1).all() and not arrays["h.0.mlp.c_fc.bias"].any()
    assert weights_hash(twin(CONFIG, seed=2)) == weights_hash(initialize(CONFIG, seed=102)) != weights_hash(MODEL)
