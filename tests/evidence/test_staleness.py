import shutil
from pathlib import Path

import pytest

import nablaframe
from nablaframe import record, record_folder
from nablaframe.errors import UserError
from nablaframe.evidence import Release, script_status


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("measure.py", "len(numbers)", "len(numbers) - 1"), ("helper.py", "sum", "max"), ("data.txt", "6", "9")],
)
def test_changed_code_or_input_is_stale_until_the_command_is_run(measured, file, old, new):
    measured.edit(file, old, new)
    message = measured.fails("verify")
    assert f"{file} has changed. Run `python measure.py && nablaframe seal`" in message
    with pytest.raises(UserError, match="stale"):
        Release.open(measured.root)
    assert len(Release.open(measured.root, allow_stale=True).stale) == 1
    measured.python("measure.py")
    measured.ok("seal")
    measured.ok("verify")


@pytest.mark.parametrize("read", ["evidence/runs/loss.json", "evidence/runs"])
def test_a_damaged_result_is_one_finding_and_a_new_one_makes_its_readers_stale(empty, read):
    record("runs/loss", 1)
    record("summary", 1, inputs=empty / read)
    empty.ok("seal")
    empty.edit("evidence/runs/loss.json", "1", "3")
    for command in ("verify", "build"):
        message = empty.fails(command)
        assert "evidence/runs/loss.json: was changed by hand" in message
        assert "summary" not in message
    record("runs/loss", 2)
    assert "evidence/summary.json: is stale" in empty.fails("verify")


def test_comments_docstrings_layout_and_time_stamps_are_no_change(measured):
    measured.edit("measure.py", "Mean of the data.", "Other words.")
    measured.edit("measure.py", '"results/mean", ', "\n    'results/mean',  # a comment\n    ")
    measured.write("helper.py", b'def mean(xs):\r\n\t"""Added."""\r\n\treturn (sum(xs) / len(xs))\r\n')
    (measured / "data.txt").touch()
    measured.write("unrelated.py", "x = 1")
    measured.ok("verify")


def test_a_script_that_no_longer_parses_or_has_lost_its_helper_is_stale(measured):
    measured.write("measure.py", "def (")
    (measured / "helper.py").unlink()
    assert "measure.py has changed; helper.py is gone" in measured.fails("verify")


def test_evidence_without_its_scripts_verifies_and_says_what_was_not_checked(measured, tmp_path):
    shutil.copytree(measured / "evidence", tmp_path / "mailed/evidence")
    message = measured.ok("verify", tmp_path / "mailed")
    assert "measure.py is not in the report folder" in message
    assert "data.txt is not in the report folder" in message


@pytest.mark.parametrize("folder", ["evidence/runs", "data"])
def test_a_new_file_in_an_input_folder_is_a_change(empty, folder):
    empty.write(f"{folder}/0/loss.json", "1")
    record("summary", 1, inputs=empty / folder)
    empty.write(f"{folder}/.DS_Store", "1")
    empty.ok("seal")
    empty.ok("verify")
    empty.write(f"{folder}/1/loss.json", "1")
    empty.ok("seal")
    assert f"its input {folder}/ has changed" in empty.fails("verify")


def test_a_script_edited_while_it_runs_is_stale(empty):
    empty.write("slow.py", "from nablaframe import record\nopen(__file__, 'a').write('\\nx = 1')\nrecord('x', 1)")
    empty.python("slow.py")
    empty.ok("seal")
    assert "slow.py has changed" in empty.fails("verify")


def test_a_helper_edited_after_it_was_imported_is_stale(empty):
    empty.write("helper.py", "x = 1")
    empty.write(
        "slow.py",
        "from nablaframe import record\nimport helper\nopen('helper.py', 'w').write('x = 2')\nrecord('x', helper.x)",
    )
    empty.python("slow.py")
    empty.ok("seal")
    assert "edited while it ran" in empty.fails("verify")


def test_a_result_that_its_script_has_dropped_can_be_deleted(measured):
    measured.edit("measure.py", "results/mean", "results/renamed")
    measured.python("measure.py")
    measured.ok("seal")
    assert "no longer records it, delete it" in measured.fails("verify")
    (measured / "evidence/results/mean.json").unlink()
    measured.ok("seal")
    measured.ok("verify")


def test_a_run_does_not_go_stale_through_code(empty):
    empty.write("train.py", "from nablaframe import record_folder\nrecord_folder('runs/0', {'a.json': b'1'})")
    empty.python("train.py")
    empty.ok("seal")
    empty.write("train.py", "refactored = True")
    empty.ok("verify")


def test_a_checkout_of_nablaframe_in_the_report_is_a_package_but_for_a_scripts_neighbours(empty):
    package = Path(nablaframe.__file__).parent
    shutil.copytree(package / "evidence", empty / "nablaframe/evidence")
    for file in package.glob("*.py"):
        shutil.copy(file, empty / "nablaframe")
    empty.write("nablaframe/meter.py", "x = 1")
    empty.write("nablaframe/studies/shared.py", "y = 1")
    empty.write(
        "nablaframe/studies/a.py",
        "from nablaframe import meter, record\nfrom nablaframe.studies import shared\nrecord('a', 1)",
    )
    empty.python("nablaframe/studies/a.py", PYTHONPATH=str(empty.root))
    empty.ok("seal")
    sources = Release.open(empty.root).provenance("a.json").sources
    assert list(sources) == ["nablaframe/studies/a.py", "nablaframe/studies/shared.py"]


def test_a_scripts_status_needs_no_seal(measured):
    def status(script="measure.py"):
        return script_status(measured.root, Path(script))

    (measured / "evidence/manifest.json").unlink()
    assert (status().results, status().up_to_date) == (("results/mean.json",), True)
    assert (status("new.py").results, status("new.py").up_to_date) == ((), False)
    measured.edit("helper.py", "sum", "max")
    assert "stale" in str(status().findings)
    (measured / "evidence/results/mean.json").unlink()
    assert "missing" in str(status().findings)


def test_a_vouch_holds_until_the_next_change(measured):
    assert "not stale" in measured.fails("log", "vouch", "results/mean", "No reason.")
    measured.edit("helper.py", "xs", "values")
    measured.ok("log", "vouch", "results/mean", "Only renamed.")
    assert "vouches for it: Only renamed." in measured.ok("verify")
    measured.edit("helper.py", "return", "# A comment.\n    return")
    measured.ok("seal")
    vouch = Release.open(measured.root).vouch("results/mean.json")
    assert (vouch.text, vouch.by) == ("Only renamed.", "person")
    measured.edit("helper.py", "sum", "max")
    assert "stale" in measured.fails("verify")
    measured.python("measure.py")
    measured.ok("seal")
    assert Release.open(measured.root).vouch("results/mean.json") is None


def test_a_folder_can_be_vouched_for(empty):
    record("model", 1)
    record_folder("dictionaries/0", {"a.json": b"1", "b.json": b"1"}, inputs="model.json")
    record("model", 2)
    empty.ok("seal")
    assert "evidence/dictionaries/0: is stale" in empty.fails("verify")
    empty.ok("log", "vouch", "dictionaries/0", "The same weights.")
    assert Release.open(empty.root).vouch("dictionaries/0/b.json")
