"""Two-hop seeds beyond those that the selection needs. Each is trained only as far as a bar on formation needs it."""

import json
from dataclasses import asdict
from functools import partial

from nablaframe import record_folder
from nablaframe.meters.query_patch import QUERY, query_patch
from nablaframe.meters.shortcut import shortcut
from nablaframe.studies.pipeline.catalog import Catalog
from nablaframe.studies.pipeline.curves import swap_by_block, swaps_later
from nablaframe.studies.pipeline.dictionary_jobs import recorded
from nablaframe.studies.pipeline.runs import checkpoints, final_accuracies
from nablaframe.studies.pipeline.steps import Jobs, Step, script
from nablaframe.studies.pipeline.timeline import ACCURACY_WINDOWS, RATE_WINDOWS
from nablaframe.zoo.two_hop import TASK


def further_seeds(catalog: Catalog) -> dict[int, str]:
    """Each one's folder in the release."""
    selected = final_accuracies(TASK.name)
    seeds = range(catalog.bar("earlier_route")["of_seeds"])
    return {seed: f"more-seeds/{TASK.name}/seed-{seed}" for seed in seeds if seed not in selected}


def both_routes_out_of_reach(catalog: Catalog) -> bool:
    """Whether so many of the selection's seeds miss that bar that no further seed can turn it."""
    bar, timelines = catalog.bar("earlier_route"), [catalog.timeline(TASK.name, s) for s in catalog.trained(TASK.name)]
    missed = sum(not swaps_later(timeline, swap_by_block(timeline), bar) for timeline in timelines)
    return bool(missed > bar["of_seeds"] - bar["holds_on_seeds"])


def missing_seeds() -> Jobs:
    return {
        f"{TASK.name} seed {seed}": partial(add_seed, seed, folder)
        for seed, folder in further_seeds(Catalog()).items()
        if not recorded(folder)
    }


def add_seed(seed: int, folder: str) -> None:
    catalog, rows = Catalog(), []
    may_stop, enough = both_routes_out_of_reach(catalog), catalog.bar("shortcut_first")["accuracy"]
    for step in TASK.recipe.checkpoints:
        run = checkpoints(TASK.name, seed, max(step, 1))
        model = run.checkpoint(step)
        answered = shortcut(model, TASK.windows("score", ACCURACY_WINDOWS))
        patches = query_patch(model, TASK.windows("score", RATE_WINDOWS), [QUERY])
        rows.append({"step": step, **asdict(answered), "patches": [asdict(row) for row in patches]})
        if may_stop and answered.accuracy >= enough:
            break
    files = {file: (run.folder / file).read_bytes() for file in ("run.json", "events.jsonl")}
    files["timeline.json"] = json.dumps({"checkpoints": rows}, separators=(",", ":")).encode() + b"\n"
    record_folder(folder, files, command=f"rm -r evidence/{folder} && nablaframe measure more_seeds")


STEPS = (Step("more_seeds", ("selection",), missing_seeds), script("ten_seeds", "more_seeds"))
