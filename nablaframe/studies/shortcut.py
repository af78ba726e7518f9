"""Is two-hop's earlier route a shortcut that ignores the query? Five registered tests, on every seed."""

from collections.abc import Mapping
from typing import Any

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.curves import early_checkpoint, swap_by_block
from nablaframe.studies.pipeline.runs import final_accuracies

MEASURES = ("step", "accuracy", "erased", "one_answer", "several_answers", "three_chains")
TESTS = ("ignores_query", "ceiling", "three_chains", "ends", "decoys")

catalog = Catalog()
route, ceiling = catalog.bar("earlier_route"), catalog.data("results/ceiling.json")["ceiling"]
bar = {test: catalog.bar(f"shortcut_{test}") for test in TESTS}
met: dict[str, dict[int, bool]] = {test: {} for test in TESTS}


def summary(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    return {key: checkpoint[key] for key in MEASURES}


rows = []
for seed in catalog.trained("two-hop"):
    timeline = catalog.timeline("two-hop", seed)
    if early := early_checkpoint(timeline, route):
        rows.append({"seed": seed, "when": "early", **summary(early)})
        under = all(
            early[kind] <= ceiling[kind] + bar["ceiling"]["margin"] for kind in ("one_answer", "several_answers")
        )
        met["ignores_query"][seed] = abs(early["accuracy"] - early["erased"]) <= bar["ignores_query"]["margin"]
        met["ceiling"][seed] = under and early["one_answer"] - early["several_answers"] >= bar["ceiling"]["gap"]
        met["three_chains"][seed] = early["three_chains"] <= bar["three_chains"]["accuracy"]
    rows.append({"seed": seed, "when": "final", **summary(timeline[-1])})
    if seed in catalog.included("two-hop"):
        met["ends"][seed] = timeline[-1]["accuracy"] - timeline[-1]["erased"] >= bar["ends"]["drop"]

decoys = []
catalog.open("runs/two-hop-decoys")  # So that a new run of the variant makes this result stale.
for seed in final_accuracies("two-hop-decoys"):
    timeline = catalog.timeline("two-hop-decoys", seed)
    met["decoys"][seed] = early_checkpoint(timeline, route) is None
    decoys += [
        {
            "seed": seed,
            "step": each["step"],
            "accuracy": each["accuracy"],
            "erased": each["erased"],
            "swap": swaps.max(),
        }
        for each, swaps in zip(timeline, swap_by_block(timeline), strict=True)
    ]

tests = {}
for test, seeds in met.items():
    enough = max(bar[test]["holds_on_seeds"], bar[test]["holds_on_share"] * len(seeds))
    tests[test] = {"seeds": list(seeds), "met": list(seeds.values()), "held": sum(seeds.values()) >= enough}

names = [f"shortcut_{test}" for test in TESTS]
catalog.record("results/shortcut.json", {"rows": rows, "decoys": decoys, "tests": tests}, names, "feasibility")
for test, seeds in met.items():
    text = f"Met on {sum(seeds.values())} of {len(seeds)} seeds."
    add_outcome(f"shortcut_{test}", bool(tests[test]["held"]), text, results=["results/shortcut.json"])
