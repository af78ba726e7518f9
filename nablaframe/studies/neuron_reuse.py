"""Bars 8 and 10: do neurons keep their names while a mechanism forms, and does a new route recruit named ones?"""

from dataclasses import asdict

from nablaframe.meters.renaming import BestNames, persistence, reuse
from nablaframe.model.storage import read_arrays
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.shelf import FORMING, names_folder

catalog = Catalog()
rows, kept, reused = [], [], []
for task in FORMING:
    for seed in catalog.included(task):
        index = catalog.data(f"{names_folder(task, seed)}/names.json")
        arrays = read_arrays(catalog.open(f"{names_folder(task, seed)}/names.safetensors"))
        before, after = (BestNames(**{name: array[end] for name, array in arrays.items()}) for end in (0, -1))
        names = persistence(before, after, catalog.bar("names_persist")["shuffles"])
        row = {"task": task, "seed": seed, "first": index["steps"][0], "last": index["steps"][-1]}
        row |= {"neurons": before.named.size, "named_after": after.named.sum(), **asdict(names)}
        if task == "induction":
            kept.append({"seed": seed, "met": names.unrelated < names.shuffled})
        else:
            row["route"] = route = reuse(before, after, index["descriptions"].index("b"))
            reused.append({"seed": seed, "met": (route.named_before or 0) > (route.base_rate or 0)})
        rows.append(row)

bars = {"names_persist": kept, "neuron_reuse": reused}
catalog.record("results/neuron_reuse.json", {"rows": rows, "bars": bars}, list(bars), "feasibility")
