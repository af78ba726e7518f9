"""Gates G5.1 to G5.3: dictionaries retrain byte for byte, and the specimens' reconstruct well. Twins stand beside."""

import hashlib
from dataclasses import asdict

from nablaframe.meters.ablation import Fidelity, fidelity
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import Check, at_least, at_most
from nablaframe.studies.pipeline.shelf import RETRAINED, TASKS, Entry, Subject, entries, specimens
from nablaframe.zoo import load_task

WINDOWS = {"induction": 128, "two-hop": 512, "modular-addition": 2048}
GATES = {"g5_2": ("sae", "staircase", "jacobian-input", "jacobian-output"), "g5_3": ("transcoder",)}
JUDGED = ("sae", "transcoder")


def measure(subject: Subject, entry: Entry) -> Fidelity:
    task, dictionary = load_task(subject.task), subject.open(catalog, entry.kind, entry.block)
    fitting, windows = task.windows("fit", WINDOWS[task.name]), task.windows("score", WINDOWS[task.name])
    return fidelity(subject.model(catalog), dictionary, fitting, windows, task.positions)


def judge(gate: str, what: str, found: Fidelity) -> list[Check]:
    bar = catalog.bar(gate)
    checks = [at_most(f"{what}: FVU", found.fvu, bar["fvu"])]
    if found.recovered is not None and found.ablation_cost >= bar["ablation_cost"]:
        checks.append(at_least(f"{what}: loss recovered", found.recovered, bar["recovered"]))
    return checks


catalog = Catalog()
retrained = catalog.data(f"{RETRAINED}/retrained.json")["rows"]
for row in retrained:
    row["same"] = hashlib.sha256(catalog.open(row["file"]).read_bytes()).hexdigest() == row["sha256"]
differing = [
    at_most(f"{row['kind']}, block {row['block']}: files that differ", int(not row["same"]), 0, "count")
    for row in retrained
]
catalog.record_gate("g5_1", differing, rows=retrained)

for gate, kinds in GATES.items():
    catalog, rows, checks = Catalog(), [], []
    for subject in (subject for task in TASKS for subject in specimens(catalog, task)):
        for entry in (entry for entry in entries(catalog, subject) if entry.kind in kinds):
            found = measure(subject, entry)
            rows.append(
                {"task": subject.task, "seed": subject.seed, "model": subject.role} | asdict(entry) | asdict(found)
            )
            if subject.role == "trained" and entry.kind in JUDGED:
                checks += judge(gate, f"{subject.task}, block {entry.block}", found)
    catalog.record_gate(gate, checks, rows=rows)
