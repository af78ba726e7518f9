import json
import math

import pytest

from nablaframe import add_outcome, record
from nablaframe.errors import UserError
from nablaframe.evidence import Release


def test_sealing_again_changes_nothing_and_the_manifest_can_be_remade(measured):
    before = measured.snapshot()
    written = (measured / "evidence/manifest.json").stat().st_mtime_ns
    assert json.loads(measured.ok("seal", "--json"))["changed"] == []
    assert (measured / "evidence/manifest.json").stat().st_mtime_ns == written
    (measured / "evidence/manifest.json").unlink()
    (measured / "evidence/SHA256SUMS").unlink()
    measured.ok("seal")
    assert measured.snapshot() == before


def test_secrets_and_litter_are_never_sealed(empty):
    for name in (".env", ".DS_Store", "__pycache__/x.pyc", "a/.git/config", "a/Thumbs.db", "a/~$b.xlsx", "a/kept.json"):
        empty.write(f"evidence/{name}", "1")
    empty.ok("seal")
    assert Release.open(empty.root).all_names == ("a/kept.json", "manifest.json", "SHA256SUMS")


def test_a_dropped_in_file_has_no_origin_and_keeps_its_tag_when_edited(empty):
    empty.write("evidence/paper.json", "1")
    empty.ok("seal", "--tag", "quoted", "paper.json")
    empty.write("evidence/paper.json", "NaN")
    assert "changed evidence/paper.json" in empty.ok("seal")
    listed = json.loads((empty / "evidence/manifest.json").read_text())["files"]["paper.json"]
    assert (listed["tag"], listed["provenance"]) == ("quoted", "origin not recorded")
    assert math.isnan(Release.open(empty.root).data("paper.json"))
    assert "is not a tag" in empty.fails("seal", "--tag", "true", "paper.json")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("results/mean.json", "3.0", "3.5"), ("results/mean.json.provenance", '"recorded"', '"judged"')],
)
def test_an_edit_by_hand_is_refused_and_the_script_mends_it(measured, name, old, new):
    measured.edit(f"evidence/{name}", old, new)
    before = measured.snapshot()
    assert f"evidence/{name}: " in measured.fails("seal")
    assert measured.snapshot() == before
    measured.python("measure.py")
    measured.ok("seal")


def test_removing_the_sidecar_does_not_launder_an_edit(measured):
    measured.edit("evidence/results/mean.json", "3.0", "3.5")
    (measured / "evidence/results/mean.json.provenance").unlink()
    assert "has lost results/mean.json.provenance" in measured.fails("seal")


def test_a_deleted_result_takes_its_bookkeeping_with_it(measured):
    (measured / "evidence/results/mean.json").unlink()
    assert "removed evidence/results/mean.json" in measured.ok("seal")
    assert [path.name for path in measured.snapshot()] == ["SHA256SUMS", "manifest.json"]


def test_every_malformed_file_is_named_in_one_run(empty):
    empty.write("evidence/a.json", '{"a": 1,\n"b": }')
    empty.write("evidence/b.json", '{"x": {"loss": 1, "loss": 2}}')
    empty.write("evidence/c.jsonl", '1\n2\n{"cut')
    empty.write("evidence/d.safetensors", "text")
    lines = empty.fails("seal").splitlines()
    assert [line.split(": ")[0] for line in lines] == [
        f"evidence/{name}" for name in ("a.json:2", "b.json", "c.jsonl:3", "d.safetensors")
    ]
    assert '"loss" twice' in lines[1]


@pytest.mark.parametrize("text", ['{"experiment": 1}', '{"format": 2, "files": {"a": {"sha256": ""}}}'])
def test_a_manifest_that_is_not_ours_to_replace_is_kept(empty, text):
    path = empty.write("evidence/manifest.json", text)
    empty.fails("seal")
    assert path.read_text() == text


def test_gitattributes_is_added_to_once(empty):
    path = empty.write(".gitattributes", "*.png binary")
    empty.ok("seal")
    first = path.read_text()
    empty.ok("seal")
    assert path.read_text() == first
    assert {"*.png binary", "/evidence/** -text"} < set(first.splitlines())


def register(report, bar):
    report.write(f"evidence/bars/{bar}.json", '{"at least": 0.9}')
    report.ok("log", "bar", f"evidence/bars/{bar}.json")


def test_the_log_command_seals_its_own_entry_and_nothing_else(measured):
    register(measured, "accuracy")
    measured.ok("verify")
    measured.write("evidence/stray.json", "1")
    measured.ok("log", "rule", "accuracy", "Met, narrowly.", "--passed")
    assert measured.fails("verify").splitlines() == [
        "evidence/stray.json: is extra: it is not in the manifest. If that is meant, run `nablaframe seal`."
    ]


def test_outcomes_are_a_scripts_and_rulings_a_persons(empty):
    register(empty, "accuracy")
    assert "already" in empty.ok("log", "bar", "accuracy")
    path = record("score", 0.95, bars="accuracy")
    assert add_outcome("accuracy", True, results=[path])
    assert not add_outcome("accuracy", True, results=["score"])
    assert add_outcome("accuracy", False)
    assert add_outcome("accuracy", True, results=["score"])
    empty.ok("seal")
    empty.ok("log", "rule", "accuracy", "Too few seeds.", "--failed", "--by", "A. Placeholder")
    release = Release.open(empty.root)
    (bar,) = release.bars_of("score.json")
    assert (release.files["score.json"].tag, bar.passed, bar.rulings[0].passed) == ("judged", True, False)
    assert [entry["by"] for entry in json.loads(empty.ok("log", "--json"))] == [
        "",
        "script",
        "script",
        "script",
        "person",
    ]
    assert "failed  [person: A. Placeholder]  Too few seeds." in empty.ok("log")


def test_an_outcome_for_an_earlier_result_is_pointed_out(empty):
    register(empty, "b")
    add_outcome("b", True, results=[record("score", 1)])
    empty.ok("seal")
    assert "Note" not in empty.ok("verify")
    record("score", 0)
    empty.ok("seal")
    assert "evidence/score.json has changed since the outcome" in empty.ok("verify")


def test_a_bar_passes_only_if_every_case_does(empty):
    register(empty, "b")
    for case, passed, expected in (("x", True, True), ("y", None, None), ("z", False, False)):
        add_outcome("b", passed, case=case)
        empty.ok("seal")
        assert Release.open(empty.root).bars["b"].passed is expected


def test_nothing_is_logged_against_an_unregistered_bar(empty):
    empty.write("evidence/bars/late.json", "1")
    with pytest.raises(UserError, match="nablaframe log bar late"):
        add_outcome("late", True)
    assert "not a registered bar" in empty.fails("log", "rule", "late", "Met.")
    assert "does not exist" in empty.fails("log", "bar", "absent")


def test_a_moved_bar_cannot_be_sealed_or_registered_again(measured):
    register(measured, "accuracy")
    with pytest.raises(UserError, match="cannot change"):
        record("bars/accuracy", 0.5)
    measured.edit("evidence/bars/accuracy.json", "0.9", "0.8")
    for command in (["verify"], ["seal"], ["log", "bar", "accuracy"]):
        assert "evidence/bars/accuracy.json: was edited after it was registered" in measured.fails(*command)


@pytest.mark.parametrize("index", [0, 1, 2])
@pytest.mark.parametrize("fault", ["edited", "dropped"])
def test_the_log_only_grows(measured, index, fault):
    register(measured, "accuracy")
    measured.ok("log", "rule", "accuracy", "One.")
    measured.ok("log", "rule", "accuracy", "Two.")
    path = sorted((measured / "evidence/decision-log").iterdir())[index]
    path.unlink() if fault == "dropped" else path.write_text(path.read_text().replace('"text": "', '"text": "Not '))
    assert path.name in measured.fails("verify")
    assert path.name in measured.fails("seal")
    if (fault, index) != ("dropped", 2):  # the entries alone show it
        (measured / "evidence/manifest.json").unlink()
        (measured / "evidence/SHA256SUMS").unlink()
        measured.fails("seal")


def test_two_branches_merge_and_seal_mends_the_manifest(measured):
    register(measured, "first")
    measured.git("init", "-b", "main")
    measured.commit()
    for branch in ("left", "right"):
        measured.git("checkout", "-b", branch, "main")
        register(measured, branch)
        record(branch, 1, bars=[branch])
        measured.ok("seal")
        measured.commit()
    measured.git("merge", "left")
    assert "nablaframe seal" in measured.fails("verify")
    measured.ok("seal")
    measured.ok("log", "rule", "first", "After the merge.")
    release = Release.open(measured.root)
    assert set(release.bars) == {"first", "left", "right"}
    assert {"left.json", "right.json"} < set(release.files)
    assert set(release.log[-1].parents) == {release.bars[bar].registered.id for bar in ("left", "right")}
