"""The release's runs: which seeds it needs, and the jobs that train, measure and replay them."""

import json
import time
from dataclasses import asdict
from functools import partial

from nablaframe import evidence_folder, record_folder
from nablaframe.errors import UserError
from nablaframe.files import write_atomic
from nablaframe.meters.behaviour import accuracy
from nablaframe.model import load
from nablaframe.model.storage import json_bytes, read_object
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.studies.pipeline.steps import Jobs
from nablaframe.studies.pipeline.timeline import ACCURACY_WINDOWS, measure_checkpoint
from nablaframe.training.replay import replay
from nablaframe.training.run import Run
from nablaframe.training.trainer import train
from nablaframe.zoo import load_task

SMALL_WEIGHTS = 2**20  # Bytes. A seed that is left out keeps its weights only if they are smaller.
STOPPED_EARLY = {"two-hop-decoys": 10_000}  # Well past the step at which the plain task has its earlier route.


def checkpoints(task: str, seed: int, steps: int | None = None) -> Run:
    """The run's working folder, trained first if it has not reached `steps` (by default, its last)."""
    folder = evidence_folder().parent / run_name(task, seed)
    # The tag tells backup tools, and `verify --recompute`, not to copy the checkpoints.
    write_atomic(folder.parents[1] / "CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55\n")
    reached = max((event.step for event in Run(folder).events()), default=0)
    train(load_task(task), seed, folder, max(steps, reached) if steps else STOPPED_EARLY.get(task))
    released = Run(evidence_folder() / run_name(task, seed))
    pairs = zip(Run(folder).events(), released.events(), strict=False)
    if any(here.state_hash != there.state_hash for here, there in pairs):
        remedy = f"Use a machine like the one that trained it: {released.description()['machine']}."
        raise UserError.at(run_name(task, seed), "trained again here, it is not the release's run.", remedy)
    return Run(folder)


def final_accuracies(task: str) -> dict[int, float]:
    """Of the runs in the release, by seed."""
    found = (evidence_folder() / "runs" / task).glob("seed-*/folder.provenance")
    seeds = sorted(int(path.parent.name.removeprefix("seed-")) for path in found)
    return {seed: read_object(evidence_folder() / run_name(task, seed) / "timeline.json")["accuracy"] for seed in seeds}


def missing_runs() -> Jobs:
    """Seeds in order: the first few, and then as many more as could still be needed."""
    rule, jobs = Catalog().bar("selection"), Jobs()
    for task, first in rule["first"].items():
        done = final_accuracies(task)
        lacking = rule["enough"] - sum(value >= rule["accuracy"].get(task, 0) for value in done.values())
        missing = [seed for seed in range(rule["most"][task]) if seed not in done]
        for seed in missing[: max(lacking, sum(seed < first for seed in missing))]:
            jobs[f"{task} seed {seed}"] = partial(add_run, task, seed)
    return jobs


def add_run(name: str, seed: int) -> None:
    task, run = load_task(name), checkpoints(name, seed)
    final, started = accuracy(load(run.folder), task, ACCURACY_WINDOWS), time.process_time()
    rows = [{"step": event.step, **measure_checkpoint(run.checkpoint(event.step), task)} for event in run.events()]
    timeline = {"accuracy": final, "cpu_seconds": round(time.process_time() - started, 1), "checkpoints": rows}
    files = {file: (run.folder / file).read_bytes() for file in ("run.json", "events.jsonl", "config.json")}
    weights = (run.folder / "model.safetensors").read_bytes()
    if len(weights) < SMALL_WEIGHTS or final >= Catalog().bar("selection")["accuracy"].get(name, float("inf")):
        files["model.safetensors"] = weights
    files["timeline.json"] = json.dumps(timeline, separators=(",", ":")).encode() + b"\n"
    record_folder(run_name(name, seed), files, command=f"nablaframe replay evidence/{run_name(name, seed)}")


def missing_replays() -> Jobs:
    """One seed of each task that the gates judge."""
    tasks = [
        task for task in Catalog().bar("selection")["accuracy"] if not (evidence_folder() / "replays" / task).is_dir()
    ]
    return {f"replay of {task}": partial(add_replay, task, Catalog().specimen(task)) for task in tasks}


def add_replay(task: str, seed: int) -> None:
    name, started = run_name(task, seed), time.monotonic()
    outcome = {"seed": seed, **asdict(replay(evidence_folder() / name))}
    record_folder(
        f"replays/{task}",
        {"replay.json": json_bytes(outcome)},
        command=f"nablaframe replay evidence/{name}",
        seconds=round(time.monotonic() - started),
        inputs=[evidence_folder() / name / "run.json"],
    )
