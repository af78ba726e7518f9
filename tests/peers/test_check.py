"""`nablaframe check` on two-hop, through SAEs and on a pretrained model; and the manual's claim about a vector."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from nablaframe.checks import suite
from nablaframe.cli import main
from nablaframe.meters.swaps import intermediate_swaps
from nablaframe.zoo import two_hop

ROOT = Path(__file__).parents[2]
RUNS, SAES = ROOT / "evidence/runs", ROOT / "evidence/dictionaries"
MANUAL = (ROOT / "docs/check.md").read_text()


@pytest.fixture
def check(monkeypatch, tmp_path, capsys):
    """The verdicts, the edges' labels and the results, with next to no removal check."""
    whole = suite.removal_check

    def small(model, calibration, windows, positions, **options):
        return whole(model, calibration[:4], windows[:4], positions, draws=2, **options)

    def run(*arguments, instances=80):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        words = [*arguments, "--out", tmp_path / "out", "--instances", instances, "--json"]
        assert main(["check", *map(str, words)]) == 0
        results = json.loads(capsys.readouterr().out)
        labels = {(row["edge"], row["model"]): row["label"] for row in results["edges"]}
        return {row["of"]: row["verdict"] for row in results["verdicts"]}, labels, results

    monkeypatch.setattr(suite, "removal_check", small)
    return run


def saes(task, seed, blocks):
    model, twin = ([SAES / task / f"seed-{seed}" / role / f"sae-{n}" for n in blocks] for role in ("trained", "twin"))
    return ["--saes", *model, "--twin-saes", *twin]


def test_two_hop_s_twin_carries_the_current_token_and_its_model_does_not_copy(check, tmp_path):
    windows, names = two_hop.TASK.windows("fit", 600).tolist(), two_hop.TASK.token_names
    lines = [" ".join(names.get(token, str(token)) for token in window) for window in windows]
    (text := tmp_path / "windows.txt").write_text("\n".join(lines))
    verdicts, labels, _ = check(RUNS / "two-hop/seed-3", "--text", text)
    assert (verdicts["carry"], labels["carry", "twin"]) == ("twin too", "carried")
    assert {verdicts[of] for of in ("answer", "block 0", "block 3")} == {"not applicable"}


@pytest.mark.parametrize("through", [["--sites", 2, 3], saes("two-hop", 3, (2, 3))], ids=["class means", "SAEs"])
def test_two_hop_s_intermediate_is_carried_in_a_twin_and_hops_only_in_the_model(check, tmp_path, through):
    swaps, lines = intermediate_swaps(2000), ["prompt,label,answer,new_label,new_answer"]
    for ids, *rest in zip(swaps.tokens, swaps.old, swaps.old_answer, swaps.new, swaps.new_answer, strict=True):
        lines.append(",".join([" ".join(map(str, ids)), *map(str, rest)]))
    (prompts := tmp_path / "b.csv").write_text("\n".join(lines))
    verdicts, labels, _ = check(RUNS / "two-hop/seed-3", "--prompts", prompts, "--mlps", 3, *through, instances=256)
    assert (verdicts["carry"], labels["carry", "twin"]) == ("twin too", "carried")
    assert (verdicts["answer"], labels["answer", "trained"]) == ("learned", "computed")


def test_dictionaries_are_trained_on_both_model_and_twin(check):
    verdicts, _, results = check(RUNS / "induction/seed-0", "--dictionaries", 200, "--mlps", 1)
    assert [row["model"] for row in results["saes"]] == ["trained", "trained", "twin", "twin"]
    assert verdicts["answer"] == "learned"


def test_an_sae_from_another_site_gives_no_verdict(check, tmp_path):
    arguments = saes("induction", 0, (0, 1))
    arguments[1] = shutil.copytree(arguments[2], tmp_path / "moved")
    config = json.loads((tmp_path / "moved/cfg.json").read_text())
    (tmp_path / "moved/cfg.json").write_text(
        json.dumps(config | {"metadata": {"hook_name": "blocks.0.hook_resid_post"}})
    )
    verdicts, _, results = check(RUNS / "induction/seed-0", *arguments, "--mlps", 1)
    assert verdicts["carry"] == verdicts["answer"] == "inconclusive" and "another site" in results["verdicts"][0]["why"]


def test_a_report_of_checks_that_do_not_apply_passes_the_audit(check, tmp_path):
    verdicts, _, _ = check(RUNS / "modular-addition/seed-0")
    assert {verdicts[of] for of in ("carry", "answer", "block 0")} == {"not applicable"}
    assert main(["audit", str(tmp_path / "out")]) == 0


def test_the_manual_s_command_on_a_model_that_runs_through_transformer_lens(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("book.txt").write_text("".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md"))))
    _, _, _, *arguments, _, _ = shlex.split(re.search(r"```sh\n(.*)", MANUAL)[1])
    verdicts, _, results = check("EleutherAI/pythia-14m", *arguments, "--mlps", 0)
    assert (verdicts["carry"], verdicts["answer"]) == ("twin too", "learned")
    assert results["model"]["backend"] == "transformer-lens" and main(["verify", "out"]) == 0


def test_the_manual_s_claim_about_a_steering_vector():
    scope = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.S)), scope)
    assert scope["verb"].trained.label == "computed" and scope["removed"].draws_cheaper == 20
