"""The weights-only reader's self-test: true answers, shuffled ones, and a rule that reads only sizes and biases."""

import tempfile
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import safetensors.numpy

from nablaframe import add_outcome
from nablaframe.model.storage import json_bytes
from nablaframe.randomness import stream
from nablaframe.reader.answers import Answer, read_answers
from nablaframe.reader.key import Key, read_bars
from nablaframe.reader.packing import pack
from nablaframe.reader.places import READ
from nablaframe.reader.scoring import Score, by_sizes, score
from nablaframe.studies.pipeline.catalog import Catalog, run_name

catalog = Catalog()
plan = catalog.bar("reader_self_test")
runs = [catalog.open(run_name(task, seed)) for task, seeds in plan["runs"].items() for seed in seeds]

with tempfile.TemporaryDirectory() as scratch:
    out, key_path, sheet = (Path(scratch, name) for name in ("pack.zip", "key.json", "answers.json"))
    pack_id = pack(runs, out, key_path, bars=read_bars(catalog.open("bars/reader.json")), secret="self-test").id
    key = Key.read(key_path)

    def scored(answers: dict[str, Answer]) -> list[Score]:
        """By way of the file that a reader would send."""
        sheet.write_bytes(json_bytes({"pack": pack_id, "models": {name: asdict(a) for name, a in answers.items()}}))
        return score(key, read_answers(sheet, key))

    true = {
        name: Answer(True, truth.task, truth.variables) if truth.kind == "trained" else Answer(False)
        for name, truth in key.models.items()
    }
    names, shuffles = list(true), []
    for draw in range(plan["shuffles"]):
        order = stream("shuffled answers", draw).permutation(len(names))
        shuffles.append(score(key, {name: true[names[other]] for name, other in zip(names, order, strict=True)}))
    with zipfile.ZipFile(out) as archive:
        weights = {name: safetensors.numpy.load(archive.read(f"{name}/model.safetensors")) for name in names}
    rule = {
        name: replace(guess, trained=bool(weights[name]["transformer.ln_f.bias"].any()))
        for name, guess in by_sizes(key).items()
    }
    trials = {"true": [scored(true)], "shuffled": shuffles, "rule": [scored(rule)]}

rows = [
    {"answers": kind, "draw": draw, "question": each.question, "score": round(each.score, 4), "met": each.met}
    for kind, draws in trials.items()
    for draw, scores in enumerate(draws)
    for each in scores
]
passed = all(row["met"] == (row["answers"] == "true") for row in rows if row["answers"] != "rule")
trained = sorted((truth for truth in key.models.values() if truth.kind == "trained"), key=lambda t: (t.task, t.seed))
places = [
    {"task": truth.task, "seed": truth.seed, "variables": truth.variables, "probes": truth.probes} for truth in trained
]
result = {"passed": passed, "models": len(names), "probe_reads": READ, "scores": rows, "places": places}
catalog.record("results/reader.json", result, ["reader_self_test"], "judged")
add_outcome("reader_self_test", passed, results=["results/reader.json"])
