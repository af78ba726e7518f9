"""Tasks with planted variables. A task is one Python file that defines `TASK`, or a text file."""

import difflib
import importlib
import re
import runpy
import traceback
from pathlib import Path

from nablaframe.errors import UserError
from nablaframe.zoo.task import Control, Recipe, Task, everywhere, token_at

__all__ = ["TASKS", "Control", "Recipe", "Task", "everywhere", "load_task", "token_at"]

TASKS = ("induction", "two-hop", "two-hop-decoys", "modular-addition")


def load_task(name: str) -> Task:
    """One of `TASKS`, the task in the Python file at this path, or the reference task on any other file."""
    if name in TASKS:
        task: Task = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").TASK
        return task
    if name.endswith(".py"):
        return _from_file(Path(name))
    if not Path(name).is_file():
        nearest = "".join(f"Did you mean {match}? " for match in difflib.get_close_matches(name, TASKS, 1))
        remedy = f"{nearest}Give one of {', '.join(TASKS)}, a task's .py file, or one text file."
        raise UserError.at(name, "no such task or file.", remedy)
    from nablaframe.zoo.text import text_task  # No other task needs the tokenizer library.

    return text_task(name)


def _from_file(path: Path) -> Task:
    try:
        task = runpy.run_path(str(path)).get("TASK")
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise UserError.at(f"{path}:{lines[-1]}" if lines else path, f"{type(error).__name__}: {error}") from error
    if not isinstance(task, Task):
        raise UserError.at(path, "it defines no task.", "End it with `TASK = Task(...)`.")
    if task.name in TASKS or not re.fullmatch(r"\w[\w.-]*", task.name):
        raise UserError.at(
            path, f"a task can't be called {task.name!r}.", "Pick a plain name that the zoo doesn't use."
        )
    return task
