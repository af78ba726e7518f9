"""Train a run, or resume one. Killed at any moment, it goes on to the same final hash."""

from collections.abc import Callable
from pathlib import Path

import filelock
import numpy as np

from nablaframe.errors import UserError
from nablaframe.model import folder as gpt2
from nablaframe.model.interface import Floats
from nablaframe.training.progress import progress
from nablaframe.training.run import FIRST_LOSSES, Event, Run, this_machine
from nablaframe.training.stepper import State, advance
from nablaframe.zoo import Task


def train(
    task: Task, seed: int, folder: Path, steps: int | None = None, after_checkpoint: Callable[[Run], None] | None = None
) -> State:
    """Train to the recipe's last step, or stop early at `steps` on the same schedule."""
    until = task.recipe.steps if steps is None else steps
    if not 0 <= until <= task.recipe.steps:
        raise UserError.at(task.name, f"its recipe has {task.recipe.steps} steps, so it can't stop at {until}.")
    run = Run(folder)
    _claim(run, task, seed)
    try:
        with filelock.FileLock(folder / ".lock", timeout=0):
            return _continue(run, task, seed, until, after_checkpoint)
    except filelock.Timeout as error:
        raise UserError.at(folder, "another process is training this run.", "Wait for it to end.") from error


def _claim(run: Run, task: Task, seed: int) -> None:
    if (run.folder / "run.json").exists():
        run.check_identity(task, seed, "Train into another folder with --out.")
    elif any(run.folder.glob("[!.]*")):
        raise UserError.at(run.folder, "it holds files, and they are not a run.", "Give --out a new folder.")
    else:
        run.describe(task, seed, 0)


def _continue(run: Run, task: Task, seed: int, until: int, after_checkpoint: Callable[[Run], None] | None) -> State:
    state, losses = run.latest_state(State.initial(task, seed))
    start, described = int(state.step), run.description()
    if max(start, described["step"]) > until:
        reached = max(start, described["step"])
        raise UserError.at(run.folder, f"it has already reached step {reached}.", "Give --out a new folder.")
    if described["machine"] != this_machine() and described["step"] == start == until:
        return state
    if described["machine"] != this_machine():
        problem = f"it was trained on {described['machine']}; going on here would give a run that replays nowhere."
        raise UserError.at(run.folder, problem, "Give --out a new folder, or delete this one.")
    checkpoints = task.recipe.checkpoints
    events = [event for event in run.events() if event.step < start]
    with progress(f"{task.name} seed {seed}", until, start) as report:
        for stop in sorted({start, until, *(step for step in checkpoints if start < step < until)}):
            state, losses = _reach(task, seed, state, losses, stop, report)
            if stop in checkpoints:
                since = losses[events[-1].step if events else 0 :]
                events.append(Event(stop, float(since.mean(dtype=np.float64)) if len(since) else None, state.hash()))
                run.save_checkpoint(state)
                run.write_events(events)
            # Written last, so that whatever a resumed run skips is already on disk.
            run.save_state(state, losses)
            if after_checkpoint:
                after_checkpoint(run)
    gpt2.save(state.model, run.folder)
    run.describe(task, seed, until, state_hash=state.hash(), first_losses=losses[:FIRST_LOSSES].tolist())
    return state


def _reach(
    task: Task, seed: int, state: State, losses: Floats, stop: int, report: Callable[[int, float], None]
) -> tuple[State, Floats]:
    for reached, latest in advance(task, seed, state, stop):
        state, losses = reached, np.concatenate([losses, latest])
        report(len(losses), float(latest.mean()))
    return state, losses
