"""Steps that depend on one another, and the loop that keeps an executor busy with their jobs."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nablaframe import evidence_folder
from nablaframe.errors import Finding, UserError
from nablaframe.evidence import script_status
from nablaframe.files import write_atomic

Jobs = dict[str, Callable[[], object]]
"""By title. A job is picklable, and records what it makes before it returns."""


@dataclass(frozen=True)
class Step:
    name: str
    needs: tuple[str, ...]
    pending: Callable[[], Jobs]
    """The jobs that the release still lacks. It is asked again after each one, and the step is done at none."""


def script(name: str, *needs: str) -> Step:
    """The step that runs `nablaframe/studies/NAME.py` when one of its results is missing or stale."""
    path = Path(__file__).parents[1] / f"{name}.py"

    def pending() -> Jobs:
        done = script_status(evidence_folder().parent, path).up_to_date and not _unfinished(name).exists()
        return {} if done else {name: partial(_run_script, name)}

    return Step(name, needs, pending)


def _unfinished(name: str) -> Path:
    """A script that dies between two results leaves nothing stale behind, so this file remembers it."""
    return evidence_folder().parent / "runs" / f"{name}.unfinished"


def _run_script(name: str) -> None:
    write_atomic(_unfinished(name), b"")
    done = subprocess.run([sys.executable, "-m", f"nablaframe.studies.{name}"], cwd=evidence_folder().parent)
    if done.returncode:
        raise UserError.at(f"nablaframe/studies/{name}.py", f"it failed with exit status {done.returncode}.")
    _unfinished(name).unlink()


def bring_up_to_date(steps: Sequence[Step], names: Sequence[str], executor: Executor) -> int:
    """Run the named steps (all, if none is named) after those that they need. Returns the number of jobs run."""
    waiting = _needed(steps, names)
    running: dict[Future[object], tuple[str, str]] = {}
    started: set[str] = set()
    failures: list[Finding] = []
    while True:
        for step in list(waiting.values()):
            if failures or any(need in waiting for need in step.needs):
                continue
            jobs = step.pending()
            for title in [title for title in jobs if title not in started]:
                print(f"Queued: {title}", file=sys.stderr)
                started.add(title)
                running[executor.submit(jobs[title])] = step.name, title
            if all(name != step.name for name, _ in running.values()):
                del waiting[step.name]
                failures += [Finding(title, "it ran, and is still out of date.") for title in jobs]
        if not running:
            break
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            name, title = running.pop(future)
            try:
                future.result()
            except UserError as error:
                failures += error.findings
            else:
                _unfinished(name).unlink(missing_ok=True)  # The job may have run on another disk.
                print(f"Done: {title}", file=sys.stderr)
    if failures:
        raise UserError(*failures)
    return len(started)


def _needed(steps: Sequence[Step], names: Sequence[str]) -> dict[str, Step]:
    """Steps are listed after those that they need."""
    known = [step.name for step in steps]
    if unknown := [name for name in names if name not in known]:
        raise UserError(*(Finding(name, "no such study.", f"There are: {', '.join(known)}.") for name in unknown))
    wanted = set(names or known)
    for step in reversed(steps):
        if step.name in wanted:
            wanted.update(step.needs)
    return {step.name: step for step in steps if step.name in wanted}
