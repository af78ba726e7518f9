"""Writes a site to its folder. It replaces and removes only files that an earlier build wrote."""

import filecmp
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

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


def _is_inside(out: Path, name: str) -> bool:
    return (out / name).parent.resolve().is_relative_to(out.resolve())


def _is_ours(path: Path, staged: Path) -> bool:
    """For a file that the record does not list: a copy of dist/ may have lost its hidden files."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return (path.suffix == ".html" and _PAGE_SIGN in file.read(300)) or filecmp.cmp(path, staged, shallow=False)


def _stage(folder: Path, files: Mapping[str, bytes | Path], archive: str | None) -> list[str]:
    names = sorted(files, key=lambda name: (name.endswith(".html"), name))  # a page lands after its data
    for name in names:
        source, target = files[name], folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copyfile(source, target)
        else:
            target.write_bytes(source)
    if archive is None:
        return names
    with zipfile.ZipFile(folder / archive, "w") as packed:
        for name in names:
            entry = zipfile.ZipInfo(name)  # dated 1980, so that it says nothing of the author's clock
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            entry.file_size = (folder / name).stat().st_size
            with (folder / name).open("rb") as file, packed.open(entry, "w") as into:
                shutil.copyfileobj(file, into)
    return [*names, archive]


def _note(out: Path, names: set[str]) -> None:
    write_atomic(out / RECORD, json.dumps({"format": 1, "files": sorted(names)}, indent=1).encode())


def _check_place(report: Path, out: Path) -> None:
    place, home = out.resolve(), report.resolve()
    if place == home or any(place.is_relative_to(home / source) for source in _SOURCES):
        raise UserError.at(out, "The built site cannot go among the report's sources.", "Choose another --out.")
    if out == report / "dist" and place != home / "dist":
        raise UserError.at(out, "This is a link that leads elsewhere.", "Remove it, or name its target with --out.")


def write(report: Path, out: Path, files: Mapping[str, bytes | Path], archive: str | None = None) -> None:
    """Everything is first written to a scratch folder, so a full disk leaves the last build whole."""
    _check_place(report, out)
    out.mkdir(parents=True, exist_ok=True)
    for abandoned in out.glob(f"{_STAGING}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    before = _written_before(out)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=out) as scratch:
        staging = Path(scratch)
        names = _stage(staging, files, archive)
        in_the_way = [
            Finding(
                str(out / name),
                "The build would overwrite this, and did not write it.",
                "Move it, or choose another --out.",
            )
            for name in names
            if not _is_inside(out, name)
            or (os.path.lexists(out / name) and name not in before and not _is_ours(out / name, staging / name))
        ]
        if in_the_way:
            raise UserError(*in_the_way)
        if not before.issuperset(names):
            _note(out, before.union(names))
        for name in names:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(out / name)
    for name in before.difference(names):
        if _is_inside(out, name):
            (out / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (out / parent).rmdir()
    if before.difference(names):
        _note(out, set(names))
