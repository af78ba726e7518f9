"""Today's code retrains the committed runs' first steps, and measures their last checkpoints as recorded."""

import json
import shutil
from pathlib import Path

import pytest

from nablaframe.errors import UserError
from nablaframe.evidence import leaves
from nablaframe.model import load
from nablaframe.studies.pipeline import plan
from nablaframe.studies.pipeline.runs import checkpoints
from nablaframe.studies.pipeline.timeline import measure_checkpoint
from nablaframe.training.replay import replay
from nablaframe.zoo import load_task

RUNS = Path(__file__).parents[2] / "evidence" / "runs"


@pytest.mark.parametrize("task", sorted(path.name for path in RUNS.iterdir()))
def test_the_first_steps_retrain(task):
    outcome = replay(RUNS / task / "seed-0", steps=load_task(task).recipe.checkpoints[1])
    assert outcome.agrees and outcome.step >= 20, outcome.message


@pytest.mark.parametrize(
    "weights", sorted(RUNS.glob("*/*/model.safetensors")), ids=lambda path: "/".join(path.parts[-3:-1])
)
def test_the_last_checkpoint_measures_as_recorded(weights):
    recorded = json.loads(weights.with_name("timeline.json").read_text())["checkpoints"][-1]
    measured = measure_checkpoint(load(weights.parent), load_task(weights.parents[1].name))
    expected = dict(leaves(recorded))
    found = dict(leaves(json.loads(json.dumps({"step": recorded["step"], **measured}))))
    assert found == pytest.approx(expected, abs=0.01)


def test_checkpoints_that_are_not_the_released_runs_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("NABLAFRAME_REPORT", str(tmp_path))
    released = tmp_path / "evidence/runs/modular-addition/seed-0"
    released.parent.mkdir(parents=True)
    shutil.copytree(checkpoints("modular-addition", 0, 1).folder, released)
    assert checkpoints("modular-addition", 0, 1).events()
    (released / "events.jsonl").write_text('{"step": 0, "loss": null, "state_hash": "another"}\n')
    with pytest.raises(UserError, match="not the release's run"):
        checkpoints("modular-addition", 0, 1)


def test_measure_has_nothing_left_to_do():
    assert [title for step in plan.STEPS for title in step.pending()] == []
