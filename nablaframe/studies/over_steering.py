"""One explanation of over-steering: the donor patch brings another window's context, and so spoils block 1's keys."""

from typing import Any

import numpy as np

from nablaframe import add_outcome
from nablaframe.meters.donors import choose_donors, write_rows
from nablaframe.meters.naming import name_units
from nablaframe.meters.rates import Rate
from nablaframe.meters.steering import Bench, best_of_both, edit_units, to_means
from nablaframe.model import Edit, run
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.planted import INSTANCES, SOURCE_TOKEN
from nablaframe.studies.pipeline.shelf import Subject

BAR, RESULT = "over_steering_keys", "results/over_steering.json"
KEYS = "blocks.1.attn.hook_k"


def measure(subject: Subject) -> dict[str, Rate]:
    """The two edits of bar 11, on the same instances, and their variants."""
    model, transcoder = subject.model(catalog), subject.open(catalog, "transcoder", SOURCE_TOKEN.block)
    swaps, samples, output = SOURCE_TOKEN.swaps(INSTANCES).in_order(), SOURCE_TOKEN.samples(), transcoder.site.writes
    bench, sets = Bench(model, swaps), name_units(model, samples, [transcoder])[0].sets(SOURCE_TOKEN.variable)
    change = to_means(sets, swaps, bench.codes(transcoder), best_of_both(sets, swaps, bar["units"]))
    latents = edit_units(transcoder, swaps, change)

    pool = run(model, samples["fit"].tokens, read=[output], at=samples["fit"].positions)[output]
    chosen = choose_donors(samples["fit"], SOURCE_TOKEN.variable, swaps)
    donor = write_rows(output, swaps, pool.reshape(-1, pool.shape[2])[chosen])
    rewritten = swaps.tokens.copy()
    rewritten[np.arange(len(rewritten)), swaps.at] = swaps.new
    same_window = write_rows(output, swaps, run(model, rewritten, read=[output], at=swaps.at[:, None])[output][:, 0])

    def keys_under(*edits: Edit) -> Edit:
        return write_rows(KEYS, swaps, bench.read(KEYS, swaps.at, edits))

    edits = {
        "latents": [latents],
        "donor": [donor],
        "latents_clean_keys": [latents, keys_under()],
        "donor_clean_keys": [donor, keys_under()],
        "same_window": [same_window],
        "latents_donor_keys": [latents, keys_under(donor)],
    }
    return {name: Rate.of(bench.predictions(each) == swaps.new_answer) for name, each in edits.items()}


def judge(seed: int, over_steers: bool) -> dict[str, Any]:
    rates = measure(Subject("induction", seed))
    pairs = {"free": ("latents", "donor"), "clean_keys": ("latents_clean_keys", "donor_clean_keys")}
    pairs["same_window"] = "latents", "same_window"
    excess = {name: rates[sparse].rate - rates[whole].rate for name, (sparse, whole) in pairs.items()}
    met = max(excess["clean_keys"], excess["same_window"]) <= bar["excess_left"] * excess["free"]
    return {"seed": seed, "judged": over_steers, "follows": rates, "excess": excess, "met": met}


catalog = Catalog()
bar = catalog.bar(BAR)
rows = [judge(row["seed"], row["met"]) for row in catalog.data("results/steering.json")["bars"]["over_steering"]]
catalog.record(RESULT, {"rows": rows}, [BAR], "feasibility")
judged = [row["met"] for row in rows if row["judged"]]
text = f"Met on {sum(judged)} of the {len(judged)} seeds that over-steer."
add_outcome(BAR, all(judged) if judged else None, text, results=[RESULT])
