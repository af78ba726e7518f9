"""A baseline trained on this machine, and branches that leave it for a few batches. Each is trained once."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np

from nablaframe.errors import UserError
from nablaframe.model.storage import json_bytes
from nablaframe.training.progress import progress
from nablaframe.training.run import Run, identity, this_machine
from nablaframe.training.stepper import State, advance, skip
from nablaframe.zoo import Task
from nablaframe.zoo.task import CHECKPOINT_EVERY

FRESH = 2**31  # Fresh batches are those of the seeds from here on, which `nablaframe train` refuses.


@dataclass(frozen=True)
class Branches:
    task: Task
    seed: int
    folder: Path
    """One subfolder for each state that is kept."""

    def baseline(self, step: int) -> State:
        """Trained on from the latest state that is kept, with a waypoint to resume from."""
        names = sorted((path.name for path in self.folder.glob("baseline-*")), reverse=True)
        kept = (self._load(name) for name in names if name <= _baseline_name(step))
        state = next((each for each in kept if each is not None), None) or State.initial(self.task, self.seed)
        waypoint = None
        for reached in self._train("baseline", state, range(0), self.seed, step):
            state = reached
            if int(state.step) == step or int(state.step) - int(waypoint or 0) >= CHECKPOINT_EVERY:
                self._save(_baseline_name(int(state.step)), state)
                if waypoint:
                    shutil.rmtree(self.folder / _baseline_name(waypoint))
                waypoint = int(state.step)
        return state

    def without(self, batches: range, until: int) -> State:
        """The steps that would have taken these batches are not taken."""
        name = f"without-{batches.start}-{batches.stop}-until-{until}"
        return self._load(name) or self._branch(name, skip(self.baseline(batches.start), batches.stop), until)

    def replacing(self, batches: range, draw: int, until: int) -> State:
        """Those steps take other batches from the same sampler."""
        name = f"fresh-{draw}-for-{batches.start}-{batches.stop}-until-{until}"
        return self._load(name) or self._branch(name, self.baseline(batches.start), until, batches, FRESH + draw)

    def _branch(self, name: str, state: State, until: int, replaced: range = range(0), source: int = 0) -> State:
        for reached in self._train(name, state, replaced, source, until):
            state = reached
        self._save(name, state)
        return state

    def _train(self, title: str, state: State, replaced: range, source: int, until: int) -> Iterator[State]:
        """The first steps take the `replaced` batches from the seed `source`."""
        if int(state.step) == until:
            return
        with progress(title, until, int(state.step)) as report:
            for seed, stop in (source, replaced.stop), (self.seed, until):
                for reached, losses in advance(self.task, seed, state, stop):
                    state = reached
                    report(int(state.step), float(losses.mean()))
                    yield state

    def _load(self, name: str) -> State | None:
        if not (self.folder / name).is_dir():
            return None
        state, _ = Run(self.folder / name).latest_state(State.initial(self.task, self.seed))
        return state if int(state.step) else None

    def _save(self, name: str, state: State) -> None:
        Run(self.folder / name).save_state(state, np.zeros(0, np.float32))


def _baseline_name(step: int) -> str:
    return f"baseline-{step:010d}"


@contextlib.contextmanager
def branches(task: Task, seed: int, cache: Path) -> Iterator[Branches]:
    """Another recipe, processor or JAX gets another folder in `cache`, so no branch meets a foreign baseline."""
    key = hashlib.sha256(json_bytes([identity(task, seed), this_machine()])).hexdigest()[:12]
    folder = cache / f"{task.name}-seed-{seed}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / ".lock", timeout=0):
            yield Branches(task, seed, folder)
    except filelock.Timeout as error:
        raise UserError.at(folder, "another process is training in it.", "Wait for it to end.") from error
