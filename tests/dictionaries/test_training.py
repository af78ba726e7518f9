import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from nablaframe.dictionaries import Recipe, Site, load, sae, save, train, train_jacobian, train_staircase, transcoder
from nablaframe.dictionaries.folder import CONFIG, WEIGHTS, folder_files
from nablaframe.errors import UserError
from nablaframe.meters.ablation import Variance
from nablaframe.meters.naming import name_units
from nablaframe.model import Config, initialize, run
from nablaframe.randomness import stream
from tests.dictionaries import toy

SIZES = Config(vocabulary=11, context=8, layers=2, width=16, neurons=32)
MODEL, TOKENS = initialize(SIZES, seed=0), stream("pool").randint(11, size=(64, 8))
RECIPE = Recipe(k=4, steps=200, rows=128, rate=0.01, warm_up=10, dead_after=5, auxiliary_k=8)
KINDS = {
    "plain": lambda recipe: train(MODEL, TOKENS, [sae(0), transcoder(1)], recipe),
    "staircase": lambda recipe: train_staircase(MODEL, TOKENS, recipe),
    "jacobian": lambda recipe: train_jacobian(MODEL, TOKENS, 0, recipe),
}


@pytest.fixture(scope="module")
def trained():
    return {kind: make(RECIPE) for kind, make in KINDS.items()}


@pytest.fixture
def folder(trained, tmp_path):
    save(trained["plain"][0], tmp_path)
    return tmp_path


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_learns_in_the_model_s_units_and_retrains_byte_for_byte(trained, kind):
    again, other = KINDS[kind](RECIPE), KINDS[kind](replace(RECIPE, seed=1))
    for dictionary, same, different in zip(trained[kind], again, other, strict=True):
        assert folder_files(dictionary) == folder_files(same)
        assert folder_files(dictionary)[WEIGHTS] != folder_files(different)[WEIGHTS]
        site, variance = dictionary.site, Variance()
        found = run(MODEL, TOKENS, read=[site.reads, site.writes])
        variance.add(found[site.writes], dictionary.decode(codes := dictionary.encode(found[site.reads])))
        assert variance.unexplained < 0.25 and (codes > 0).sum(-1).max() == RECIPE.k
        np.testing.assert_allclose(np.linalg.norm(dictionary.decoder, axis=1), 1, atol=1e-3)


def test_a_staircase_shares_its_first_latents(trained):
    low, high = trained["staircase"]
    assert (len(low.decoder), len(high.decoder)) == (64, 128)
    np.testing.assert_array_equal(low.decoder, high.decoder[:64])


def test_it_recovers_planted_directions():
    (dictionary,) = train(toy.Toy(), toy.tokens("pool"), [sae(0)], replace(RECIPE, k=2, expansion=2, steps=400))
    (naming,) = name_units(toy.Toy(), toy.SAMPLES, [dictionary])
    assert naming.named("token").rate > 0.9 and naming.named("previous").rate > 0.9


def test_memory_does_not_grow_with_the_steps(trained):
    peaks = []
    for steps in 20, 200:
        tracemalloc.start()
        train(MODEL, TOKENS, [sae(0)], replace(RECIPE, steps=steps))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.25 * peaks[0]


def test_a_saved_dictionary_is_the_same_dictionary(trained, folder):
    assert folder_files(load(folder, MODEL, sae(0))) == folder_files(trained["plain"][0])
    assert (folder / WEIGHTS).stat().st_size < 2 * (2 * 16 * 128 + 128 + 16) + 400


def test_the_wrong_model_or_site_is_refused(trained, folder):
    with pytest.raises(UserError, match="trained on another model"):
        load(folder, other := initialize(SIZES, seed=1))
    with pytest.raises(UserError, match="16 values wide"):
        load(folder, initialize(replace(SIZES, width=8), seed=0))
    with pytest.raises(UserError, match=r"trained at .*blocks\.0"):
        load(folder, MODEL, sae(1))
    with pytest.raises(UserError, match="trained on another model"):
        name_units(toy.Toy(sees=2), toy.SAMPLES, [toy.identity(0).carried_to(toy.Toy())])
    trained["plain"][0].carried_to(other).check(other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"architecture": "gated"}, "architecture: 'gated' is not supported"),
        ({"normalize_activations": "layer_norm"}, "normalize_activations"),
        ({"k": 0}, "k: it should be a whole number"),
        ({"d_sae": 5}, "its configuration calls for"),
        ({"metadata": None}, "hook_name: it should be a hook point"),
        ({"metadata": [1]}, "metadata"),
    ],
)
def test_a_configuration_that_we_cannot_honour_is_refused(folder, change, message):
    (folder / CONFIG).write_text(json.dumps(json.loads((folder / CONFIG).read_text()) | change))
    with pytest.raises(UserError, match=message):
        load(folder, MODEL)


def test_other_mistakes_are_named(folder):
    (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged"):
        load(folder, MODEL)
    with pytest.raises(UserError, match="Give a folder that holds"):
        load(folder / "nothing", MODEL)
    with pytest.raises(UserError, match="has heads"):
        train(MODEL, TOKENS, [Site("blocks.0.attn.hook_z", "blocks.0.attn.hook_z")], RECIPE)
    with pytest.raises(UserError, match="nothing to learn"):
        train(toy.Toy(), toy.tokens("pool"), [Site("blocks.0.hook_mlp_out", "blocks.0.hook_mlp_out")], RECIPE)
    with pytest.raises(UserError, match="counts of at least 1"):
        Recipe(steps=0)
