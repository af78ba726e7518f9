"""Writes a site to its folder. It replaces and removes only files that an earlier build wrote."""

import filecmp
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from posixpath import dirname

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.layout import OUTSIDE
from nablaframe.files import write_atomic

RECORD = ".nablaframe-files.json"
_STAGING = ".nablaframe-staging-"
_SOURCES = ("site", "figures", "evidence")
_PAGE_SIGN = b'data-nf-format="'


def is_plain_path(name: str) -> bool:
    """Whether `name` is relative, not hidden, and stays below its folder on every system."""
    return all(
        part and not part.startswith((".", OUTSIDE)) and not set(part) & set("\\:\0") for part in name.split("/")
    )


def _written_before(out: Path) -> set[str]:
    try:
        names = json.loads((out / RECORD).read_bytes())["files"]
        return {name for name in names if is_plain_path(name)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return set()


def _is_inside(out: Path, folder: str) -> bool:
    return (out / folder).resolve().is_relative_to(out.resolve())


def holds(path: Path, source: bytes | Path) -> bool:
    """Whether `path` is a plain file with just these bytes."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return False
        if isinstance(source, Path):
            return filecmp.cmp(path, source, shallow=False)
        return status.st_size == len(source) and path.read_bytes() == source
    except OSError:
        return False


def _is_ours(path: Path, staged: Path) -> bool:
    """For a file that the record does not list: a copy of dist/ may have lost its hidden files."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return (path.suffix == ".html" and _PAGE_SIGN in file.read(300)) or filecmp.cmp(path, staged, shallow=False)


def _stage(out: Path, staging: Path, files: Iterable[tuple[str, bytes | Path]]) -> tuple[list[str], list[str]]:
    """Writes to `staging` what `out` does not hold already. Gives every name, and the staged ones."""
    names, staged = [], []
    make_folder = cache(lambda folder: (staging / folder).mkdir(parents=True, exist_ok=True))
    for name, source in files:
        names.append(name)
        if not holds(out / name, source):
            staged.append(name)
            make_folder(dirname(name))
            if isinstance(source, Path):
                shutil.copyfile(source, staging / name)
            else:
                (staging / name).write_bytes(source)
    return names, staged


def _pages_last(name: str) -> tuple[bool, str]:
    return name.endswith(".html"), name


def _pack(archive: Path, paths: Mapping[str, Path]) -> None:
    import zipfile

    with zipfile.ZipFile(archive, "w") as packed:
        for name in sorted(paths, key=_pages_last):
            entry = zipfile.ZipInfo(name)  # dated 1980, so that it says nothing of the author's clock
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            entry.file_size = paths[name].stat().st_size
            with paths[name].open("rb") as file, packed.open(entry, "w") as into:
                shutil.copyfileobj(file, into)


def _note(out: Path, names: set[str]) -> None:
    write_atomic(out / RECORD, json.dumps({"format": 1, "files": sorted(names)}, indent=1).encode())


def _check_place(report: Path, out: Path) -> None:
    place, home = out.resolve(), report.resolve()
    if place == home or any(place.is_relative_to(home / source) for source in _SOURCES):
        raise UserError.at(out, "The built site cannot go among the report's sources.", "Choose another --out.")
    if out == report / "dist" and place != home / "dist":
        raise UserError.at(out, "This is a link that leads elsewhere.", "Remove it, or name its target with --out.")


def write(report: Path, out: Path, files: Iterable[tuple[str, bytes | Path]], archive: str | None = None) -> None:
    """What has changed is first written to a scratch folder, so a full disk leaves the last build whole."""
    _check_place(report, out)
    out.mkdir(parents=True, exist_ok=True)
    for abandoned in out.glob(f"{_STAGING}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    before = _written_before(out)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=out) as scratch:
        staging = Path(scratch)
        names, staged = _stage(out, staging, files)
        if archive:
            _pack(staging / archive, {name: out / name for name in names} | {name: staging / name for name in staged})
            names.append(archive)
            staged.append(archive)
        inside = {folder: _is_inside(out, folder) for folder in set(map(dirname, names))}
        in_the_way = [name for name in names if not inside[dirname(name)]] + [
            name
            for name in staged
            if name not in before and os.path.lexists(out / name) and not _is_ours(out / name, staging / name)
        ]
        if in_the_way:
            problem = "The build would overwrite this, and did not write it."
            remedy = "Move it, or choose another --out."
            raise UserError(*(Finding(str(out / name), problem, remedy) for name in sorted(set(in_the_way))))
        if not before.issuperset(names):
            _note(out, before.union(names))
        for folder in inside:
            (out / folder).mkdir(parents=True, exist_ok=True)
        for name in sorted(staged, key=_pages_last):  # a page lands after its data
            (staging / name).replace(out / name)
    for name in before.difference(names):
        if _is_inside(out, dirname(name)):
            (out / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (out / parent).rmdir()
    if before.difference(names):
        _note(out, set(names))
