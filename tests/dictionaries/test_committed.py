"""The release's dictionaries belong to today's code."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from nablaframe.dictionaries import Recipe, load, sae, train
from nablaframe.meters.ablation import fidelity
from nablaframe.studies.pipeline import dictionary_jobs, formation_jobs
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.shelf import TASKS, Entry, entries, specimens, subjects
from nablaframe.zoo import load_task

ROOT = Path(__file__).parents[2]


@pytest.fixture
def catalog(monkeypatch):
    monkeypatch.setenv("NABLAFRAME_REPORT", str(ROOT))
    return Catalog()


def test_no_dear_job_is_left_to_do(catalog):
    assert not dictionary_jobs.missing_dictionaries() and not dictionary_jobs.missing_retraining()
    assert not formation_jobs.missing_names() and not formation_jobs.missing_envelopes()


@pytest.mark.parametrize("task", TASKS)
def test_each_has_today_s_recipe_and_fits_its_model_and_site(catalog, task):
    for subject in subjects(catalog, task):
        model = subject.model(catalog)
        for entry in entries(catalog, subject):
            dictionary = load(catalog.open(subject.name(entry)), model, entry.site)
            assert dictionary.fingerprint and dictionary.training["recipe"] == asdict(Recipe())


@pytest.mark.parametrize("role", [0, 1])
def test_the_first_steps_retrain(catalog, role):
    subject = specimens(catalog, "modular-addition")[role]
    # So short a fall leaves the first steps' rates as they are in the full schedule.
    recipe, tokens = replace(Recipe(), steps=10, fall=0.01), dictionary_jobs.pool_tokens(subject.task)
    (again,) = train(subject.model(catalog), tokens, [sae(0)], recipe)
    stored = subject.open(catalog, "sae", 0).training["first_losses"]
    assert again.training["first_losses"] == pytest.approx(stored, rel=1e-3)


def test_a_gate_s_reconstruction_is_measured_again(catalog):
    subject, task = specimens(catalog, "induction")[0], load_task("induction")
    rows = json.loads((ROOT / "evidence/gates/g5_3.json").read_bytes())["rows"]
    (row,) = (row for row in rows if (row["task"], row["model"], row["block"]) == ("induction", "trained", 1))
    dictionary = load(catalog.open(subject.name(Entry("transcoder", 1))), subject.model(catalog))
    found = fidelity(
        subject.model(catalog), dictionary, task.windows("fit", 128), task.windows("score", 128), task.positions
    )
    assert (found.fvu, found.ablation_cost) == pytest.approx((row["fvu"], row["ablation_cost"]), rel=0.01)
