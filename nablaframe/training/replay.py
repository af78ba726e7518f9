"""Retrain a run from step 0, writing nothing, and compare it with its record."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from nablaframe.errors import UserError
from nablaframe.model import folder as gpt2
from nablaframe.model.weights import weights_hash
from nablaframe.training.progress import progress
from nablaframe.training.run import Run, this_machine
from nablaframe.training.stepper import State, advance
from nablaframe.zoo import TASKS, Task, load_task

LOSS_TOLERANCE = 1e-3  # nats


@dataclass(frozen=True)
class Replay:
    agrees: bool
    compared: Literal["hashes", "losses"]
    step: int
    """The last step compared: where they first differ, if they do."""
    message: str


def task_of(run: Run, task: Task | None) -> Task:
    """The task that made a finished run: the one given, or else the zoo's."""
    described = run.description()
    if "state_hash" not in described:
        raise UserError.at(run.folder, "its training was interrupted.", "Finish it with `nablaframe train` first.")
    if task is None and described["task"] not in TASKS:
        problem = f"its task, {described['task']!r}, is not in the zoo."
        raise UserError.at(run.folder, problem, "Name its file with --task.")
    task = task or load_task(described["task"])
    run.check_identity(task, described["seed"], "Replay it with the task as it was then.")
    return task


def replay(folder: Path, task: Task | None = None, steps: int | None = None) -> Replay:
    """Compare the hash at every checkpoint up to `steps`. Where hashes can't repeat, compare the first losses."""
    run = Run(folder)
    task, described = task_of(run, task), run.description()
    seed = described["seed"]
    if described["machine"] != this_machine():
        return _compare_losses(task, seed, described["first_losses"], described["machine"])
    expected = [(e.step, e.state_hash) for e in run.events() if e.step <= described["step"]]
    expected.append((described["step"], described["state_hash"]))
    expected = [(step, digest) for step, digest in expected if steps is None or step <= steps]
    state = State.initial(task, seed)
    with progress(f"replaying {task.name} seed {seed}", expected[-1][0]) as report:
        for step, digest in expected:
            for reached, losses in advance(task, seed, state, step):
                state = reached
                report(int(state.step), float(losses.mean()))
            if state.hash() != digest:
                return Replay(False, "hashes", step, f"Differs at step {step}: {state.hash()}, recorded as {digest}.")
    if step == described["step"] and weights_hash(state.model) != weights_hash(gpt2.load(folder)):
        return Replay(False, "hashes", step, "The log replays, but model.safetensors holds other weights.")
    return Replay(True, "hashes", step, f"Identical at every checkpoint to step {step}: {digest}")


def _compare_losses(task: Task, seed: int, recorded: list[float], machine: dict[str, object]) -> Replay:
    other = ", ".join(f"{key} {value}" for key, value in machine.items() if this_machine().get(key) != value)
    losses = [loss for _, latest in advance(task, seed, State.initial(task, seed), len(recorded)) for loss in latest]
    gap = float(np.abs(np.subtract(losses, recorded)).max(initial=0))
    verdict = "within" if gap <= LOSS_TOLERANCE else "beyond"
    message = (
        f"Hashes can't be compared: the run was trained with {other}. "
        f"Its first {len(recorded)} losses differ by at most {gap:.1e} nats, {verdict} the {LOSS_TOLERANCE} allowed."
    )
    return Replay(gap <= LOSS_TOLERANCE, "losses", len(recorded), message)
