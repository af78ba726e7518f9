"""The jobs that train the release's dictionaries, and train one of each kind again."""

import hashlib
import shlex
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from nablaframe import evidence_folder, record_folder
from nablaframe.dictionaries import Dictionary, train, train_jacobian, train_staircase
from nablaframe.dictionaries.folder import WEIGHTS, folder_files
from nablaframe.model.interface import Ints
from nablaframe.model.storage import json_bytes
from nablaframe.randomness import stream
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.studies.pipeline.shelf import RETRAINED, TASKS, Entry, Subject, entries, specimens, subjects
from nablaframe.studies.pipeline.steps import Jobs
from nablaframe.zoo import load_task, modular_addition

POOL_WINDOWS = {"induction": 8192, "two-hop": 16_384}


def pool_tokens(task: str) -> Ints:
    if task == "modular-addition":
        return modular_addition.training_pairs()[:, :-1]
    return load_task(task).sample(stream("dictionary pool"), POOL_WINDOWS[task])[:, :-1]


def recorded(name: str) -> bool:
    return (evidence_folder() / name / "folder.provenance").is_file()


def again(name: str, step: str) -> str:
    """The shell line that makes a recorded folder afresh."""
    return f"rm -r {shlex.quote(f'evidence/{name}')} && nablaframe measure {step}"


def missing_dictionaries(tasks: Sequence[str] = TASKS) -> Jobs:
    catalog, jobs = Catalog(), Jobs()
    for subject in (subject for task in tasks for subject in subjects(catalog, task)):
        if lacking := [entry for entry in entries(catalog, subject) if not recorded(subject.name(entry))]:
            title = f"dictionaries of {subject.task} seed {subject.seed}, {subject.role}"
            jobs[title] = partial(add_dictionaries, subject, lacking)
    return jobs


def add_dictionaries(subject: Subject, lacking: Sequence[Entry]) -> None:
    for entry, dictionary, seconds in _train(subject, lacking):
        name = subject.name(entry)
        files, command = folder_files(dictionary), again(name, "dictionaries")
        record_folder(name, files, command=command, seconds=seconds, inputs=_weights(subject))


def missing_retraining() -> Jobs:
    return {} if recorded(RETRAINED) else {"retraining of each kind of dictionary": add_retraining}


def add_retraining() -> None:
    """On induction's specimen, which has every kind."""
    catalog, started, rows = Catalog(), time.process_time(), []
    subject = specimens(catalog, "induction")[0]
    chosen = [entry for entry in entries(catalog, subject) if entry.block == 1 or entry.kind == "staircase"]
    for entry, dictionary, _ in _train(subject, chosen):
        digest = hashlib.sha256(folder_files(dictionary)[WEIGHTS]).hexdigest()
        rows.append(
            {"kind": entry.kind, "block": entry.block, "file": f"{subject.name(entry)}/{WEIGHTS}", "sha256": digest}
        )
    record_folder(
        RETRAINED,
        {"retrained.json": json_bytes({"rows": rows})},
        command=again(RETRAINED, "retraining"),
        seconds=time.process_time() - started,
        inputs=_weights(subject),
    )


def _train(subject: Subject, wanted: Sequence[Entry]) -> Iterator[tuple[Entry, Dictionary, float]]:
    """With each dictionary, its share of the CPU seconds of those trained from the same pass."""
    model, tokens = subject.model(Catalog()), pool_tokens(subject.task)
    for family in ("sae", "transcoder"), ("staircase",), ("jacobian-input", "jacobian-output"):
        if not (group := [entry for entry in wanted if entry.kind in family]):
            continue
        started = time.process_time()
        if "sae" in family:
            made = train(model, tokens, [entry.site for entry in group])
        elif "staircase" in family:
            made = train_staircase(model, tokens)
        else:
            made = train_jacobian(model, tokens, group[0].block)
        by_site, seconds = {each.site: each for each in made}, (time.process_time() - started) / len(made)
        yield from ((entry, by_site[entry.site], seconds) for entry in group)


def _weights(subject: Subject) -> list[Path]:
    """A twin is rebuilt from its seed."""
    path = evidence_folder() / run_name(subject.task, subject.seed) / "model.safetensors"
    return [path] if subject.role == "trained" else []
