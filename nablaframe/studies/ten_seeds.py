"""On ten two-hop seeds: does an accurate route come before a patchable one, and does it ignore the query?"""

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.curves import swap_by_block, swaps_later
from nablaframe.studies.pipeline.more_seeds import further_seeds
from nablaframe.zoo.two_hop import TASK

catalog = Catalog()
route, ignoring = catalog.bar("earlier_route"), catalog.bar("shortcut_first")
timelines = {seed: catalog.timeline(TASK.name, seed) for seed in catalog.trained(TASK.name)}
for seed, folder in further_seeds(catalog).items():
    timelines[seed] = catalog.data(f"{folder}/timeline.json")["checkpoints"]

rows = []
for seed, timeline in timelines.items():
    swaps = swap_by_block(timeline)
    first = next(each for each in timeline if each["accuracy"] >= ignoring["accuracy"])
    rows.append(
        {
            "seed": seed,
            "steps": timeline[-1]["step"],
            "finished": timeline[-1]["step"] == TASK.recipe.steps,
            "peak_swap": swaps.max(),
            "both_routes": swaps_later(timeline, swaps, route),
            "first": {key: first[key] for key in ("step", "accuracy", "erased", "three_chains")},
            "new": seed in ignoring["seeds"],
            "ignores_query": abs(first["accuracy"] - first["erased"]) <= ignoring["margin"]
            and first["three_chains"] <= ignoring["three_chains"],
        }
    )

met = {
    "earlier_route": [row["both_routes"] for row in rows if row["finished"]],
    "shortcut_first": [row["ignores_query"] for row in rows if row["new"]],
}
held = {name: sum(seeds) >= catalog.bar(name)["holds_on_seeds"] for name, seeds in met.items()}
catalog.record("results/ten_seeds.json", {"rows": rows, "held": held}, list(met), "feasibility")
for name, seeds in met.items():
    add_outcome(name, held[name], f"Met on {sum(seeds)} of {len(seeds)} seeds.", results=["results/ten_seeds.json"])
