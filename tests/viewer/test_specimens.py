"""The page's forward pass against JAX's, on the release's own specimens."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from nablaframe import dictionaries
from nablaframe.checks.removal import Thresholds
from nablaframe.evidence import seal
from nablaframe.model import Add, Replace, load, run, twin
from nablaframe.model.interface import neurons_of
from nablaframe.model.weights import weights_hash
from nablaframe.publish.build import build
from nablaframe.viewer.examples import EDITS, Example, logits_under
from nablaframe.viewer.subject import Subject
from nablaframe.zoo import load_task

ROOT = Path(__file__).parents[2]
EVIDENCE = ROOT / "evidence"
TASKS = ("induction", "modular-addition", "two-hop")
SPECIMENS = json.loads((EVIDENCE / "results" / "specimens.json").read_text())


def specimen(task):
    return f"{task}/seed-{SPECIMENS[task]['seed']}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The viewer and the figure that recomputes, on the evidence that they read and no more."""
    folder = tmp_path_factory.mktemp("site")
    jumper = json.loads((EVIDENCE / "viewer" / "two-hop" / "early" / "erasure.json").read_text())["seed"]
    own = {f"{kind}/{specimen(task)}" for task in TASKS for kind in ("runs", "dictionaries")}
    for name in {"viewer", f"runs/two-hop/seed-{jumper}", *own}:
        shutil.copytree(EVIDENCE / name, folder / "evidence" / name)
    shutil.copytree(EVIDENCE / "reference", folder / "evidence" / "reference", ignore=lambda *_: ["folder.provenance"])
    for name in "specimens.json", "removal.json":
        (folder / "evidence" / "results").mkdir(exist_ok=True)
        shutil.copy(EVIDENCE / "results" / name, folder / "evidence" / "results")
    pages = "".join(path.read_text("utf-8") for path in (ROOT / "site").rglob("*.md"))
    (folder / "site").mkdir()
    figure = re.search(r"(?s)```figure\nid: fig-recompute\n.*?```", pages)[0]
    (folder / "site" / "index.md").write_text(f"{figure}\n\n## Text {{#sec-reference}}\n", "utf-8")
    shutil.copy(ROOT / "site" / "viewer.md", folder / "site")
    seal(folder)
    build(folder)
    return folder / "dist"


@pytest.fixture(scope="module")
def reader(site, reader_of):
    return reader_of(site / "viewer.html", "")


def stored(task, role):
    """The model, its tools, and the run's facts, as the release has them."""
    views = EVIDENCE / "viewer" / specimen(task) / "views"
    model = load(views / "twin" if role == "twin" else EVIDENCE / "runs" / specimen(task))
    tools = safetensors.numpy.load_file(views / "tools" / f"{role}.safetensors")
    return model, tools, json.loads((views / "about.json").read_text("utf-8"))


def assert_same(found, expected):
    assert np.abs(found - expected).max() <= 1e-4


@pytest.mark.parametrize("task", TASKS)
def test_the_stored_twin_is_the_one_that_the_studies_rebuild(task):
    model, _, _ = stored(task, "twin")
    assert weights_hash(model) == weights_hash(twin(model.config, seed=SPECIMENS[task]["seed"]))


@pytest.mark.parametrize("kind", [kind for kind in EDITS if kind != "swap"])
@pytest.mark.parametrize("task", TASKS)
def test_logits_match_jax(reader, task, kind):
    last = load_task(task).model.layers - 1
    settings = {"freeze_block": last, "head_block": 0, "head": 2, "mlp_block": last, "draw": 3}
    settings |= {"frozen": last} if last and kind in ("patch", "head") else {}
    reader.figure = f"fig-{task}-live"
    found = reader.open(edit=kind, view="lenses", example=1, patch_at="1-2", **settings).logits()
    for role, logits in found.items():
        model, tools, about = stored(task, role)
        pairs = enumerate(zip(tools["removal.weak"], tools["removal.share"], strict=True))
        subject = Subject(model, {}, {}, None, {neurons_of(block): Thresholds(*pair, None) for block, pair in pairs})
        example = Example(**{name: value for name, value in about["examples"][1].items() if name != "planted"})
        assert_same(logits, logits_under(kind, subject, replace(example, patch_at=[1, 2], **settings)))


@pytest.mark.parametrize("kind", ["latents", "neurons"])
@pytest.mark.parametrize("task", TASKS)
def test_logits_match_jax_under_a_swap(reader, task, kind):
    block, frozen = {"induction": (0, None), "modular-addition": (0, None), "two-hop": (1, 2)}[task]
    reader.figure = f"fig-{task}-live"
    found = reader.open(edit="swap", view="edges", units=f"{kind}.{block}", frozen=frozen).logits()
    for role, logits in found.items():
        model, tools, about = stored(task, role)
        tokens, swap = [about["examples"][0]["window"][:-1]], about["examples"][0]["swap"]
        sae = dictionaries.load(EVIDENCE / "dictionaries" / specimen(task) / role / f"sae-{block}", model)
        hook = sae.site.reads if kind == "latents" else neurons_of(block)
        row = run(model, tokens, read=[hook], at=swap["at"])[hook][0, 0]
        codes = sae.encode(row) if kind == "latents" else row
        old, new = (about["names"].index({"variable": swap["variable"], "value": swap[end]}) for end in ("old", "new"))
        members, means = (tools[f"{kind}.{block}.{part}"] for part in ("members", "means"))
        change = np.where(np.isin(np.arange(len(codes)), members[old]), -codes, 0)
        change[members[new][members[new] >= 0]] += means[new][members[new] >= 0]
        edits = [Add(hook, sae.write(change) if kind == "latents" else change, at=swap["at"])]
        if frozen is not None:
            writes = run(model, tokens, read=[f"blocks.{frozen}.hook_attn_out", f"blocks.{frozen}.hook_mlp_out"])
            edits += [Replace(name, value) for name, value in writes.items()]
        assert_same(logits, run(model, tokens, edits)["logits"][0])


def test_the_browser_reproduces_the_published_removal(site, reader_of):
    reader = reader_of(site / "index.html", "fig-recompute")
    assert reader.loaded == [(site / "index.html").as_uri()]
    reader.root.get_by_role("button", name="Recompute here").click()
    assert reader.root.get_by_role("status").inner_text(timeout=120_000) == "Reproduced"
    rows = json.loads((EVIDENCE / "results" / "removal.json").read_text())["rows"]
    row = next(row for row in rows if f"{row['task']}/seed-{row['seed']}" == specimen("modular-addition"))
    expected = {"base": row["base_loss"], "weak": row["weak"]["loss"], "random": row["same_mass"][0]["loss"]}
    found = reader.computed()
    assert found["weak"] == pytest.approx(expected.pop("weak"), rel=1e-3)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)
