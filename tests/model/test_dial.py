"""The dial's parts against answers worked by hand, and the walls between a dial model and plain GPT-2."""

import json
import math
from dataclasses import asdict, replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nablaframe.dictionaries.jacobian import train_jacobian
from nablaframe.errors import UserError
from nablaframe.meters.attribution import attribute
from nablaframe.model import Add, Cached, Config, initialize, load, run, save, twin
from nablaframe.model.dial import Dial
from nablaframe.model.folder import folder_files
from nablaframe.model.gpt import Linear
from nablaframe.model.parts import BilinearMLP, ElementwiseNorm
from nablaframe.model.sparsity import keep_largest, prune
from nablaframe.model.weights import assemble, named_arrays, weights_hash

PLAIN = Config(vocabulary=10, context=6, layers=1, width=16, neurons=32)
ALL_SWAPPED = Dial.of(PLAIN, norm="element-wise", mlp="bilinear", density=0.25)
TOKENS = np.arange(12).reshape(2, 6) % 10


def array(*values):
    return jnp.array(values, jnp.float32)


def test_the_element_wise_norm_by_hand():
    # tanh(ln 2) = 3/5 and tanh(ln 3) = 4/5.
    norm = ElementwiseNorm(weight=array(10, 5), bias=array(1, 0), slope=array(1, -2))
    np.testing.assert_allclose(norm(array([[math.log(2), math.log(3) / 2]])), [[[7, -4]]], rtol=1e-5)


def test_the_bilinear_mlp_by_hand():
    first, second = Linear(array([1, 0], [1, 2]), array(0, 1)), Linear(array([2, 0], [0, -1]), array(1, 0))
    mlp, seen = BilinearMLP(first, second, Linear(array([1, 1], [0, 1]), array(0, 5))), {}
    out = mlp(array([[1, 2]]), seen.setdefault)
    # The readings of (1, 2) are (3, 5) and (3, -2).
    assert [each.tolist() for each in (*seen.values(), out)] == [[[[3, 5]]], [[[9, -10]]], [[[9, 4]]]]


def test_a_whole_model_without_norms_by_hand():
    given = {
        "wte.weight": [[1], [2]],
        "h.0.attn.c_attn.weight": [[0, 0, 1]],
        **{f"h.0.{layer}.weight": [[1]] for layer in ("attn.c_proj", "mlp.c_fc", "mlp.c_gate", "mlp.c_proj")},
    }
    dial = Dial(vocabulary=2, context=2, layers=1, width=1, neurons=1, heads=1, norm="none", mlp="bilinear")
    model = assemble(dial, lambda name, shape: given.get(name, np.zeros(shape)))
    # Attention adds the mean so far, giving 2 and 3.5; the MLP adds the square, giving 6 and 15.75.
    assert run(model, [[0, 1]])["logits"].tolist() == [[[6, 12], [15.75, 31.5]]]


@pytest.mark.parametrize(
    ("count", "kept"), [(1, [[0, -4, 0], [0, 0, 0]]), (3, [[0, -4, 2], [0, 0, -3]]), (4, [[1, -4, 2], [0, -1, -3]])]
)
def test_the_largest_weights_by_hand(count, kept):
    assert keep_largest(array([1, -4, 2], [1e-9, -1, -3]), count).tolist() == kept


def test_the_cut_is_that_of_a_sort():
    random = np.random.default_rng(0)
    for _ in range(50):
        matrix = (random.standard_normal((16, 16)) * 10.0 ** random.integers(-20, 20)).astype(np.float32)
        count = int(random.integers(1, 257))
        cut = np.sort(np.abs(matrix), axis=None)[-count]
        np.testing.assert_array_equal(keep_largest(matrix, count), matrix * (np.abs(matrix) >= cut))


@pytest.mark.parametrize(("progress", "density"), [(0.0, 1), (0.25, 0.625), (0.5, 0.25), (1.0, 0.25)])
def test_only_the_blocks_matrices_thin_over_half_of_training(progress, density):
    dense = initialize(ALL_SWAPPED, seed=0)
    for name, weights in named_arrays(prune(dense, progress)).items():
        if name.startswith("h.") and weights.ndim == 2:
            assert (weights != 0).mean() == density, name
        else:
            np.testing.assert_array_equal(weights, named_arrays(dense)[name])


def test_a_twin_is_as_sparse_as_its_model_ends():
    assert (np.asarray(twin(ALL_SWAPPED, seed=0).h[0].mlp.c_gate.weight) != 0).mean() == 0.25


def test_scale_multiplies_the_blocks_matrices_and_nothing_else():
    plain = named_arrays(initialize(PLAIN, seed=0))
    for name, weights in named_arrays(initialize(Dial.of(PLAIN, scale=4), seed=0)).items():
        np.testing.assert_array_equal(weights, plain[name] * (4 if name[:2] == "h." and weights.ndim == 2 else 1))


@pytest.mark.parametrize("dial", [ALL_SWAPPED, Dial.of(PLAIN, norm="none")], ids=["swapped", "no norm"])
def test_every_hook_point_is_reached_and_a_cached_pass_agrees(dial):
    model = initialize(dial, seed=0)
    shapes = model.hook_points(6)
    assert {name: found.shape[1:] for name, found in run(model, TOKENS, read=list(shapes)).items()} == shapes
    edits = [Add("blocks.0.ln2.hook_normalized", 1.0, at=3)]
    edited = run(model, TOKENS, edits, at=3)["logits"]
    np.testing.assert_allclose(Cached(model, TOKENS).run(edits, at=3)["logits"], edited, atol=1e-6)
    assert np.abs(edited - run(model, TOKENS, at=3)["logits"]).max() > 1e-3


@pytest.mark.parametrize("dial", [ALL_SWAPPED, Dial.of(PLAIN, density=0.5)], ids=["swapped", "same tensors"])
def test_a_dial_is_saved_and_loaded_as_itself_and_never_as_gpt2(dial, tmp_path):
    model = twin(dial, seed=0)
    save(model, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.json", "dial.safetensors"]
    loaded = load(tmp_path)
    assert jax.tree.structure(loaded) == jax.tree.structure(model) and weights_hash(loaded) == weights_hash(model)
    with pytest.raises(UserError, match="a GPT-2 folder: it is for plain GPT-2"):
        folder_files(model)


def test_meters_that_restate_gpt2_refuse_a_dial():
    model = initialize(ALL_SWAPPED, seed=0)
    with pytest.raises(UserError, match="direct logit attribution: it is for plain GPT-2"):
        attribute(model, TOKENS, [5], TOKENS[:, :1])
    with pytest.raises(UserError, match="a Jacobian SAE: it is for plain GPT-2"):
        train_jacobian(model, TOKENS, 0)


@pytest.mark.parametrize(
    ("described", "message"),
    [
        (asdict(replace(ALL_SWAPPED, mlp="gelu")), "no place for h.0.mlp.c_gate"),
        (asdict(ALL_SWAPPED) | {"rotary": True}, "config.json: it doesn't describe a model.*rotary"),
        (asdict(ALL_SWAPPED) | {"norm": "rms"}, "config.json: it doesn't describe a model.*rms"),
        (None, "config.json: it doesn't describe a model"),
    ],
)
def test_a_folder_that_misdescribes_its_parts_is_refused(described, message, tmp_path):
    save(initialize(ALL_SWAPPED, seed=0), tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"dial": described}))
    with pytest.raises(UserError, match=message):
        load(tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"norm": "elementwise"}, "'layer' or 'none' or 'element-wise'"),
        ({"norm": None}, "None is not a part"),
        ({"mlp": "relu", "density": 25}, "(?s)mlp: 'relu'.*density: 25"),
        ({"density": "0.5"}, "not a share"),
        ({"scale": math.nan}, "not a finite number"),
        ({"sparsity": 0.5}, "no such setting.*density"),
    ],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(UserError, match=message):
        Dial.of(PLAIN, **changes)
