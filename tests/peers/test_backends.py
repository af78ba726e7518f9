"""Both back ends against transformers' own numbers: on three public models, and on small ones of other shapes."""

import copy
import gc
import json
import re
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from transformer_lens.model_bridge.sources import build_bridge_from_module

from nablaframe.errors import UserError
from nablaframe.model import Add, Cached, Replace, Request, ZeroAtRandom, open_model, run, sweep, wrap

TEXT = "The state of our Union is strong, café and all.\r\n"
SIZES = {"vocab_size": 4100, "hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 4}
SHAPES = {
    "llama": {"intermediate_size": 24, "num_key_value_heads": 2},
    "gpt_neox": {"intermediate_size": 24},
    "gemma2": {"intermediate_size": 24, "num_key_value_heads": 2, "head_dim": 4, "final_logit_softcapping": 2.0},
    "opt": {"ffn_dim": 24, "word_embed_proj_dim": 16, "init_std": 0.3},
    "bloom": {},
    "gpt2": {},
}
TOKENS = np.random.default_rng(0).integers(3, 4100, (3, 7))
NEURONS = "blocks.1.mlp.hook_post"


def small(kind, **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **{**SIZES, **SHAPES[kind], "initializer_range": 0.3, **changes})
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()


def logits_of(model, tokens=TOKENS):
    with torch.no_grad():
        return model(torch.tensor(tokens), use_cache=False).logits.float().numpy()


@pytest.mark.parametrize(
    ("name", "backend", "start"),
    [
        ("distilbert/distilgpt2", "jax", 50256),
        ("EleutherAI/pythia-14m", "transformer-lens", 0),
        ("HuggingFaceTB/SmolLM2-135M", "transformer-lens", 0),
    ],
)
def test_a_public_model_gives_the_tokens_logits_and_loss_of_transformers(name, backend, start):
    source = open_model(name)
    assert (source.identity.backend, source.tokenizer.start, len(source.identity.commit)) == (backend, start, 40)
    ids = source.tokenizer.encode(TEXT)
    assert ids == transformers.AutoTokenizer.from_pretrained(source.folder)(TEXT, add_special_tokens=False).input_ids
    tokens = torch.tensor([[start, *ids]])
    reference = transformers.AutoModelForCausalLM.from_pretrained(source.folder, dtype=torch.float32)
    with torch.no_grad():
        theirs = reference(tokens, labels=tokens)
    del reference
    model = source.model()
    found = run(model, tokens.numpy(), read=["logits", "loss"])
    np.testing.assert_allclose(found["logits"], theirs.logits, atol=2e-2 if "pythia" in name else 5e-4)
    assert found["loss"][0, :-1].mean() == pytest.approx(theirs.loss.item(), abs=1e-3)
    assert model.resume and NEURONS in model.hook_points(4)
    assert ("blocks.0.hook_resid_mid" in model.hook_points(4)) == ("pythia" not in name)


@pytest.mark.parametrize("kind", SHAPES)
def test_every_hook_point_is_read_edited_and_resumed(kind):
    live = small(kind)
    model = wrap(live)
    shapes = model.hook_points(7)
    clean, cached = run(model, TOKENS, read=list(shapes)), Cached(model, TOKENS)
    assert {name: value.shape[1:] for name, value in clean.items()} == shapes and model.resume
    np.testing.assert_allclose(clean["logits"], logits_of(live), atol=1e-4)
    written = sum(clean[f"blocks.1.hook_{part}"] for part in ("resid_pre", "attn_out", "mlp_out"))
    np.testing.assert_allclose(clean["blocks.1.hook_resid_post"], written, atol=1e-4)
    assert NEURONS in shapes
    for hook in [name for name in shapes if not name.startswith(("blocks.0", "blocks.2"))]:
        noise = np.random.default_rng(1).standard_normal(run(model, TOKENS, read=[hook], at=3)[hook].shape)
        edits = [Add(hook, noise, at=3)]
        logits = run(model, TOKENS, edits)["logits"]
        np.testing.assert_allclose(logits[:, :3], clean["logits"][:, :3], atol=1e-4, err_msg=hook)
        assert np.abs(logits[:, 3] - clean["logits"][:, 3]).max() > 1e-3, hook
        np.testing.assert_allclose(cached.run(edits, at=[3, 6])["logits"], logits[:, [3, 6]], atol=1e-4, err_msg=hook)


def test_a_gated_mlps_neurons_are_what_its_last_matrix_reads():
    live = small("llama")
    (found,) = sweep(wrap(live), TOKENS, [Request([Replace(NEURONS, 0, units=[2, 5])])])
    live.model.layers[1].mlp.down_proj.weight.data[:, [2, 5]] = 0
    np.testing.assert_allclose(found["logits"], logits_of(live), atol=1e-4)


def test_a_live_model_is_left_as_it_was_and_its_own_hooks_count():
    live = small("gpt2").train()
    live.set_attn_implementation("sdpa")
    live.transformer.h[0].register_forward_hook(lambda _, __, output: output + torch.arange(16))

    def state():
        modules = [(name, type(part), part.training, len(part._forward_hooks)) for name, part in live.named_modules()]
        weights = [(each.sum().item(), each.requires_grad) for each in live.parameters()]
        return modules, weights, live.config.to_dict(), live.config._attn_implementation, torch.get_rng_state().tolist()

    before = state()
    model = wrap(live)
    found = Cached(model, TOKENS).run()["logits"]
    model.twin()
    assert state() == before
    np.testing.assert_allclose(found, logits_of(live.eval()), atol=1e-4)


def test_a_live_bridge_keeps_its_type_mode_and_hooks():
    live = small("llama", attention_dropout=0.5).bfloat16()
    expected = logits_of(live)
    bridge = build_bridge_from_module(live, "LlamaForCausalLM", hf_config=copy.deepcopy(live.config)).train()
    bridge.add_hook("blocks.0.hook_resid_post", lambda value, hook: value)
    model = wrap(bridge)
    np.testing.assert_allclose(run(model, TOKENS)["logits"], expected, atol=0.2)
    Cached(model, TOKENS).run([ZeroAtRandom(NEURONS, 0.5, 0)], ["loss"])
    assert live.training and live.dtype == model.twin().dtype == torch.bfloat16
    assert sum(len(point.fwd_hooks) for point in set(bridge.hook_dict.values())) == 1
    assert not any("forward" in vars(block) for block in bridge.blocks)
    with pytest.raises(UserError, match="Give its TransformerBridge"):
        wrap(live)


def test_half_precision_shards_load_in_float32_and_the_model_is_freed_for_its_twin(tmp_path):
    live = small("llama").bfloat16()
    live.save_pretrained(tmp_path, max_shard_size="100KB")
    source = open_model(tmp_path)
    assert set(source.identity.sha256) == {path.name for path in tmp_path.iterdir()} - {"generation_config.json"}
    assert len(source.identity.sha256) > 3
    model = source.model()
    reference = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    np.testing.assert_allclose(run(model, TOKENS)["logits"], logits_of(reference), atol=1e-4)
    gc.disable()
    try:
        alive = weakref.ref(model.bridge.original_model)
        del model
        source.twin()
        assert alive() is None
    finally:
        gc.enable()


def test_pythias_twin_has_the_deviations_that_pythia_started_from():
    source = open_model("EleutherAI/pythia-14m")
    twins = [source.twin(seed) for seed in (0, 0, 1)]
    block = twins[0].bridge.blocks[3]
    assert [block.mlp.W_in.std().item(), block.mlp.W_out.std().item()] == pytest.approx([0.056, 0.029], abs=0.001)
    assert "0.056" in source.identity.initialization and "0.029" in source.identity.initialization
    first, again, other = (run(twin, TOKENS, at=-1)["logits"] for twin in twins)
    assert (first == again).all() and not np.allclose(first, other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert", "architectures": ["BertForMaskedLM"]}, "BertForMaskedLM, which is not causal"),
        ({"model_type": "lama"}, "knows no 'lama'"),
        ({"num_hidden_layers": 4}, "lack model.layers.3"),
        ({"num_hidden_layers": 2}, "no place for model.layers.2"),
        ({"intermediate_size": 8}, "could not be loaded"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused(tmp_path, change, message):
    small("llama").save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | change))
    with pytest.raises(UserError, match=message):
        open_model(tmp_path).model()


def test_a_setting_is_never_ignored():
    live = small("gpt2", scale_attn_weights=False)
    try:
        np.testing.assert_allclose(run(wrap(live), TOKENS)["logits"], logits_of(live), atol=1e-4)
    except UserError as error:
        assert "scale_attn_weights" in str(error)


def test_what_is_not_a_causal_language_model_is_refused():
    masked = transformers.BertForMaskedLM(transformers.BertConfig(**SIZES, intermediate_size=8, initializer_range=0.5))
    for model in (masked, torch.nn.Linear(2, 2)):
        with pytest.raises(UserError, match="Give a causal language model"):
            wrap(model)


def test_a_model_that_cannot_resume_is_run_whole():
    live = small("llama")
    live.model.norm.register_forward_hook(lambda _, __, output: output * torch.arange(output.shape[1])[:, None])
    found = Cached(wrap(live), TOKENS).run([Add("blocks.1.hook_resid_post", 0)], at=[2, 6])["logits"]
    np.testing.assert_allclose(found, logits_of(live)[:, [2, 6]], atol=1e-4)


def test_the_manuals_examples(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    scope, page = {}, Path("docs/models.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), scope)
    assert np.nanmean(scope["trained"]["loss"]) < np.nanmean(scope["random"]["loss"]) - 3
    np.testing.assert_allclose(scope["again"]["loss"], scope["trained"]["loss"], atol=1e-2)
    assert scope["logits"].shape == (4, 26, 4, 51)
