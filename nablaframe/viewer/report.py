"""The viewer of any run, as a small report of its own: measure, seal, build."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from nablaframe import dictionaries, record_folder
from nablaframe.dictionaries.folder import folder_files as dictionary_files
from nablaframe.errors import UserError
from nablaframe.evidence import seal
from nablaframe.files import write_atomic
from nablaframe.meters.behaviour import correct
from nablaframe.meters.edges import latent_edge, measure_edge
from nablaframe.meters.swaps import Swaps
from nablaframe.model import GPT, initialize, load, twin
from nablaframe.model.dial import require_plain
from nablaframe.model.folder import folder_files
from nablaframe.publish.build import build
from nablaframe.randomness import stream
from nablaframe.training.run import Run
from nablaframe.viewer.examples import EXAMPLES, Example
from nablaframe.viewer.folders import compact_json, thinned, training_files, viewer_folder, views_files
from nablaframe.viewer.subject import Subject, held_out
from nablaframe.zoo import Task
from nablaframe.zoo.counts import affordable

POOL_ROWS = 2**16
ACCURACY_WINDOWS, EDGE_CANDIDATES = 256, 1024
PAGE = Path(__file__).with_name("run.md")


def view(run: Run, task: Task, out: Path, sae_steps: int) -> Path:
    """Writes the page and its data to `out`, and returns the page."""
    require_plain(task.model, "the viewer")
    with tempfile.TemporaryDirectory() as scratch:
        write_report(run, task, Path(scratch), sae_steps)
        build(Path(scratch), out)
    return out / "index.html"


def write_report(run: Run, task: Task, report: Path, sae_steps: int) -> None:
    seed, step = run.description()["seed"], run.description()["step"]
    keep, folder = partial(record_folder, report=report), viewer_folder(task.name, seed)
    models = {"trained": load(run.folder), "twin": twin(task.model, seed=seed)}
    subjects = {role: _subject(task, role, model, sae_steps) for role, model in models.items()}
    for role, subject in subjects.items():
        for block, sae in subject.saes.items():
            keep(f"dictionaries/{task.name}/seed-{seed}/{role}/sae-{block}", dictionary_files(sae))

    print("Measuring the views, the edges and the timeline", file=sys.stderr)
    windows, position = held_out(task, "score", EXAMPLES).tolist(), task.positions[-1]
    pairs = zip(windows, [*windows[1:], windows[0]], strict=True)
    examples = [Example.of(task, subjects["trained"], window, other, position) for window, other in pairs]
    edges = compact_json({"edges": list(_edges(task, subjects))})
    keep(f"{folder}/views", views_files(task, step, subjects, examples) | {"edges.json": edges})

    # A run that was copied without its checkpoints still has its two ends.
    kept = [event.step for event in run.events()] if (run.folder / "checkpoints").is_dir() else []
    ends = {0: initialize(task.model, seed=seed), step: models["trained"]}
    steps = thinned(sorted({*ends, *(each for each in kept if each <= step)}))

    def checkpoint(at: int) -> GPT:
        return ends[at] if at in ends else run.checkpoint(at)

    scored = task.windows("score", affordable(task, ACCURACY_WINDOWS))
    rows = [{"step": at, "accuracy": float(correct(checkpoint(at), scored, task.positions).mean())} for at in steps]
    keep(f"{folder}/training", training_files(steps, checkpoint, windows[0], position))
    keep(
        f"runs/{task.name}/seed-{seed}",
        {
            **folder_files(models["trained"]),
            **{name: (run.folder / name).read_bytes() for name in ("run.json", "events.jsonl")},
            "timeline.json": compact_json({"checkpoints": rows}),
        },
    )
    write_atomic(report / "site" / "index.md", PAGE.read_bytes())
    seal(report)


def _subject(task: Task, role: str, model: GPT, steps: int) -> Subject:
    print(f"Training SAEs and naming units: the {role} model", file=sys.stderr)
    blocks = range(model.config.layers)
    pool = task.sample(stream("dictionary pool"), -(-POOL_ROWS // task.model.context))[:, :-1]
    recipe = dictionaries.Recipe.short(steps)
    saes = dictionaries.train(model, pool, [dictionaries.sae(block) for block in blocks], recipe)
    return Subject.measure(task, model, dict(zip(blocks, saes, strict=True)))


def _edges(task: Task, subjects: Mapping[str, Subject]) -> Iterator[dict[str, Any]]:
    """Each planted variable from one SAE to the next. The rows are laid out as gate G6.3's are."""
    for variable in (name for name in task.variables if name in subjects["trained"].variables):
        for before, after in pairwise(range(task.model.layers)):
            for role, subject in subjects.items():
                upstream, to = (subject.namings[f"latents.{block}"].sets(variable) for block in (before, after))
                key = {"task": task.name, "model": role, "edge": variable, "from_block": before, "to_block": after}
                with contextlib.suppress(UserError):  # No later set is ever active, so there is no edge to measure.
                    swaps = _swaps(task, variable, upstream.values.tolist())
                    experiment = latent_edge(subject.model, upstream, to, swaps, "value")
                    yield key | asdict(measure_edge(subject.model, experiment))


def _swaps(task: Task, variable: str, values: Sequence[int]) -> Swaps:
    """At the task's last position, for any other value that has a set."""
    windows, position = held_out(task, "score", EDGE_CANDIDATES), task.positions[-1]
    held = task.values(variable, windows, [position])[:, 0]
    windows, old = windows[np.isin(held, values)], held[np.isin(held, values)]
    if len(values) < 2:
        raise UserError.at(variable, "it has no second value to swap in.")
    shift = stream("swaps").randint(1, len(values), len(old))
    new, at = np.take(values, np.searchsorted(values, old) + shift, mode="wrap"), np.full(len(old), position)
    return Swaps(windows[:, :-1], at, old, new, at, old, new)
