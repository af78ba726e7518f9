"""The dial's dear measurements. The bars list the settings, and the release keeps what was measured, not weights."""

import time
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from nablaframe import evidence_folder, record_folder
from nablaframe.checks.removal import removal_check
from nablaframe.meters.behaviour import accuracy
from nablaframe.meters.class_means import mean_swap
from nablaframe.meters.edges import measure_edge
from nablaframe.meters.identity import relative_write
from nablaframe.meters.samples import task_samples
from nablaframe.meters.swaps import intermediate_swaps
from nablaframe.model import Dial, twin
from nablaframe.model.interface import residual_after
from nablaframe.model.storage import json_bytes
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.dictionary_jobs import recorded
from nablaframe.studies.pipeline.steps import Jobs
from nablaframe.training.run import Run
from nablaframe.training.trainer import train
from nablaframe.zoo import load_task, two_hop

INSTANCES, FIT_WINDOWS = 512, 2048
CARRY, ROWS = "dial/carry", "rows.json"
REMOVAL_BARS = ("dial_removal", "dial_removal_own_rate", "dial_removal_own_rate_modular", "dial_removal_own_rate_norms")


def removal_name(task: str, part: str) -> str:
    return f"dial/{task}/{part}"


def missing_removals() -> Jobs:
    bars = {name: Catalog().bar(name) for name in REMOVAL_BARS}
    return {
        f"{task}, {part}": partial(add_removals, name, task, part)
        for name, bar in bars.items()
        for task in bar["steps"]
        for part in bar["parts"]
        if not recorded(removal_name(task, part))
    }


def missing_carry() -> Jobs:
    return {"the twin's carry across the dial": add_carry} if not recorded(CARRY) else {}


def add_removals(bar_name: str, name: str, part: str) -> None:
    """One job trains all of a part's seeds, since they share a compiled step."""
    bar, plain, started = Catalog().bar(bar_name), load_task(name), time.process_time()
    faster, recipe = bar["rate_factor"], plain.recipe
    rates = {"peak_rate": recipe.peak_rate * faster, "final_rate": recipe.final_rate * faster}
    recipe = replace(
        recipe, steps=bar["steps"][name], weight_decay=recipe.weight_decay / faster, early_until=0, **rates
    )
    task = replace(plain, model=Dial.of(plain.model, **bar["parts"][part]), recipe=recipe)
    fit, score, rows = task.windows("fit", INSTANCES), task.windows("score", INSTANCES), []
    for seed in bar["seeds"]:
        run = Run(evidence_folder().parent / "runs" / removal_name(name, part) / f"seed-{seed}")
        model = train(task, seed, run.folder).model
        row: dict[str, Any] = {"run": run.description(), "accuracy": accuracy(model, task, INSTANCES)}
        if row["accuracy"] >= bar["accuracy"][name]:
            row["removal"] = asdict(removal_check(model, fit, score, task.positions, draws=bar["draws"]))
        rows.append(row)
    _record(removal_name(name, part), rows, bar_name, "dial_removal", started)


def add_carry() -> None:
    bar, task, started, rows = Catalog().bar("dial_carry"), two_hop.TASK, time.process_time(), []
    fit, swaps = task_samples(task, FIT_WINDOWS)["fit"], intermediate_swaps(INSTANCES)
    for setting in bar["settings"]:
        dial = Dial.of(task.model, **{"layers": bar["depth"], **setting["changes"]})
        for seed in bar["seeds"]:
            model, block = twin(dial, seed=seed), dial.layers - 1
            swap = mean_swap(model, fit, "b", swaps, residual_after(block - 1), residual_after(block))
            write = relative_write(model, swaps.tokens, block, two_hop.ASK_AT)
            rows.append({"name": setting["name"], "seed": seed, "write": write, **asdict(measure_edge(model, swap))})
    _record(CARRY, rows, "dial_carry", "dial_carry", started)


def _record(name: str, rows: list[dict[str, Any]], bar: str, study: str, started: float) -> None:
    command, seconds = f"rm -r evidence/{name} && nablaframe measure {study}", time.process_time() - started
    record_folder(name, {ROWS: json_bytes(rows)}, command=command, seconds=seconds, bars=[bar], tag="feasibility")
