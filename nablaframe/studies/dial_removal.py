"""The weak removal under each part of the dial, beside the same seeds of the release's runs."""

from typing import Any

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.dial_jobs import REMOVAL_BARS, ROWS, removal_name

RESULT = "results/dial_removal.json"


def summary(removal: dict[str, Any]) -> dict[str, Any]:
    """The page needs only the cheapest draw, which is the one that the bar turns on."""
    cheapest, weak = min(draw["loss"] for draw in removal["same_mass"]), removal["weak"]
    met = removal["draws_costlier"] == len(removal["same_mass"])
    return {"learned": True, "weak": weak["loss"], "random": cheapest, "changed": weak["changed"], "met": met}


catalog = Catalog()
bars = {name: catalog.bar(name) for name in REMOVAL_BARS}
rows = [
    {"task": row["task"], "part": "release", "seed": row["seed"], **summary(row)}
    for row in catalog.data("results/removal.json")["rows"]
    if row["task"] in bars["dial_removal"]["steps"] and row["seed"] in bars["dial_removal"]["seeds"]
]
cases = {}
for name, bar in bars.items():
    for task in bar["steps"]:
        for part in bar["parts"]:
            own = [
                {"task": task, "part": part, "seed": row["run"]["seed"], "accuracy": row["accuracy"]}
                | (summary(row["removal"]) if "removal" in row else {"learned": False})
                for row in catalog.data(f"{removal_name(task, part)}/{ROWS}")
            ]
            cases[name, f"{task}, {part}"] = [row["met"] for row in own if row["learned"]]
            rows += own

catalog.record(RESULT, {"rows": rows}, REMOVAL_BARS, "feasibility")
for (name, case), met in cases.items():
    text = f"Met on {sum(met)} of the {len(met)} seeds that learned." if met else "No seed learned the task."
    add_outcome(name, all(met) if met else None, text, results=[RESULT], case=case)
