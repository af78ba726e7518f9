"""Bar 12 and gate G7.2: modular addition's SAE, against its frequency-tuned neurons and beside its twin."""

import bisect
from typing import Any

import numpy as np

from nablaframe.meters.naming import Sets, name_units
from nablaframe.meters.rates import Rate
from nablaframe.meters.steering import SET, Bench, as_many_at_random, best_of_both, to_means
from nablaframe.meters.tuning import explained_by_frequency
from nablaframe.meters.units import Neurons
from nablaframe.model.interface import Bools
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.planted import INSTANCES, TERMS, WINDOWS_ONE_ROW, name_and_steer, name_in_saes
from nablaframe.studies.pipeline.shelf import Subject, specimens
from nablaframe.zoo.modular_addition import TASK

SUM = TERMS[0]


def measure(subject: Subject) -> dict[str, Any]:
    model, swaps = subject.model(catalog), SUM.swaps(INSTANCES)
    namings = name_units(model, SUM.samples(), [Neurons(0), subject.open(catalog, "sae", 0)])
    (neurons, latents), bench = (naming.sets(SUM.variable) for naming in namings), Bench(model, swaps)
    explained = explained_by_frequency(model, TASK.windows("choose", WINDOWS_ONE_ROW))
    tuned = explained.max(0) >= catalog.bar("tuned_neurons")["tuned_variance"]

    def edited(k: int) -> float:
        return float(np.median(best_of_both(latents, swaps, k).sum(1)))

    def follows(sets: Sets, chosen: Bools) -> Rate:
        return bench.follows(sets.units, to_means(sets, swaps, bench.codes(sets.units), chosen))

    def with_null(sets: Sets, chosen: Bools) -> dict[str, Rate]:
        return {"follows": follows(sets, chosen), "null": follows(sets, as_many_at_random(chosen))}

    k = bisect.bisect_right(range(len(latents.firing) + 1), tuned.sum(), key=edited) - 1
    return {
        "seed": subject.seed,
        "frequencies": np.unique(explained.argmax(0)[tuned]) + 1,
        "tuned": {"units": tuned.sum(), **with_null(neurons, np.tile(tuned, (INSTANCES, 1)))},
        "latents": {"k": k, "units": edited(k), **with_null(latents, best_of_both(latents, swaps, k))},
        "four_latents": follows(latents, best_of_both(latents, swaps, SET)),
        "all_neurons": follows(neurons, np.ones_like(tuned)),
    }


catalog = Catalog()
rows = [measure(Subject(TASK.name, seed)) for seed in catalog.included(TASK.name)]
met = [{"seed": row["seed"], "met": row["tuned"]["follows"].rate > row["latents"]["follows"].rate} for row in rows]
catalog.record(
    "results/tuned_neurons.json", {"rows": rows, "bars": {"tuned_neurons": met}}, ["tuned_neurons"], "feasibility"
)

catalog = Catalog()
names = [
    name_and_steer(catalog, subject, place, naming)
    for subject in specimens(catalog, TASK.name)
    for place, naming in name_in_saes(catalog, subject, TERMS).items()
]
catalog.record_gate("g7_2", [], names=names)
