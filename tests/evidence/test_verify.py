import hashlib
import json
import os
import random
import shutil
import subprocess
import unicodedata

import numpy as np
import pytest

from nablaframe import add_outcome, record, record_folder
from nablaframe.errors import UserError
from nablaframe.evidence import Release, verify


@pytest.fixture
def full(measured):
    """A release with a file of every kind."""
    measured.write("evidence/bars/mean.json", '{"at least": 2}')
    measured.ok("log", "bar", "mean")
    record("weights.safetensors", {"w": np.eye(2)}, bars=["mean"])
    record_folder("runs/a/seed-0", {"config.json": b"{}", "events.jsonl": b'{"loss": 1}\n'})
    add_outcome("mean", True, results=["results/mean"])
    measured.write("evidence/paper.csv", "a,b\n1,2\n")
    measured.ok("seal", "--tag", "quoted", "evidence/paper.csv")
    return measured


def sums_pass(report):
    command = ["sha256sum", "--strict", "-c", "SHA256SUMS"]
    return subprocess.run(command, cwd=report / "evidence", capture_output=True).returncode == 0


def forge(report, change):
    """Rewrite the manifest, and SHA256SUMS to agree with it."""
    manifest = json.loads((report / "evidence/manifest.json").read_text())
    change(manifest)
    raw = json.dumps(manifest).encode()
    sums = [f"{fields['sha256']}  {name}\n" for name, fields in manifest["files"].items()]
    report.write("evidence/manifest.json", raw)
    report.write("evidence/SHA256SUMS", "".join([*sums, f"{hashlib.sha256(raw).hexdigest()}  manifest.json\n"]))


def test_the_id_is_the_manifests_hash_and_can_be_pinned(full):
    id = hashlib.sha256((full / "evidence/manifest.json").read_bytes()).hexdigest()
    assert id in full.ok("verify")
    full.ok("verify", "--expect", id)
    full.ok("verify", "evidence", "--expect", id[:12].upper())
    assert "not the expected" in full.fails("verify", "--expect", "0" * 12)
    assert "not a release id" in full.fails("verify", "--expect", id[:3])
    assert "not a release id" in full.fails("verify", "--expect", "")


def test_a_flipped_byte_in_any_file_is_named(full):
    rng = random.Random(0)
    files = full.snapshot()
    assert len(files) >= 16
    for path, raw in files.items():
        name = path.relative_to(full.root).as_posix()
        tries = 60 if path.name in ("manifest.json", "SHA256SUMS") else 6
        for at in (0, len(raw) - 1, *(rng.randrange(len(raw)) for _ in range(tries))):
            path.write_bytes(raw[:at] + bytes([raw[at] ^ (1 << rng.randrange(8))]) + raw[at + 1 :])
            assert name in full.fails("verify"), (name, at)
        path.write_bytes(raw)
    full.ok("verify")


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
@pytest.mark.parametrize("name", ["manifest.json", "paper.csv", "results/mean.json.provenance"])
def test_sha256sum_agrees(full, name):
    assert sums_pass(full)
    full.write(f"evidence/{name}", (full / "evidence" / name).read_bytes() + b" ")
    assert not sums_pass(full)


def test_changed_missing_and_extra_files_are_all_named(empty):
    for name in "abc":
        empty.write(f"evidence/{name}.json", "1")
    empty.ok("seal")
    empty.write("evidence/a.json", "2")
    (empty / "evidence/b.json").unlink()
    empty.write("evidence/d.json", "1")
    found = json.loads(empty.cli("verify", "--json", status=1).out)["findings"]
    assert [(f["where"], f["problem"].split()[1].strip(".:")) for f in found] == [
        ("evidence/a.json", "changed"),
        ("evidence/b.json", "missing"),
        ("evidence/d.json", "extra"),
    ]


def test_a_file_larger_than_one_read_is_hashed_whole(empty):
    raw = random.Random(0).randbytes(700_001)
    empty.write("evidence/large.bin", raw)
    empty.ok("seal")
    assert Release.open(empty.root).files["large.bin"].sha256 == hashlib.sha256(raw).hexdigest()
    empty.write("evidence/large.bin", raw[:-1] + b"x")
    assert "large.bin" in empty.fails("verify")


def test_a_checkout_with_autocrlf_verifies(full, tmp_path):
    full.git("init")
    full.commit()
    full.git("clone", "-c", "core.autocrlf=true", ".", str(tmp_path / "windows"))
    assert b"\r\n" in (tmp_path / "windows/measure.py").read_bytes()
    assert b"\r\n" in (tmp_path / "windows/data.txt").read_bytes()
    full.ok("verify", tmp_path / "windows")


def test_converted_line_ends_are_named_as_the_cause(full):
    for path, raw in full.snapshot().items():
        path.write_bytes(raw.replace(b"\n", b"\r\n"))
    lines = full.fails("verify").splitlines()
    assert len(lines) > 8
    assert all("line ends" in line for line in lines), lines


def test_an_accent_survives_macos(empty):
    record("résumé/été", 1)
    empty.ok("seal")
    for path in sorted((empty / "evidence").rglob("*"), reverse=True):
        path.rename(path.with_name(unicodedata.normalize("NFD", path.name)))
    assert Release.open(empty.root).data("résumé/été.json") == 1
    record("résumé/été", 2)
    empty.ok("seal")
    assert Release.open(empty.root).data("résumé/été.json") == 2


@pytest.mark.parametrize("target", ["../../secret.json", "../..", "../.env", "..", "nowhere"])
def test_a_link_that_leads_astray_is_refused(measured, target):
    measured.write("../secret.json", "1")
    measured.write(".env", "KEY=1")
    (measured / "evidence/link").symlink_to(target)
    assert "evidence/link: is a link" in measured.fails("verify")
    assert "evidence/link: is a link" in measured.fails("seal")


def test_a_link_within_the_report_is_followed(measured):
    (measured / "evidence/raw.txt").symlink_to("../data.txt")
    measured.ok("seal")
    assert Release.open(measured.root).read("raw.txt") == b"1\n2\n6\n"


def test_an_evidence_folder_that_leads_out_is_refused(measured, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/evidence").symlink_to(measured / "evidence")
    assert "leads outside" in measured.fails("verify", tmp_path / "other")


def test_a_script_that_leads_out_is_not_read(measured):
    (measured / "measure.py").rename(measured / "../measure.py")
    (measured / "measure.py").symlink_to("../measure.py")
    assert "leads outside" in measured.fails("verify")


def test_a_pipe_is_refused_rather_than_waited_on(measured):
    os.mkfifo(measured / "evidence/pipe.json")
    assert "not a plain file" in measured.fails("verify")


@pytest.mark.parametrize("name", ["../data.txt", "/data.txt", "a/../../data.txt", "C:/x", "a\\b", ".env", "\x1b[2J"])
def test_a_manifest_entry_that_leads_out_is_refused(measured, name):
    forge(measured, lambda manifest: manifest["files"].update({name: {"size": 1, "sha256": "0" * 64}}))
    message = measured.fails("verify")
    assert "leads outside" in message
    assert "\x1b" not in message


def test_a_manifest_cannot_claim_a_tag_that_the_files_do_not(full):
    forge(full, lambda manifest: manifest["files"]["paper.csv"].update(tag="judged"))
    assert "evidence/paper.csv: has another tag" in full.fails("verify")


def test_a_tensor_is_held_against_its_own_hash(full):
    forge(full, lambda manifest: manifest["files"]["weights.safetensors"]["tensors"]["w"].update(sha256="0" * 64))
    with pytest.raises(UserError, match="does not hold the tensor"):
        Release.open(full.root).tensor("weights.safetensors", "w")


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"", "not valid JSON"),
        (b"[]", "states no format"),
        (b"[" * 200_000, "nested deeper"),
        (b'{"format": 2, "files": {}}', "Upgrade"),
        (b'{"format": 1, "files": []}', "wrong type"),
        (b'{"format": 1, "files": {"a": {"size": "1"}}}', "malformed"),
        (b'{"format": 1, "files": {"a": {}, "a": {}}}', "twice"),
    ],
    ids=range(7),
)
def test_a_damaged_manifest_is_refused(measured, raw, message):
    measured.write("evidence/manifest.json", raw)
    assert message in measured.fails("verify")


def test_a_huge_manifest_is_refused_unread(measured):
    os.truncate(measured / "evidence/manifest.json", 1 << 30)
    assert "limit" in measured.fails("verify")


def test_a_file_that_changes_after_opening_is_not_passed_on(measured):
    release = Release.open(measured.root)
    measured.write("evidence/results/mean.json", "1")
    with pytest.raises(UserError, match="changed while"):
        release.data("results/mean.json")


def test_an_unsealed_or_absent_folder_says_what_to_do(empty):
    assert "nablaframe seal" in empty.fails("verify")
    assert "is not a folder" in empty.fails("verify", "typo")
    assert verify(empty / "typo").id is None
    assert "Unpack it" in empty.fails("verify", empty.write("anonymous.zip", b"PK"))
    empty.ok("seal")
    assert "the one above it" in empty.fails("verify", empty.write("site/index.md", "Text").parent)


def test_verify_writes_nothing_and_loads_no_heavy_library(full):
    shutil.rmtree(full / ".nablaframe")
    before = sorted(full.root.rglob("*"))
    loaded = full.python(
        "-c", "import sys; from nablaframe.cli import main; assert not main(['verify']); print(*sys.modules)"
    )
    assert not {"numpy", "jinja2", "filelock", "safetensors", "helper"} & set(loaded.split())
    assert sorted(full.root.rglob("*")) == before
