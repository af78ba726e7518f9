"""`nablaframe check` on our own runs, where Results 1 and 3 give the answer."""

import json
import re
import shutil
from pathlib import Path

import pytest

from nablaframe.checks import suite
from nablaframe.checks.plan import Options, make_plan
from nablaframe.cli import main
from nablaframe.meters.swaps import intermediate_swaps

EVIDENCE = Path(__file__).parents[2] / "evidence"
INDUCTION, TWO_HOP = EVIDENCE / "runs/induction/seed-0", EVIDENCE / "runs/two-hop/seed-3"
SAES = EVIDENCE / "dictionaries/induction/seed-0"
NAME = "<b>*x*_y_ | {{ 7 * 6 }} $z$ @a #é"


def verdicts(results):
    return {row["of"]: row["verdict"] for row in results["verdicts"]}


def edge(results, name, model):
    (row,) = (row for row in results["edges"] if (row["edge"], row["model"]) == (name, model))
    return row


@pytest.fixture
def checked(monkeypatch):
    """The results alone, with next to no removal check."""
    whole = suite.removal_check
    monkeypatch.setattr(
        suite, "removal_check", lambda model, *sets, **_: whole(model, *(s[:4] for s in sets[:2]), draws=1)
    )
    return lambda model, **options: suite.run_checks(make_plan(Options(str(model), instances=80, **options)))


def test_induction_s_report_agrees_with_our_results_and_passes_the_audit(tmp_path, capsys):
    shutil.copytree(INDUCTION, tmp_path / NAME)
    out = tmp_path / "my report #2 é"
    assert main(["check", str(tmp_path / NAME), "--out", str(out), "--instances", "80", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert verdicts(results) == {
        "carry": "twin too",
        "answer": "learned",
        "weak": "cheaper than random",
        "block 0": "inconclusive",
        "block 1": "within the donor",
    }
    assert (edge(results, "carry", "twin")["label"], edge(results, "answer", "trained")["label"]) == (
        "carried",
        "computed",
    )
    follows = {row["k"]: row["follows"]["rate"] for row in results["curves"] if row["block"] == 1}
    first, second = results["mlps"]
    assert follows[4] < 0.1 and follows[256] > 0.9 and second["donor"]["rate"] > 0.9
    assert second["ablation"]["changed"]["rate"] < 0.3 < first["ablation"]["changed"]["rate"]

    page = (out / "dist/index.html").read_text()
    assert "&lt;b&gt;*x*_y_ | {{ 7 * 6 }} $z$ @a #é" in re.search("<h1.*?</h1>", page, re.S)[0]
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert [main([command, str(out)]) for command in ("verify", "audit")] == [0, 0]


def test_two_hop_s_twin_carries_the_current_token_and_the_model_does_not_copy(checked):
    results = checked(TWO_HOP)
    assert verdicts(results)["carry"] == "twin too" and edge(results, "carry", "twin")["label"] == "carried"
    assert {verdicts(results)[of] for of in ("answer", "block 0", "block 3")} == {"not applicable"}


def test_two_hop_s_intermediate_as_labelled_prompts(checked, tmp_path):
    swaps = intermediate_swaps(1500)
    columns = swaps.tokens, swaps.old, swaps.old_answer, swaps.new, swaps.new_answer
    rows = [
        ",".join([" ".join(map(str, ids)), *map(str, rest)])
        for ids, *rest in zip(*columns, strict=True)
        if rest[1] != rest[3]
    ]
    (path := tmp_path / "b.csv").write_text("\n".join(["prompt,label,answer,new_label,new_answer", *rows]))
    results = checked(TWO_HOP, prompts=path, sites=("2", "3"), mlps=(3,))
    assert (verdicts(results)["carry"], verdicts(results)["answer"]) == ("twin too", "learned")
    assert edge(results, "answer", "trained")["label"] == "computed"


def test_saes_that_are_brought_are_measured_first(checked, tmp_path):
    saes, twin_saes = (tuple(SAES / role / f"sae-{block}" for block in (0, 1)) for role in ("trained", "twin"))
    results = checked(INDUCTION, saes=saes, twin_saes=twin_saes, mlps=(1,))
    assert (verdicts(results)["carry"], verdicts(results)["answer"]) == ("twin too", "learned")

    config = json.loads((shutil.copytree(saes[1], tmp_path / "moved") / "cfg.json").read_text())
    config["metadata"] = {"hook_name": "blocks.0.hook_resid_post"}
    (tmp_path / "moved/cfg.json").write_text(json.dumps(config))
    results = checked(INDUCTION, saes=(tmp_path / "moved", saes[1]), twin_saes=twin_saes, mlps=(1,))
    assert verdicts(results)["carry"] == "inconclusive" and "another site" in results["verdicts"][0]["why"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--text", "nowhere.txt"], "nowhere.txt: no such file"),
        (["--instances", "10"], "from 80 to 1,024"),
        (["--mlps", "2"], "blocks are 0 to 1"),
        (["--sites", "0", "blocks.1.resid_post"], "The nearest are: blocks.1.hook_resid_post"),
        (["--sites", "1", "0"], "it doesn't come after"),
        (["--saes", str(SAES / "trained/sae-0"), str(SAES / "trained/sae-1")], "--twin-saes go together"),
        (["--twin", str(TWO_HOP)], "not its twin"),
    ],
)
def test_mistakes_are_named_and_leave_the_folder_free(tmp_path, capsys, arguments, message):
    assert main(["check", str(INDUCTION), "--out", str(tmp_path), "--instances", "80", *arguments]) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_folder_in_use_is_left_alone(tmp_path, capsys):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for out in tmp_path, notes:
        assert main(["check", str(INDUCTION), "--out", str(out)]) == 1
        assert "is in use" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [notes] and notes.read_text() == "mine"
