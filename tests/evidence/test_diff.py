import json
import shutil

import numpy as np
import pytest

from nablaframe import add_outcome, record


@pytest.fixture
def versions(empty, tmp_path):
    """Call it once to keep the present state as OLD, and again for the differences from that."""
    old = tmp_path / "old"

    def step(status=1):
        empty.ok("seal")
        if not old.exists():
            return shutil.copytree(empty.root, old)
        printed = empty.cli("diff", old, ".", "--json", status=status).out
        return json.loads(printed, parse_constant=pytest.fail), empty.cli("diff", old, ".").out

    return step


def test_each_value_with_its_pointer(empty, versions):
    empty.write("evidence/a.json", '{"val/loss": 9007199254740993, "ok": true, "xs": [1, 2], "gone": {"a": 1}, "n": 1}')
    empty.write("evidence/t.csv", "run,loss\na,1\nb,2\n")
    empty.write("evidence/old.png", b"1")
    versions()
    empty.write("evidence/a.json", '{"val/loss": 9007199254740992, "ok": 1, "xs": [1, 2, 3], "n": NaN}')
    empty.write("evidence/t.csv", "loss;run\n1;a\n2,5;b\n")
    (empty / "evidence/old.png").rename(empty / "evidence/new.png")
    found, text = versions()
    assert [tuple(change[key] for key in ("file", "pointer", "kind", "old", "new")) for change in found["changes"]] == [
        ("a.json", "/val~1loss", "changed", 9007199254740993, 9007199254740992),
        ("a.json", "/ok", "changed", True, 1),
        ("a.json", "/xs/2", "added", None, 3),
        ("a.json", "/gone/a", "removed", 1, None),
        ("a.json", "/n", "changed", 1, "NaN"),
        ("new.png", "", "added", None, None),
        ("old.png", "", "removed", None, None),
        ("t.csv", "/1/loss", "changed", 2, 2.5),
    ]
    assert "evidence/a.json#/val~1loss: 9007199254740993 -> 9007199254740992" in text


def test_order_and_white_space_are_no_change(empty, versions):
    empty.write("evidence/a.json", '{"a": 1, "b": [NaN, 0.5]}')
    versions()
    empty.write("evidence/a.json", '{\n"b":[NaN,5e-1],\n"a":1.0}')
    assert versions(status=0)[1] == "No value differs.\n"


def test_tensors_by_their_largest_difference(versions):
    weights = np.zeros((700, 1000), np.float32)
    weights[0, 0] = np.nan
    record("w.safetensors", {"w": weights, "same": np.ones(2), "grown": np.ones(2), "cast": np.ones(2)})
    versions()
    weights[1, 1], weights[600, 7] = 0.125, -0.5
    record("w.safetensors", {"w": weights, "same": np.ones(2), "grown": np.ones(3), "cast": np.ones(2, np.float16)})
    assert {change["pointer"]: change["detail"] for change in versions()[0]["changes"]} == {
        "/cast": "F64 [2] -> F16 [2]; the same values",
        "/grown": "F64 [2] -> F64 [3]",
        "/w": "2 of 700,000 values differ; the largest difference is 0.5, at [600, 7] (0.0 -> -0.5)",
    }


def test_flipped_bars_and_claims_and_the_sentences_reached(empty, versions):
    page = "# Title\n\nOurs gets {{ ev.r.ours | pct }}. The baseline gets {{ ev.r.base | pct }}.\n\n"
    empty.write("site/index.md", page + "{% claim ev.r.ours > ev.r.base %}Ours wins.{% endclaim %}\n")
    empty.write("evidence/bars/wins.json", "{}")
    empty.ok("log", "bar", "wins")
    record("r", {"ours": 0.9, "base": 0.8}, bars="wins")
    add_outcome("wins", True)
    versions()
    record("r", {"ours": 0.7, "base": 0.8}, tag="feasibility")
    add_outcome("wins", False)
    found, text = versions()
    assert "bar wins: passed -> failed" in text
    assert "tag evidence/r.json: judged -> feasibility" in text
    assert {(item["kind"], item["text"], item["holds"]) for item in found["affected"]} == {
        ("sentence", "Ours gets 70.0%.", None),
        ("claim", "Ours wins.", False),
    }


def test_git_revisions_of_a_report_in_a_subfolder(empty, monkeypatch):
    empty.git("init")
    for value in (1, 2):
        empty.write("papers/one/evidence/a.json", str(value))
        empty.ok("seal", "papers/one")
        empty.commit()
    assert "1 -> 2" in empty.fails("diff", "HEAD~1", "papers/one")
    assert "2 -> 1" in empty.fails("diff", "HEAD:papers/one", "HEAD~1:papers/one")
    monkeypatch.chdir(empty / "papers/one")
    assert "1 -> 2" in empty.fails("diff", "HEAD~1", "HEAD")
    assert "Both are release" in empty.ok("diff", "HEAD")
    assert "neither a folder nor a git revision" in empty.fails("diff", "typo", "HEAD")
    empty.write("papers/one/evidence/a.json", "3")
    unsealed = empty.cli("diff", "HEAD", status=1)
    assert "2 -> 3" in unsealed.out
    assert "does not verify" in unsealed.err


def test_a_committed_link_that_leads_out_is_not_followed(empty, tmp_path):
    (tmp_path / "private.json").write_text('"private"')
    (empty / "evidence/a.json").symlink_to(tmp_path / "private.json")
    empty.git("init")
    empty.commit()
    assert "HEAD: evidence/a.json: is a link that leads outside" in empty.fails("diff", "HEAD", "HEAD")
