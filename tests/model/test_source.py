"""Opening models, and reading a wide vocabulary, with no PyTorch and no network."""

import hashlib
import json
import shutil
import tracemalloc
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
import tokenizers
from scipy.special import log_softmax

from nablaframe.errors import UserError
from nablaframe.model import Add, Cached, Config, initialize, open_model, readout, run, run_in_chunks, save, twin, wrap
from nablaframe.model.weights import named_arrays, weights_hash

MODEL = initialize(Config(vocabulary=4100, context=6, layers=2, width=8, neurons=12, heads=2), seed=0)
TOKENS = np.random.default_rng(0).integers(4100, size=(4, 6))
RUN = Path(__file__).parents[2] / "evidence/runs/modular-addition/seed-0"
COMMIT = "ab" * 20


@pytest.fixture
def folder(tmp_path):
    save(MODEL, tmp_path / "mine")
    return tmp_path / "mine"


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Serves `folder` as me/mine, and lists the files that it was asked for."""
    snapshot, asked = tmp_path / "models--me--mine" / "snapshots" / COMMIT, []
    snapshot.mkdir(parents=True)

    def download(name, revision, allow_patterns):
        if name != "me/mine":
            raise OSError("404 Client Error")
        asked.extend(allow_patterns)
        for file in (folder / name for name in allow_patterns if (folder / name).exists()):
            shutil.copy(file, snapshot)
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return asked


def configure(folder, **change):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))


def test_a_name_gives_its_commit_and_the_hashes_of_the_files_used(folder, hub):
    (folder / "pytorch_model.bin").write_bytes(b"")
    source = open_model("me/mine", "main")
    used = {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in ("config.json", "model.safetensors")
    }
    assert (source.identity.revision, source.identity.commit, source.identity.sha256) == ("main", COMMIT, used)
    assert weights_hash(source.model()) == weights_hash(MODEL) and "pytorch_model.bin" not in hub
    assert open_model(source.folder).identity.name == "me/mine"
    with pytest.raises(UserError, match=f"another commit, {COMMIT}"):
        open_model("me/mine", "cd" * 20)
    with pytest.raises(UserError, match=r"me/other: it is not a folder here.*404.*Check the name"):
        open_model("me/other")


def test_remote_code_is_refused_before_the_weights_are_fetched(folder, hub):
    configure(folder, auto_map={"AutoModel": "code.Model"})
    with pytest.raises(UserError, match=r"auto_map.*wrap"):
        open_model("me/mine")
    assert "model.safetensors" not in hub


def test_shards_load(folder, hub):
    arrays = named_arrays(MODEL)
    shards = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(arrays)}
    for shard in set(shards.values()):
        safetensors.numpy.save_file({name: arrays[name] for name in arrays if shards[name] == shard}, folder / shard)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert weights_hash(open_model("me/mine").model()) == weights_hash(MODEL)
    (folder / "model-1.safetensors").unlink()
    with pytest.raises(UserError, match=r"model-1\.safetensors, which the folder lacks"):
        open_model(folder)


def test_mistakes_say_what_to_do(folder, monkeypatch):
    for arguments, message in {
        (folder / "config.json",): "Give the folder",
        (str(folder / "absent"),): "no such folder",
        (folder.parent,): "no config.json",
        (folder, "main"): "Leave the revision out",
        (folder, None, "cpu:9"): "It has cpu:0",
    }.items():
        with pytest.raises(UserError, match=message):
            open_model(*arguments)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"Pickled.*save_pretrained"):
        open_model(folder)
    configure(folder, model_type="llama")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"mine is a llama model.*nablaframe\[torch\]"):
        open_model(folder)
    assert wrap(MODEL) is MODEL
    with pytest.raises(UserError, match="open_model"):
        wrap("gpt2")


def test_a_tokenizer_adds_nothing_and_cuts_nothing(folder):
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({"<s>": 0, "a": 1, "<": 2, "s": 3, ">": 4}, []))
    inner.add_special_tokens(["<s>"])
    inner.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    inner.enable_truncation(2)
    inner.save(str(folder / "tokenizer.json"))
    configure(folder, bos_token_id=50256, eos_token_id=4)
    assert open_model(folder).tokenizer.start == 4
    (folder / "tokenizer_config.json").write_text('{"bos_token": {"content": "<s>"}}', "utf-8-sig")
    tokenizer = open_model(folder).tokenizer
    assert (tokenizer.start, tokenizer.encode("aa<s>")) == (0, [1, 1, 2, 3, 4])


def test_a_twin_follows_its_models_own_scheme(folder):
    source = open_model(RUN)
    assert weights_hash(source.twin(3)) == weights_hash(twin(source.config, seed=3)) and source.tokenizer is None
    configure(folder, n_embd=64, n_inner=64, initializer_range=0.04)
    arrays = named_arrays(open_model(folder).twin())
    deviations = [arrays[f"{name}.weight"].std() for name in ("wte", "h.0.mlp.c_fc", "h.1.attn.c_proj")]
    assert deviations == pytest.approx([0.04, 0.04, 0.02], rel=0.05)


@pytest.mark.parametrize("hook", ["blocks.1.hook_resid_post", "ln_final.hook_normalized", "logits"])
def test_logits_made_only_where_read_are_those_of_a_whole_pass(hook, monkeypatch):
    monkeypatch.setattr(readout, "LOGIT_VALUES", 4100 * 4)
    shift = np.random.default_rng(1).standard_normal(MODEL.hook_points(6)[hook][1]).astype(np.float32)
    whole = np.asarray(MODEL(TOKENS, lambda name, value: value + shift if name == hook else value))
    losses = -np.take_along_axis(log_softmax(whole, -1)[:, :-1], TOKENS[:, 1:, None], -1)[..., 0]
    expected = {"logits": whole, "prediction": whole.argmax(-1), "loss": np.c_[losses, np.full(4, np.nan)]}
    at, edits = np.array([[0, 5], [2, 1], [4, 3], [0, -1]]), [Add(hook, shift)]
    for found in (run(MODEL, TOKENS, edits, list(expected), at), Cached(MODEL, TOKENS).run(edits, list(expected), at)):
        for name, value in expected.items():
            np.testing.assert_allclose(found[name], value[np.arange(4)[:, None], at], atol=1e-5)


def test_a_loss_keeps_no_logits(monkeypatch):
    monkeypatch.setattr(readout, "LOGIT_VALUES", 4100 * 4)
    tokens = np.tile(TOKENS, (10, 1))
    assert max(part["logits"].shape[0] for part in run_in_chunks(MODEL, tokens, at=[0, 1])) == 2
    run(MODEL, tokens, read=["loss"])
    tracemalloc.start()
    run(MODEL, tokens, read=["loss"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < tokens.size * 4100 * 4 / 10
