"""Slow or stuck: the induction seeds that were left out, trained on."""

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.slow_jobs import continued_name, slow_seeds
from nablaframe.zoo.induction import TASK

RESULT = "results/slow_seeds.json"

catalog = Catalog()
bar, rows = catalog.bar("slow_seeds"), []
for seed in slow_seeds(catalog):
    later, first = catalog.data(f"{continued_name(seed)}/timeline.json"), TASK.recipe.steps
    before = [
        row for row in catalog.timeline(TASK.name, seed) if row["step"] < first and not row["step"] % bar["every"]
    ]
    curve = {key: [round(row[key], 4) for row in before + later["checkpoints"]] for key in ("step", "accuracy")}
    end = later["checkpoints"][-1] | later["end"]
    rows.append({"seed": seed, "curve": curve, "end": end, "met": end["accuracy"] >= bar["accuracy"]})

catalog.record(RESULT, {"from_step": TASK.recipe.steps, "rows": rows}, ["slow_seeds"], "feasibility")
count = sum(row["met"] for row in rows)
add_outcome("slow_seeds", count == len(rows), f"Met on {count} of {len(rows)} seeds.", results=[RESULT])
