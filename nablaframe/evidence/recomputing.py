"""Run the recorded scripts again in scratch copies of the report, and compare what they record."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.changes import Change, compare_files
from nablaframe.evidence.folder import hash_file
from nablaframe.evidence.layout import SCRATCH_VARIABLE, inside, printable, source_name, subject_of
from nablaframe.evidence.provenance import Provenance
from nablaframe.evidence.release import Release

IDENTICAL, WITHIN, DIFFERS, FAILED, UNCHECKED = "identical", "within tolerance", "differs", "failed", "unchecked"

Records = dict[str, Provenance]  # by sidecar


@dataclass(frozen=True)
class Recomputed:
    name: str
    status: str
    detail: str = ""
    changes: tuple[Change, ...] = ()
    seconds: float | None = None  # that its script took here


def recompute(release: Release, names: Sequence[str], progress: Callable[[str], None]) -> list[Recomputed]:
    """The results that `names` pick, or with no names every quick one. Scripts run side by side, one to a core."""
    jobs: dict[tuple[str, tuple[str, ...]], Records] = {}
    for sidecar, record in release.ledger.records.items():
        jobs.setdefault((record.directory, record.arguments), {})[sidecar] = record
    wanted = _select(release, names) if names else release.ledger.records
    results, runs = [], []
    for records in jobs.values():
        slow = not names and not all(record.quick for record in records.values())
        chosen = {sidecar: record for sidecar, record in records.items() if sidecar in wanted}
        ready = {sidecar: record for sidecar, record in chosen.items() if record.recomputable and not slow}
        results += [_unchecked(sidecar, record) for sidecar, record in chosen.items() if sidecar not in ready]
        if ready:
            runs.append((ready, records))
    if not names:
        bars = release.bar_files
        imported = [name for name, entry in release.files.items() if not entry.provenance and name not in bars]
        results += [Recomputed(name, UNCHECKED, "Its origin was not recorded.") for name in imported]
    runs.sort(key=lambda run: -max(record.seconds or 0 for record in run[1].values()))  # longest first ends soonest
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as threads:
        for done in threads.map(lambda run: _run(release, run[0], run[1], progress), runs):
            results += done
    return sorted(results, key=lambda result: result.name)


def _select(release: Release, names: Iterable[str]) -> Records:
    chosen: Records = {}
    findings: list[Finding] = []
    for name in names:
        try:
            chosen |= release.ledger.select(release.report, name)
        except UserError as error:
            findings += error.findings
    if findings:
        raise UserError(*findings)
    return chosen


def _unchecked(sidecar: str, record: Provenance) -> Recomputed:
    why = f"It {record.obstacle}" if record.obstacle else "Its script is not quick"
    return Recomputed(subject_of(sidecar), UNCHECKED, f"{why}: `{record.recompute}`" if record.recompute else f"{why}.")


def _run(release: Release, chosen: Records, owned: Records, progress: Callable[[str], None]) -> list[Recomputed]:
    first = next(iter(chosen.values()))
    command = printable(shlex.join(["python", *first.arguments]))
    expected = max(record.seconds or 0 for record in owned.values())
    progress(f"Running `{command}`, which took {expected:,.1f} s when it was recorded")
    with tempfile.TemporaryDirectory(prefix="nablaframe-") as temporary:
        scratch, output = Path(temporary).resolve() / "report", Path(temporary) / "output"
        _prepare(release, scratch, owned)
        directory = inside(scratch, first.directory)
        directory.mkdir(parents=True, exist_ok=True)
        environment = os.environ | {SCRATCH_VARIABLE: str(scratch), "MPLBACKEND": "Agg"}
        started = time.monotonic()
        with output.open("wb") as file:
            status = subprocess.run(
                [sys.executable, *first.arguments],
                cwd=directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            ).returncode
        seconds = round(time.monotonic() - started, 1)
        if status:
            last = (
                output.read_bytes()[-2000:].decode(errors="replace").replace(f"{scratch}{os.sep}", "").splitlines()[-6:]
            )
            detail = "\n".join([f"`{command}` exited with status {status}:", *last])
            return [Recomputed(subject_of(sidecar), FAILED, detail, seconds=seconds) for sidecar in chosen]
        return [
            _judge(release, name, scratch / "evidence" / name, record.tolerance, seconds)
            for record in chosen.values()
            for name in record.files
        ]


def _prepare(release: Release, scratch: Path, owned: Records) -> None:
    """The script's own results are left out, or one that skips finished work would seem to have repeated it."""
    _copy(release.report, release.report, scratch)
    for sidecar, record in owned.items():
        for name in (sidecar, *record.files):
            inside(scratch, f"evidence/{name}").unlink(missing_ok=True)
        for path, digest in record.sources.items():
            if record.recomputable and not (file := inside(scratch, path)).exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(release.read(source_name(digest)))


def _copy(report: Path, folder: Path, scratch: Path) -> None:
    (scratch / folder.relative_to(report)).mkdir()
    for path in folder.iterdir():
        relative = path.relative_to(report)
        if path.is_symlink():
            # A link within the report must lead into the copy, or a script could write through it to the release.
            target = Path(os.path.realpath(path))
            (scratch / relative).symlink_to(
                scratch / target.relative_to(report) if target.is_relative_to(report) else target
            )
        elif path.is_file():
            shutil.copy(path, scratch / relative)
        elif path.is_dir() and (relative.parts[0] == "evidence" or not _is_by_product(path, relative, scratch)):
            _copy(report, path, scratch)


def _is_by_product(folder: Path, relative: Path, scratch: Path) -> bool:
    return (
        folder.name.startswith(".")
        or folder.name in ("__pycache__", "node_modules")
        or relative == Path("dist")
        or folder == scratch.parent
        or any((folder / marker).exists() for marker in ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"))
    )


def _judge(release: Release, name: str, fresh: Path, tolerance: float, seconds: float) -> Recomputed:
    if not fresh.is_file():
        return Recomputed(name, DIFFERS, "Its script ran, and did not record it.", seconds=seconds)
    same = hash_file(fresh)[1] == release.files[name].sha256
    changes = [] if same else compare_files(name, release.path(name), fresh)
    if not changes:
        return Recomputed(name, IDENTICAL, seconds=seconds)
    if beyond := tuple(change for change in changes if not tolerance or change.distance > tolerance):
        detail = f"Beyond the declared tolerance of {tolerance:g}:" if tolerance else ""
        return Recomputed(name, DIFFERS, detail, beyond, seconds)
    worst = max(change.distance for change in changes)
    detail = f"The largest difference is {worst:.2g}, and the declared tolerance is {tolerance:g}."
    return Recomputed(name, WITHIN, detail, tuple(changes), seconds)
