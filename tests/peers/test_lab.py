"""The lab's download and its three phases, on the real Pythia-14M."""

import dataclasses
import hashlib
import json
import shutil

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save_file

from nablaframe.cli import main
from nablaframe.errors import UserError
from nablaframe.lab import download
from nablaframe.lab.pythia import Pythia
from nablaframe.lab.specimen import FILES, PINNED, identify


def lab(*words):
    return main(["lab", *map(str, words)])


def read(path):
    return json.loads(path.read_bytes())


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A finished discovery. It names `main`, which mirrors of the Hub serve too."""
    work = tmp_path_factory.mktemp("lab")
    (work / "structure.txt").write_text("Block 0 stays, block 2 moves.")
    files = ("--artifacts", work / "model", "--structural-predictions", work / "structure.txt")
    assert lab("discover", *files, "--revision", "main", "--output", work / "found") == 0
    return work


@pytest.fixture(scope="module")
def pythia(work):
    return Pythia(work / "model")


def test_the_manifest_names_what_was_really_used(work):
    specimen = read(work / "found/manifest.json")["specimen"]
    assert {path.name for path in (work / "model").iterdir()} == {*FILES, "specimen.json"}
    assert specimen["sha256"] == {
        name: hashlib.sha256((work / "model" / name).read_bytes()).hexdigest() for name in FILES
    }
    assert (len(specimen["commit"]), specimen["revision"]) == (40, "main")
    assert specimen["is_pinned"] == (specimen["commit"] == PINNED)


def test_captures_and_selection_agree_with_the_residual_stream(work, pythia):
    last = []
    for capture in read(work / "found/captures.json")["captures"]:
        tokens = capture["prompt"]["tokens"]
        assert "".join(token["piece"] for token in tokens) == capture["prompt"]["text"]
        with torch.inference_mode():
            states = pythia.model(torch.tensor([[t["id"] for t in tokens]]), output_hidden_states=True).hidden_states
            for block in (0, 2):
                layer = pythia.model.gpt_neox.layers[block]
                z = layer.mlp.dense_h_to_4h(layer.post_attention_layernorm(states[block][0]))
                h = z * (1 + torch.erf(z / 2**0.5)) / 2
                for site, expected in {"z": z, "h": h, "delta": layer.mlp.dense_4h_to_h(h)}.items():
                    saved = torch.tensor(capture["blocks"][str(block)][site])
                    torch.testing.assert_close(saved, expected, atol=1e-4, rtol=1e-4)
        last.append(h[-1])
    found = read(work / "found/discovery.json")
    assert found["selected_indices"] == (last[0] - last[1] + last[2] - last[3]).abs().topk(3).indices.tolist()
    assert found["largest_difference_between_prompts"] > 1000 * found["no_direction_within"]


def test_reveal_and_challenge_pass_their_checks(work):
    mine = {**read(work / "found/predictions-template.json"), "directions": [1, -1, 0], "reasoning": "A guess."}
    (work / "mine.json").write_text(json.dumps(mine))
    (work / "contexts.json").write_text(json.dumps(["The clerk (a = b) wrote [sic].\n\n" * 6, "Ω, café 🙂"]))
    shared = ("--artifacts", work / "model", "--discovery", work / "found", "--predictions", work / "mine.json")
    assert lab("reveal", *shared, "--output", work / "held") == 0
    assert lab("challenge", *shared, "--contexts", work / "contexts.json", "--output", work / "own") == 0
    for path, pairs in (("held/heldout.json", ["pair 3", "pair 4"]), ("own/challenge.json", ["challenge"])):
        rows = [(row["unit"], row["pair"]) for row in read(work / path)["contrasts"]]
        assert rows == [(unit, pair) for unit in mine["selected_indices"] for pair in pairs]


@pytest.mark.parametrize(("part", "what"), [("dense_h_to_4h", "h against GELU"), ("dense_4h_to_h", "delta against")])
def test_a_wrong_boundary_fails_its_check(pythia, monkeypatch, part, what):
    mlp = pythia.model.gpt_neox.layers[2].mlp
    if part == "dense_h_to_4h":
        monkeypatch.setattr(mlp, "forward", lambda x: mlp.dense_4h_to_h(mlp.dense_h_to_4h(x).relu()))
    else:
        monkeypatch.setattr(mlp, "forward", lambda x: type(mlp).forward(mlp, x) + 0.01)
    [failed] = [check for check in pythia.observe(pythia.tokenize("", "a b")).checks if not check.passed]
    assert failed.what.startswith(f"block 2: {what}")


def test_hooks_come_off_when_a_run_fails(pythia, monkeypatch):
    mlp = pythia.model.gpt_neox.layers[2].mlp
    monkeypatch.setattr(mlp, "forward", lambda x: (x,))
    with pytest.raises(UserError, match="not a tensor"):
        pythia.observe(pythia.tokenize("", "a b"))
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in mlp.modules())


def test_missing_weights_are_not_made_up(work, tmp_path):
    folder = shutil.copytree(work / "model", tmp_path / "model")
    weights = load_file(work / "model/model.safetensors")
    del weights["gpt_neox.layers.1.mlp.dense_4h_to_h.weight"]
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(UserError, match="changed since the download"):
        identify(folder)
    with pytest.raises(UserError, match=r"lacks gpt_neox\.layers\.1\.mlp"):
        Pythia(folder)


@pytest.fixture
def stated(monkeypatch):
    """A Hub that states what a test puts here, and sends the same two bytes for every file."""
    metadata = {"commit_hash": PINNED, "etag": hashlib.sha256(b"{}").hexdigest(), "size": 2}
    fields = dict.fromkeys(field.name for field in dataclasses.fields(huggingface_hub.HfFileMetadata))

    def ask(url):
        assert f"/{PINNED}/" in url
        return huggingface_hub.HfFileMetadata(**fields | metadata)

    def send(repository, name, revision, local_dir):
        (local_dir / name).write_bytes(b"{}")

    monkeypatch.setattr(download.hub, "get_hf_file_metadata", ask)
    monkeypatch.setattr(download.hub, "hf_hub_download", send)
    return metadata


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"commit_hash": "a" * 40}, "answers with another commit"),
        ({"size": 7_000_000}, "40,000,000 at most"),
        ({"size": None}, "does not state the size"),
        ({"etag": "b" * 64}, "does not have the hash"),
    ],
)
def test_a_download_that_is_not_the_planned_one_leaves_nothing(stated, tmp_path, capsys, change, message):
    stated.update(change)
    assert lab("download", "--artifacts", tmp_path / "model") == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_lists_the_pinned_revision_and_fetches_nothing(stated, tmp_path, capsys):
    assert lab("download", "--dry-run", "--artifacts", tmp_path / "model") == 0
    said = capsys.readouterr().out
    assert (PINNED in said, "12  bytes in all" in said, list(tmp_path.iterdir())) == (True, True, [])
