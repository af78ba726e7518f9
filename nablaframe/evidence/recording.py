"""`record` and `record_folder`: store a result with its provenance."""

import functools
import os
import platform
import posixpath
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from nablaframe.errors import Finding, UserError
from nablaframe.evidence import machine, origin
from nablaframe.evidence.encoding import encode
from nablaframe.evidence.folder import Folder, hash_file, read_small, sha256
from nablaframe.evidence.layout import (
    FOLDER_SIDECAR,
    OUTSIDE,
    SIDECAR,
    TAGS,
    bar_file,
    find_report,
    inside,
    is_bookkeeping,
    is_sealable,
    portable,
    shown,
    source_name,
)
from nablaframe.evidence.log import bars_in, load_log, now
from nablaframe.evidence.provenance import Provenance
from nablaframe.evidence.staleness import EDITED_WHILE_RUNNING, hash_listing, same_code
from nablaframe.evidence.writing import write_together, writing

Paths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]


def record(
    name: str | os.PathLike[str],
    value: Any,
    *,
    inputs: Paths = (),
    tag: str | None = None,
    bars: Iterable[str] | str = (),
    quick: bool = True,
    tolerance: float = 0.0,
    report: Path | str | None = None,
) -> Path:
    """Store `value` as evidence/NAME with what made it, and return its path. `nablaframe seal` then takes it in.

    Without a suffix, data becomes .json and a matplotlib figure .svg. The result goes stale when `inputs` (files or
    folders) or the script's code change. `bars` are the registered bars that judge it. A result that is not `quick`
    is recomputed only by name, and there a number may differ by `tolerance` × max(1, |number|).
    """
    root = find_report(report)
    file, content = encode(result_name(root, name), value)
    _check_name(file)
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < float("inf"):
        raise UserError.at(shown(file), f"has the tolerance {tolerance!r}.", "Give a number, zero or above.")
    source = origin.current_origin(root)
    described = _describe(root, {file: content}, source, inputs, tag, bars)
    _store(
        root, file + SIDECAR, {file: content}, replace(described, quick=bool(quick), tolerance=tolerance), source.texts
    )
    return root / "evidence" / file


def record_folder(
    name: str | os.PathLike[str],
    files: Mapping[str, bytes],
    *,
    command: str = "",
    seconds: float | None = None,
    inputs: Paths = (),
    tag: str | None = None,
    bars: Iterable[str] | str = (),
    report: Path | str | None = None,
) -> Path:
    """Store a run: files whose identity is a recipe and a seed, so that no change of code makes them stale.

    `command` replays it, and `seconds` is how long it took. This replaces what an earlier call stored under `name`.
    """
    root = find_report(report)
    folder = result_name(root, name)
    contents = {f"{folder}/{unicodedata.normalize('NFC', file)}": content for file, content in sorted(files.items())}
    if not contents:
        raise UserError.at(shown(folder), "has no files to record.")
    for file in contents:
        _check_name(file)
    described = _describe(root, contents, origin.Origin("run"), inputs, tag, bars)
    duration = None if seconds is None else round(float(seconds), 1)
    _store(root, f"{folder}/{FOLDER_SIDECAR}", contents, replace(described, command=command, seconds=duration), {})
    return root / "evidence" / folder


def result_name(report: Path, name: str | os.PathLike[str]) -> str:
    path = Path(name)
    text = (
        portable(report, path.resolve())
        if path.is_absolute() and path.resolve().is_relative_to(report / "evidence")
        else path.as_posix()
    )
    return unicodedata.normalize("NFC", text).removeprefix("evidence/")


def _check_name(name: str) -> None:
    if not is_sealable(name):
        raise UserError.at(
            shown(name), "is hidden, or is not a plain name inside evidence/.", 'Use one like "results/loss".'
        )
    if is_bookkeeping(name):
        raise UserError.at(shown(name), "is a name that the release keeps for itself.", "Choose another.")


def _describe(
    report: Path,
    files: Mapping[str, bytes | Path],
    source: origin.Origin,
    inputs: Paths,
    tag: str | None,
    bars: Iterable[str] | str,
) -> Provenance:
    where = shown(next(iter(files)))
    if tag is not None and tag not in TAGS:
        raise UserError.at(where, f"has the unknown tag {tag!r}.", f"Use one of these: {', '.join(TAGS)}.")
    judges = registered(report, [bars] if isinstance(bars, str) else list(bars))
    hashes: dict[str, str] = {}
    for given in [*([inputs] if isinstance(inputs, str | os.PathLike) else inputs), *source.watched]:
        path, digest = _input(report, given)
        if hashes.get(path, digest) != digest:  # two from outside the report, with the same name
            path = path.replace(OUTSIDE, f"{OUTSIDE}{digest[:8]}/")
        hashes[path] = digest
    for path in hashes:
        if any(PurePosixPath("evidence", name).is_relative_to(path) for name in files):
            problem = f"is part of its own input {path}, so it would always be stale."
            raise UserError.at(where, problem, "Name the files that it reads, or record it elsewhere.")
    if source.edited_while_running:
        hashes[EDITED_WHILE_RUNNING] = "yes"
    commit, dirty = machine.commit(report, tuple(source.texts))
    return Provenance(
        origin=source.kind,
        files={name: hash_file(data)[1] if isinstance(data, Path) else sha256(data) for name, data in files.items()},
        tag=tag or ("judged" if judges else "recorded"),
        bars=judges,
        script=source.script,
        sources={path: sha256(text) for path, text in source.texts.items()},
        inputs=dict(sorted(hashes.items())),
        command=source.command,
        arguments=source.arguments,
        directory=source.directory,
        quick=False,
        tolerance=0.0,
        seconds=machine.seconds_running() if source.kind == "script" else None,
        date=now(),
        commit=commit,
        dirty=dirty,
        python=platform.python_version(),
        packages=machine.packages(),
        processor=machine.processor(),
    )


def registered(report: Path, bars: list[str]) -> dict[str, str]:
    """Each bar's registered hash. A bar must be in the log before any result can name it."""
    known = bars_in(load_log(report)) if bars else {}
    unknown = [bar for bar in bars if bar not in known]
    if unknown:
        remedy = "Write it before measuring, and run `nablaframe log bar {}`."
        raise UserError(
            *(Finding(shown(bar_file(bar)), "is not a registered bar.", remedy.format(bar)) for bar in unknown)
        )
    return {bar: known[bar].sha256 for bar in sorted(bars)}


def _input(report: Path, given: str | os.PathLike[str]) -> tuple[str, str]:
    found = {path.resolve() for start in (Path.cwd(), report, report / "evidence") if (path := start / given).exists()}
    if not found:
        raise UserError.at(given, "is named as an input, and does not exist.", "Give a file or a folder.")
    if len(found) > 1:
        meanings = " or ".join(sorted(portable(report, path) for path in found))
        remedy = "Give `Path(NAME).resolve()` for the working directory's, or `evidence_folder() / NAME`."
        raise UserError.at(given, f"is named as an input, and could mean {meanings}.", remedy)
    path = found.pop()
    if path.is_file():
        return portable(report, path), _hash(str(path))
    if path.is_relative_to(report):
        paths = Folder(report, str(path)).paths
    else:  # links are followed here, since a model cache holds nothing else
        paths = {file.relative_to(path).as_posix(): str(file) for file in path.rglob("*") if file.is_file()}
    hashes = {name: _hash(file) for name, file in paths.items() if is_sealable(name) and not is_bookkeeping(name)}
    if not hashes:
        raise UserError.at(given, "is named as an input, and holds no files.")
    return portable(report, path) + "/", hash_listing(hashes)


def _hash(path: str) -> str:
    """A large input that many results share is read once."""
    status = Path(path).stat()
    if status.st_size < 1 << 20:
        return hash_file(path)[1]
    return _hash_once(path, status.st_ino, status.st_size, status.st_ctime_ns)


@functools.cache
def _hash_once(path: str, *_identity: int) -> str:
    return hash_file(path)[1]


def _store(
    report: Path, sidecar: str, files: Mapping[str, bytes | Path], new: Provenance, texts: Mapping[str, bytes]
) -> None:
    with writing(report):
        old = _recorded(report, sidecar)
        _refuse_second_owner(report, sidecar, files)
        for bar in bars_in(load_log(report)).values() if any(name.startswith("bars/") for name in files) else ():
            if new.files.get(bar.file, bar.sha256) != bar.sha256:
                raise UserError.at(shown(bar.file), "is a registered bar, which cannot change.", "Choose another name.")
        if old and _says_the_same(report, old, new, texts):
            return
        sources = {source_name(sha256(text)): text for text in texts.values()}
        unstored = {name: text for name, text in sources.items() if _stored(report, name) != text}
        write_together(report, {**unstored, **files, sidecar: new.dump(sidecar)})
        for name in old.files.keys() - files.keys() if old else ():
            inside(report, f"evidence/{name}").unlink(missing_ok=True)


def _stored(report: Path, name: str) -> bytes | None:
    path = inside(report, f"evidence/{name}")
    return read_small(path, shown(name)) if path.is_file() else None


def _recorded(report: Path, sidecar: str) -> Provenance | None:
    try:
        raw = _stored(report, sidecar)
        return None if raw is None else Provenance.parse(raw, sidecar)
    except UserError:  # recording again is how a damaged sidecar is mended
        return None


def _refuse_second_owner(report: Path, sidecar: str, files: Iterable[str]) -> None:
    for name in files:
        others = [
            name + SIDECAR,
            *(posixpath.join(parent, FOLDER_SIDECAR) for parent in map(str, PurePosixPath(name).parents[:-1])),
        ]
        for other in others:
            if other != sidecar and (owner := _recorded(report, other)) and name in owner.files:
                raise UserError.at(shown(name), f"already belongs to {shown(other)}.", "Choose another name.")


def _says_the_same(report: Path, old: Provenance, new: Provenance, texts: Mapping[str, bytes]) -> bool:
    """The same bytes from the same code and inputs: the first record of them stands, with its date and machine."""
    kept = ("origin", "files", "tag", "bars", "script", "inputs", "command", "quick", "tolerance")
    if any(getattr(old, field) != getattr(new, field) for field in kept) or old.sources.keys() != texts.keys():
        return False
    paths = {inside(report, f"evidence/{name}"): digest for name, digest in old.files.items()}
    return all(path.is_file() and hash_file(path)[1] == digest for path, digest in paths.items()) and all(
        (stored := _stored(report, source_name(old.sources[path]))) is not None and same_code(stored, text)
        for path, text in texts.items()
    )
