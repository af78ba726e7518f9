"""Gate G7.3: edits of components are exact, distinct and repeatable, on each specimen and its twin."""

import json

import numpy as np

from nablaframe.model import Add, Edit, Model, Replace, ZeroAbove, ZeroAtRandom, ZeroBelow, edit_from_json, run
from nablaframe.model.interface import Ints, attention_output, mlp_output
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.checks import at_most
from nablaframe.zoo import load_task

WINDOWS = 16


def logits(model: Model, tokens: Ints, *edits: Edit) -> bytes:
    return run(model, tokens, edits)["logits"].tobytes()


catalog = Catalog()
inexact, collisions, unrepeated = [], [], []
for name in catalog.bar("selection")["accuracy"]:
    tokens = load_task(name).windows("score", WINDOWS)[:, :-1]
    for model in catalog.pair(name, catalog.specimen(name)).values():
        hooks = [site(block) for block in range(model.config.layers) for site in (attention_output, mlp_output)]
        clean, real = logits(model, tokens), []
        for hook, own in run(model, tokens, read=hooks).items():
            idle = [
                Replace(hook, own),
                Add(hook, 0),
                ZeroBelow(hook, 0),
                ZeroAbove(hook, np.inf),
                ZeroAtRandom(hook, 0, 0),
            ]
            inexact += [logits(model, tokens, edit) != clean for edit in idle]
            cut = np.median(np.abs(own))
            real += [
                Replace(hook, own[::-1]),
                Add(hook, own),
                ZeroBelow(hook, cut),
                ZeroAbove(hook, cut),
                ZeroAtRandom(hook, 0.5, 0),
            ]
        results = [logits(model, tokens, edit) for edit in real]
        collisions.append(len(real) - min(len(set(results) - {clean}), len({edit.digest() for edit in real})))
        replayed = (edit_from_json(json.loads(json.dumps(edit.to_json()))) for edit in real)
        unrepeated += [logits(model, tokens, edit) != result for edit, result in zip(replayed, results, strict=True)]

catalog.record_gate(
    "g7_3",
    [
        at_most("idle edits that change a bit of the logits", sum(inexact), 0, "count"),
        at_most("different edits with the same hash or logits", sum(collisions), 0, "count"),
        at_most("recorded edits that replay differently", sum(unrepeated), 0, "count"),
    ],
    idle_edits=len(inexact),
    real_edits=len(unrepeated),
)
