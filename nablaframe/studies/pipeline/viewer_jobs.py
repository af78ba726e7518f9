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
from nablaframe.studies.pipeline.curves import early_checkpoint
from nablaframe.studies.pipeline.dictionary_jobs import again, recorded
from nablaframe.studies.pipeline.runs import checkpoints
from nablaframe.studies.pipeline.shelf import TASKS, Entry, entries, specimens
from nablaframe.studies.pipeline.steps import Jobs
from nablaframe.viewer.examples import EXAMPLES, Example, Swap
from nablaframe.viewer.folders import compact_json, thinned, training_files, viewer_folder, views_files
from nablaframe.viewer.subject import REMOVAL_WINDOWS, Subject
from nablaframe.zoo import induction, load_task, two_hop
from nablaframe.zoo.task import absent

ERASED_WINDOWS = 24


def missing_views() -> Jobs:
    return _missing("views", add_views, TASKS)


def missing_training() -> Jobs:
    return _missing("training", add_training, TASKS) | _missing("early", add_early, ("two-hop",))


def _missing(part: str, add: Callable[[str], None], tasks: tuple[str, ...]) -> Jobs:
    return {f"viewer's {part} of {task}": partial(add, task) for task in tasks if not recorded(_folder(task, part))}


def _folder(task: str, part: str) -> str:
    return f"{viewer_folder(task, Catalog().specimen(task))}/{part}"


def _keep(task: str, part: str, files: dict[str, bytes], started: float, inputs: list[str]) -> None:
    name, weights = _folder(task, part), f"{run_name(task, Catalog().specimen(task))}/model.safetensors"
    record_folder(
        name,
        files,
        command=again(name, "viewer_views" if part == "views" else "viewer_training"),
        seconds=time.process_time() - started,
        inputs=[evidence_folder() / each for each in (weights, *inputs)],
    )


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
    _keep(name, "views", files, started, inputs)


def add_training(name: str) -> None:
    run, (windows, position) = checkpoints(name, Catalog().specimen(name)), shown_windows(name)
    steps, started = thinned([event.step for event in run.events()]), time.process_time()
    _keep(name, "training", training_files(steps, run.checkpoint, windows[0].tolist(), position), started, [])


def add_early(name: str) -> None:
    """The registered early checkpoint; or, if the specimen has none, the last before its swap starts to rise."""
    catalog, seed = Catalog(), Catalog().specimen(name)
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
        "steps": {"early": step, "final": timeline[-1]["step"]},
        "query_at": two_hop.QUERY_AT,
        "windows": {query: tokens.tolist() for query, tokens in windows.items()},
        "cases": [{"state": {"show": "live"}, "shows": shows}],
    }
    _keep(name, "early", folder_files(models["early"]) | {"erasure.json": compact_json(about)}, started, [])
