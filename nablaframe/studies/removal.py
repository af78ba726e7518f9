"""Result 2: weak activations against random removals of the same mass, on every included seed."""

from dataclasses import asdict

from nablaframe.checks.removal import removal_check
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.zoo import load_task

WINDOWS = 512
BARS = {"induction": "weak_induction", "modular-addition": "weak_modular_addition", "two-hop": "weak_two_hop"}

catalog = Catalog()
rows, bars = [], dict[str, list[dict[str, int]]]()
for name, bar_name in BARS.items():
    task, bar = load_task(name), catalog.bar(bar_name)
    calibration, windows = task.windows("fit", WINDOWS), task.windows("score", WINDOWS)
    bars[bar_name] = []
    for seed in catalog.included(name):
        found = removal_check(catalog.model(name, seed), calibration, windows, task.positions, draws=bar["draws"])
        beaten = found.draws_costlier if bar["weak_costs"] == "less" else found.draws_cheaper
        rows.append({"task": name, "seed": seed, **asdict(found)})
        bars[bar_name].append({"seed": seed, "met": beaten == bar["draws"]})

catalog.record("results/removal.json", {"windows": WINDOWS, "rows": rows, "bars": bars}, list(bars), "feasibility")
