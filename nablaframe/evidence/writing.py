"""Changing a release: one writer at a time, and several files as one step."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from nablaframe.errors import UserError
from nablaframe.evidence.layout import inside, shown

_READY = ".ready"
_STAGING = ".staging"


@contextmanager
def writing(report: Path) -> Iterator[None]:
    """Hold the report's lock, having finished or discarded what a killed writer left."""
    state = inside(report, ".nablaframe")
    state.mkdir(parents=True, exist_ok=True)
    ignore = inside(report, ".nablaframe/.gitignore")
    if not ignore.exists():
        ignore.write_text("*\n")
    with FileLock(inside(report, ".nablaframe/lock"), poll_interval=0.01):
        _finish(report)
        shutil.rmtree(inside(report, f"evidence/{_STAGING}"), ignore_errors=True)
        yield


def write_together(report: Path, files: Mapping[str, bytes | Path]) -> None:
    """Write all of `files` into evidence/ or none, under `writing`.

    They are staged in a hidden folder, and one rename marks it ready. Before that rename, a kill or a full disk
    leaves the earlier state; after it, only renames remain, which the next writer finishes.
    """
    staging = inside(report, f"evidence/{_STAGING}")
    try:
        for name, content in files.items():
            _check_free(report, name)
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            with (staging / name).open("xb") as file:
                if isinstance(content, Path):
                    with content.open("rb") as source:
                        shutil.copyfileobj(source, file)
                else:
                    file.write(content)
                file.flush()
                os.fsync(file.fileno())
        staging.replace(staging.with_name(_READY))
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _finish(report)


def _check_free(report: Path, name: str) -> None:
    """A rename that can never succeed would block every later writer, so it is refused before anything is ready."""
    target = inside(report, f"evidence/{name}")
    if target.is_dir():
        raise UserError.at(shown(name), "is a folder.", "Choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)


def _finish(report: Path) -> None:
    ready = inside(report, f"evidence/{_READY}")
    if not ready.is_dir() or ready.is_symlink():
        return
    for folder, _, names in os.walk(ready):
        for staged in (Path(folder, name) for name in names):
            target = inside(report, f"evidence/{staged.relative_to(ready).as_posix()}")
            target.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(target)
    shutil.rmtree(ready)
