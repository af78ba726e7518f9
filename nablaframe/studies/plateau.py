"""What the slow induction seeds compute at the end of their recipe, beside the specimen, which has learned the task."""

import numpy as np

from nablaframe import add_outcome
from nablaframe.meters.recency import earliness
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.slow_jobs import INSTANCES, route, slow_seeds
from nablaframe.zoo.induction import TASK

catalog = Catalog()
bar, slow = catalog.bar("plateau"), []
for seed in slow_seeds(catalog):
    model = catalog.model(TASK.name, seed)
    early, found = earliness(model, TASK.windows("score", INSTANCES)), route(model, bar["exchange"])
    due_soon = float(np.mean(early[early > 0] <= bar["soon"]))
    met = (
        found["attention"] <= bar["attention"]
        and due_soon >= bar["errors_due_soon"]
        and found["unseen"]["rate"] >= bar["accuracy_kept"] * found["clean"]["rate"]
        and found["successor"]["rate"] <= bar["successor"]
    )
    slow.append({"seed": seed, **found, "errors_due_soon": due_soon, "met": met})

specimen = catalog.specimen(TASK.name)
learned = {"seed": specimen, **route(catalog.model(TASK.name, specimen), bar["exchange"])}
catalog.record("results/plateau.json", {"slow": slow, "specimen": learned}, ["plateau"], "feasibility")
count = sum(row["met"] for row in slow)
add_outcome("plateau", count == len(slow), f"Met on {count} of {len(slow)} seeds.", results=["results/plateau.json"])
