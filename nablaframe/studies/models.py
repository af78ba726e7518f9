"""The three checks on pretrained models: what the report shows of each stored run, held against the three bars."""

from typing import Any

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.model_steps import BARS, folder_of

catalog = Catalog()
carry_bar, _, weak_bar = (catalog.bar(name) for name in BARS)
models: list[dict[str, Any]] = []
edges, mlps = [], []
for name in carry_bar["models"]:
    found, key = catalog.data(f"{folder_of(name)}/results.json"), {"name": name.rpartition("/")[2]}
    verdicts, removal = {row["of"]: row["verdict"] for row in found["verdicts"]}, found["removal"]
    (carry,) = (row for row in found["edges"] if (row["edge"], row["model"]) == ("carry", "twin"))
    kept = carry["frozen"]["rate"] >= carry_bar["share"] * carry["follows"]["rate"]
    met = (
        carry["excess"] >= carry_bar["excess"] and kept,
        verdicts["answer"] == "learned",
        removal["draws_costlier"] == weak_bar["draws"],
    )
    models.append(
        key
        | {"instances": carry["follows"]["instances"], "copies": found["ability"]["predicts"]["rate"]}
        | {"verdicts": verdicts, "met": dict(zip(BARS, met, strict=True))}
        | {field: removal[field] for field in ("tokens", "base_loss", "draws_costlier", "draws_cheaper")}
        | {field: removal[field] for field in ("weak", "strongest", "same_count")}
        | {"same_mass": {field: [draw[field] for draw in removal["same_mass"]] for field in ("loss", "mass")}}
    )
    edges += [
        key | {field: row[field] for field in ("edge", "model", "follows", "null")} | {"frozen": row["frozen"]["rate"]}
        for row in found["edges"]
    ]
    for row in found["mlps"]:
        rates = {each["k"]: each["follows"]["rate"] for each in found["curves"] if each["block"] == row["block"]}
        mlps.append(
            key
            | {"block": row["block"], "donor": row["donor"]["rate"], "verdict": verdicts[f"block {row['block']}"]}
            | {"neurons_16": rates[16], "neurons_256": rates[256], "all_neurons": rates[max(rates)]}
            | {"ablation": row["ablation"]["changed"]["rate"]}
        )

catalog.record("results/models.json", {"models": models, "edges": edges, "mlps": mlps}, BARS, "feasibility")
for bar in BARS:
    count = sum(row["met"][bar] for row in models)
    held = count >= catalog.bar(bar)["holds_on_models"]
    add_outcome(bar, held, f"Met on {count} of {len(models)} models.", results=["results/models.json"])
