import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import filelock
import jax
import numpy as np
import optax
import pytest

from nablaframe.cli import main
from nablaframe.errors import UserError
from nablaframe.meters.ledger import ledger
from nablaframe.meters.named import named_meter
from nablaframe.model import initialize, load
from nablaframe.model import run as run_model
from nablaframe.training import branches as branches_module
from nablaframe.training.branches import FRESH, branches
from nablaframe.training.gradient import loss_and_gradient
from nablaframe.training.run import Run
from nablaframe.training.trainer import train
from nablaframe.zoo import Task, load_task

FILE = Path(__file__).with_name("counting.py")
TASK = load_task(str(FILE))
LOSS = named_meter("loss", TASK)
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(TASK, 0, folder, 60)
    return folder


@pytest.fixture
def steps_taken(monkeypatch):
    taken, advance = [], branches_module.advance

    def counting(*arguments):
        for state, losses in advance(*arguments):
            taken.append(len(losses))
            yield state, losses

    monkeypatch.setattr(branches_module, "advance", counting)
    return taken


def test_arms_equal_a_plain_loop_over_the_batches_that_remain(tmp_path):
    """The plain loop looks each batch's rate up itself. The gap lies in the warm-up, where a wrong clock shows."""
    rate = optax.warmup_cosine_decay_schedule(0.0, 1e-3, 10, 600, 1e-4)
    adam, gradient = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(0.9, 0.95)), loss_and_gradient

    @jax.jit
    def step(model, moments, batch, size):
        updates, moments = adam.update(gradient(model, batch)[1], moments)
        return jax.tree.map(lambda w, u: w - size * (u + 0.1 * w * (w.ndim == 2)), model, updates), moments

    def plain(seeds):
        model = initialize(TASK.model, seed=0)
        moments = adam.init(model)
        for index, seed in seeds.items():
            model, moments = step(model, moments, TASK.batch(seed, index), rate(index))
        return model

    def gap(state, model):
        return np.abs(state.model.wte - model.wte).max()

    own = dict.fromkeys(range(12), 0)
    with branches(TASK, 0, tmp_path) as tree:
        without, fresh = tree.without(range(3, 7), 12), tree.replacing(range(3, 7), 1, 12)
    assert without.step == fresh.step == 12
    assert gap(without, plain({index: 0 for index in own if not 3 <= index < 7})) < 1e-6
    assert gap(fresh, plain(own | dict.fromkeys(range(3, 7), FRESH + 1))) < 1e-6
    assert min(gap(without, plain(own)), gap(fresh, plain(own))) > 1e-4


def test_the_loss_meter_is_the_cross_entropy_at_the_tasks_positions(run):
    model, windows = load(run), TASK.windows("score", 1024)
    logits = run_model(model, windows[:, :-1])["logits"][:, 5]
    expected = optax.softmax_cross_entropy_with_integer_labels(logits, windows[:, 6]).mean()
    assert LOSS(model) == pytest.approx(float(expected), 1e-5)


def test_it_finds_the_only_batches_that_teach_a_fact(tmp_path):
    class Planted(Task):
        def batch(self, seed, step):
            windows = super().batch(seed, step)
            return windows[:, ::-1] if seed == 0 and 40 <= step < 60 else windows

    task = Planted(**vars(TASK))
    backwards = named_meter("loss", replace(TASK, sample=lambda random, count: TASK.sample(random, count)[:, ::-1]))
    train(task, 0, tmp_path / "run", 0)
    found = ledger(tmp_path / "run", backwards, range(20, 80), 3, 2, task=task, cache=tmp_path)
    harm = [min(arm.reading for arm in [g.left_out, *g.fresh]) - found.baseline.reading for g in found.groups]
    assert harm[1] > 0.05 and max(harm[0], harm[2]) < harm[1] / 5


def test_nothing_left_out_is_the_run_and_nothing_trains_twice(run, tmp_path, steps_taken):
    found = ledger(run, LOSS, range(35, 50), 2, 2, read_at=60, task=TASK, cache=tmp_path)
    assert found.is_the_run
    assert found.nothing_left_out.state_hash == found.baseline.state_hash == Run(run).description()["state_hash"]
    assert found.baseline.reading == LOSS(load(run))
    assert [(group.start, group.stop) for group in found.groups] == [(35, 42), (42, 50)]
    assert (
        len({arm.state_hash for group in found.groups for arm in [found.baseline, group.left_out, *group.fresh]}) == 7
    )
    assert sum(steps_taken) == 60 + 25 + (18 + 2 * 25) + (10 + 2 * 18)
    steps_taken.clear()
    again = ledger(run, named_meter("probe:token(p)", TASK), range(35, 50), 2, 2, read_at=60, task=TASK, cache=tmp_path)
    assert not steps_taken and again.groups[1].fresh[1].state_hash == found.groups[1].fresh[1].state_hash


def test_an_interrupted_baseline_resumes(tmp_path, steps_taken, monkeypatch):
    def interrupted(self, seed, step, batch=Task.batch):
        if step == 520:
            raise KeyboardInterrupt
        return batch(self, seed, step)

    with branches(TASK, 0, tmp_path / "whole") as tree:
        whole = tree.baseline(600).hash()
    with branches(TASK, 0, tmp_path / "broken") as tree:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Task, "batch", interrupted)
            tree.baseline(600)
        (tree.folder / "baseline-0000000550").mkdir()  # As a kill during a save leaves it.
        steps_taken.clear()
        assert tree.baseline(600).hash() == whole and sum(steps_taken) == 100


def test_a_run_from_another_machine_gets_a_baseline_of_its_own(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    described = Run(copy).description() | {"state_hash": "0" * 64}
    (copy / "run.json").write_text(json.dumps(described))
    with pytest.raises(UserError, match="another hash at step 60"):
        ledger(copy, LOSS, range(50, 60), 1, 0, task=TASK, cache=tmp_path)
    (copy / "run.json").write_text(json.dumps(described | {"machine": {"processor": "other"}}))
    found = ledger(copy, LOSS, range(50, 60), 1, 0, task=TASK, cache=tmp_path)
    assert not found.is_the_run and found.nothing_left_out == found.baseline


def test_a_sampler_with_a_memory_is_caught(tmp_path):
    class Forgetful(Task):
        def batch(self, seed, step):
            seen.append(step)
            return super().batch(seed + (seen.count(step) if step else 0), step)

    seen, task = [], Forgetful(**vars(TASK))
    train(task, 0, tmp_path / "run", 0)
    with pytest.raises(UserError, match="leaving nothing out doesn't give"):
        ledger(tmp_path / "run", LOSS, range(5, 10), 1, 0, task=task, cache=tmp_path)


def test_one_process_at_a_time(tmp_path):
    with branches(TASK, 0, tmp_path) as tree:
        lock = filelock.FileLock(tree.folder / ".lock")
    with lock, pytest.raises(UserError, match="another process"), branches(TASK, 0, tmp_path):
        pass


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--from 50 --to 40", "from 50 to 40"),
        ("--to 601", "<= 600"),
        ("--read-at 59", "read at step 59"),
        ("--from 55 --groups 6", "5 batches don't make 6 groups"),
        ("--meter swap", "It has: loss, accuracy, probe:token(p)."),
    ],
)
def test_bad_options_train_nothing(run, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["ledger", str(run), "--task", str(FILE), *options.split()]) == 1
    assert message in capsys.readouterr().err and not Path("runs").exists()


def test_the_manual_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FILE, tmp_path)
    page = (ROOT / "docs" / "ledger.md").read_text()
    for line in re.findall(r"```sh\n(.*?)```", page, re.S)[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0
    assert "It is the run, bit for bit." in capsys.readouterr().out
    assert main([*shlex.split(line)[1:], "--record", "ledgers/early"]) == 0
    capsys.readouterr()
    command = json.loads(Path("evidence/ledgers/early/folder.provenance").read_text())["command"]
    assert main([*shlex.split(command)[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads(Path("evidence/ledgers/early/ledger.json").read_text())
    scope = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], scope)
    assert len(scope["found"].groups) == 4
