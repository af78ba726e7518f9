"""SAELens opens our dictionaries and gives our codes, and we open its."""

from pathlib import Path

import numpy as np
import pytest
import sae_lens
import torch

from nablaframe import dictionaries
from nablaframe.model import load, run
from nablaframe.zoo import load_task

EVIDENCE = Path(__file__).parents[2] / "evidence"
MODEL = load(EVIDENCE / "runs/induction/seed-0")
HOOK = "blocks.1.hook_resid_post"


def assert_same(ours, theirs):
    rows = run(MODEL, load_task("induction").windows("score", 4)[:, :-1], read=[ours.site.reads])[ours.site.reads]
    with torch.no_grad():
        codes, rebuilt = theirs.encode(torch.tensor(rows)).numpy(), theirs(torch.tensor(rows)).numpy()
    assert codes.any()
    np.testing.assert_allclose(ours.encode(rows), codes, atol=1e-3)
    np.testing.assert_allclose(ours.decode(ours.encode(rows)), rebuilt, atol=1e-3)


@pytest.mark.parametrize("name", ["sae-1", "transcoder-0", "staircase-0", "jacobian-output-1"])
def test_saelens_opens_a_committed_dictionary(name):
    folder = EVIDENCE / "dictionaries/induction/seed-0/trained" / name
    ours, theirs = dictionaries.load(folder, MODEL), sae_lens.SAE.load_from_disk(folder)
    assert theirs.cfg.metadata.hook_name == ours.site.reads
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("StandardSAE", {}),
        ("JumpReLUSAE", {"apply_b_dec_to_input": False}),
        ("TopKSAE", {"k": 5}),
        ("TopKSAE", {"k": 5, "rescale_acts_by_decoder_norm": True}),
        ("Transcoder", {"d_out": 64, "apply_b_dec_to_input": False}),
        ("JumpReLUTranscoder", {"d_out": 64, "apply_b_dec_to_input": False}),
    ],
)
def test_we_open_what_saelens_saves_and_it_opens_our_copy(tmp_path, kind, options):
    torch.manual_seed(0)
    config = getattr(sae_lens, f"{kind}Config")(d_in=64, d_sae=96, **options)
    config.metadata.hook_name = HOOK
    if "Transcoder" in kind:
        config.metadata.hook_name, config.metadata.hook_name_out = (
            "blocks.1.ln2.hook_normalized",
            "blocks.1.hook_mlp_out",
        )
    theirs = getattr(sae_lens, kind)(config)
    for parameter in theirs.parameters():
        parameter.data = 0.2 * torch.randn(parameter.shape)
    theirs.save_model(tmp_path / "theirs")
    ours = dictionaries.load(tmp_path / "theirs", MODEL)
    assert_same(ours, theirs)
    dictionaries.save(ours, tmp_path / "ours")
    assert_same(ours, sae_lens.SAE.load_from_disk(tmp_path / "ours"))
