"""`nablaframe check` on our induction run, where the three results give the answer. Slower cases are in peers."""

import json
import re
import shutil
from pathlib import Path

import pytest

from nablaframe.cli import main

EVIDENCE = Path(__file__).parents[2] / "evidence"
INDUCTION, TWO_HOP = EVIDENCE / "runs/induction/seed-0", EVIDENCE / "runs/two-hop/seed-3"
SAES = EVIDENCE / "dictionaries/induction/seed-0"
NAME = "<b>*x*_y_ | {{ 7 * 6 }} $z$ @a #é"


def test_induction_s_report_agrees_with_our_results_and_passes_the_audit(tmp_path, capsys):
    shutil.copytree(INDUCTION, tmp_path / NAME)
    out = tmp_path / "my report #2 é"
    assert main(["check", str(tmp_path / NAME), "--out", str(out), "--instances", "80", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert {row["of"]: row["verdict"] for row in results["verdicts"]} == {
        "carry": "twin too",
        "answer": "learned",
        "weak": "cheaper than random",
        "block 0": "within the donor",
        "block 1": "within the donor",
    }
    assert [row["label"] for row in results["edges"]][1:] == ["carried", "computed", "absent"]
    follows = {row["k"]: row["follows"]["rate"] for row in results["curves"] if row["block"] == 1}
    first, second = results["mlps"]
    assert follows[4] < 0.1 and follows[256] > 0.9 and second["donor"]["rate"] > 0.9
    assert first["donor"]["rate"] > 0.25  # From another window, as in Result 3, it steers a few in a hundred.
    assert second["ablation"]["changed"]["rate"] < 0.3 < first["ablation"]["changed"]["rate"]

    page = (out / "dist/index.html").read_text()
    assert "&lt;b&gt;*x*_y_ | {{ 7 * 6 }} $z$ @a #é" in re.search("<h1.*?</h1>", page, re.S)[0]
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert [main([command, str(out)]) for command in ("verify", "audit")] == [0, 0]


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
