"""The manual's text run, held to Transformers and a browser; and the recorded run, held to today's code."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from nablaframe.audit.browser import chromium
from nablaframe.cli import main
from nablaframe.model import Config, load, run
from nablaframe.studies.pipeline.reference_steps import reference_files, state_of_the_union
from nablaframe.training.replay import LOSS_TOLERANCE
from nablaframe.training.run import Run
from nablaframe.training.stepper import State, advance
from nablaframe.zoo import Recipe, load_task
from nablaframe.zoo.text import text_task

ROOT = Path(__file__).parents[2]
PLAN = json.loads((ROOT / "evidence" / "bars" / "reference_run.json").read_text())
TYPED = "The “Union’s” 12 states,of 1790 ΟΔΟΣ zzzz.<|endoftext|> ﬁrst\u00adly -- we"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "text.md").read_text(), re.S)


def commands(block):
    return [shlex.split(line, comments=True)[1:] for line in blocks("sh")[block].splitlines()]


@pytest.fixture(scope="module")
def addresses():
    return state_of_the_union(PLAN["sotu"])


@pytest.fixture(scope="module")
def small(tmp_path_factory, addresses):
    folder = tmp_path_factory.mktemp("text")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("TinyStories-train.txt").write_text(addresses[:300_000], "utf-8")
        Path("small.py").write_text(blocks("python")[0])
        assert [main(command) for command in commands(1)] == [0, 0]
        yield folder


def test_the_reference_recipe_replays_on_its_own_text_only(small, capsys):
    train, replay, _ = commands(0)
    Path("saved.txt").write_text(Path(train[1]).read_text("utf-8"), "utf-8-sig", newline="\r\n")
    Path("other.txt").write_text(Path(train[1]).read_text("utf-8") + " zzzz", "utf-8")
    assert main([*train, "--steps", "0"]) == main(replay) == main([*replay[:-1], "saved.txt"]) == 0
    assert main(["replay", "runs/small", "--task", "small.py"]) == 0
    assert main([*replay[:-1], "other.txt"]) == main(["train", "other.txt", "--seed", "0"]) == 1
    assert capsys.readouterr().err.count("this run has another text") == 2


def test_transformers_opens_the_run_with_its_tokenizer(small):
    scope, names = {}, load_task("small.py").token_names
    exec(blocks("python")[1], scope)
    tokens = scope["tokens"].input_ids.numpy()
    assert [names[token] for token in tokens[0, 1:]] == ["upon", "a", "time"]
    np.testing.assert_allclose(scope["logits"].detach(), run(load("runs/small"), tokens)["logits"], atol=1e-4)


def test_the_viewer_reads_typed_text_as_the_tokenizer_does(small):
    tokenizer = AutoTokenizer.from_pretrained("runs/small")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((small / "dist" / "small" / "index.html").as_uri())
        page.locator('input[name="window"]').fill(TYPED)
        page.keyboard.press("Enter")
        page.wait_for_selector(".nv-live")
        shown = page.locator(".nv-place").evaluate_all("all => all.map(place => place.lastChild.textContent)")
    assert shown == tokenizer.convert_ids_to_tokens(tokenizer(TYPED).input_ids) and len(set(shown)) > 6


def test_the_studys_loss_and_accuracy_are_those_of_transformers(small):
    task, described = load_task("small.py"), Run(Path("runs/small")).description()
    plan = PLAN | {key: described[key] for key in ("model", "recipe")} | {"windows": 40, "steps": [0, 100]}
    files = reference_files(Path("TinyStories-train.txt"), Path("runs/small"), plan)
    found, windows = (
        json.loads(files["timeline.json"])["checkpoints"][-1],
        torch.tensor(task.windows("score", 40)).long(),
    )
    logits = AutoModelForCausalLM.from_pretrained("runs/small")(windows[:, :-1]).logits.detach()
    assert found["loss"] == pytest.approx(float(torch.nn.functional.cross_entropy(logits.mT, windows[:, 1:])), abs=1e-4)
    assert found["accuracy"] == pytest.approx(float((logits.argmax(-1) == windows[:, 1:]).float().mean()), abs=1e-3)


def test_the_recorded_run_has_this_text_and_these_first_losses(addresses, tmp_path):
    (tmp_path / "sotu.txt").write_text(addresses, "utf-8")
    task = text_task(tmp_path / "sotu.txt", Config(**PLAN["model"]), Recipe(**PLAN["recipe"]))
    recorded, seed = Run(ROOT / "evidence" / "reference"), PLAN["seed"]
    recorded.check_identity(task, seed, "")
    expected = recorded.description()["first_losses"]
    losses = [loss for _, latest in advance(task, seed, State.initial(task, seed), len(expected)) for loss in latest]
    np.testing.assert_allclose(losses, expected, atol=LOSS_TOLERANCE)
