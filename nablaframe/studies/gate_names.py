"""Gates G6.1 and G6.2: edits of latents are exact, and the specimens' latents name and steer what was planted."""

import json
from dataclasses import asdict

import numpy as np

from nablaframe.meters.naming import Sets
from nablaframe.meters.steering import Bench, edit_units, swap_at_random, swap_sets
from nablaframe.model import Edit, edit_from_json
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import at_least, at_most
from nablaframe.studies.pipeline.planted import ANSWER, SOURCE_TOKEN, computed_variable, name_and_steer, name_in_saes
from nablaframe.studies.pipeline.shelf import specimens

BESIDE = {"induction": SOURCE_TOKEN, "two-hop": ANSWER}  # Recorded, not judged.
EDITED_WINDOWS = 32
FAULTS = (
    "idle edits that change a bit of the logits",
    "different edits with the same hash or logits",
    "recorded edits that replay differently",
)


def faults_of_edits(bench: Bench, sets: Sets) -> list[int]:
    def logits(*edits: Edit) -> bytes:
        return bench.cached.run(edits)["logits"].tobytes()

    codes = bench.codes(sets.units)
    changes = [np.zeros_like(codes), -codes, *(rule(sets, bench.swaps, codes) for rule in (swap_sets, swap_at_random))]
    edits = [edit_units(sets.units, bench.swaps, change) for change in changes]
    results = [logits(edit) for edit in edits]
    replayed = [logits(edit_from_json(json.loads(json.dumps(edit.to_json())))) for edit in edits]
    distinct = min(len(set(results)), len({edit.digest() for edit in edits}))
    unrepeated = sum(first != second for first, second in zip(results, replayed, strict=True))
    return [int(results[0] != logits()), len(edits) - distinct, unrepeated]


catalog = Catalog()
bar, rows, checks, faults = catalog.bar("g6_2"), [], [], []
for task, beside in BESIDE.items():
    judged = computed_variable(catalog, task)
    for subject in specimens(catalog, task):
        for place, naming in name_in_saes(catalog, subject, [judged, beside]).items():
            faults.append(
                faults_of_edits(Bench(subject.model(catalog), place.swaps(EDITED_WINDOWS)), naming.sets(place.variable))
            )
            found, what = (
                name_and_steer(catalog, subject, place, naming),
                f"{task}, {place.variable} after block {place.block}",
            )
            rows.append({"task": task, "judged": place == judged, **asdict(found)})
            if place == judged and subject.role == "trained":
                checks += [
                    at_least(f"{what}: values named", found.named.rate, bar["named"]),
                    at_least(f"{what}: steering follows", found.follows.rate, bar["follows"]),
                    at_most(f"{what}: null follows", found.null.rate, bar["null"]),
                ]
            elif place == judged:
                checks += [
                    at_most(f"{what}: values named on the twin", found.named.rate, bar["twin_named"]),
                    at_most(f"{what}: steering follows on the twin", found.follows.rate, bar["twin_follows"]),
                ]

totals = np.sum(faults, axis=0).tolist()
catalog.record_gate(
    "g6_1",
    [at_most(what, total, 0, "count") for what, total in zip(FAULTS, totals, strict=True)],
    dictionaries=len(faults),
)
catalog.record_gate("g6_2", checks, names=rows)
