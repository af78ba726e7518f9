"""Packing hides what it says it hides, and scoring agrees with sums worked by hand."""

import json
import re
import shlex
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from nablaframe.cli import main
from nablaframe.reader.answers import Answer
from nablaframe.reader.key import BARS, Key, Truth
from nablaframe.reader.packing import pack
from nablaframe.reader.scoring import score

ROOT = Path(__file__).parents[2]
RUNS = ROOT / "evidence" / "runs"
PACK, SCORE = (
    shlex.split(line)[1:] for line in re.findall("(?m)^nablaframe .*", (ROOT / "docs/reader.md").read_text())
)


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """By the manual's command."""
    folder = tmp_path_factory.mktemp("reader")
    (folder / "evidence").symlink_to(ROOT / "evidence")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(PACK) == 0
    return folder


@pytest.fixture
def key(packed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Key.read(Path(shutil.copy(packed / "key.json", tmp_path)))


@pytest.fixture
def sheet(packed, key):
    """The pack's own answers.json, filled in truly."""
    sheet = json.loads(zipfile.Path(packed / "pack.zip", "answers.json").read_text())
    for name, truth in key.models.items():
        known = {"task": truth.task, "variables": dict(truth.variables)} if truth.kind == "trained" else {}
        sheet["models"][name] |= {"trained": bool(known), **known}
    return sheet


def scored(sheet, *options):
    Path("answers.json").write_text("\ufeff" + json.dumps(sheet, indent=1), "utf-8", newline="\r\n")
    return main([*SCORE, *options])


def test_true_answers_pass_and_blank_ones_fail(sheet, capsys):
    assert scored(sheet, "--json") == 0
    assert [row["score"] for row in json.loads(capsys.readouterr().out)["scores"]] == [1, 1, 1]
    assert scored(sheet | {"models": {}}) == 1
    assert "Failed, with 6 of 6 models unanswered" in capsys.readouterr().out


def test_the_key_has_each_answer_where_the_model_must_hold_it(key):
    places = {truth.task: truth.variables for truth in key.models.values() if truth.kind == "trained"}
    assert places["induction"] == {"token(p)": 0, "token(p+1)": 1}  # copying takes two blocks
    assert places["modular-addition"]["sum"] == 0  # the unembedding reads it there


def test_only_the_weights_values_tell_a_run_from_its_twin_and_its_scramble(packed, key):
    with zipfile.ZipFile(packed / "pack.zip") as archive:
        entries, files = archive.infolist(), {name: archive.read(name) for name in archive.namelist()}
    assert len({(each.date_time, each.external_attr, each.extra, each.comment) for each in entries}) == 1
    folders = [f"{name}/{file}" for name in sorted(key.models) for file in ("config.json", "model.safetensors")]
    assert list(files) == ["README.md", "bars.json", "answers.json", *folders]
    assert files["bars.json"] == (ROOT / "evidence" / "bars" / "reader.json").read_bytes()
    assert not any(word in data for word in (key.secret.encode(), b"seed-0") for data in files.values())
    assert b"two-hop-decoys" in files["README.md"]
    names = {truth.kind: name for name, truth in key.models.items() if truth.task == "induction"}
    stored = {kind: files[f"{name}/model.safetensors"] for kind, name in names.items()}
    assert len({(len(data), data[: 8 + int.from_bytes(data[:8], "little")]) for data in stored.values()}) == 1
    assert len({files[f"{name}/config.json"] for name in names.values()}) == 1
    trained, scrambled = (safetensors.numpy.load(stored[kind]) for kind in ("trained", "scrambled"))
    for name, tensor in safetensors.numpy.load_file(RUNS / "induction/seed-0/model.safetensors").items():
        assert np.array_equal(trained[name], tensor) and not np.array_equal(scrambled[name], tensor)
        assert np.array_equal(np.sort(scrambled[name], None), np.sort(tensor, None))


def test_the_order_follows_the_secret_alone(tmp_path):
    def order(name, secret):
        key = pack([RUNS / "modular-addition/seed-0"], tmp_path / f"{name}.zip", tmp_path / name, secret=secret)
        return key.secret, [truth.kind for truth in key.models.values()]

    assert order("a", "1") == order("b", "1")
    assert len({order(secret, secret)[1].index("trained") for secret in "23456"}) > 1
    assert order("c", None)[0] != order("d", None)[0]


def test_scores_worked_by_hand():
    def truth(kind, task, width, **variables):
        return Truth(kind, task, 0, {"width": width}, "", variables, {})

    models = {
        "1": truth("trained", "x", 8, a=0, b=1),
        "2": truth("trained", "y", 8, a=1),
        "3": truth("trained", "x", 8, a=0, b="nowhere"),
        "4": truth("trained", "z", 16),
        "5": truth("twin", "x", 8),
        "6": truth("scrambled", "x", 8),
    }
    answers = {
        "1": Answer(True, "x", {"a": 0, "b": 1}),
        "2": Answer(True, "x", {"a": 0}),
        "3": Answer(False, "x", {"b": "nowhere"}),
        "4": Answer(True, "z"),
        "5": Answer(False, "y", {"a": 0}),
    }
    found = score(Key("", {"trained": 0.7, "task": 0.75, "variables": 0.61}, {}, models), answers)
    expected = [((3 / 4 + 1 / 2) / 2, False, 1 / 2), (3 / 4, True, 3 / 4), (3 / 5, False, 3 / 5)]
    assert [(each.score, each.met, each.sizes_alone) for each in found] == expected


def test_a_bar_that_moved_after_packing_is_refused(key, sheet, capsys):
    Path("key.json").write_bytes(key.dump().replace(b"\n", b"\r\n"))
    assert scored(sheet) == 0
    Path("key.json").write_bytes(replace(key, bars=BARS | {"task": 0.1}).dump())
    assert scored(sheet) == 1 and "its bars or truths have changed" in capsys.readouterr().err


def test_every_slip_of_form_is_named_and_nothing_is_scored(sheet, capsys):
    sheet["models"] |= {
        "model-1": {"trained": "yes", "Task": "induction"},
        "model-2": {"task": "Induction", "variables": {"a": 7, "b": True, "c": "0", "d": 0}},
        "model-3": [],
        "model-01": {},
    }
    assert scored(sheet) == 1
    printed = capsys.readouterr()
    assert not printed.out and len(printed.err.splitlines()) == 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "new.zip", "--key", "key.json"], "key.json: it exists"),
        (["--out", "new.zip", "--key", "new.zip/key.json"], "must stay apart"),
        (["--out", "new", "--key", "new.json"], "ends in .zip"),
        (["--out", "new.zip", "--key", "new.json", "--bars", "key.json"], "three shares"),
        ([str(RUNS / "induction/seed-0"), "--out", "new.zip", "--key", "new.json"], "the same weights"),
        ([".", "--out", "new.zip", "--key", "new.json"], "it is not a run"),
    ],
)
def test_a_refused_pack_writes_nothing(key, arguments, message, capsys):
    assert main(["reader", "pack", str(RUNS / "induction/seed-0"), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert list(Path().iterdir()) == [Path("key.json")] and Key.read(Path("key.json")) == key
