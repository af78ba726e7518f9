"""The twelve bars, judged over seeds from the results that measured them."""

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog

RESULTS = ("edges", "removal", "steering", "formation", "neuron_reuse", "tuned_neurons")

catalog = Catalog()
rows = []
for result in RESULTS:
    for name, seeds in catalog.data(f"results/{result}.json")["bars"].items():
        bar, met = catalog.bar(name), sum(seed["met"] for seed in seeds)
        stated = {key: bar[key] for key in ("number", "task", "statement")}
        rows.append(
            {"name": name, **stated, "result": result, "seeds": seeds, "met": met, "held": met >= bar["holds_on_seeds"]}
        )

rows.sort(key=lambda row: row["number"])
catalog.record("results/bars.json", rows, [row["name"] for row in rows], "feasibility")
for row in rows:
    text = f"Met on {row['met']} of {len(row['seeds'])} included seeds."
    add_outcome(row["name"], row["held"], text, results=["results/bars.json"])
