import hashlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from nablaframe.cli import main
from nablaframe.errors import UserError
from nablaframe.model import run
from nablaframe.training.run import Run
from nablaframe.training.traces import Trace
from nablaframe.zoo import load_task

COUNTING = str(Path(__file__).parents[1] / "training" / "counting.py")
HOOK = "blocks.0.hook_resid_post"


def filled(folder, steps=3):
    trace = Trace(folder, create=True)
    for step in range(steps):
        trace.record(step, {HOOK: np.full((2, 3), step, np.float32), "logits": np.arange(4) + step}, loss=step / 2)
    return trace


def test_a_tensor_comes_back_by_step_and_hook_with_the_hash_of_its_bytes(tmp_path):
    turned = np.arange(6, dtype=np.float32).reshape(2, 3).T
    filled(tmp_path).record(np.int64(7), {HOOK: turned}, loss=np.float32(0.5), tokens=np.arange(2))
    trace = Trace(tmp_path)
    assert trace.steps() == [0, 1, 2, 7]
    assert trace.tensor(7, HOOK).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert trace.values(7) == {"loss": 0.5, "tokens": [0, 1]}
    line = json.loads((tmp_path / "events.jsonl").read_text().splitlines()[-1])
    assert line["tensors"][HOOK]["sha256"] == hashlib.sha256(turned.tobytes()).hexdigest()
    assert safetensors.numpy.load_file(tmp_path / "7-3.safetensors")[HOOK].shape == (3, 2)


def test_cut_at_any_byte_it_opens_with_every_whole_event_and_goes_on(tmp_path):
    filled(tmp_path)
    whole = (tmp_path / "events.jsonl").read_bytes()
    for cut in range(len(whole)):
        (tmp_path / "events.jsonl").write_bytes(whole[:cut])
        assert Trace(tmp_path).steps() == list(range(whole[:cut].count(b"\n")))
        if cut % 97 == 0:
            assert filled(tmp_path).tensor(2, "logits").tolist() == [2, 3, 4, 5]
            assert (tmp_path / "events.jsonl").read_bytes() == whole


def test_two_writers_killed_in_mid_write_leave_whole_events(tmp_path):
    code = (
        "import itertools, sys, numpy; from nablaframe.training.traces import Trace\n"
        "trace = Trace(sys.argv[1], create=True)\n"
        "for step in itertools.count(int(sys.argv[2]), 2):\n"
        "    trace.record(step, {'x': numpy.full(5000, step)}); print(step, flush=True)"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", code, tmp_path, first], stdout=subprocess.PIPE) for first in "01"
    ]
    acknowledged = []
    for writer in writers:
        with writer:
            acknowledged += [int(writer.stdout.readline()) for _ in range(10)]
            writer.kill()
    trace = Trace(tmp_path)
    assert set(acknowledged) <= set(trace.steps())
    assert all((trace.tensor(step, "x") == step).all() for step in trace.steps())


def test_a_damaged_tensor_is_named_and_the_others_still_read(tmp_path):
    trace, shard = filled(tmp_path), tmp_path / "1-1.safetensors"
    one = np.float32(1).tobytes()
    shard.write_bytes(shard.read_bytes().replace(one, one[::-1], 1))
    (tmp_path / "2-2.safetensors").unlink()
    with pytest.raises(UserError, match=f"1-1.safetensors: {HOOK} does not match its hash"):
        trace.tensor(1, HOOK)
    with pytest.raises(UserError, match=r"2-2\.safetensors: it is missing or damaged"):
        trace.tensor(2, HOOK)
    assert trace.tensor(1, "logits").tolist() == [1, 2, 3, 4]


def test_what_is_recorded_cannot_change(tmp_path):
    trace = filled(tmp_path)
    trace.record(0, gap=float("nan"))
    trace.record(0, gap=float("nan"))
    with pytest.raises(UserError, match="step 1 already has another logits"):
        trace.record(1, {"logits": np.zeros(4), "new": np.zeros(1)})
    with pytest.raises(UserError, match="step 1 already has another loss"):
        trace.record(1, loss=3)
    assert len(trace.events()) == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [(b'{"step": 0, "loss": 1}\n', "events.jsonl:1: it is damaged"), (b'{"format": 2}\n', "a later version")],
)
def test_another_log_is_refused_and_left_alone(tmp_path, line, message):
    with pytest.raises(UserError, match="it is not a trace"):
        Trace(tmp_path)
    (tmp_path / "events.jsonl").write_bytes(line)
    with pytest.raises(UserError, match=message):
        Trace(tmp_path, create=True)
    assert (tmp_path / "events.jsonl").read_bytes() == line


def test_training_records_each_checkpoint_and_keeps_its_hash(tmp_path, capsys):
    def train(folder, steps, *more):
        assert main(["train", COUNTING, "--seed", "0", "--steps", steps, "--out", str(tmp_path / folder), *more]) == 0
        return capsys.readouterr().out.split()[-1]

    plain = train("plain", "30")
    train("traced", "10")
    assert train("traced", "30", "--trace", HOOK) == plain
    assert not (tmp_path / "plain" / "trace").exists()
    trace, tokens = Trace(tmp_path / "traced" / "trace"), load_task(COUNTING).windows("score", 1)[:, :-1]
    assert trace.steps() == [0, 10, 20, 30]
    expected = run(Run(tmp_path / "plain").checkpoint(20), tokens, read=[HOOK])[HOOK]
    assert np.array_equal(trace.tensor(20, HOOK), expected)
    assert trace.values(30)["state_hash"] == plain
