import json
import shutil

import pytest

from nablaframe import record_folder

# SHIFT stands for another processor.
DRIFTING = """\
import os
from nablaframe import record
shift = float(os.environ.get("SHIFT", 0))
record("loose", {"loss": [0.5 + shift, 2]}, tolerance=1e-3)
record("strict", {"loss": 0.5 + shift})
record("steady", "same")
"""


def recomputed(report, *arguments, status=0):
    printed = json.loads(report.cli("verify", "--json", "--recompute", *arguments, status=status).out)
    return {item["name"]: item["status"] for item in printed["recomputed"]}


def run(report, text, name="script.py"):
    report.write(name, text)
    report.python(name)
    report.ok("seal")


def test_relative_paths_and_helpers_work_in_the_scratch_copy(measured):
    assert recomputed(measured) == {"results/mean.json": "identical"}
    assert recomputed(measured, measured.root) == {"results/mean.json": "identical"}


def test_identical_within_tolerance_and_differs(empty, monkeypatch):
    run(empty, DRIFTING)
    before = empty.snapshot()
    monkeypatch.setenv("SHIFT", "1e-4")
    assert recomputed(empty, status=1) == {
        "loose.json": "within tolerance",
        "steady.json": "identical",
        "strict.json": "differs",
    }
    assert recomputed(empty, "loose") == {"loose.json": "within tolerance"}
    monkeypatch.setenv("SHIFT", "0.25")
    assert "evidence/loose.json#/loss/0: 0.5 -> 0.75" in empty.fails("verify", "--recompute", "script.py")
    monkeypatch.setenv("SHIFT", "nan")
    assert recomputed(empty, "loose", status=1) == {"loose.json": "differs"}
    assert empty.snapshot() == before


def test_what_cannot_be_recomputed_is_listed_with_its_command(empty):
    record_folder("runs/0", {"a.json": b"1"}, command="nablaframe replay evidence/runs/0")
    empty.write("evidence/dropped.json", "1")
    run(empty, "from nablaframe import record\nrecord('dear', 1, quick=False)")
    assert recomputed(empty) == dict.fromkeys(["dear.json", "dropped.json", "runs/0"], "unchecked")
    message = empty.ok("verify", "--recompute")
    assert "`nablaframe replay evidence/runs/0`" in message
    assert "`nablaframe verify --recompute dear.json`" in message
    assert recomputed(empty, "dear.json") == {"dear.json": "identical"}
    assert recomputed(empty, "runs/0", status=1) == {"runs/0": "unchecked"}
    assert "names no recorded result" in empty.fails("verify", "--recompute", "typo")


@pytest.mark.parametrize(("action", "message"), [("1 / 0", "ZeroDivisionError"), ("exit()", "did not record it")])
def test_a_script_that_fails_or_records_nothing_is_no_success(empty, monkeypatch, action, message):
    run(empty, f"import os\nfrom nablaframe import record\nif 'BREAK' in os.environ: {action}\nrecord('x', 1)")
    monkeypatch.setenv("BREAK", "1")
    assert message in empty.fails("verify", "--recompute")


def test_no_way_of_naming_the_report_reaches_the_real_one(empty):
    (empty / "out").symlink_to(empty / "evidence")
    script = f"""\
import random
from nablaframe import evidence_folder, record
record("x", random.random(), report={str(empty.root)!r})
for path in ("out/a.txt", "evidence/b.txt", evidence_folder() / "c.txt"):
    open(path, "w").write(str(random.random()))
"""
    run(empty, script)
    before = empty.snapshot()
    assert recomputed(empty, "x", status=1) == {"x.json": "differs"}
    assert empty.snapshot() == before


def test_each_call_is_repeated_with_its_arguments_and_directory(empty):
    empty.write("jobs/scale.txt", "10")
    empty.write(
        "jobs/job.py",
        "import sys\nfrom nablaframe import record\nrecord(sys.argv[1], open('scale.txt').read() + sys.argv[1])",
    )
    empty.python("job.py", "a", cwd=empty / "jobs", NABLAFRAME_REPORT=str(empty.root))
    empty.python("-m", "job", "b", cwd=empty / "jobs", NABLAFRAME_REPORT=str(empty.root))
    empty.ok("seal")
    assert recomputed(empty) == {"a.json": "identical", "b.json": "identical"}


def test_a_release_without_its_scripts_recomputes_from_their_stored_text(measured, tmp_path):
    shutil.copytree(measured / "evidence", tmp_path / "mailed/evidence")
    shutil.copy(measured / "data.txt", tmp_path / "mailed")
    assert recomputed(measured, tmp_path / "mailed") == {"results/mean.json": "identical"}


def test_a_damaged_release_runs_nothing(measured):
    measured.edit("evidence/results/mean.json", "3.0", "4.0")
    assert recomputed(measured, status=1) == {}


def test_a_published_site_recomputes_and_a_bare_page_says_why_not(empty, tmp_path):
    empty.write("site/index.md", "# Title\n\nThe loss is {{ ev.strict.loss }}.\n")
    run(empty, DRIFTING)
    empty.ok("build", "--with-evidence", "--out", tmp_path / "published")
    assert set(recomputed(empty, tmp_path / "published").values()) == {"identical"}
    page = tmp_path / "published/index.html"
    empty.ok("verify", page)
    assert "not the expected" in empty.fails("verify", page, "--expect", "0" * 12)
    assert "has no release to recompute" in empty.fails("verify", page, "--recompute")
