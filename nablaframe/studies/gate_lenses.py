"""Gate G4.4, recorded with no bar: where the lenses see two-hop's b and c, and what writes each task's answer."""

import numpy as np

from nablaframe.meters.attribution import attribute
from nablaframe.meters.behaviour import answers
from nablaframe.meters.lenses import jacobians, lens, ranks
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.timeline import RATE_WINDOWS
from nablaframe.zoo import load_task, two_hop

JACOBIAN_WINDOWS = 64

catalog = Catalog()
task, lenses = two_hop.TASK, []
windows = task.windows("score", RATE_WINDOWS)
for kind, model in catalog.pair(task.name, catalog.specimen(task.name)).items():
    for name, maps in {
        "logit lens": None,
        "J-lens": jacobians(model, task.windows("fit", JACOBIAN_WINDOWS)[:, :-1]),
    }.items():
        for block, logits in enumerate(lens(model, windows[:, :-1], task.positions, maps)):
            found = {variable: ranks(logits, task.values(variable, windows)) for variable in ("b", "c")}
            summary = {v: {"mean_rank": np.mean(rank), "first": np.mean(rank == 1)} for v, rank in found.items()}
            lenses.append({"model": kind, "lens": name, "block": block, **summary})

attributions = []
for task in map(load_task, catalog.bar("selection")["accuracy"]):
    windows = task.windows("score", RATE_WINDOWS)
    for kind, model in catalog.pair(task.name, catalog.specimen(task.name)).items():
        split = attribute(model, windows[:, :-1], task.positions, answers(windows, task.positions))
        parts = {part: value.mean() for part, value in split.parts.items()}
        attributions.append(
            {"task": task.name, "model": kind, "logit": split.logit.mean(), "gap": split.gap, "parts": parts}
        )

catalog.record_gate("g4_4", [], lenses=lenses, attributions=attributions)
