"""The jobs that record what the viewer shows of each specimen."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import safetensors.numpy

from nablaframe import evidence_folder, record_folder
from nablaframe.meters import swaps
from nablaframe.meters.behaviour import correct
from nablaframe.meters.query_patch import QUERY, other_subject, rewritten
from nablaframe.model.folder import folder_files
from nablaframe.model.interface import Ints
from nablaframe.randomness import stream
from nablaframe.studies.pipeline.catalog import Catalog, run_name
from nablaframe.studies.pipeline.curves import early_checkpoint, swap_by_block
from nablaframe.studies.pipeline.dictionary_jobs import again, recorded
from nablaframe.studies.pipeline.runs import checkpoints
from nablaframe.studies.pipeline.shelf import TASKS, Entry, entries, specimens
from nablaframe.studies.pipeline.steps import Jobs
from nablaframe.viewer.examples import EXAMPLES, Example, Swap
from nablaframe.viewer.folders import compact_json, thinned, training_files, viewer_folder, views_files
from nablaframe.viewer.subject import REMOVAL_WINDOWS, Subject
from nablaframe.zoo import induction, load_task, two_hop
from nablaframe.zoo.task import absent

EARLY = "viewer/two-hop/early"
ERASED_WINDOWS = 24


def missing_views() -> Jobs:
    return _missing("views", add_views)


def missing_training() -> Jobs:
    return _missing("training", add_training) | ({} if recorded(EARLY) else {"viewer's early checkpoint": add_early})


def _missing(part: str, add: Callable[[str], None]) -> Jobs:
    return {f"viewer's {part} of {task}": partial(add, task) for task in TASKS if not recorded(_folder(task, part))}


def _folder(task: str, part: str) -> str:
    return f"{viewer_folder(task, Catalog().specimen(task))}/{part}"


def _keep(name: str, step: str, files: dict[str, bytes], started: float, inputs: list[str]) -> None:
    paths = [evidence_folder() / each for each in inputs]
    record_folder(name, files, command=again(name, step), seconds=time.process_time() - started, inputs=paths)


def _weights(task: str, seed: int) -> str:
    return f"{run_name(task, seed)}/model.safetensors"


def shown_windows(name: str) -> tuple[Ints, int]:
    """The first held-out windows, and the position that is read. Induction's have not yet repeated twice by then."""
    task = load_task(name)
    position = task.positions[0]
    if name != "induction":
        return task.windows("score", EXAMPLES), position
    windows = task.windows("score", REMOVAL_WINDOWS)
    return windows[2 * induction.period(windows) > position][:EXAMPLES], position


def examples(name: str, subject: Subject, block: int) -> list[Example]:
    """Each edit opens as the report's own experiment on that task. Two-hop holds b after `block`."""
    task, (windows, position) = load_task(name), shown_windows(name)
    pairs = zip(windows.tolist(), np.roll(windows, -1, 0).tolist(), strict=True)
    plain = [Example.of(task, subject, window, other, position) for window, other in pairs]
    if name == "induction":
        new, at = absent(stream("swaps"), windows, induction.VOCABULARY), position + 1 - induction.period(windows)
        sources = np.where(np.arange(task.model.context) == at[:, None], new[:, None], windows[:, :-1])
        changes = [
            Swap("latents.1", "token(p+1)", old, token, position)
            for old, token in zip(windows[:, position + 1].tolist(), new.tolist(), strict=True)
        ]
        patched, block = at[:, None].tolist(), 0
    elif name == "two-hop":
        k, new = other_subject(windows), absent(stream("query patch"), windows, two_hop.ENTITIES)
        sources = rewritten(rewritten(windows, k, new), windows[:, two_hop.QUERY_AT], k)[:, :-1]
        drawn = swaps.intermediate_swaps(EXAMPLES)
        changes = [
            Swap(f"latents.{block}", "b", old, token, position)
            for old, token in zip(drawn.old.tolist(), drawn.new.tolist(), strict=True)
        ]
        patched = [list(QUERY)] * EXAMPLES
    else:
        return plain
    return [
        replace(each, source=source, patch_at=places, patch_block=block, swap=swap)
        for each, source, places, swap in zip(plain, sources.tolist(), patched, changes, strict=True)
    ]


def add_views(name: str) -> None:
    catalog, task, started, subjects, inputs = Catalog(), load_task(name), time.process_time(), {}, []
    for each in specimens(catalog, name):
        blocks = [entry.block for entry in entries(catalog, each) if entry.kind == "sae"]
        saes = {block: each.open(catalog, "sae", block) for block in blocks}
        subjects[each.role] = Subject.measure(task, each.model(catalog), saes)
        inputs += [each.name(Entry("sae", block)) for block in blocks]
    shown = examples(name, subjects["trained"], catalog.specimen_block() if name == "two-hop" else 0)
    scored = safetensors.numpy.save(
        {
            "windows": task.windows("score", REMOVAL_WINDOWS).astype(np.uint8),
            "positions": np.array(task.positions, np.uint8),
        }
    )
    files = views_files(task, task.recipe.steps, subjects, shown) | {"removal.safetensors": scored}
    _keep(_folder(name, "views"), "viewer_views", files, started, [_weights(name, catalog.specimen(name)), *inputs])


def add_training(name: str) -> None:
    seed, (windows, position) = Catalog().specimen(name), shown_windows(name)
    run = checkpoints(name, seed)
    steps, started = thinned([event.step for event in run.events()]), time.process_time()
    files = training_files(steps, run.checkpoint, windows[0].tolist(), position)
    _keep(_folder(name, "training"), "viewer_training", files, started, [_weights(name, seed)])


def add_early() -> None:
    """Of the included seed that ends with the most swaps, since the specimen need not have jumped at all.

    It is the registered early checkpoint, or failing that the last before the swap starts to rise.
    """
    catalog, name = Catalog(), two_hop.TASK.name
    seed = max(catalog.included(name), key=lambda each: swap_by_block(catalog.timeline(name, each))[-1].max())
    run, timeline, started = checkpoints(name, seed), catalog.timeline(name, seed), time.process_time()
    early = early_checkpoint(timeline, catalog.bar("earlier_route"))
    step = early["step"] if early else catalog.data("results/included.json")[name]["formation"][str(seed)][0]
    models = {"early": run.checkpoint(step), "final": catalog.model(name, seed)}
    windows = {"kept": two_hop.TASK.windows("score", ERASED_WINDOWS)}
    windows["erased"] = windows["kept"].copy()
    windows["erased"][:, two_hop.QUERY_AT] = absent(stream("erased query"), windows["kept"], two_hop.ENTITIES)
    shows = {
        f"{when}.{query}": float(correct(model, tokens, two_hop.TASK.positions).mean())
        for when, model in models.items()
        for query, tokens in windows.items()
    }
    about = {
        "seed": seed,
        "steps": {"early": step, "final": timeline[-1]["step"]},
        "query_at": two_hop.QUERY_AT,
        "windows": {query: tokens.tolist() for query, tokens in windows.items()},
        "cases": [{"state": {"show": "live"}, "shows": shows}],
    }
    files = folder_files(models["early"]) | {"erasure.json": compact_json(about)}
    _keep(EARLY, "viewer_training", files, started, [_weights(name, seed)])
