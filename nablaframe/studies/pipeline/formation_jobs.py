"""The jobs that need checkpoints: neurons' names across formation, and the envelopes of the specimens' names."""

import time
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nablaframe import evidence_folder, record_folder
from nablaframe.meters.envelopes import read_name
from nablaframe.meters.naming import name_units
from nablaframe.meters.renaming import BestNames
from nablaframe.meters.units import Neurons
from nablaframe.model.storage import json_bytes, read_object
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.studies.pipeline.dictionary_jobs import again, recorded
from nablaframe.studies.pipeline.planted import computed_variable, samples
from nablaframe.studies.pipeline.runs import checkpoints
from nablaframe.studies.pipeline.shelf import FORMING, Entry, envelope_folder, names_folder, specimens
from nablaframe.studies.pipeline.steps import Jobs
from nablaframe.zoo import load_task

NAMED_CHECKPOINTS = 5  # At most, evenly spread from the first of formation to the last.
ENVELOPE_INSTANCES = 1024


def missing_names(tasks: tuple[str, ...] = FORMING) -> Jobs:
    included, jobs = Catalog().data("results/included.json"), Jobs()
    for task in tasks:
        for seed in included[task]["seeds"]:
            first, last = included[task]["formation"][str(seed)]
            path = evidence_folder() / names_folder(task, seed) / "names.json"
            steps = read_object(path)["steps"] if recorded(names_folder(task, seed)) else [None]
            if (steps[0], steps[-1]) != (first, last):
                jobs[f"neurons' names of {task} seed {seed}"] = partial(add_names, task, seed, first, last)
    return jobs


def add_names(name: str, seed: int, first: int, last: int) -> None:
    task, run, started = load_task(name), checkpoints(name, seed), time.process_time()
    inside = [step for step in task.recipe.checkpoints if first <= step <= last]
    steps = sorted({inside[round(index)] for index in np.linspace(0, len(inside) - 1, NAMED_CHECKPOINTS)})
    neurons = [Neurons(block) for block in range(task.model.layers)]
    namings = [name_units(run.checkpoint(step), samples(name), neurons) for step in steps]
    best = [BestNames.of(each) for each in namings]
    tensors: dict[str, NDArray[Any]] = {  # Each is [checkpoint, block, neuron].
        "description": np.array([each.description for each in best], np.uint8),
        "value": np.array([each.value for each in best], np.uint8),
        "f1": np.array([each.f1 for each in best], np.float32),
    }
    index = {"steps": steps, "descriptions": namings[0][0].names.descriptions}
    record_folder(
        names_folder(name, seed),
        {"names.json": json_bytes(index), "names.safetensors": safetensors.numpy.save(tensors)},
        command=again(names_folder(name, seed), "forming_names"),
        seconds=time.process_time() - started,
        inputs=[evidence_folder() / run_name(name, seed) / "run.json"],
    )


def missing_envelopes(tasks: tuple[str, ...] = FORMING) -> Jobs:
    return {f"envelope of {task}": partial(add_envelope, task) for task in tasks if not recorded(envelope_folder(task))}


def add_envelope(task: str) -> None:
    catalog = Catalog()
    subject, planted = specimens(catalog, task)[0], computed_variable(catalog, task)
    run, started = checkpoints(task, subject.seed), time.process_time()
    (naming,) = name_units(subject.model(catalog), planted.samples(), [subject.open(catalog, "sae", planted.block)])
    models = ((step, run.checkpoint(step)) for step in load_task(task).recipe.checkpoints)
    readings = read_name(models, naming.sets(planted.variable), planted.swaps(ENVELOPE_INSTANCES).in_order())
    rows = [asdict(each) for each in readings]
    value = {"seed": subject.seed, "variable": planted.variable, "block": planted.block, "rows": rows}
    inputs = [f"{run_name(task, subject.seed)}/run.json", subject.name(Entry("sae", planted.block))]
    record_folder(
        envelope_folder(task),
        {"readings.json": json_bytes(value)},
        command=again(envelope_folder(task), "envelopes"),
        seconds=time.process_time() - started,
        inputs=[evidence_folder() / each for each in inputs],
    )
