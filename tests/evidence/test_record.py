import collections
import dataclasses
import getpass
import json
import math
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

from nablaframe import evidence_folder, record, record_folder
from nablaframe.errors import UserError
from nablaframe.evidence import Release, parse_data, seal
from nablaframe.evidence.encoding import encode


def opened(report):
    seal(report.root)
    return Release.open(report.root)


def test_a_script_leaves_its_provenance_and_nothing_of_the_machine(measured):
    measured.git("init")
    measured.commit()
    measured.write("data.txt", "3\n5\n")
    measured.python(
        measured / "measure.py", f"--data={measured / 'data.txt'}", Path.home() / "cache", "--hf-token", "hf_12345678"
    )
    release = opened(measured)
    made = release.provenance("results/mean.json")
    assert release.data("results/mean.json") == {"mean": 4.0, "n": 2}
    assert (made.origin, made.script, list(made.inputs)) == ("script", "measure.py", ["data.txt"])
    assert made.arguments == ("measure.py", "--data=data.txt", "<outside>/cache", "--hf-token", "<withheld>")
    assert {path: release.source(digest) for path, digest in made.sources.items()} == {
        name: (measured / name).read_text() for name in ("measure.py", "helper.py")
    }
    assert (made.commit, made.dirty) == (measured.git("rev-parse", "HEAD"), False)
    assert "nablaframe" in made.packages
    assert not made.recomputable
    everything = b"".join(measured.snapshot().values()).decode()
    for private in (
        str(measured.root.parent),
        sys.prefix,
        f"/{getpass.getuser()}/",
        f'"{socket.gethostname()}"',
        "hf_1234",
    ):
        assert private not in everything


def test_keys_and_ignored_modules_are_not_published(empty):
    key = "hf_" + "Ab1" * 12
    empty.git("init")
    empty.write(".gitignore", "private.py")
    empty.write("private.py", "password = 'not for readers'")
    empty.write("../library/metric.py", "formula = 'not for readers'")
    script = f"import sys; sys.path.append('../library')\nimport metric, private, nablaframe\nkey = '{key}'\n"
    empty.write("job.py", script + "nablaframe.record('x', 1)")
    empty.python("job.py")
    assert list(opened(empty).provenance("x.json").inputs) == ["<outside>/metric.py", "private.py"]
    everything = b"".join(empty.snapshot().values()).decode()
    assert key not in everything
    assert "not for readers" not in everything
    assert "<outside>/metric.py is not in the report folder" in empty.ok("verify")
    empty.write("private.py", "password = 'changed'")
    assert "private.py has changed" in empty.fails("verify")


def test_inputs_from_outside_are_all_kept_by_hash(empty):
    inputs = [empty.write(f"../{seed}/metrics.csv", str(seed)) for seed in range(3)]
    record("x", 1, inputs=[*inputs, inputs[0].parent])
    assert len(set(opened(empty).provenance("x.json").inputs.values())) == 4


def test_recording_the_same_data_again_changes_nothing(measured):
    before = measured.snapshot()
    measured.edit("measure.py", "import helper", "import helper  # a comment")
    measured.python("measure.py")
    measured.ok("seal")
    assert measured.snapshot() == before


def test_a_script_is_stored_once_and_an_unused_text_is_dropped(empty):
    for version in (1, 2):
        empty.write("many.py", f"from nablaframe import record\nfor n in range(3): record(str(n), {version})")
        empty.python("many.py")
        empty.ok("seal")
    assert [path.read_bytes() for path in (empty / "evidence/script-text").iterdir()] == [
        (empty / "many.py").read_bytes()
    ]


def test_a_script_finds_its_own_report_from_anywhere(measured, tmp_path):
    measured.write("scripts/deep.py", "from nablaframe import record\nrecord('deep', 1)")
    (tmp_path / "other/evidence").mkdir(parents=True)
    measured.python(measured / "scripts/deep.py", cwd=tmp_path / "other")
    assert opened(measured).provenance("deep.json").command == "python scripts/deep.py"


def test_a_cluster_result_is_copied_home_with_its_sidecar_alone(measured, tmp_path):
    job = "from nablaframe import record\nrecord('job', 7)"
    measured.write("job.py", job)
    measured.write("../cluster/job.py", job)
    measured.python("job.py", cwd=tmp_path / "cluster", PATH="")  # and there is no git there
    for name in ("job.json", "job.json.provenance"):
        measured.write(f"evidence/jobs/{name}", (tmp_path / "cluster/evidence" / name).read_bytes())
    release = opened(measured)
    made = release.provenance("jobs/job.json")
    assert (made.commit, release.source(made.sources["job.py"])) == (None, job)


def test_a_notebook_keeps_the_cell_and_its_modules(measured):
    cell = "import helper\nfrom nablaframe import record\nrecord('cell', helper.mean([1, 3]))\n"
    session = "import IPython; s = IPython.InteractiveShell.instance(); s.run_cell('key = 1')\n"
    session += f"s.run_cell({cell!r}).raise_error()"
    measured.python("-c", session, JPY_SESSION_NAME="/home/ada/explore.ipynb", IPYTHONDIR=str(measured / ".ipython"))
    release = opened(measured)
    made = release.provenance("cell.json")
    assert (made.origin, made.recomputable) == ("notebook", False)
    assert release.source(made.sources["explore.ipynb"]) == cell
    measured.edit("helper.py", "sum", "max")
    assert "evidence/cell.json: is stale: helper.py has changed. Run the notebook's cell" in measured.fails("verify")


def test_a_script_that_ipython_runs_twice_is_read_twice(empty):
    empty.write("job.py", "from nablaframe import record\nrecord('x', 1)")
    session = "import IPython; run = IPython.InteractiveShell.instance().run_cell; run('%run job.py')\n"
    session += "open('job.py', 'a').write('; record(\"x\", 2)'); run('%run job.py')"
    empty.python("-c", session, IPYTHONDIR=str(empty / ".ipython"))
    release = opened(empty)
    assert (release.data("x.json"), release.provenance("x.json").command) == (2, "python job.py")


def test_twenty_processes_at_once(empty):
    empty.write("evidence/bars/b.json", "1")
    empty.ok("log", "bar", "b")
    empty.write(
        "job.py",
        """\
        import sys
        from nablaframe import add_outcome, record, record_folder
        n = int(sys.argv[1])
        record(f"seed/{n}", n)
        record("shared", n)
        record_folder("runs/shared", {"a.json": b"%d" % n, "b.json": b"%d" % n})
        add_outcome("b", True, case=str(n))
        """,
    )
    jobs = [subprocess.Popen([sys.executable, "job.py", str(n)], cwd=empty.root) for n in range(20)]
    assert [job.wait() for job in jobs] == [0] * 20
    release = opened(empty)
    assert [release.data(f"seed/{n}.json") for n in range(20)] == list(range(20))
    assert release.provenance("shared.json").arguments == ("job.py", str(release.data("shared.json")))
    assert release.data("runs/shared/a.json") == release.data("runs/shared/b.json")
    assert [entry.depth for entry in release.log] == list(range(1, 22))


def test_arrays_scalars_and_records_keep_their_values(empty):
    point = dataclasses.make_dataclass("Point", ["x"])
    value = {
        "transposed": np.arange(6).reshape(2, 3).T,
        "scalars": [np.float32(0.5), np.int64(9007199254740993), np.bool_(True), np.str_("a"), np.array(2.5)],
        np.int64(3): (point(np.float16(0.25)), collections.namedtuple("Pair", "a b")(1, None)),
        0.5: [math.inf, "\u2028</script>"],
    }
    record("lr-0.5", value)
    assert json.loads((empty / "evidence/lr-0.5.json").read_text()) == {
        "transposed": [[0, 3], [1, 4], [2, 5]],
        "scalars": [0.5, 9007199254740993, True, "a", 2.5],
        "3": [{"x": 0.25}, {"a": 1, "b": None}],
        "0.5": [math.inf, "\u2028</script>"],
    }


def test_jax_arrays(empty):
    jnp = pytest.importorskip("jax.numpy")
    matrix = jnp.asarray(np.array([[1, 2.5], [3, 4]], dtype=jnp.bfloat16).T)
    assert json.loads(record("m", matrix).read_text()) == [[1, 3], [2.5, 4]]
    assert load_file(record("m.safetensors", {"m": matrix}))["m"].tolist() == [[1, 3], [2.5, 4]]


@pytest.mark.parametrize("suffix", ["safetensors", "npz"])
def test_tensors_are_stored_by_value_and_repeatably(empty, suffix):
    arrays = {
        "t": np.arange(6.0).reshape(2, 3).T,
        "every other": np.arange(6)[::2],
        "one": np.float32(2),
        "big": np.array([1, 2], ">i4"),
    }
    path = record(f"w.{suffix}", arrays)
    loaded = load_file(path) if suffix == "safetensors" else np.load(path)
    assert {key: loaded[key].tolist() for key in arrays} == {key: array.tolist() for key, array in arrays.items()}
    assert encode(f"w.{suffix}", arrays)[1] == path.read_bytes()


def test_a_data_frame_becomes_rows(empty):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"model": ["a", "a", "b"], "seed": [0, 1, 0], "loss": [1.0, 2.0, 4.0]})
    record("rows.csv", frame[frame.seed == 0])
    record("means", frame.groupby("model")[["loss"]].mean())
    record("series", frame.groupby("seed").loss.max())
    release = opened(empty)
    assert release.data("rows.csv") == [{"model": "a", "seed": 0, "loss": 1}, {"model": "b", "seed": 0, "loss": 4}]
    assert release.data("means.json") == [{"model": "a", "loss": 1.5}, {"model": "b", "loss": 4}]
    assert release.data("series.json") == {"0": 4, "1": 2}


def test_a_figure_is_the_same_bytes_each_time(empty):
    from matplotlib.figure import Figure

    def draw():
        axes = Figure(figsize=(1, 1)).subplots()
        axes.plot([1, 2])
        return axes

    assert b"<svg" in record("plot", draw().figure).read_bytes()
    assert record("again", draw()).read_bytes() == (empty / "evidence/plot.svg").read_bytes()
    assert record("plot.png", draw()).read_bytes().startswith(b"\x89PNG")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(JSON)
def test_what_is_recorded_reads_back(value):
    assert parse_data(*encode("x", value)) == value
    assert parse_data(*encode("x.jsonl", [value, value])) == [value, value]


@pytest.mark.parametrize(
    ("name", "value", "options", "message"),
    [
        ("../x", 1, {}, "not a plain name"),
        (".env", 1, {}, "hidden"),
        ("manifest", 1, {}, "keeps for itself"),
        ("decision-log/x", 1, {}, "keeps for itself"),
        ("x", {"a": [{1, 2}]}, {}, "x.json#/a/0: is a set"),
        ("x", {1: 0, "1": 0}, {}, "two keys"),
        ("x", np.array([1j]), {}, "complex"),
        ("x.safetensors", {"a": ["text"]}, {}, "not an array of real numbers"),
        ("x.safetensors", np.eye(2), {}, "dict of arrays"),
        ("x.csv", {"a": 1}, {}, "flat rows"),
        ("x.png", [1], {}, "matplotlib"),
        ("x", 1, {"tag": "proven"}, "unknown tag"),
        ("x", 1, {"tolerance": -1}, "tolerance"),
        ("x", 1, {"inputs": "absent.csv"}, "does not exist"),
        ("x", 1, {"bars": ["late"]}, "not a registered bar"),
    ],
)
def test_a_bad_call_is_explained_and_writes_nothing(empty, name, value, options, message):
    with pytest.raises(UserError, match=message):
        record(name, value, **options)
    assert empty.snapshot() == {}


def test_an_input_must_be_unambiguous_and_not_the_result(empty):
    record("runs/a", 1)
    empty.write("runs/checkpoint", "1")
    with pytest.raises(UserError, match=r"could mean evidence/runs or runs.*resolve"):
        record("x", 1, inputs=["runs"])
    record("y", 1, inputs=[Path("runs").resolve()])
    with pytest.raises(UserError, match="its own input"):
        record("x", 1, inputs=empty.root)
    with pytest.raises(UserError, match="its own input"):
        record("runs/b", 1, inputs=[evidence_folder() / "runs"])


def test_a_folder_has_one_record_and_is_replaced_whole(empty):
    record_folder("runs/0", {"a.json": b"1", "old.json": b"1"})
    record("runs/0/extra", 5)
    record_folder("runs/0", {"a.json": b"2", "sub/b.json": b"3"}, command="replay it", seconds=60, tag="feasibility")
    release = opened(empty)
    assert {name: (entry.tag, entry.provenance) for name, entry in release.files.items()} == {
        "runs/0/a.json": ("feasibility", "runs/0/folder.provenance"),
        "runs/0/sub/b.json": ("feasibility", "runs/0/folder.provenance"),
        "runs/0/extra.json": ("recorded", "runs/0/extra.json.provenance"),
    }
    made = release.provenance("runs/0/a.json")
    assert (made.sources, made.quick, made.recompute, made.seconds) == ({}, False, "replay it", 60)
    with pytest.raises(UserError, match="already belongs"):
        record("runs/0/a", 1)


def test_a_full_disk_leaves_the_earlier_state(empty, monkeypatch):
    record("x", 1)
    empty.ok("seal")
    before, synced = empty.snapshot(), []

    def sync(_):
        synced.append(1)
        if len(synced) % 2 == 0:
            raise OSError(28, "No space left on device")

    empty.write("evidence/y.json", "1")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(OSError, match="No space"):
            record("x", 2)
        assert "No space" in empty.fails("seal")
    (empty / "evidence/y.json").unlink()
    assert empty.snapshot() == before


@pytest.mark.parametrize("renames", range(6))
def test_a_kill_at_any_rename_is_finished_by_the_next_seal(empty, renames):
    record("x", 1)
    empty.ok("seal")
    code = f"""
import os
from nablaframe.evidence import record, seal
count, replace = iter(range(99)), os.replace
os.replace = lambda *paths: os._exit(9) if next(count) == {renames} else replace(*paths)
record("x", 2)
seal(".")
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=empty.root).returncode == 9
    assert opened(empty).data("x.json") == (1 if renames == 0 else 2)
    assert not list((empty / "evidence").glob(".*"))


def test_a_machine_without_git_keeps_the_rest_of_the_provenance(empty):
    empty.write("m.py", "from nablaframe import record\nrecord('a', 1)\n")
    empty.git("init")
    empty.git("add", ".")
    empty.git("commit", "-m", "Start")
    empty.python("m.py", PATH="")
    made = json.loads((empty.root / "evidence/a.json.provenance").read_bytes())
    assert (made["script"], made.get("commit")) == ("m.py", None)
