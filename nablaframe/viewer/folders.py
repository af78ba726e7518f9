"""The two folders of evidence that the viewer reads of a run, as files for `record_folder`.

views/about.json            tokens, examples, names; and `cases.json`, the predictions that JAX gives under each edit
views/tools/                what the trained model and its twin are read through
views/trace/ROLE/           a trace of the first example
views/twin/                 a GPT-2 folder
training/                   a trace of the first example through training, and `steps.json`
"""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from nablaframe.meters.ablation import Variance
from nablaframe.model import GPT, run
from nablaframe.model.folder import folder_files
from nablaframe.model.interface import residual_after
from nablaframe.training.traces import Trace
from nablaframe.viewer.examples import EDITS, Example, logits_under
from nablaframe.viewer.readings import glance, probabilities, readings
from nablaframe.viewer.subject import Subject, Tensors
from nablaframe.zoo import Task
from nablaframe.zoo.counts import affordable

FORMAT = 1
DRAWS = 8
FVU_WINDOWS = 128
MOST_STEPS = 16  # Each tensor is a line of the manifest, which every page carries.


def viewer_folder(task: str, seed: int) -> str:
    return f"viewer/{task}/seed-{seed}"


def compact_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def under(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": data for name, data in files.items()}


def views_files(
    task: Task, step: int, subjects: Mapping[str, Subject], examples: Sequence[Example]
) -> dict[str, bytes]:
    """`subjects` are `trained` and `twin`, and `step` is the one that training reached."""
    first = examples[0]
    files = {
        "about.json": compact_json(_about(task, subjects, examples)),
        "cases.json": compact_json([_case(kind, subjects, first) for kind in EDITS if kind != "swap" or first.swap]),
        **under("twin", folder_files(subjects["twin"].model)),
    }
    for role, subject in subjects.items():
        event = step if role == "trained" else 0, readings(subject, first.window, first.position)
        files |= under(f"trace/{role}", _trace_files(first.window, first.position, [event]))
        files[f"tools/{role}.safetensors"] = safetensors.numpy.save(subject.tools())
    return files


def thinned(steps: Sequence[int]) -> list[int]:
    """Evenly through the checkpoints, which lie closest where a recipe expects change."""
    return sorted({steps[place] for place in np.linspace(0, len(steps) - 1, MOST_STEPS).round().astype(int)})


def training_files(
    steps: Sequence[int], checkpoint: Callable[[int], GPT], window: Sequence[int], position: int
) -> dict[str, bytes]:
    events = ((step, glance(checkpoint(step), window, position)) for step in steps)
    return {"steps.json": compact_json({"steps": steps}), **_trace_files(window, position, events)}


def _trace_files(window: Sequence[int], position: int, events: Iterable[tuple[int, Tensors]]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        trace = Trace(scratch, create=True)
        for step, tensors in events:
            trace.record(step, tensors, tokens=window[:-1], position=position)
        return {path.name: path.read_bytes() for path in Path(scratch).glob("[!.]*")}


def token_labels(task: Task) -> list[str]:
    """What a reader types for each token: one word, and no two alike."""
    names = [re.sub(r"\s", "␣", task.token_names.get(token) or str(token)) for token in range(task.model.vocabulary)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name}#{token}" for token, name in enumerate(names)]


def timeline_about(task: Task, window: Sequence[int], position: int) -> bytes:
    """All of `about.json` that the timeline reads, for a run that is published without its weights."""
    return compact_json(_facts(task) | {"examples": [{"window": window, "position": position}]})


def _facts(task: Task) -> dict[str, Any]:
    return {"format": FORMAT, "task": task.name, "config": asdict(task.model), "tokens": token_labels(task)}


def _about(task: Task, subjects: Mapping[str, Subject], examples: Sequence[Example]) -> dict[str, Any]:
    trained, windows = subjects["trained"], np.array([example.window for example in examples])
    names, planted = trained.names, {name: variable(windows).tolist() for name, variable in task.variables.items()}
    return {
        **_facts(task),
        "saes": [
            {"block": block, "k": sae.k, "fvu": {role: _fvu(task, each, block) for role, each in subjects.items()}}
            for block, sae in sorted(trained.saes.items())
        ],
        "names": [
            {"variable": names.descriptions[index], "value": int(value)}
            for index, value in zip(names.description, names.value, strict=True)
        ]
        if names
        else [],
        "draws": [[_stream(draw, hook) for hook in trained.thresholds] for draw in range(DRAWS)],
        "examples": [
            asdict(example) | {"planted": {name: values[row] for name, values in planted.items()}}
            for row, example in enumerate(examples)
        ],
    }


def _fvu(task: Task, subject: Subject, block: int) -> float:
    hook, sae, variance = residual_after(block), subject.saes[block], Variance()
    rows = run(subject.model, task.windows("score", affordable(task, FVU_WINDOWS))[:, :-1], read=[hook])[hook]
    variance.add(rows, sae.decode(sae.encode(rows)))
    return variance.unexplained


def _stream(draw: int, hook: str) -> dict[str, str]:
    """Where `ZeroAtRandom` starts its generator, so that the page makes the very same draws."""
    state = np.random.PCG64([draw, *hook.encode()]).state["state"]
    return {"state": hex(state["state"]), "increment": hex(state["inc"])}


def _case(kind: str, subjects: Mapping[str, Subject], example: Example) -> dict[str, Any]:
    shows: dict[str, float] = {}
    for role, subject in subjects.items():
        likeliest = np.sort(probabilities(logits_under(kind, subject, example)[example.position]))[::-1]
        shows |= {f"{role}.{rank}": float(p) for rank, p in zip(("first", "second"), likeliest, strict=False)}
    return {"state": {"edit": kind}, "shows": shows}
