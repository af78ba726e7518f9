"""Which seeds count, which is each task's specimen, and when each one's mechanism forms. The rules are registered."""

from nablaframe.meters.formation import formation
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.studies.pipeline.curves import swap_by_block
from nablaframe.studies.pipeline.runs import final_accuracies

catalog = Catalog()
rule = catalog.bar("selection")


def forming(task: str, seed: int) -> tuple[int, int]:
    timeline = catalog.timeline(task, seed)
    curve = [row["accuracy"] for row in timeline]
    if task == "two-hop":
        swaps = swap_by_block(timeline)
        curve = swaps[:, swaps[-1].argmax()].tolist()
    return formation([row["step"] for row in timeline], curve, rule["levelled"])


def two_hop_specimen(seeds: list[int]) -> dict[str, int]:
    for seed in seeds:
        final = swap_by_block(catalog.timeline("two-hop", seed))[-1]
        if blocks := [block for block, swap in enumerate(final) if swap >= rule["specimen_swap"]]:
            return {"seed": seed, "block": blocks[-1]}
    return {"seed": seeds[0], "block": 2}


runs, included, specimens = [], {}, {}
for task, threshold in rule["accuracy"].items():
    catalog.open(f"runs/{task}")  # So that a new seed makes the selection stale.
    accuracies = final_accuracies(task)
    for seed, accuracy in accuracies.items():
        described = catalog.data(f"{run_name(task, seed)}/run.json")
        runs.append({"task": task, "seed": seed, "accuracy": accuracy, "included": accuracy >= threshold})
        included[task] = {"model": described["model"], "recipe": described["recipe"]}
    if seeds := [seed for seed, accuracy in accuracies.items() if accuracy >= threshold]:
        included[task] |= {"seeds": seeds, "formation": {seed: forming(task, seed) for seed in seeds}}
        specimens[task] = two_hop_specimen(seeds) if task == "two-hop" else {"seed": seeds[0]}

catalog.record("results/seeds.json", {"runs": runs}, ["selection"], "recorded")
catalog.record("results/included.json", included, ["selection"], "recorded")
catalog.record("results/specimens.json", specimens, ["selection"], "recorded")
