"""Result 3, bars 7 and 11: induction's neurons and transcoder latents, named and steered, beside the donor patch."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nablaframe.checks.donor import donor_check
from nablaframe.meters.donors import choose_donors, write_rows
from nablaframe.meters.naming import name_units
from nablaframe.meters.steering import Bench, as_many_at_random, best_of_both, edit_units, to_means
from nablaframe.meters.units import Neurons, Units
from nablaframe.model import Edit, run
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.planted import COPIED_TOKEN, INSTANCES, SOURCE_TOKEN, Planted
from nablaframe.studies.pipeline.shelf import Subject

TASK = "induction"
COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
STEERED = ("neurons", "latents")

Row = dict[str, Any]


def measure(subject: Subject, place: Planted) -> tuple[Row, list[Row]]:
    """One MLP's row, and its curves against k."""
    model, transcoder = subject.model(catalog), subject.open(catalog, "transcoder", place.block)
    bases: dict[str, Units] = {
        "neurons": Neurons(place.block),
        "latents": transcoder,
        "neurons_above_zero": Neurons(place.block, "zero"),
    }
    namings = dict(zip(bases, name_units(model, place.samples(), list(bases.values())), strict=True))
    swaps, donors, (reads, writes) = (
        place.swaps(INSTANCES).in_order(),
        place.samples()["fit"],
        (transcoder.site.reads, transcoder.site.writes),
    )
    bench, edits, edited = Bench(model, swaps), dict[Hashable, list[Edit]](), dict[Hashable, float]()
    for name in STEERED:
        sets, codes = namings[name].sets(place.variable), bench.codes(bases[name])
        choices = {(name, "all"): np.ones(codes.shape, bool)} | {
            (name, str(k)): best_of_both(sets, swaps, k) for k in COUNTS
        }
        edited |= {key: float(np.median(chosen.sum(1))) for key, chosen in choices.items()}
        choices |= {(name, f"null {k}"): as_many_at_random(choices[name, str(k)]) for k in COUNTS}
        edits |= {
            key: [edit_units(sets.units, swaps, to_means(sets, swaps, codes, chosen))]
            for key, chosen in choices.items()
        }
    inputs = run(model, donors.tokens, read=[reads], at=donors.positions)[reads]
    rows = inputs.reshape(-1, inputs.shape[2])[choose_donors(donors, place.variable, swaps)]
    edits["reconstruction"] = [write_rows(writes, swaps, transcoder.decode(transcoder.encode(rows)))]

    check = donor_check(bench, writes, donors, place.variable, edits)
    key = {"seed": subject.seed, "block": place.block}
    site = key | {
        "variable": place.variable,
        "named": {name: naming.named(place.variable) for name, naming in namings.items()},
        "mean_f1": {name: naming.score.mean() for name, naming in namings.items()},
        "unedited": check.unedited,
        "donor": check.donor,
        "ablation": check.ablation,
        "reconstruction": check.edits["reconstruction"].follows,
        **{f"all_{name}": check.edits[name, "all"].follows for name in STEERED},
        **{f"{name}_{k}": check.edits[name, str(k)] for name in STEERED for k in (16, 64)},
    }
    curves = [
        key
        | {"units": name, "k": k, "edited": edited[name, str(k)], "null": check.edits[name, f"null {k}"].follows}
        | vars(check.edits[name, str(k)])
        for name in STEERED
        for k in COUNTS
    ]
    return site, curves


def steers(seed: int, block: int, units: str, k: int) -> float:
    (row,) = (row for row in curves if (row["seed"], row["block"], row["units"], row["k"]) == (seed, block, units, k))
    return float(row["follows"].rate)


def names_without_steering(site: Row) -> bool:
    neurons, latents = (
        steers(site["seed"], 1, units, catalog.bar("names_against_steering")["units"]) for units in STEERED
    )
    return bool(site["named"]["neurons"].rate > site["named"]["latents"].rate and neurons < latents)


def over_steers(site: Row) -> bool:
    bar = catalog.bar("over_steering")
    return bool(steers(site["seed"], 0, "latents", bar["units"]) - site["donor"].rate >= bar["excess"])


catalog = Catalog()
measured = [
    measure(Subject(TASK, seed), place) for seed in catalog.included(TASK) for place in (SOURCE_TOKEN, COPIED_TOKEN)
]
sites, curves = [site for site, _ in measured], [row for _, rows in measured for row in rows]
bars = {
    "names_against_steering": [
        {"seed": site["seed"], "met": names_without_steering(site)} for site in sites if site["block"] == 1
    ],
    "over_steering": [{"seed": site["seed"], "met": over_steers(site)} for site in sites if site["block"] == 0],
}
catalog.record("results/steering.json", {"sites": sites, "curves": curves, "bars": bars}, list(bars), "feasibility")
