"""How two-hop's mechanism forms on every seed, and whether an accurate route comes before a patchable one."""

from typing import Any

from nablaframe.meters.formation import holds_from
from nablaframe.meters.query_patch import QUERY
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.curves import answers_without_swap, swap_by_block, swaps_later
from nablaframe.studies.pipeline.timeline import ACCURACY_WINDOWS, probe_rows
from nablaframe.zoo.two_hop import ASK_AT, TASK

catalog = Catalog()
at_block, anywhere = catalog.bar("earlier_route_block_2"), catalog.bar("earlier_route")
included = catalog.included("two-hop")


def best_probe(checkpoint: dict[str, Any], position: int) -> float:
    return float(max(r["accuracy"] for r in checkpoint["probes"] if (r["variable"], r["position"]) == ("b", position)))


curves, seeds, judged = [], [], []
for seed in catalog.trained("two-hop"):
    timeline = catalog.timeline("two-hop", seed)
    swaps, last = swap_by_block(timeline), timeline[-1]
    steps, block = [each["step"] for each in timeline], int(swaps[-1].argmax())
    curves += [
        {
            "seed": seed,
            **{key: each[key] for key in ("step", "accuracy", "erased", "three_chains")},
            "probe": best_probe(each, ASK_AT),
            "swap": swap,
        }
        for each, swap in zip(timeline, swaps, strict=True)
    ]
    early = answers_without_swap(timeline, swaps, anywhere)
    alone = {row["at"][0]: row["swap"] for row in last["patches"] if row["block"] == block and len(row["at"]) == 1}
    seeds.append(
        {
            "seed": seed,
            "included": seed in included,
            "accuracy": last["accuracy"],
            "block": block,
            "swap": swaps[-1, block],
            "swap_by_block": swaps[-1],
            "transplant_by_block": [row["transplant"] for row in last["patches"] if tuple(row["at"]) == QUERY],
            "peak_swap": swaps.max(),
            "swap_alone": [alone[position] for position in QUERY],
            "probe": [best_probe(last, position) for position in QUERY],
            "probe_untrained": [best_probe(timeline[0], position) for position in QUERY],
            "early_from": next((step for step, held in zip(steps, early, strict=True) if held), None),
            "swaps_from": holds_from(steps, list(swaps[:, block] >= anywhere["swap_after"])),
            "early_accuracy": max(
                (each["accuracy"] for each, held in zip(timeline, early, strict=True) if held), default=None
            ),
        }
    )
    if seed in included:
        judged.append({"seed": seed, "met": swaps_later(timeline, swaps[:, [at_block["block"]]], at_block)})

catalog.record("results/curves.json", curves, tag="feasibility")
bars = {"earlier_route_block_2": judged}
catalog.record("results/formation.json", {"seeds": seeds, "bars": bars}, list(bars), "feasibility")

probes = [
    {"seed": seed, **row}
    for seed in included
    for row in probe_rows(catalog.model("two-hop", seed), TASK, ["b", "c"], list(range(ASK_AT + 1)), ACCURACY_WINDOWS)
]
catalog.record("results/probes.json", probes, tag="feasibility")
