"""The induction seeds that were left out: the job that trains one on, and what is read off it as it goes."""

import time
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import jax.numpy as jnp

from nablaframe import evidence_folder, record_folder
from nablaframe.meters.behaviour import accuracy
from nablaframe.meters.induction_heads import attention_to_targets
from nablaframe.meters.recency import exchange
from nablaframe.model import GPT
from nablaframe.model.storage import json_bytes
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.studies.pipeline.dictionary_jobs import recorded
from nablaframe.studies.pipeline.steps import Jobs
from nablaframe.training.progress import progress
from nablaframe.training.run import identity, this_machine
from nablaframe.training.stepper import State, advance
from nablaframe.zoo.induction import TASK

WINDOWS = 128  # Each has 31 mechanism positions.
INSTANCES = 512


def slow_seeds(catalog: Catalog) -> list[int]:
    return [seed for seed in catalog.trained(TASK.name) if seed not in catalog.included(TASK.name)]


def continued_name(seed: int) -> str:
    return f"continued/{TASK.name}/seed-{seed}"


def route(model: GPT, back: int) -> dict[str, Any]:
    """Whether the model looks the current token up."""
    attention = float(attention_to_targets(model, TASK.windows("score", WINDOWS)).max())
    return {"attention": attention, **asdict(exchange(model, TASK.windows("score", INSTANCES), back))}


def missing_continuations() -> Jobs:
    return {
        f"induction seed {seed}, trained on": partial(add_continuation, seed)
        for seed in slow_seeds(Catalog())
        if not recorded(continued_name(seed))
    }


def add_continuation(seed: int) -> None:
    catalog, started = Catalog(), time.process_time()
    bar, first = catalog.bar("slow_seeds"), TASK.recipe.steps
    last = first + bar["more_steps"]
    task = replace(TASK, recipe=replace(TASK.recipe, steps=last, final_rate=TASK.recipe.peak_rate))
    # The release keeps no optimizer, so its moments and warm-up start afresh, while the batches go on from `first`.
    state = State(catalog.model(TASK.name, seed), State.initial(task, seed).optimizer, jnp.asarray(first, jnp.int32))
    rows = []
    with progress(f"induction seed {seed}", last, first) as report:
        for stop in range(first, last + 1, bar["every"]):
            for reached, losses in advance(task, seed, state, stop):
                state = reached
                report(int(state.step), float(losses.mean()))
            rows.append({"step": stop, "accuracy": accuracy(state.model, TASK, WINDOWS)})
            if rows[-1]["accuracy"] >= bar["accuracy"]:
                break
    end = route(state.model, catalog.bar("plateau")["exchange"])
    run = {**identity(task, seed), "machine": this_machine(), "state_hash": state.hash()}
    record_folder(
        continued_name(seed),
        {"timeline.json": json_bytes({**run, "checkpoints": rows, "end": end})},
        command=f"rm -r evidence/{continued_name(seed)} && nablaframe measure slow_seeds",
        seconds=time.process_time() - started,
        inputs=[evidence_folder() / run_name(TASK.name, seed) / "model.safetensors"],
        bars=["slow_seeds"],
        tag="feasibility",
    )
