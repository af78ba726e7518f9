"""The ledger of the stretch in which two-hop's second route forms, held to its bars."""

import numpy as np

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog

RESULT = "results/ledger.json"

catalog = Catalog()
bars = {name: catalog.bar(name) for name in ("ledger_left_out", "ledger_needed")}
arms = catalog.data("ledger/arms.json")
baseline, before = arms["baseline"]["reading"], arms["groups"][0]["before"]
needed_below = baseline - bars["ledger_needed"]["share_lost"] * (baseline - before)

groups = []
for group in arms["groups"]:
    left_out, fresh = group["left_out"]["reading"], [arm["reading"] for arm in group["fresh"]]
    groups.append(
        {
            **{key: group[key] for key in ("start", "stop", "delayed")},
            "batches": f"{group['start']:,}–{group['stop'] - 1:,}",
            "left_out": left_out,
            "fresh": fresh,
            "below_null": left_out < min(fresh),
            "needed": baseline > before and max(left_out, *fresh) <= needed_below,
        }
    )

nulls = np.array([group["fresh"] for group in groups])
below, needed = (sum(group[key] for group in groups) for key in ("below_null", "needed"))
held = {"ledger_left_out": below >= bars["ledger_left_out"]["holds_on_groups"], "ledger_needed": needed > 0}
value = {
    "windows": arms["windows"],
    "is_the_run": arms["is_the_run"],
    "exact": arms["nothing_left_out"]["state_hash"] == arms["baseline"]["state_hash"],
    "before": before,
    "baseline": baseline,
    "needed_below": needed_below,
    "null": {"all": nulls.ravel(), "mean": nulls.mean(), "sd_within": np.sqrt(nulls.var(1, ddof=1).mean())},
    "groups": groups,
    "held": held,
}
catalog.record(RESULT, value, list(bars), "feasibility")
for name, count in ("ledger_left_out", below), ("ledger_needed", needed):
    add_outcome(name, held[name], f"Met on {count} of {len(groups)} groups.", results=[RESULT])
    add_outcome(bars[name]["replaces"]["bar"], None, f"Never measured: {name} replaced it.")
