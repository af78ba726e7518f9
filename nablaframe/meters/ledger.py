"""The ledger: what a meter owes to each group of batches in a stretch of training, found by exact replay."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from nablaframe.errors import UserError
from nablaframe.meters.named import Meter
from nablaframe.training.branches import Branches, branches
from nablaframe.training.replay import task_of
from nablaframe.training.run import Run, this_machine
from nablaframe.training.stepper import State
from nablaframe.zoo import Task


@dataclass(frozen=True)
class Arm:
    reading: float
    state_hash: str


@dataclass(frozen=True)
class Group:
    """The batches from `start` up to `stop`. Batch N takes the model from step N to step N + 1."""

    start: int
    stop: int
    before: float
    """The baseline's reading at `start`."""
    delayed: float
    """The baseline's reading when it has taken as many steps as `left_out` takes."""
    left_out: Arm
    fresh: Sequence[Arm]


@dataclass(frozen=True)
class Ledger:
    read_at: int
    is_the_run: bool
    """Whether the baseline has the run's own hash, at its last checkpoint up to `read_at`."""
    baseline: Arm
    nothing_left_out: Arm
    groups: Sequence[Group]


def ledger(
    folder: Path,
    meter: Meter,
    stretch: range,
    groups: int,
    nulls: int,
    *,
    read_at: int | None = None,
    task: Task | None = None,
    cache: Path = Path("runs", "ledgers"),
) -> Ledger:
    """Each group is left out once, and replaced `nulls` times. Every arm is read at `read_at`, or the stretch's end."""
    run = Run(folder)
    task, described = task_of(run, task), run.description()
    end = stretch.stop if read_at is None else read_at
    if not 0 <= stretch.start < stretch.stop <= end <= task.recipe.steps:
        problem = f"it can't leave out batches from {stretch.start} to {stretch.stop} and be read at step {end}."
        raise UserError.at(folder, problem, f"Keep 0 <= from < to <= read-at <= {task.recipe.steps}.")
    if groups > len(stretch):
        raise UserError.at(folder, f"{len(stretch)} batches don't make {groups} groups.", "Ask for fewer groups.")
    edges = [stretch.start + len(stretch) * index // groups for index in range(groups + 1)] if groups else []
    parts = [range(start, stop) for start, stop in pairwise(edges)]
    logged = {event.step: event.state_hash for event in run.events()} | {described["step"]: described["state_hash"]}
    compared = max((step for step in logged if step <= end), default=None)

    def read(state: State) -> Arm:
        return Arm(float(meter(state.model)), state.hash())

    read(State.initial(task, described["seed"]))  # A meter that fails should do so before any training.
    with branches(task, described["seed"], cache) as tree:
        for step in sorted({stretch.start, *edges, *(end - len(part) for part in parts), compared or 0, end}):
            tree.baseline(step)
        is_the_run = compared is not None and tree.baseline(compared).hash() == logged[compared]
        if compared is not None and not is_the_run and described["machine"] == this_machine():
            problem = f"it was trained on this machine, but the baseline has another hash at step {compared}."
            remedy = f"Run `nablaframe replay` on it. If that agrees, delete {tree.folder}."
            raise UserError.at(folder, problem, remedy)
        baseline = functools.cache(lambda step: read(tree.baseline(step)))
        untouched = _untouched(tree, stretch.start, end, baseline(end))
        rows = [
            Group(
                part.start,
                part.stop,
                baseline(part.start).reading,
                baseline(end - len(part)).reading,
                read(tree.without(part, end)),
                [read(tree.replacing(part, draw, end)) for draw in range(nulls)],
            )
            for part in parts
        ]
        return Ledger(end, is_the_run, baseline(end), read(untouched), rows)


def _untouched(tree: Branches, start: int, end: int, baseline: Arm) -> State:
    """An arm like any other, with an empty group. If it strays, no difference can be laid to the batches."""
    state = tree.without(range(start, start), end)
    if state.hash() != baseline.state_hash:
        problem = "leaving nothing out doesn't give the baseline's hash."
        raise UserError.at(tree.folder, problem, "Make the sampler draw only from `random`, and delete this folder.")
    return state
