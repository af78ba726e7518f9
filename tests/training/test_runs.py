import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import filelock
import pytest

from nablaframe.cli import main
from nablaframe.errors import UserError
from nablaframe.meters.behaviour import accuracy
from nablaframe.model import initialize, load, save
from nablaframe.training import run as run_module
from nablaframe.training.replay import replay
from nablaframe.training.trainer import train
from nablaframe.zoo import load_task

FILE = str(Path(__file__).with_name("counting.py"))
TASK = load_task(FILE)
COMMAND = [sys.executable, "-m", "nablaframe", "train"]
PLAIN_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PJRT_NPROC"}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, train(TASK, 0, folder).hash()


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "run")


def test_a_users_task_is_learned(finished):
    assert accuracy(load(finished[0]), TASK, 64) == 1 > accuracy(initialize(TASK.model, seed=0), TASK, 64)


def test_stopping_and_resuming_leaves_the_same_files(finished, tmp_path):
    for steps in (0, 7, 20, 333, None, None):
        train(TASK, 0, tmp_path, steps)
    assert contents(tmp_path) == contents(finished[0])


@pytest.mark.parametrize("writes", range(8))
def test_a_full_disk_at_any_write_loses_nothing(finished, tmp_path, monkeypatch, writes):
    allowed, real = iter(range(writes)), os.fsync

    def fsync(descriptor):
        if next(allowed, None) is None:
            raise OSError(28, "No space left on device")
        real(descriptor)

    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space"):
        patched.setattr(os, "fsync", fsync)
        train(TASK, 0, tmp_path)
    train(TASK, 0, tmp_path, 30)
    lines = (tmp_path / "events.jsonl").read_text().splitlines()
    assert lines == (finished[0] / "events.jsonl").read_text().splitlines()[:4]


def test_a_killed_run_resumes_to_the_same_hash(finished, tmp_path):
    with subprocess.Popen([*COMMAND, FILE, "--seed", "0", "--out", tmp_path], env=PLAIN_ENVIRONMENT) as process:
        while process.poll() is None and len(list(tmp_path.glob("checkpoints/weights-*"))) < 3:
            time.sleep(0.002)
        process.kill()
    assert not (tmp_path / "model.safetensors").exists()
    assert train(TASK, 0, tmp_path).hash() == finished[1]


def test_one_core_and_all_give_the_same_hash(tmp_path):
    def last_word(name, *prefix):
        command = [*prefix, *COMMAND, "induction", "--seed", "0", "--steps", "3", "--out", tmp_path / name]
        return subprocess.run(command, env=PLAIN_ENVIRONMENT, capture_output=True, check=True).stdout.split()[-1]

    one = last_word("one", "taskset", "-c", str(min(os.sched_getaffinity(0))))
    assert len(one) == 64 and one == last_word("all")


def test_replay_agrees_and_can_disagree(copy, finished, capsys):
    assert main(["replay", str(copy), "--task", FILE]) == 0
    assert finished[1] in capsys.readouterr().out
    save(initialize(TASK.model, seed=1), copy)
    assert "other weights" in replay(copy, TASK).message
    lines = (copy / "events.jsonl").read_text().splitlines()
    lines[2] = json.dumps(json.loads(lines[2]) | {"state_hash": "0" * 64})
    (copy / "events.jsonl").write_text("\n".join(lines))
    outcome = replay(copy, TASK)
    assert (outcome.agrees, outcome.step) == (False, 20)


def test_on_another_machine_replay_compares_losses(copy):
    edit_json(copy / "run.json", machine=run_module.this_machine() | {"processor": "Another"})
    outcome = replay(copy, TASK)
    assert outcome.agrees and outcome.compared == "losses" and "processor Another" in outcome.message
    edit_json(copy / "run.json", first_losses=[2.0] * 20)
    assert not replay(copy, TASK).agrees


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-99] + b"\x01" + data[-98:]])
def test_a_damaged_checkpoint_is_named_and_the_one_before_serves(copy, finished, damage):
    state = max(copy.glob("checkpoints/state-*"))
    state.write_bytes(damage(state.read_bytes()))
    before = contents(copy)
    with pytest.raises(UserError, match=rf"{state.name}.*Delete it.*state-00000500"):
        train(TASK, 0, copy)
    assert contents(copy) == before
    state.unlink()
    assert train(TASK, 0, copy).hash() == finished[1]


def test_a_diverging_loss_stops_the_run_and_keeps_its_checkpoints(tmp_path):
    with pytest.raises(UserError, match="diverged at step"):
        train(replace(TASK, recipe=replace(TASK.recipe, peak_rate=1e4)), 0, tmp_path)
    assert [event.step for event in run_module.Run(tmp_path).events()] == [0]


def test_nothing_is_overwritten(copy, tmp_path):
    before = contents(copy)
    other_sampler = replace(TASK, sample=lambda random, count: TASK.sample(random, count)[::-1])
    for message, arguments in {
        "another seed": (TASK, 1, copy),
        "another first_batch": (other_sampler, 0, copy),
        "already reached step 600": (TASK, 0, copy, 10),
        "not a run": (TASK, 0, tmp_path),
    }.items():
        with pytest.raises(UserError, match=message):
            train(*arguments)
    assert contents(copy) == before
    with filelock.FileLock(copy / ".lock"), pytest.raises(UserError, match="another process"):
        train(TASK, 0, copy)


def test_mistakes_get_one_line(copy, capsys):
    (copy / "run.json").write_text('{"task": ')
    for arguments, message in [
        (["train", "twohop", "--seed", "0"], "Did you mean two-hop?"),
        (["replay", str(copy)], "run.json"),
    ]:
        assert main(arguments) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
