"""Does the twin's carry follow how close its block is to the identity?"""

import scipy.stats

from nablaframe import add_outcome
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.dial_jobs import CARRY, ROWS

RESULT = "results/dial_carry.json"

catalog = Catalog()
bar = catalog.bar("dial_carry")
families = {setting["name"]: setting["family"] for setting in bar["settings"]}
rows = [
    {"family": families[row["name"]], **{key: row[key] for key in ("name", "seed", "label")}}
    | {key: round(row[key], 4) for key in ("write", "excess")}
    | {key: round(row[key]["rate"], 4) for key in ("follows", "null", "frozen")}
    for row in catalog.data(f"{CARRY}/{ROWS}")
]
seeds = []
for seed in bar["seeds"]:
    own = [(row["write"], row["excess"], row["frozen"] / row["follows"]) for row in rows if row["seed"] == seed]
    # Only the first is judged. The second was added after seeing the results.
    _, correlation, with_kept = scipy.stats.spearmanr(own).statistic[0].tolist()
    met = correlation <= bar["correlation"]
    seeds.append({"seed": seed, "correlation": correlation, "met": met, "correlation_with_kept": with_kept})

catalog.record(RESULT, {"rows": rows, "seeds": seeds}, ["dial_carry"], "feasibility")
count = sum(row["met"] for row in seeds)
add_outcome("dial_carry", count == len(seeds), f"Met on {count} of {len(seeds)} twins.", results=[RESULT])
